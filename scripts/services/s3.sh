# shellcheck shell=bash disable=SC2154 # $scratch is from common.sh
# MinIO, with the dummy keys of crates/testkit. Exports:
#   CHKSCAN_TEST_S3_ENDPOINT       http://127.0.0.1:PORT

need minio minio-server
need curl curl
address=127.0.0.1:$(free_port)
export CHKSCAN_TEST_S3_ENDPOINT=http://$address
start minio env MINIO_ROOT_USER=chkscan-test MINIO_ROOT_PASSWORD=chkscan-test-secret MINIO_SITE_REGION=us-east-1 \
    MINIO_UPDATE=off MINIO_BROWSER=off MINIO_CALLHOME_ENABLE=off \
    minio server --quiet --address "$address" --certs-dir "$scratch/certs" "$scratch/data"
wait_for minio curl --silent --fail --noproxy '*' --output /dev/null "http://$address/minio/health/cluster"
