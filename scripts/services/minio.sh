# shellcheck shell=bash disable=SC2154 # $scratch is from common.sh
# An empty MinIO, with the dummy keys of crates/testkit. Exports:
#   CHKSCAN_TEST_S3_ENDPOINT  http://127.0.0.1:PORT
#   AWS_*, RCLONE_*           what takes aws, rclone's :s3:BUCKET and s5cmd to it, with no configuration file
# Puts s5cmd on PATH. It ignores AWS_ENDPOINT_URL, so give it --endpoint-url.

need minio minio-server
need curl curl
need s5cmd s5cmd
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

fetch_plugin() {
    mvn --quiet --batch-mode dependency:copy -Dartifact="org.apache.flink:flink-s3-fs-hadoop:$1" \
        -DoutputDirectory="$2/s3"
}

# need_s3_plugin RELEASE: fills $cache/flink-plugins-RELEASE, for FLINK_PLUGINS_DIR.
need_s3_plugin() {
    cached "flink-plugins-$1" fetch_plugin "$1"
}
