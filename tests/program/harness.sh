# shellcheck shell=bash
# Sourced by the tests of the real program, which get its path as their argument.
set -euo pipefail
shoal=$(realpath "$1")
root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
# shellcheck source=scripts/mpi.sh
source "$root/scripts/mpi.sh"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
PATH=$(dirname "$shoal"):$PATH

fail() {
    echo "FAILED: $*" >&2
    cat "$work/log" >&2
    exit 1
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

# Usage: wait_for FILE
wait_for() {
    for _ in $(seq 1200); do
        [ ! -e "$1" ] || return 0
        sleep 0.05
    done
    fail "$1 never appeared"
}
