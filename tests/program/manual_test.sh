#!/usr/bin/env bash
# Runs the jobs in configs/, and the example that opens each method's page of the manual.
# shellcheck source=tests/program/harness.sh
source "$(dirname "$0")/harness.sh"

cp "$root"/configs/inputs/* .
for job in "$root"/configs/*.toml; do
    expect 0 on_ranks 2 shoal run "$job"
    sed -i /oversubscribed/d log  # on a machine with one core
    expect_printed 0 "shoal: warning"
done

# The manual's rank counts are for a larger machine.
mpirun() {
    command mpirun --oversubscribe -n 2 "${@:3}" </dev/null
}
export -f mpirun

for page in "$root"/docs/methods/*.md "$root"/docs/explain.md; do
    cd "$(mktemp -d -p "$work")" || exit
    example=$(awk '/^```sh/ { inside = 1; next } inside && /^```/ { exit } inside' "$page")
    [ -n "$example" ] || fail "$page has no example"
    expect 0 bash -ec "$example"
done
