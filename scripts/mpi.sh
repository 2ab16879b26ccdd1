# shellcheck shell=bash
# Sourced by the scripts that start MPI jobs on this machine.

# Open MPI refuses root, and more ranks than cores, unless it is told that they are meant.
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1

# Usage: on_ranks N COMMAND...
on_ranks() {
    mpirun --oversubscribe -n "$@" </dev/null
}
