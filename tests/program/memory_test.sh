#!/usr/bin/env bash
# The memory that jobs really take, beside --memory and beside the estimate of --dry-run.
# shellcheck source=tests/program/harness.sh
source "$(dirname "$0")/harness.sh"

# Usage: figure KEY   of the JSON in the log
figure() {
    sed -n "s/^ *\"$1\": \([0-9]*\),\{0,1\}$/\1/p" log
}

expect 0 on_ranks 2 shoal generate classes --rows 800000 --features 48 --k 2 -o data.h5
expect 0 on_ranks 2 shoal generate classes --rows 100 -o tiny.h5 --json
limit=$(($(figure peak_bytes) + (24 << 20)))
expect 0 on_ranks 2 shoal fit linear data.h5 --target y -o model.h5

jobs=(
    "fit kmeans data.h5 --k 4 --max-iter 2"
    "fit gmm data.h5 --k 2 --covariance diag --max-iter 1"
    "fit pca data.h5 --components 2"
    "fit logistic data.h5 --target y --max-iter 1"
    "cv linear data.h5 --target y --folds 2"
    "cv pca data.h5 --step standardize --components 2 --folds 2"
    "cv logistic data.h5 --target y --max-iter 0 --folds 2 --layout sharded"
    "describe data.h5"
    "predict model.h5 data.h5"
)

# Usage: expect_close_estimate JOB   leaves its arguments in `words`, and its JSON in the log
expect_close_estimate() {
    local estimate peak
    read -ra words <<<"$1 --threads 1 --json --quiet --force -o result.h5"
    expect 0 on_ranks 2 shoal "${words[@]}" --dry-run
    estimate=$(figure bytes_per_rank)
    expect 0 on_ranks 2 shoal "${words[@]}"
    peak=$(figure peak_bytes)
    if [ "$peak" -gt "$estimate" ] || [ "$estimate" -gt $((peak * 3 / 2 + (16 << 20))) ]; then
        fail "$1 took $peak bytes, and the dry run said $estimate"
    fi
}

for job in "${jobs[@]}"; do
    expect_close_estimate "$job"
    held=$(sed -n '/"metrics"/,/}/p' log)

    # A rank's 77 MB of rows do not fit in this.
    expect 0 on_ranks 2 shoal "${words[@]}" --memory 24M
    [ "$(figure peak_bytes)" -le "$limit" ] || fail "$job took $(figure peak_bytes) bytes under --memory 24M"
    [ "$(sed -n '/"metrics"/,/}/p' log)" = "$held" ] || fail "streaming changed the metrics of $job"
done

# Memory follows the entries of a sparse table, and the neighbours of a grid's largest k.
awk 'BEGIN { for (i = 0; i < 3000000; ++i) printf "w%d%s", 40000 * rand() ^ 3, i % 40 == 39 ? "\n" : " " }' >texts.txt
expect_close_estimate "index texts.txt"
mv result.h5 corpus.h5
expect_close_estimate "fit kmeans corpus.h5 --k 3 --max-iter 1"
expect 0 on_ranks 2 shoal index texts.txt --memory 24M --force -o corpus.h5
expect_printed 1 "if all documents are like the first"
expect 0 shoal generate classes --rows 20000 --features 2 -o few.h5
expect_close_estimate "cv knn few.h5 --target y --grid k=1,200"

expect 2 on_ranks 2 shoal fit forest data.h5 --target y --memory 60M -o forest.h5
expect_printed 1 "ranks with that much each"
