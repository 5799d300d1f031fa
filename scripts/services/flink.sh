# shellcheck shell=bash disable=SC2154 # $scratch is from common.sh
# Flink 1.20 and Flink 2, each with the jobs of fixtures/java/job/LiveCluster.java. Needs JDK 17, and Python with
# pip. Exports, for V = 1 and 2:
#   CHKSCAN_TEST_FLINK_V_REST      http://127.0.0.1:PORT
#   CHKSCAN_TEST_FLINK_V_OLD_ROOT  the checkpoint folder of the cancelled job, above its id
#   CHKSCAN_TEST_FLINK_V_OLD_JOB   that id
#   CHKSCAN_TEST_FLINK_V_NEW_ROOT  the same two for the running job "orders", which uses files of the cancelled one
#   CHKSCAN_TEST_FLINK_V_NEW_JOB

releases=(1.20.0 2.3.0)
for release in "${releases[@]}"; do
    # By default a cluster forgets a cancelled job after an hour.
    start "flink-$release" env TMPDIR="$scratch/tmp" scripts/fixtures/flink-java "$release" LiveCluster \
        job.old-root="$scratch/flink-$release/old" job.new-root="$scratch/flink-$release/new" job.timeout=150 \
        jobstore.expiration-time=31536000 web.submit.enable=false
done
for release in "${releases[@]}"; do
    # A first run downloads Flink.
    patience=1800 wait_for "flink-$release" grep -qs '^READY ' "$scratch/flink-$release.log"
    read -r _ rest old new < <(grep '^READY ' "$scratch/flink-$release.log")
    prefix=CHKSCAN_TEST_FLINK_${release%%.*}
    export "${prefix}_REST=$rest" "${prefix}_OLD_JOB=$old" "${prefix}_NEW_JOB=$new"
    export "${prefix}_OLD_ROOT=$scratch/flink-$release/old" "${prefix}_NEW_ROOT=$scratch/flink-$release/new"
done
