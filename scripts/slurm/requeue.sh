#!/usr/bin/env bash
# A shoal job that goes back into the queue whenever it stops with a checkpoint, until it is done.
# Its arguments are shoal's:
#     sbatch --ntasks=256 --time=4:00:00 requeue.sh cv boosting data.h5 --target y -o boosting.h5
# SHOAL is the program, if it is not on the PATH. SHOAL_LAUNCHER is srun (the default) or mpirun.
# SHOAL_MAX_REQUEUES (50) keeps a job that is far too long from using up an account.
#SBATCH --job-name=shoal
#SBATCH --ntasks=64
#SBATCH --time=4:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

# Load the modules that shoal was built with here.

threads=${SLURM_CPUS_PER_TASK:-1}
case ${SHOAL_LAUNCHER:-srun} in
# Some releases of srun do not inherit --cpus-per-task. The ranks get time to exit by themselves,
# which keeps their status, but a crash still ends the job.
srun) launch=(srun --mpi=pmix --cpus-per-task="$threads" --kill-on-bad-exit=0 --wait=60) ;;
mpirun)
    launch=(mpirun -n "$SLURM_NTASKS")
    [ "$threads" -eq 1 ] || launch+=(--bind-to none)
    ;;
*) echo "SHOAL_LAUNCHER must be srun or mpirun" >&2 && exit 2 ;;
esac

# bash runs a trap only between commands, or in `wait`, which the signal then cuts short.
"${launch[@]}" "${SHOAL:-shoal}" "$@" --threads "$threads" &
launcher=$!
trap 'interrupted=true; kill -USR1 "$launcher" 2>/dev/null || true' USR1
interrupted=true
while $interrupted; do
    interrupted=false
    status=0
    wait "$launcher" || status=$?
done
[ "$status" -eq 75 ] || exit "$status"

requeues=${SLURM_RESTART_COUNT:-0}
if [ "$requeues" -ge "${SHOAL_MAX_REQUEUES:-50}" ]; then
    echo "Not done after $requeues requeues. The checkpoint is kept: submit the job again to go on." >&2
    exit 75
fi
# The last element of an array has the array's own number, which would requeue all of them.
job=$SLURM_JOB_ID
[ -z "${SLURM_ARRAY_TASK_ID:-}" ] || job=${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID
echo "Requeueing job $job" >&2
scontrol requeue "$job"
