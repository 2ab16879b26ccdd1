#!/usr/bin/env bash
# One shoal job, with a rank on each core. Its arguments are shoal's:
#     sbatch --ntasks=256 --time=2:00:00 job.sh fit kmeans data.h5 --k 10 -o clusters.h5
# SHOAL is the program, if it is not on the PATH. SHOAL_LAUNCHER is srun (the default) or mpirun.
# A job that runs out of time leaves a checkpoint and exits with 75. Submit it again to resume.
#SBATCH --job-name=shoal
#SBATCH --ntasks=64
#SBATCH --time=1:00:00
set -euo pipefail

# Load the modules that shoal was built with here.

case ${SHOAL_LAUNCHER:-srun} in
# The ranks get time to exit by themselves, which keeps their status, but a crash still ends the job.
srun) launch=(srun --mpi=pmix --kill-on-bad-exit=0 --wait=60) ;;
mpirun) launch=(mpirun -n "$SLURM_NTASKS") ;;
*) echo "SHOAL_LAUNCHER must be srun or mpirun" >&2 && exit 2 ;;
esac

# With exec, a signal to the batch script goes to the launcher, which passes it to every rank.
exec "${launch[@]}" "${SHOAL:-shoal}" "$@"
