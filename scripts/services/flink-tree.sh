# shellcheck shell=bash disable=SC2154 # $scratch is from common.sh
# Has real Flink write checkpoint trees to a service that runs. Needs JDK 17, and Python with pip.

# start_flink_tree KIND RELEASE: describes the tree in $scratch/flink-KIND, see flink_tree.py.
start_flink_tree() {
    start "flink-$1" env PYTHONPATH=scripts/fixtures TMPDIR="$scratch/tmp" \
        python3 -B scripts/services/flink_tree.py "$1" "$2" "$scratch/flink-$1"
}

# Not wait_for: a first run downloads Flink, and the job has a time limit of its own.
wait_for_flink_tree() {
    if ! wait "${started[flink-$1]}"; then
        cat "$scratch/flink-$1.log" >&2
        return 1
    fi
    unset "started[flink-$1]"
}
