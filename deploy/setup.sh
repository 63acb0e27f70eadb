# shellcheck shell=bash
# What deploy/quickstart and tests/run share: Debian's packages, Spark and the build.
# Each step does only what is missing.

set -euo pipefail
shopt -s lastpipe

ROOT=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/firesteel
# shellcheck disable=SC2034 # for the scripts that source this one
NEWEST_SPARK=4.1.2

fail() {
    echo "${0##*/}: $*" >&2
    exit 1
}

step() {
    echo "==> $*"
}

have() {
    command -v "$1" >/dev/null
}

# condensed COMMAND...: runs it, and shows only its latest line of output on a terminal. If it
# fails, all its output is printed.
condensed() {
    local line lines=() status=0
    "$@" 2>&1 | while IFS= read -r line; do
        lines+=("$line")
        [[ ! -t 1 ]] || printf '\r\e[K    %.72s' "$line"
    done || status=$?
    [[ ! -t 1 ]] || printf '\r\e[K'
    ((status == 0)) || printf '%s\n' "${lines[@]}" >&2
    return "$status"
}

# install_packages PACKAGE...
install_packages() {
    local package missing=() sudo=()
    have dpkg-query || fail "this needs Debian's package manager"
    for package; do
        [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0

    ((EUID == 0)) || sudo=(sudo)
    step "Installing ${missing[*]}"
    condensed "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
        sh -c 'apt-get update; apt-get install -y --no-install-recommends "$@"' - "${missing[@]}" ||
        fail "packages are missing. As root, run: apt-get install ${missing[*]}"
}

# install_package_lists NAME...: those of deploy/apt/NAME.txt.
install_package_lists() {
    local name packages
    mapfile -t packages < <(for name; do grep '^[a-z0-9]' "$ROOT/deploy/apt/$name.txt"; done)
    install_packages "${packages[@]}"
}

# spark_home VERSION
spark_home() {
    echo "$CACHE/spark-$1/pyspark"
}

# download_pyspark VERSION FOLDER
download_pyspark() {
    local create=(create --yes --no-deps --override-channels -c conda-forge -p "$2")
    if have micromamba; then
        condensed micromamba "${create[@]}" "pyspark=$1"
    elif have conda; then
        condensed conda "${create[@]}" "pyspark=$1" python
    else
        install_packages python3-pip
        condensed /usr/bin/python3 -m pip install --no-deps --target "$2" "pyspark==$1"
    fi
}

# install_spark VERSION: the pyspark package contains a whole Spark, so it serves as SPARK_HOME. It
# is moved into place only when complete, so an interrupted download is not mistaken for it.
install_spark() {
    local home download=$CACHE/spark-$1/download
    home=$(spark_home "$1")
    [[ -d $home ]] && return

    step "Downloading Spark $1 (about 400 MB) into $home"
    rm -rf "$download"
    mkdir -p "${download%/*}"
    download_pyspark "$1" "$download" || fail "could not download Spark $1"
    mv "$(find "$download" -type d -name pyspark -print -quit)" "$home"
    rm -rf "$download"
}

# build NAME [CMAKE_ARGUMENT...]: into build/NAME.
build() {
    local folder=$ROOT/build/$1
    step "Building in $folder"
    CMAKE_GENERATOR=Ninja condensed cmake -S "$ROOT" -B "$folder" "${@:2}" ||
        fail "could not configure the build in $folder"
    condensed cmake --build "$folder" --parallel "$(nproc)" || fail "the build failed"
}
