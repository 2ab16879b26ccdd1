#!/usr/bin/env bash
# Installs what is missing, builds, and runs the jobs in configs/ under mpirun, in the folder demo/.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/mpi.sh
source scripts/mpi.sh
# shellcheck source=scripts/conda.sh
source scripts/conda.sh

scripts/build.sh release shoal
use_conda_environment
ranks=$(($(nproc) < 4 ? $(nproc) : 4))
mkdir -p demo
cd demo
cp ../configs/inputs/* .
for job in ../configs/*.toml; do
    printf '\n$ mpirun -n %s shoal run %s\n' "$ranks" "${job#../}"
    on_ranks "$ranks" ../build/shoal run "$job" --force 2>&1
done
printf '\nThe results are in demo/. Try: build/shoal show demo/kmeans.h5\n'
