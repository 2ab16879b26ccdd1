#!/usr/bin/env bash
# Times shoal from file to model on generated data, and prints the best of three runs.
# Usage: benchmark.sh [RANKS [FOLDER]]   the folder holds about 1.5 GB while this runs
set -euo pipefail
root=$(realpath "$(dirname "$0")/..")
# shellcheck source=scripts/mpi.sh
source "$root/scripts/mpi.sh"
# shellcheck source=scripts/conda.sh
source "$root/scripts/conda.sh"
use_conda_environment

shoal=${SHOAL:-$root/build/shoal}
ranks=${1:-$(nproc)}
work=$(mktemp -d -p "${2:-${TMPDIR:-/tmp}}")
trap 'rm -rf "$work"' EXIT

# Usage: best_of_three NAME PHASE ARGUMENT...   the seconds of reading and of one further phase
best_of_three() {
    local name=$1 phase=$2
    shift 2
    for _ in 1 2 3; do
        on_ranks "$ranks" "$shoal" "$@" -o "$work/result.h5" \
            --no-rows --force --quiet --json 2>"$work/log" || { cat "$work/log" >&2; exit 1; }
    done | awk -v name="$name" -v phase="\"$phase\":" '
        $1 == "\"read\":" || $1 == phase { sum += $2 }
        /^}/ { if (best == "" || sum < best) best = sum; sum = 0 }
        END { printf "%-56s %8.3f s\n", name, best }'
}

# Usage: measure NAME 'ARGUMENTS OF GENERATE' COMMAND METHOD OPTION...
measure() {
    local name=$1 recipe
    read -ra recipe <<<"$2"
    shift 2
    on_ranks "$ranks" "$shoal" generate "${recipe[@]}" -o "$work/data.h5" --force --quiet >/dev/null
    best_of_three "$name" fit "$@" "$work/data.h5"
}

echo "$("$shoal" --version) on $ranks ranks"
measure "k-means, 2M x 32, k = 64, 20 iterations" "blobs --rows 2000000 --features 32 --k 64 --spread 1" \
    fit kmeans --k 64 --init random --max-iter 20 --tol 0
measure "k-means, 60,000 x 784, k = 100, 20 iterations" "blobs --rows 60000 --features 784 --k 100 --spread 0.2" \
    fit kmeans --k 100 --init random --max-iter 20 --tol 0
measure "k-means, 300,000 x 128, k = 1,024, 20 iterations" "blobs --rows 300000 --features 128 --k 200 --spread 1" \
    fit kmeans --k 1024 --init random --max-iter 20 --tol 0
measure "k-means, 3M x 3, k = 1,000, 20 iterations" "blobs --rows 3000000 --features 3 --k 5000 --spread 30" \
    fit kmeans --k 1000 --init random --max-iter 20 --tol 0
for covariance in full tied; do
    measure "mixture, 100,000 x 64, k = 32, $covariance, 10 steps" "blobs --rows 100000 --features 64 --k 32 --spread 0.25 --precision double" \
        fit gmm --k 32 --covariance "$covariance" --max-iter 10 --tol 0
done
measure "mixture, 500,000 x 16, k = 16, 10 steps, with its start" "blobs --rows 500000 --features 16 --k 16 --spread 1 --precision double" \
    fit gmm --k 16 --max-iter 10 --tol 0
measure "PCA, 2M x 128, 20 components" "blobs --rows 2000000 --features 128" fit pca --components 20
measure "PCA, 60,000 x 784, 20 components" "blobs --rows 60000 --features 784" fit pca --components 20
measure "PCA, 2,000 x 50,000, 20 components" "blobs --rows 2000 --features 50000 --k 30" fit pca --components 20
measure "PCA, 20,000 x 5,000, 20 components" "blobs --rows 20000 --features 5000 --k 30" fit pca --components 20
# Documents on 30 topics, which differ in their common words.
awk 'BEGIN { for (i = 0; i < 50000; ++i) for (j = 0; j < 300; ++j)
                 printf "w%d%s", (10000 * rand() ^ 3 + i % 30 * 331) % 10000, j == 299 ? "\n" : " " }' >"$work/texts.txt"
on_ranks "$ranks" "$shoal" index "$work/texts.txt" -o "$work/corpus.h5" --quiet >/dev/null
best_of_three "PCA, sparse 50,000 x 10,000, 20 components" fit fit pca "$work/corpus.h5" --components 20
measure "forest, 300,000 x 28, 30 trees" "classes --rows 300000 --features 28" fit forest --target y --trees 30
measure "boosting, 300,000 x 28, 300 trees of 31 splits" "regression --rows 300000 --features 28" \
    fit boosting --target y --trees 300 --splits 31
measure "boosting, 300,000 x 28, two classes, 100 of 254 splits" "classes --rows 300000 --features 28" \
    fit boosting --target y --trees 100 --splits 254
measure "boosting, 60,000 x 784, ten classes, 10 rounds" "classes --rows 60000 --features 784 --k 10" \
    fit boosting --target y --trees 10 --splits 31
measure "logistic, 1M x 100" "classes --rows 1000000 --features 100" fit logistic --target y --ridge 1
measure "linear, 300,000 x 28, 10 folds of 20 ridges" "regression --rows 300000 --features 28" \
    cv linear --target y --grid ridge=1..20
on_ranks "$ranks" "$shoal" generate classes --rows 2000000 -o "$work/data.h5" --force --quiet >/dev/null
on_ranks "$ranks" "$shoal" export "$work/data.h5" -o "$work/data.csv" --quiet >/dev/null
best_of_three "import, a CSV file of 2M x 11" write import "$work/data.csv"
