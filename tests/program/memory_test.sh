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
awk 'BEGIN { for (i = 0; i < 3000000; ++i) printf "w%d%s", 5000 * rand() ^ 3, i % 40 == 39 ? "\n" : " " }' >texts.txt
expect_close_estimate "index texts.txt"
mv result.h5 corpus.h5
expect_close_estimate "fit kmeans corpus.h5 --k 3 --max-iter 1"
expect 2 on_ranks 2 shoal index texts.txt --memory 24M --force -o corpus.h5
expect_printed 1 "the terms and their counts need more"
expect 0 shoal generate classes --rows 20000 --features 2 -o few.h5
expect_close_estimate "cv knn few.h5 --target y --grid k=1,200"

# Usage: expect_promise_kept JOB   with as little memory as the job accepts
expect_promise_kept() {
    local mib=2 status=2
    read -ra words <<<"$1 --threads 1 --json --quiet --force"
    while [ "$status" -eq 2 ] && [ "$mib" -lt 1000 ]; do
        mib=$((mib * 5 / 4 + 2))
        status=0
        shoal "${words[@]}" --memory "${mib}M" >log 2>&1 || status=$?
    done
    [ "$status" -eq 0 ] || fail "$1 ended with status $status"
    [ "$(figure peak_bytes)" -le $((start + (mib << 20))) ] || fail "$1 took $(figure peak_bytes) bytes under --memory ${mib}M"
}

# The program's own code is paged in as it is used, and counts as its size at the start.
expect 0 shoal fit kmeans tiny.h5 -o least.h5 --json
start=$(($(figure peak_bytes) + (6 << 20)))
awk 'BEGIN { print "a,b,c,y,class,level"
             for (i = 0; i < 40000; ++i) printf "%f,%f,%f,%f,k%d,name%d\n", rand(), rand(), rand(), rand(), i % 600, i % 30000 }' >mixed.csv
expect 0 shoal import mixed.csv -o mixed.h5
expect 0 shoal subset mixed.h5 --rows 4000 -o some.h5
expect 0 h5repack -f X:SHUF -l X:CHUNK=50000x3 data.h5 chunks.h5
expect 0 shoal help --markdown
methods=$(sed -n '/^## Methods/,/^## [^M]/s/^### .\([a-z]*\).*/\1/p' log)
[ "$(wc -w <<<"$methods")" -gt 25 ] || fail "the list of methods was not found"
for method in $methods; do
    case $method in
    bayesnet) continue ;;  # it needs a network
    logistic) job="--target class --max-iter 2" ;;
    lda | bayes | rocchio | tree | knn) job="--target class" ;;
    forest | bagging) job="--target class --trees 2" ;;
    boosting) job="--target y --trees 3 --splits 500" ;;
    ann) job="--target class --epochs 1" ;;
    linear | spline) job="--target y" ;;
    select) job="--target y --keep 1" ;;
    factor) job="--components 1" ;;
    *) job="" ;;
    esac
    columns=a,b,c
    [[ $method != spline && $method != histogram ]] || columns=a
    expect_promise_kept "fit $method some.h5 --columns $columns $job -o $method.h5"
done
for job in "describe mixed.h5 -o result.h5" "cv linear mixed.h5 --columns a,b,c --target y --folds 20000 -o result.h5" \
    "predict tree.h5 mixed.h5 -o result.h5" "show bayes.h5" "report bayes.h5 -o page.html" "export mixed.h5 -o back.csv" \
    "import mixed.csv -o result.h5" "index texts.txt -o result.h5" "fit kmeans chunks.h5 --max-iter 2 -o result.h5"; do
    expect_promise_kept "$job"
done

# The ways of wide PCA, and of k-means with many centres.
expect 0 shoal generate blobs --rows 200 --features 20000 -o wide.h5
expect 0 shoal generate blobs --rows 50000 --features 3 -o flat.h5
expect 0 shoal generate blobs --rows 50000 --features 40 -o long.h5
for job in "pca wide.h5 --components 4" "pca wide.h5 --variance 0.5" "kmeans flat.h5 --k 500 --max-iter 3" \
    "kmeans long.h5 --k 500 --max-iter 3"; do
    expect_promise_kept "fit $job -o result.h5"
done

expect 2 on_ranks 2 shoal fit forest data.h5 --target y --memory 60M --force -o forest.h5
expect_printed 1 "ranks with that much each"
