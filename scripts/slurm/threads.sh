#!/usr/bin/env bash
# One shoal job, with a few ranks on each node and threads in each rank. Its arguments are shoal's:
#     sbatch --nodes=8 --cpus-per-task=32 threads.sh fit forest data.h5 --target y -o forest.h5
# SHOAL is the program, if it is not on the PATH. SHOAL_LAUNCHER is srun (the default) or mpirun.
# A job that runs out of time leaves a checkpoint and exits with 75. Submit it again to resume.
#SBATCH --job-name=shoal
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=2
#SBATCH --cpus-per-task=16
#SBATCH --time=1:00:00
set -euo pipefail

# Load the modules that shoal was built with here.

threads=$SLURM_CPUS_PER_TASK
case ${SHOAL_LAUNCHER:-srun} in
# Some releases of srun do not inherit --cpus-per-task. The ranks get time to exit by themselves,
# which keeps their status, but a crash still ends the job.
srun) launch=(srun --mpi=pmix --cpus-per-task="$threads" --kill-on-bad-exit=0 --wait=60) ;;
# mpirun might otherwise pin a rank, with all its threads, to one core.
mpirun) launch=(mpirun -n "$SLURM_NTASKS" --bind-to none) ;;
*) echo "SHOAL_LAUNCHER must be srun or mpirun" >&2 && exit 2 ;;
esac

# With exec, a signal to the batch script goes to the launcher, which passes it to every rank.
exec "${launch[@]}" "${SHOAL:-shoal}" "$@" --threads "$threads"
