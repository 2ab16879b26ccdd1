# shellcheck shell=bash
# Sourced by the tests of the real program, which get its path as their argument.
set -euo pipefail
shoal=$(realpath "$1")
build=$(dirname "$shoal")
root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
# shellcheck source=scripts/mpi.sh
source "$root/scripts/mpi.sh"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
PATH=$build:$PATH

fail() {
    echo "FAILED: $*" >&2
    cat "$work/log" >&2
    exit 1
}

# Usage: skip REASON   ctest then lists the test as skipped
skip() {
    echo "SKIPPED: $*"
    exit 77
}

# Usage: expect STATUS COMMAND...   leaves all that it printed in the file `log`
expect() {
    local wanted=$1 status=0
    shift
    "$@" >"$work/log" 2>&1 || status=$?
    [ "$status" -eq "$wanted" ] || fail "'$*' exited with $status, not $wanted"
}

# Usage: expect_printed COUNT TEXT
expect_printed() {
    [ "$(grep -cF -- "$2" "$work/log")" -eq "$1" ] || fail "'$2' should be on $1 lines"
}

# Usage: expect_same_result A B   outside /run. h5diff would pass two shapes that differ.
expect_same_result() {
    expect 0 h5diff --compare --exclude-path /run "$1" "$2"
    ! grep -v "is an empty dataset" "$work/log" | grep -q . || fail "$1 and $2 differ"
}

# Usage: expect_run RESULT NAME VALUE   for a number in /run
expect_run() {
    expect 0 h5dump --dataset "/run/$2" "$1"
    grep -qx " *(0): $3" "$work/log" || fail "/run/$2 of $1 should be $3"
}

# Usage: cached NAME   prints a variable of the build's CMake cache
cached() {
    sed -n "s/^$1:[A-Z]*=//p" "$build/CMakeCache.txt"
}

# Usage: build_against PREFIX FOLDER   builds a CMake project that uses an installed shoal, in FOLDER/build
build_against() {
    expect 0 cmake -S "$2" -B "$2/build" -G "$(cached CMAKE_GENERATOR)" -DCMAKE_PREFIX_PATH="$1" \
        -DCMAKE_C_COMPILER="$(cached CMAKE_C_COMPILER)" -DCMAKE_CXX_COMPILER="$(cached CMAKE_CXX_COMPILER)"
    expect 0 cmake --build "$2/build"
}

# Usage: wait_for FILE
wait_for() {
    for _ in $(seq 1200); do
        [ ! -e "$1" ] || return 0
        sleep 0.05
    done
    fail "$1 never appeared"
}
