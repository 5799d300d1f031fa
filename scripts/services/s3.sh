# shellcheck shell=bash disable=SC2154 # $cache and $scratch are from common.sh
# MinIO, with the dummy keys of crates/testkit. Exports:
#   CHKSCAN_TEST_S3_ENDPOINT       http://127.0.0.1:PORT
#   CHKSCAN_TEST_S3_FLINK          describes a tree that Flink wrote to the bucket flink-s3, see flink_tree.py
#   CHKSCAN_TEST_S3_FLINK_ENTROPY  the same for flink-s3-entropy, with entropy injection

need minio minio-server
need curl curl
need s5cmd s5cmd
address=127.0.0.1:$(free_port)
export CHKSCAN_TEST_S3_ENDPOINT=http://$address
start minio env MINIO_ROOT_USER=chkscan-test MINIO_ROOT_PASSWORD=chkscan-test-secret MINIO_SITE_REGION=us-east-1 \
    MINIO_UPDATE=off MINIO_BROWSER=off MINIO_CALLHOME_ENABLE=off \
    minio server --quiet --address "$address" --certs-dir "$scratch/certs" "$scratch/data"
wait_for minio curl --silent --fail --noproxy '*' --output /dev/null "http://$address/minio/health/cluster"

# shellcheck source=scripts/services/flink.sh
. scripts/services/flink.sh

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
