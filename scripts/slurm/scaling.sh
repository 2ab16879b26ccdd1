#!/usr/bin/env bash
# A strong- and weak-scaling study on generated data, at 1, 2, 4 ... ranks, up to all of the job's.
# Submit it from a folder that all nodes share. The table goes to the job's output:
#     sbatch --exclusive --nodes=8 --ntasks-per-node=64 scaling.sh
# SHOAL is the program, if it is not on the PATH. SHOAL_LAUNCHER is srun (the default) or mpirun.
#SBATCH --job-name=shoal-scaling
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=32
#SBATCH --time=1:00:00
set -euo pipefail

# Load the modules that shoal was built with here.

strong_rows=${STRONG_ROWS:-20000000}
weak_rows=${WEAK_ROWS:-500000} # on each rank
features=${FEATURES:-32}
fewest_ranks=${FEWEST_RANKS:-1}
repeats=${REPEATS:-3}

if [ "$fewest_ranks" -lt 1 ] || [ "$fewest_ranks" -gt "$SLURM_NTASKS" ]; then
    echo "FEWEST_RANKS must be from 1 to the job's $SLURM_NTASKS tasks" >&2
    exit 2
fi
rank_counts=()
for ((ranks = fewest_ranks; ranks < SLURM_NTASKS; ranks *= 2)); do rank_counts+=("$ranks"); done
rank_counts+=("$SLURM_NTASKS")
ranks_per_node=$(((SLURM_NTASKS + SLURM_JOB_NUM_NODES - 1) / SLURM_JOB_NUM_NODES))

work=$(mktemp -d -p "$PWD" scaling.XXXXXX)
trap 'rm -rf "$work"' EXIT

# Usage: shoal_on RANKS ARGUMENT...   on as few nodes as hold them
shoal_on() {
    local ranks=$1 nodes=$((($1 + ranks_per_node - 1) / ranks_per_node)) launch
    shift
    case ${SHOAL_LAUNCHER:-srun} in
    srun) launch=(srun --mpi=pmix --kill-on-bad-exit=1 --nodes="$nodes" --ntasks="$ranks") ;;
    mpirun) launch=(mpirun -n "$ranks") ;;
    *) echo "SHOAL_LAUNCHER must be srun or mpirun" >&2 && exit 2 ;;
    esac
    "${launch[@]}" "${SHOAL:-shoal}" "$@" --threads 1 --force --quiet --json </dev/null 2>"$work/log" ||
        { cat "$work/log" >&2 && exit 1; }
}

# Usage: generate ROWS   they form no clusters, so no fit converges before its last iteration
generate() {
    shoal_on "$SLURM_NTASKS" generate regression --rows "$1" --features "$features" -o "$work/data.h5" >/dev/null
}

# Usage: measure STUDY RANKS ROWS METHOD OPTION...   adds a line to the file `measured`
measure() {
    local study=$1 ranks=$2 rows=$3 method=$4
    shift 4
    for _ in $(seq "$repeats"); do
        shoal_on "$ranks" fit "$method" "$work/data.h5" "$@" --no-rows -o "$work/$method.h5"
    done | awk -v label="$study $method $ranks $rows" '
        /"most_bytes_sent":/ { sent = $2 + 0 }
        /"fit":/ { fit = $2 + 0 }
        /"read":/ { read = $2 + 0 }
        /^}/ { if (best == "" || read + fit < best) best = read + fit }
        END { if (best != "") printf "%s %.6f %.0f\n", label, best, sent }' >>"$work/measured"
}

# Usage: measure_methods STUDY RANKS ROWS
measure_methods() {
    measure "$@" kmeans --k 16 --init random --max-iter 20 --tol 0
    measure "$@" gmm --k 16 --init "$work/kmeans.h5:/model/centers" --max-iter 5 --tol 0
    measure "$@" pca
    measure "$@" linear --target y
}

# Efficiency is the rows that a rank handles in a second, against the same at the fewest ranks.
print_study() {
    grep "^$1 " "$work/measured" | sort -s -k2,2 | awk '
        BEGIN { printf "%-7s %-7s %6s %13s %10s %11s %12s\n", "study", "method", "ranks", "rows", "seconds", "efficiency", "bytes sent" }
        { rate = $4 / $3 / $5 }
        $2 != method { method = $2; first_rate = rate }
        { printf "%-7s %-7s %6d %13.0f %10.3f %10.0f%% %12.0f\n", $1, $2, $3, $4, $5, 100 * rate / first_rate, $6 }
        END { print "" }'
}

generate "$strong_rows"
for ranks in "${rank_counts[@]}"; do
    measure_methods strong "$ranks" "$strong_rows"
done
print_study strong

for ranks in "${rank_counts[@]}"; do
    generate $((ranks * weak_rows))
    measure_methods weak "$ranks" $((ranks * weak_rows))
done
print_study weak
