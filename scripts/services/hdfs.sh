# shellcheck shell=bash disable=SC2154 # $scratch and $keytab are from common.sh and kerberos.sh
# Three HDFS clusters. Exports what hdfs-plain.sh and kerberos.sh do, and:
#   CHKSCAN_TEST_HDFS_HA_CONF        client settings for hdfs://ha, whose superuser is chkscan-test; only it has a trash
#   CHKSCAN_TEST_HDFS_HA_CONTROL     127.0.0.1:PORT, see hdfs/HighAvailability.java
#   CHKSCAN_TEST_HDFS_KERBEROS_CONF  client settings for the secure cluster, where chkscan-test owns /
#   CHKSCAN_TEST_HDFS_FLINK          describes a tree that Flink wrote to the plain cluster, see flink_tree.py

# shellcheck source=scripts/services/hdfs-plain.sh
. scripts/services/hdfs-plain.sh
# shellcheck source=scripts/services/flink-tree.sh
. scripts/services/flink-tree.sh
# shellcheck source=scripts/services/kerberos.sh
. scripts/services/kerberos.sh

# These two do little work, so they are tuned to start quickly.
small=(-Xmx1g -XX:+UseSerialGC -XX:TieredStopAtLevel=1)
start_cluster HighAvailability "${small[@]}"
start_cluster Kerberized "${small[@]}" -Djava.security.krb5.conf="$KRB5_CONFIG" -Dkeytab="$keytab"
start_flink_tree hdfs 2.3.0
wait_for_cluster HighAvailability
wait_for_cluster Kerberized
wait_for_flink_tree hdfs

CHKSCAN_TEST_HDFS_HA_CONTROL=$(<"$scratch/HighAvailability/address")
export CHKSCAN_TEST_HDFS_HA_CONTROL CHKSCAN_TEST_HDFS_HA_CONF=$scratch/HighAvailability/conf
export CHKSCAN_TEST_HDFS_KERBEROS_CONF=$scratch/Kerberized/conf CHKSCAN_TEST_HDFS_FLINK=$scratch/flink-hdfs
