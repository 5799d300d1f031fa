# shellcheck shell=bash disable=SC2154 # $cache and $scratch are from common.sh
# MinIO, with the dummy keys of crates/testkit. Exports:
#   CHKSCAN_TEST_S3_ENDPOINT       http://127.0.0.1:PORT
#   CHKSCAN_TEST_S3_FLINK          describes a tree that Flink wrote to the bucket flink-s3, see flink_tree.py
#   CHKSCAN_TEST_S3_FLINK_ENTROPY  the same for flink-s3-entropy, with entropy injection
#   AWS_*, RCLONE_*                what takes aws, rclone's :s3:BUCKET and s5cmd to it, with no configuration file
# Puts those three on PATH. s5cmd ignores AWS_ENDPOINT_URL, so give it --endpoint-url.

need minio minio-server
need curl curl
need s5cmd s5cmd
need rclone rclone
need aws awscli
address=127.0.0.1:$(free_port)
export CHKSCAN_TEST_S3_ENDPOINT=http://$address

# Keeps every client away from the developer's own account.
unset "${!AWS_@}" "${!RCLONE_@}" "${!HADOOP_@}"
export AWS_ACCESS_KEY_ID=chkscan-test AWS_SECRET_ACCESS_KEY=chkscan-test-secret AWS_REGION=us-east-1
export AWS_ENDPOINT_URL=$CHKSCAN_TEST_S3_ENDPOINT AWS_EC2_METADATA_DISABLED=true
export AWS_CONFIG_FILE=/dev/null AWS_SHARED_CREDENTIALS_FILE=/dev/null
export RCLONE_CONFIG=/dev/null RCLONE_S3_PROVIDER=Minio RCLONE_S3_ENV_AUTH=true RCLONE_S3_ENDPOINT=$AWS_ENDPOINT_URL

start minio env MINIO_ROOT_USER=$AWS_ACCESS_KEY_ID MINIO_ROOT_PASSWORD=$AWS_SECRET_ACCESS_KEY \
    MINIO_SITE_REGION=$AWS_REGION MINIO_UPDATE=off MINIO_BROWSER=off MINIO_CALLHOME_ENABLE=off \
    minio server --quiet --address "$address" --certs-dir "$scratch/certs" "$scratch/data"
wait_for minio curl --silent --fail --noproxy '*' --output /dev/null "http://$address/minio/health/cluster"

# shellcheck source=scripts/services/flink-tree.sh
. scripts/services/flink-tree.sh

fetch_plugin() {
    mvn --quiet --batch-mode dependency:copy -Dartifact="org.apache.flink:flink-s3-fs-hadoop:$1" \
        -DoutputDirectory="$2/s3"
}
for tree in s3:2.3.0 s3-entropy:1.20.0; do
    release=${tree#*:}
    cached "flink-plugins-$release" fetch_plugin "$release"
    FLINK_PLUGINS_DIR=$cache/flink-plugins-$release start_flink_tree "${tree%:*}" "$release"
done
wait_for_flink_tree s3
wait_for_flink_tree s3-entropy
export CHKSCAN_TEST_S3_FLINK=$scratch/flink-s3 CHKSCAN_TEST_S3_FLINK_ENTROPY=$scratch/flink-s3-entropy
