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

# Usage: measure NAME 'ARGUMENTS OF GENERATE' COMMAND METHOD OPTION...
measure() {
    local name=$1 recipe
    read -ra recipe <<<"$2"
    shift 2
    on_ranks "$ranks" "$shoal" generate "${recipe[@]}" -o "$work/data.h5" --force --quiet >/dev/null
    for _ in 1 2 3; do
        on_ranks "$ranks" "$shoal" "$@" "$work/data.h5" -o "$work/result.h5" \
            --no-rows --force --quiet --json 2>"$work/log" || { cat "$work/log" >&2; exit 1; }
    done | awk -v name="$name" '
        /"fit":/ { fit = $2 }
        /"read":/ { if (best == "" || fit + $2 < best) best = fit + $2 }
        END { printf "%-56s %8.3f s\n", name, best }'
}

echo "$("$shoal" --version) on $ranks ranks"
measure "k-means, 2M x 32, k = 64, 20 iterations" "blobs --rows 2000000 --features 32 --k 64 --spread 1" \
    fit kmeans --k 64 --init random --max-iter 20 --tol 0
measure "k-means, 60,000 x 784, k = 100, 20 iterations" "blobs --rows 60000 --features 784 --k 100 --spread 0.2" \
    fit kmeans --k 100 --init random --max-iter 20 --tol 0
measure "mixture, 500,000 x 16, k = 16, 10 steps, with its start" "blobs --rows 500000 --features 16 --k 16 --spread 1 --precision double" \
    fit gmm --k 16 --max-iter 10 --tol 0
measure "PCA, 2M x 128, 20 components" "blobs --rows 2000000 --features 128" fit pca --components 20
measure "PCA, 60,000 x 784, 20 components" "blobs --rows 60000 --features 784" fit pca --components 20
measure "forest, 300,000 x 28, 30 trees" "classes --rows 300000 --features 28" fit forest --target y --trees 30
measure "boosting, 300,000 x 28, 300 trees of 31 splits" "regression --rows 300000 --features 28" \
    fit boosting --target y --trees 300 --splits 31
measure "linear, 300,000 x 28, 10 folds of 20 ridges" "regression --rows 300000 --features 28" \
    cv linear --target y --grid ridge=1..20
