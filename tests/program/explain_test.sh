#!/usr/bin/env bash
# explain gives the same bits when it is short of memory, and after a stop.
# shellcheck source=tests/program/harness.sh
source "$(dirname "$0")/harness.sh"

# Usage: expect_same_resumed OPTIONS...   stops the job twice, and ends it on other ranks
expect_same_resumed() {
    local job=(shoal explain "$@" --threads 1 --force)
    expect 0 "${job[@]}" -o whole.h5
    expect 75 on_ranks 2 "${job[@]}" -o resumed.h5 --memory 14M --time-limit 0s
    expect 75 "${job[@]}" -o resumed.h5 --memory 14M --time-limit 0s
    expect 0 on_ranks 2 "${job[@]}" -o resumed.h5 --memory 14M
    expect_run resumed.h5 resumed 1
    expect_same_result whole.h5 resumed.h5
    ! compgen -G 'resumed.h5.*' >/dev/null || fail "the checkpoint is left"
}

# The 12 MB of rows are streamed.
expect 0 shoal generate regression --rows 150000 --features 20 -o long.h5
expect 0 shoal fit tree long.h5 --target y --max-depth 4 -o tree.h5
expect_same_resumed tree.h5 long.h5 --by permutation --repeats 3 --of x0,x1
expect_same_resumed tree.h5 long.h5 --by dependence --points 3 --of x0,x1,x2
expect_same_resumed tree.h5 long.h5 --by shap

# The forest has 300,000 nodes, and is taken in parts.
expect 0 shoal generate regression --rows 8000 --features 4 -o deep.h5
expect 0 shoal fit forest deep.h5 --target y --trees 30 --min-leaf 1 -o forest.h5
expect 0 shoal subset deep.h5 --rows 100 -o few.h5
for by in shap permutation; do
    expect 0 shoal explain forest.h5 few.h5 --by $by --force -o whole.h5
    expect 0 on_ranks 2 shoal explain forest.h5 few.h5 --by $by --threads 1 --memory 8M --force -o parts.h5
    expect_same_result whole.h5 parts.h5
done
