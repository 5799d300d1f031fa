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
