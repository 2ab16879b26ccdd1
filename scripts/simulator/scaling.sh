#!/usr/bin/env bash
# Times whole jobs, from reading to writing, on the simulated cluster. It prints a line for each job
# and rank count, which plot.awk draws. All jobs take about an hour on two cores.
# Usage: scaling.sh [JOB...]
# RANKS has the rank counts, of which the first is the base. FOLDER keeps the tables, 9 GB in all.
set -euo pipefail
here=$(realpath "$(dirname "$0")")
shoal=${SHOAL:-$here/../../build/shoal}
read -ra rank_counts <<<"${RANKS:-2 8 32 128}"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
folder=${FOLDER:-$work}

declare -A tables=(
    [blobs]="blobs --rows 16000000 --features 32 --k 64 --spread 1"
    [mixture]="blobs --rows 4000000 --features 32 --k 32 --spread 0.7"
    [frames]="blobs --rows 2000000 --features 64 --k 500 --spread 0.7"
    [images]="blobs --rows 1000000 --features 1024 --k 50 --spread 0.5"
    [classes]="classes --rows 500000 --features 28"
    [many]="classes --rows 8000000 --features 28"
    [numbers]="regression --rows 8000000 --features 28"
)
# A table, and then the command.
declare -A jobs=(
    [kmeans]="blobs fit kmeans --k 64 --max-iter 30"
    [kmeans-1000]="frames fit kmeans --k 1000 --max-iter 20"
    [gmm]="mixture fit gmm --k 32 --max-iter 10 --tol 0"
    [pca]="images fit pca --components 20"
    [forest]="classes fit forest --target y"
    [forest-256]="classes fit forest --target y --trees 256"
    [forest-sharded]="many fit forest --target y --trees 12 --layout sharded"
    [boosting]="numbers fit boosting --target y --trees 100 --splits 31"
    [cv-forest]="classes cv forest --target y --trees 16 --folds 5 --grid mtry=2,4,8"
    [cv-kmeans]="mixture cv kmeans --folds 5 --grid k=16,32,48 --max-iter 20"
)

# The speed-up is the CPU time that the job takes at the base, over the simulated time.
measure() {
    local words recipe table ranks memory
    read -ra words <<<"${jobs[$1]:?is no job. There are: ${!jobs[*]}}"
    read -ra recipe <<<"${tables[${words[0]}]}"
    table=$folder/scale-${words[0]}.h5
    [ -e "$table" ] || "$shoal" generate "${recipe[@]}" --quiet -o "$table" >/dev/null
    cat "$table" >/dev/null # into the page cache
    for ranks in "${rank_counts[@]}"; do
        memory=$((12800 / ranks < 6000 ? 12800 / ranks : 6000))M
        "$here/../simulate.sh" "$ranks" "${words[@]:1}" "$table" --memory "$memory" --quiet --force \
            -o "$work/result.h5" >/dev/null 2>"$work/log" || { cat "$work/log" >&2 && exit 1; }
        grep '^simulated:' "$work/log"
    done | awk -v job="$1" '
        NR == 1 { work = $3 * $7 }
        { printf "%-15s %6d %9.3f %9.1f %10.0f%%\n", job, $3, $5, work / $5, 100 * work / $5 / $3; fflush() }'
}

[ $# -gt 0 ] || mapfile -t all < <(printf '%s\n' "${!jobs[@]}" | sort)
printf '%-15s %6s %9s %9s %11s\n' job ranks seconds speed-up efficiency
for job in "$@" "${all[@]}"; do measure "$job"; done
