# shellcheck shell=bash
# For the other scripts to source, from the top of the repository.

# need PROGRAM PACKAGE[=VERSION]: puts PROGRAM on PATH, from conda-forge's PACKAGE if it is not there yet.
need() {
    local program=$1 package=$2 installer
    local prefix=$PWD/target/tools/${package/=/-}
    if command -v "$program" >/dev/null; then return; fi
    if [ ! -x "$prefix/bin/$program" ] && [ ! -x "$prefix/sbin/$program" ]; then
        if ! installer=$(type -P micromamba || type -P mamba || type -P conda); then
            echo "$program is not on PATH; install it, or install micromamba to have it fetched" >&2
            return 1
        fi
        echo "Fetching $package from conda-forge" >&2
        "$installer" create --yes --quiet --prefix "$prefix" \
            --override-channels --channel conda-forge "$package" >&2
    fi
    PATH=$PATH:$prefix/bin:$prefix/sbin
}

# need_crate PROGRAM CRATE@VERSION [OPTION...]: puts PROGRAM on PATH, built by `cargo install` if it is not there yet.
need_crate() {
    local root=$PWD/target/tools/$1
    PATH=$PATH:$root/bin
    command -v "$1" >/dev/null || cargo install --quiet --locked --root "$root" "${@:2}"
}

# A new machine has no package lists. Other users than root make do with those that there are.
refresh_apt() {
    [ "$EUID" -ne 0 ] || apt-get -qq update >&2
}

# need_debian PACKAGE CHECK...: unless CHECK succeeds, installs Debian's PACKAGE, which only root may do.
need_debian() {
    local package=$1
    if "${@:2}" >/dev/null 2>&1; then return; fi
    if [ "$EUID" -ne 0 ] || ! command -v apt-get >/dev/null; then
        echo "$package is missing; install it (on Debian: sudo apt-get install $package)" >&2
        return 1
    fi
    echo "Installing Debian's $package" >&2
    refresh_apt
    DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 install --no-install-recommends \
        "$package" >/dev/null
}

# need_venv FOLDER PACKAGE==VERSION...: makes FOLDER a Python environment with those packages from PyPI.
need_venv() {
    local folder=$1
    shift
    [ "$(cat "$folder/installed" 2>/dev/null)" != "$*" ] || return 0
    echo "Fetching $* from PyPI" >&2
    [ -x "$folder/bin/pip" ] || python3 -m venv "$folder"
    "$folder/bin/pip" install --quiet --disable-pip-version-check "$@" >&2
    echo "$*" >"$folder/installed"
}
