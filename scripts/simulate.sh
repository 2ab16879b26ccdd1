#!/usr/bin/env bash
# Runs shoal on a simulated cluster, on this one machine.
# Usage: simulate.sh RANKS ARGUMENT...   the arguments are shoal's
#
# The program really runs, on that many ranks of one thread, but on a virtual clock
# (simulator/virtual_time.cpp): each rank has a core of its own, 32 to a node, and a message takes
# 2 microseconds plus its bytes at 1 GB/s. The last line on standard error has the simulated seconds,
# without the start of MPI, and the ranks' CPU seconds.
# Not modelled: contention for the network, the file system and memory.
set -euo pipefail
root=$(realpath "$(dirname "$0")/..")
# shellcheck source=scripts/mpi.sh
source "$root/scripts/mpi.sh"
# shellcheck source=scripts/conda.sh
source "$root/scripts/conda.sh"
use_conda_environment

shoal=${SHOAL:-$root/build/shoal}
clock=$(dirname "$(realpath "$shoal")")/libshoal_virtual_time.so
if [ $# -lt 2 ] || [ ! -e "$clock" ]; then
    echo "Usage: simulate.sh RANKS ARGUMENT..., once scripts/build.sh has built $clock" >&2
    exit 2
fi
ranks=$1
shift
ulimit -n "$(ulimit -Hn)"

# Collectives in few steps, since each step really waits for a sleeping rank. The simulated time does
# not depend on them.
export OMPI_MCA_coll_tuned_use_dynamic_rules=1
for choice in allgather=2 allgatherv=2 allreduce=3 alltoall=1 bcast=6 exscan=2 reduce_scatter=2; do
    export "OMPI_MCA_coll_tuned_${choice%=*}_algorithm=${choice#*=}"
done

# All ranks share this machine's memory. End the job before the kernel ends something else.
job=$$
while kill -0 "$job" 2>/dev/null; do
    if awk '/MemTotal/ { total = $2 } /MemAvailable/ { exit $2 > total / 10 }' /proc/meminfo; then
        echo "simulate.sh: the ranks need more memory than this machine has. Give a smaller --memory" >&2
        kill "$job"
        break
    fi
    sleep 0.2
done >/dev/null &

exec mpirun --oversubscribe --bind-to none --mca mpi_yield_when_idle 1 --mca pml ob1 --mca btl self,vader \
    -n "$ranks" -x LD_PRELOAD="$clock" "$shoal" "$@" --threads 1 </dev/null
