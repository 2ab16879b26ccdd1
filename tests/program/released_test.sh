#!/usr/bin/env bash
# What each release in tests/released offered still works, and what it stored still opens.
# shellcheck source=tests/program/harness.sh
source "$(dirname "$0")/harness.sh"

# Usage: expect_close A B GROUP   but for rounding, which differs between types of CPU
expect_close() {
    expect 0 h5diff --compare --delta 1e-6 "$1" "$2" "$3"
    ! grep -v "is an empty dataset" log | grep -q . || fail "$3 differs between $1 and $2"
}

# Usage: datasets RESULT
datasets() {
    h5ls --recursive "$1" | awk '$2 == "Dataset" && $1 !~ /^.sample/ { print $1 }' | sort
}

# Prints each command or method of a reference page beside each of its options.
options() {
    awk '/^#/ { section = $2 } /^\| `/ && match($0, /--[a-z-]+/) { print section, substr($0, RSTART, RLENGTH) }' | sort -u
}

check_results() {
    local name line path
    while read -r -u 3 name line; do
        expect 0 shoal report "$release/$name.h5" --force -o page.html
        for data in table.csv imported.h5; do
            expect 0 shoal predict "$release/$name.h5" "$release/$data" --force -o now.h5
            # A method may have gained outputs since.
            for path in $(datasets "$release/$name-predicted.h5" | grep ^/rows/); do
                expect_close "$release/$name-predicted.h5" now.h5 "$path"
            done
        done
        read -ra words <<<"$line"
        expect 0 shoal "${words[@]}" "$release/table.csv" --force -o again.h5
        lost=$(comm -23 <(datasets "$release/$name.h5") <(datasets again.h5))
        [ -z "$lost" ] || fail "'$line' no longer writes $lost"
    done 3<"$release/jobs.txt"
    expect 0 shoal search "$release/corpus.h5" "ocean heat" --json
    expect_printed 1 '"row": 2'
}

# A checkpoint goes on with the defaults that it began with. See docs/upgrading.md.
declare -A former_defaults=(
    [forest]="--categorical flag,day --cuts quantile --exact-levels 65535"
    [cv]="--categorical flag,day --cuts quantile --exact-levels 65535 --min-leaf 5"
    [boosting]="--categorical flag,day --cuts quantile --exact-levels 65535 --min-leaf 20 --splits 6 --ridge 0"
)

check_checkpoints() {
    local name line
    cp -r "$release"/stopped/*.checkpoint* .
    while read -r -u 3 name line; do
        read -ra words <<<"$line"
        expect 0 on_ranks 2 shoal "${words[@]}" "$release/table.csv" --force -o "$name.h5"
        expect_run "$name.h5" resumed 1
        read -ra former <<<"${former_defaults[$name]:-}"
        expect 0 shoal "${words[@]}" "${former[@]}" "$release/table.csv" --force -o whole.h5
        expect_close whole.h5 "$name.h5" /rows
        expect_close whole.h5 "$name.h5" /metrics
    done 3<"$release/stopped/jobs.txt"
}

check_headers() {
    rm -rf program
    cp -r "$release/embed" program
    sed 's/.*/#include "&"/' "$release/headers.txt" >>program/streams.cpp
    build_against "$work/prefix" program
    expect 0 on_ranks 3 program/build/streams
    expect_printed 3 "stream at"
}

expect 0 cmake --install "$build" --prefix "$work/prefix"
for release in "$root"/tests/released/*/; do
    check_results
    check_checkpoints
    check_headers
    lost=$(comm -23 <(options <"$release/reference.md") <(shoal help --markdown | options))
    [ -z "$lost" ] || fail "these options are gone: $lost"
done
