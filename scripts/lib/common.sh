# shellcheck shell=bash
# Sourced by every script: where things are, and how missing tools get installed.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
cache=$(realpath -m "${CONVOY_CACHE_DIR:-$root/.cache}") # downloaded tools and peers
cores=$(nproc)

# shellcheck source=sysroot.sh
source "$root/scripts/lib/sysroot.sh"

# The Debian packages that a whole build needs.
build_packages=(gcc g++ libc6-dev cmake ninja-build pkgconf python3
    libsleef-dev libprotobuf-c-dev protobuf-c-compiler
    libpng-dev libjpeg-dev zlib1g-dev libjansson-dev
    libbenchmark-dev libcmocka-dev)

# Those that examples/cortex-m needs.
# shellcheck disable=SC2034
cortex_m_packages=(make gcc-arm-none-eabi libnewlib-arm-none-eabi qemu-system-arm)

say() {
    echo "== $*" >&2
}

die() {
    echo "${0##*/}: $*" >&2
    exit 1
}

have() {
    command -v "$1" >/dev/null
}

# Prints the comment that heads the calling script when the first argument asks for help.
offer_help() {
    if [[ ${1-} == -h || ${1-} == --help ]]; then
        sed -n '2,/^[^#]/s/^# \?//p' "$0"
        exit 0
    fi
}

# need_packages NAME... installs those of the Debian packages that are missing.
need_packages() {
    if ! have dpkg-query || ! have apt-get; then
        say "Without apt, install your system's equivalents of these Debian packages: $*"
        return
    fi
    local package missing=() as_root=(env)
    for package; do
        dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    if ((EUID != 0)); then
        have sudo || die "as root, run: apt-get install ${missing[*]}"
        as_root=(sudo env)
    fi
    say "Installing ${missing[*]}"
    # Scripts that run side by side take turns, since apt would fail and not wait.
    local in_turn=(flock "$root/scripts" "${as_root[@]}")
    "${in_turn[@]}" apt-get update -qq >&2 || say "Some package lists could not be updated"
    "${in_turn[@]}" DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq -y --no-install-recommends "${missing[@]}" >&2 ||
        die "could not install ${missing[*]}"
}

# once FOLDER COMMAND... runs a command that fills FOLDER, unless the same one has already done so.
once() {
    local folder=$1
    shift
    [[ -f $folder/.made-by && $(<"$folder/.made-by") == "$*" ]] && return
    rm -rf "$folder"
    mkdir -p "$(dirname "$folder")"
    "$@" >&2
    echo "$*" >"$folder/.made-by"
}

# make_python_env FOLDER REQUIREMENT...
make_python_env() {
    say "Installing Python packages into $1"
    python3 -c 'import ensurepip' 2>/dev/null || need_packages python3 python3-venv
    python3 -m venv "$1"
    "$1/bin/pip" install --quiet --disable-pip-version-check "${@:2}"
}

# Installs onnxruntime.quantization, and leaves the path of its Python in `quantizer_python`.
need_quantizer() {
    once "$cache/quantizer" make_python_env "$cache/quantizer" 'onnxruntime>=1.24' onnx sympy
    # shellcheck disable=SC2034 # for the caller
    quantizer_python=$cache/quantizer/bin/python
    export ORT_DISABLE_TELEMETRY=1
}

# build_folder PRESET
build_folder() {
    if [[ $1 == release ]]; then echo "$root/build"; else echo "$root/build-$1"; fi
}

# configure PRESET [CMAKE_OPTION...]
configure() {
    need_packages "${build_packages[@]}"
    local options=("${@:2}")
    case $1 in
    aarch64)
        need_packages gcc-aarch64-linux-gnu libc6-dev-arm64-cross
        once "$cache/arm64" unpack_arm64 "$cache/arm64" "${arm64_packages[@]}"
        options+=(-DCONVOY_SYSROOT="$cache/arm64")
        ;;
    clang) need_packages clang libomp-dev ;;
    sanitizers | tsan | fuzz) need_packages clang libclang-rt-dev llvm lld ;;
    esac
    if have ninja; then
        export CMAKE_GENERATOR=${CMAKE_GENERATOR:-Ninja} # an existing folder keeps its own
    fi
    cmake -S "$root" --preset "$1" "${options[@]}" ${CI:+-DCONVOY_WERROR=ON} --log-level=WARNING >/dev/null
}

# build PRESET [TARGET...]
build() {
    configure "$1"
    cmake --build "$(build_folder "$1")" --parallel "$cores" \
        ${2:+--target "${@:2}"} >&2
}
