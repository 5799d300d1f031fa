# shellcheck shell=bash disable=SC2154 # $scratch is from common.sh
# An MIT KDC for the realm CHKSCAN.TEST, with the servers' keys in $keytab. Exports:
#   KRB5_CONFIG  the client's settings
#   KRB5CCNAME   a cache with a ticket for chkscan-test

krb5=1.22.2
need krb5kdc krb5=$krb5
need kinit krb5=$krb5
# The HDFS client loads MIT's GSSAPI library at run time. The system's comes first, as it does for users.
if ! python3 -c 'import ctypes; ctypes.CDLL("libgssapi_krb5.so.2")' 2>/dev/null; then
    export LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$PWD/target/tools/krb5-$krb5/lib
fi

realm=$scratch/kerberos
keytab=$realm/servers.keytab
port=$(free_port)
mkdir "$realm"
export KRB5_CONFIG=$realm/krb5.conf KRB5CCNAME=FILE:$realm/tickets KRB5_KDC_PROFILE=$realm/kdc.conf
cat >"$KRB5_CONFIG" <<EOF
[libdefaults]
    default_realm = CHKSCAN.TEST
    dns_lookup_kdc = false
    dns_lookup_realm = false
    dns_uri_lookup = false
    dns_canonicalize_hostname = false
    qualify_shortname = ""
    rdns = false
    udp_preference_limit = 1
[realms]
    CHKSCAN.TEST = {
        kdc = 127.0.0.1:$port
    }
EOF
cat >"$KRB5_KDC_PROFILE" <<EOF
[kdcdefaults]
    kdc_listen = 127.0.0.1:$port
    kdc_tcp_listen = 127.0.0.1:$port
[realms]
    CHKSCAN.TEST = {
        database_name = $realm/database
        key_stash_file = $realm/stash
    }
[logging]
    kdc = STDERR
    default = FILE:$realm/log
EOF

{
    kdb5_util create -s -P chkscan-test-secret
    kadmin.local add_principal -pw chkscan-test-secret chkscan-test
    for principal in hdfs/localhost HTTP/localhost; do
        kadmin.local add_principal -randkey $principal
        kadmin.local ktadd -q -k "$keytab" $principal
    done
} >/dev/null
start kdc krb5kdc -n
wait_for kdc listening "$port"
kinit chkscan-test <<<chkscan-test-secret >/dev/null
