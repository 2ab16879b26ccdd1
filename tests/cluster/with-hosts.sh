#!/usr/bin/env bash
# Usage: with-hosts.sh COMMAND [ARG...]        e.g. with-hosts.sh mpirun -np 3 ./program
# Runs COMMAND on h1, the first of several "hosts" (network + host-name namespaces joined
# by a bridge), with mpirun set up to use them all. Needs root. The bridge and the
# namespaces' names are private to this run, and nothing leads out of them.
#   HOSTS (2)     SLOTS (1) ranks per host     RATE  each host's link, e.g. 100mbit
set -euo pipefail
[ $# -gt 0 ] || { echo "usage: $0 COMMAND [ARG...]" >&2; exit 2; }
[ "${WITH_HOSTS_PID:-}" = $$ ] || WITH_HOSTS_PID=$$ exec unshare --net --mount bash "$0" "$@"

hosts=${HOSTS:-2}
dir=$(mktemp -d)
stop() {
    local status=$? i pid
    set +e
    for i in $(seq "$hosts"); do    # whatever is left in these namespaces was started here
        for pid in $(ip netns pids "h$i" 2>/dev/null); do kill -KILL "$pid" 2>/dev/null; done
    done
    rm -rf "$dir"
    exit "$status"
}
mkdir -p /run/netns
mount -t tmpfs tmpfs /run/netns    # seen only in this mount namespace
trap stop EXIT
trap 'exit 130' INT
trap 'exit 143' TERM

ip link add br0 type bridge
ip link set br0 up
echo "127.0.0.1 localhost" >"$dir/hosts"
for i in $(seq "$hosts"); do
    ip netns add "h$i"
    ip link add "v$i" type veth peer name eth0 netns "h$i"
    ip link set "v$i" master br0 up
    ip -n "h$i" addr add "10.77.0.$i/24" dev eth0
    ip -n "h$i" link set eth0 up
    ip -n "h$i" link set lo up
    if [ -n "${RATE:-}" ]; then
        tbf=(root tbf rate "$RATE" burst 128kb latency 100ms)
        tc -n "h$i" qdisc add dev eth0 "${tbf[@]}"    # leaving the host
        tc qdisc add dev "v$i" "${tbf[@]}"            # entering it
    fi
    echo "10.77.0.$i h$i" >>"$dir/hosts"
    echo "h$i slots=${SLOTS:-1}" >>"$dir/hostfile"
done
mount --bind "$dir/hosts" /etc/hosts    # likewise private

# Stands in for ssh: enter HOST 'shell command'. Each host needs a name of its own, or
# Open MPI's session directories and shared-memory files collide.
cat >"$dir/enter" <<'EOF'
#!/bin/sh
host=$1
shift
exec ip netns exec "$host" unshare --uts sh -c "hostname $host; $*"
EOF
chmod +x "$dir/enter"

export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMPI_MCA_plm_rsh_agent=$dir/enter OMPI_MCA_orte_default_hostfile=$dir/hostfile
export OMPI_MCA_orte_tmpdir_base=$dir
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader,tcp
export OMPI_MCA_btl_tcp_if_include=eth0 OMPI_MCA_oob_tcp_if_include=eth0
# Every host believes it has all the cores to itself.
export OMPI_MCA_hwloc_base_binding_policy=none OMPI_MCA_mpi_yield_when_idle=1
# The same for Open MPI 5, whose launcher is PRRTE.
export PRTE_MCA_plm_ssh_agent=$dir/enter PRTE_MCA_prte_default_hostfile=$dir/hostfile
export PRTE_MCA_prte_tmpdir_base=$dir PRTE_MCA_hwloc_default_binding_policy=none

ip netns exec h1 unshare --uts sh -c 'hostname h1; exec "$@"' sh "$@" <&0 &
wait $!
