# shellcheck shell=bash
# What the services share. Sourcing this makes $scratch, and has everything stopped and removed on exit.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/chkscan
scratch=$(mktemp -d)
declare -A started

stop() {
    local pid
    for pid in "${started[@]}"; do
        # Their data is about to be removed, so an orderly shutdown would only cost time.
        kill -KILL -- "-$pid" || true
        wait "$pid" || true
    done 2>/dev/null
    rm -rf "$scratch"
}
trap stop EXIT
mkdir "$scratch/bin" "$scratch/tmp"
PATH=$scratch/bin:$PATH

# wrap NAME COMMAND...: puts NAME on PATH, to run COMMAND with NAME's arguments appended.
# It needs no variables, as the tests clear the environment of what they run.
wrap() {
    local words
    printf -v words '%q ' "${@:2}"
    printf '#!%s\nexec %s"$@"\n' "$BASH" "$words" >"$scratch/bin/$1"
    chmod +x "$scratch/bin/$1"
    hash -r
}

# start NAME COMMAND...: runs COMMAND in the background, in a process group that takes in its children.
start() {
    set -m
    "${@:2}" </dev/null >"$scratch/$1.log" 2>&1 &
    started[$1]=$!
    set +m
}

# wait_for NAME CHECK...: waits up to $patience seconds (180) for CHECK to succeed, while NAME runs.
wait_for() {
    local deadline=$((SECONDS + ${patience:-180})) alive=yes
    until "${@:2}"; do
        if [ -z "$alive" ] || ((SECONDS > deadline)); then
            echo "$1 did not become ready:" >&2
            tail -n 100 "$scratch/$1.log" >&2
            return 1
        fi
        # One more check after it has ended, as it may have finished its work just now.
        kill -0 "${started[$1]}" 2>/dev/null || alive=
        sleep 0.1
    done
}

listening() {
    (: <"/dev/tcp/127.0.0.1/$1") 2>/dev/null
}

# Below the range from which the kernel gives ports to clients.
free_port() {
    local port
    while port=$((20000 + RANDOM % 10000)); listening "$port"; do :; done
    echo "$port"
}

# cached NAME COMMAND...: unless $cache/NAME exists, has `COMMAND... FOLDER` fill it.
cached() {
    local folder=$cache/$1 partial
    [ ! -d "$folder" ] || return 0
    echo "Fetching $1" >&2
    mkdir -p "$cache"
    # One rename completes it, so neither an interrupted fetch nor another instance leaves half of it.
    partial=$(mktemp -d "$folder.XXXXXX")
    if "${@:2}" "$partial" >&2; then
        python3 -c 'import os, sys; os.rename(*sys.argv[1:])' "$partial" "$folder" 2>/dev/null || true
    fi
    rm -rf "$partial"
    [ -d "$folder" ]
}
