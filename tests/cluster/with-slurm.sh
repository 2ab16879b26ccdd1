#!/usr/bin/env bash
# Usage: with-slurm.sh COMMAND [ARG...]
# Runs COMMAND against a private SLURM cluster, stops the cluster, and exits with
# COMMAND's status. Needs root. Everything lives in a new network namespace with no
# way out, so no port is reachable from outside and the fixed ports are always free.
#   NODES (1)  slurmd daemons     CPUS (4)  CPUs each claims     KILL_WAIT (5)  seconds
#   EXTRA_CONF  more slurm.conf lines        KEEP=1  keep the directory with the logs
set -euo pipefail
[ $# -gt 0 ] || { echo "usage: $0 COMMAND [ARG...]" >&2; exit 2; }
[ "${WITH_SLURM_PID:-}" = $$ ] || WITH_SLURM_PID=$$ exec unshare --net bash "$0" "$@"
ip link set lo up
# slurmd cannot bind unless some address other than 127.0.0.1 exists. A second address on
# lo breaks mpirun, so use a veth pair with both ends in here.
ip link add v0 type veth peer name v1
ip addr add 10.77.0.1/24 dev v0
ip link set v0 up
ip link set v1 up

# The first node has this machine's name, so mpirun forks its ranks as on a real cluster.
names=("$(hostname -s)")
for i in $(seq 2 "${NODES:-1}"); do names+=("n$i"); done
dir=$(mktemp -d)
pids=()
# shellcheck disable=SC2317 # a trap calls it
stop() {
    local status=$? i
    trap '' INT TERM
    set +e
    if [ ${#pids[@]} -gt 1 ]; then
        timeout 5 scancel --quiet --partition=main 2>/dev/null
        for _ in $(seq 100); do
            [ -z "$(timeout 2 squeue -h 2>/dev/null)" ] && break
            sleep 0.2
        done
    fi
    for ((i = ${#pids[@]} - 1; i >= 0; i--)); do
        kill "${pids[i]}" 2>/dev/null
        for _ in $(seq 100); do kill -0 "${pids[i]}" 2>/dev/null || break; sleep 0.05; done
        kill -0 "${pids[i]}" 2>/dev/null && kill -KILL "${pids[i]}"
    done
    wait
    if [ -n "${KEEP:-}" ]; then echo "logs: $dir" >&2; else rm -rf "$dir"; fi
    exit "$status"
}
trap stop EXIT
trap 'exit 130' INT
trap 'exit 143' TERM

export SLURM_CONF=$dir/slurm.conf
mkdir "$dir/state"
cat >"$SLURM_CONF" <<EOF
ClusterName=private
SlurmctldHost=$(hostname -s)(127.0.0.1)
SlurmUser=root
AuthType=auth/munge
CredType=cred/munge
AuthInfo=socket=$dir/munge.sock
StateSaveLocation=$dir/state
SlurmdSpoolDir=$dir/spool-%n
TmpFS=$dir/tmp-%n
SlurmctldPidFile=$dir/slurmctld.pid
SlurmdPidFile=$dir/slurmd-%n.pid
SlurmctldLogFile=$dir/slurmctld.log
SlurmdLogFile=$dir/slurmd-%n.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
MailProg=$(type -P true)
ReturnToService=2
KillWait=${KILL_WAIT:-5}
$(for i in "${!names[@]}"; do
    echo "NodeName=${names[i]} NodeAddr=127.0.0.1 Port=$((7001 + i)) CPUs=${CPUS:-4}"
done)
PartitionName=main Nodes=ALL Default=YES State=UP
${EXTRA_CONF:-}
EOF

# setsid: Ctrl-C or timeout must not stop the daemons before the jobs are cancelled.
mungekey --create --keyfile="$dir/munge.key"
setsid munged --foreground --force --socket="$dir/munge.sock" --key-file="$dir/munge.key" \
    --pid-file="$dir/munge.pid" --seed-file="$dir/munge.seed" >"$dir/munged.log" 2>&1 &
pids+=($!)
for _ in $(seq 100); do [ -S "$dir/munge.sock" ] && break; sleep 0.05; done
setsid slurmctld -D >"$dir/slurmctld.out" 2>&1 &
pids+=($!)
for name in "${names[@]}"; do
    # Own host name and TmpFS, or the nodes' PMIx and shared-memory files collide.
    mkdir "$dir/tmp-$name" "$dir/spool-$name"
    # shellcheck disable=SC2016  # the inner shell expands it
    setsid unshare --uts sh -c 'hostname "$0" && exec slurmd -D -N "$0"' "$name" \
        >"$dir/slurmd-$name.out" 2>&1 &
    pids+=($!)
done
until [ "$(timeout 2 sinfo -h -t idle -o %D 2>/dev/null)" = ${#names[@]} ]; do
    if [ $SECONDS -gt 20 ]; then
        echo "the cluster did not start" >&2
        tail -n 5 "$dir"/*.out "$dir/munged.log" >&2
        exit 1
    fi
    sleep 0.2
done

export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
# The nodes claim more CPUs than there are. Open MPI 5 reads the PRTE variable.
export OMPI_MCA_mpi_yield_when_idle=1
export OMPI_MCA_hwloc_base_binding_policy=none PRTE_MCA_hwloc_default_binding_policy=none
"$@" <&0 &    # in the background, so that a signal reaches the traps at once
pids+=($!)
status=0
wait $! || status=$?
unset 'pids[-1]'
exit "$status"
