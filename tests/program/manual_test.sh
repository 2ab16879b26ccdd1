#!/usr/bin/env bash
# Runs the jobs in configs/, the example that opens each method's page, and the first ten minutes.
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

# The first ten minutes: all its commands, and they print each line that the page shows.
# Numbers may differ between types of CPU, and with them the padding.
blocks() {
    awk -v fence="\`\`\`$1" '/^```/ { inside = $0 == fence; next } inside' "$root/docs/first-ten-minutes.md"
}
without_numbers() {
    sed -E 's/[0-9][0-9.,e+-]*/0/g; s/ +/ /g' | sort -u
}
cd "$(mktemp -d -p "$work")" || exit
cp "$root/examples/houses/houses.csv" .
expect 0 bash -ec "$(blocks sh)"
stale=$(comm -23 <(blocks text | without_numbers) <(without_numbers <"$work/log"))
[ -z "$stale" ] || fail "first-ten-minutes.md shows lines that are not printed: $stale"
expect_same_result model.h5 again.h5
