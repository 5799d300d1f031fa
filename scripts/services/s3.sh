# shellcheck shell=bash disable=SC2154 # $cache and $scratch are from common.sh
# MinIO, with two trees that Flink wrote. Puts aws and rclone on PATH. Exports what minio.sh does, and:
#   CHKSCAN_TEST_S3_FLINK          describes the tree in the bucket flink-s3, see flink_tree.py
#   CHKSCAN_TEST_S3_FLINK_ENTROPY  the same for flink-s3-entropy, with entropy injection

need rclone rclone
need aws awscli
# shellcheck source=scripts/services/minio.sh
. scripts/services/minio.sh
# shellcheck source=scripts/services/flink-tree.sh
. scripts/services/flink-tree.sh

for tree in s3:2.3.0 s3-entropy:1.20.0; do
    release=${tree#*:}
    need_s3_plugin "$release"
    FLINK_PLUGINS_DIR=$cache/flink-plugins-$release start_flink_tree "${tree%:*}" "$release"
done
wait_for_flink_tree s3
wait_for_flink_tree s3-entropy
export CHKSCAN_TEST_S3_FLINK=$scratch/flink-s3 CHKSCAN_TEST_S3_FLINK_ENTROPY=$scratch/flink-s3-entropy
