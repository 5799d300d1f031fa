# shellcheck shell=bash disable=SC2154 # $cache and $scratch are from common.sh
# No server, but the programs that read chkscan's output. Puts duckdb, promtool and chromium on PATH. Exports:
#   CHKSCAN_TEST_CHROMIUM        the path of that chromium, which reaches only files and 127.0.0.1
#   CHKSCAN_TEST_BROWSER_PYTHON  a Python with playwright; give it that path as executable_path

need duckdb duckdb-cli

# conda-forge's prometheus lacks promtool. Debian's is only unpacked, as installing it starts a server.
fetch_promtool() {
    refresh_apt && (cd "$scratch/tmp" && apt-get -qq -o APT::Sandbox::User="$(id -un)" download prometheus) &&
        dpkg-deb --fsys-tarfile "$scratch"/tmp/prometheus_*.deb | tar -x -C "$1" --strip-components=3 ./usr/bin/promtool
}
if ! command -v promtool >/dev/null; then
    if ! cached promtool fetch_promtool; then
        echo "promtool is not on PATH, and Debian's prometheus package could not be fetched; install Prometheus" >&2
        exit 1
    fi
    PATH=$PATH:$cache/promtool
fi

need_debian chromium command -v chromium
need_debian fontconfig command -v fc-list
has_sans_font() { [[ $(fc-list :lang=en family) == *Sans* ]]; }
need_debian fonts-dejavu-core has_sans_font
need_venv target/tools/playwright playwright==1.65.2

# The switches alone leave Chromium looking up its maker's hosts.
wrap chromium "$(command -v chromium)" --disable-background-networking --disable-component-update --disable-sync \
    --disable-breakpad --no-first-run --no-proxy-server --host-resolver-rules='MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'
export CHKSCAN_TEST_CHROMIUM=$scratch/bin/chromium CHKSCAN_TEST_BROWSER_PYTHON=$PWD/target/tools/playwright/bin/python
