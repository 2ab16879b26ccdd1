#!/usr/bin/env bash
# The templates in scripts/slurm, with both launchers, on a private SLURM cluster of two nodes.
# shellcheck source=tests/program/harness.sh
source "$(dirname "$0")/harness.sh"

# The script runs itself again inside the cluster, where it leaves a mark first.
if [ $# -eq 1 ]; then
    status=0
    NODES=2 CPUS=16 "$root/tests/cluster/with-slurm.sh" \
        bash "$root/tests/program/slurm_test.sh" "$shoal" "$work/started" 2>log || status=$?
    [ -e started ] || skip "a private SLURM needs root, slurmctld, slurmd, munge and iproute2: $(tail -n 1 log)"
    cat log >&2
    exit "$status"
fi
touch "$2"

templates=$root/scripts/slurm
declare -A job_id

# Usage: submit NAME SBATCH_ARGUMENT...   the job prints to NAME.out
submit() {
    job_id[$1]=$(sbatch --parsable --output="$1.out" "${@:2}")
}

# Usage: await NAME PATTERN...   until SLURM's description of the job has them all
await() {
    local name=$1 description pattern missing
    shift
    for _ in $(seq 900); do
        description="$(scontrol --oneliner show job "${job_id[$name]}") "
        missing=
        for pattern in "$@"; do [[ $description == *" $pattern "* ]] || missing=$pattern; done
        [[ -n $missing && ! $description =~ JobState=(COMPLETED|FAILED|TIMEOUT|CANCELLED) ]] || break
        sleep 0.2
    done
    cp "$name.out" log
    [ -z "$missing" ] || fail "the job '$name' did not reach $missing: $description"
}

# Usage: signal_when_fitting NAME   for a job that writes NAME.h5
signal_when_fitting() {
    wait_for "$1.h5.checkpoint"
    scancel --batch --signal=USR1 "${job_id[$1]}"
}

expect 0 shoal generate blobs --rows 50000 --features 8 --spread 0.1 -o data.h5
short=(fit kmeans data.h5 --k 8 --max-iter 5)
long=(fit kmeans data.h5 --k 40 --restarts 12 --checkpoint-every 0.1s)
endless=(fit kmeans data.h5 --k 40 --restarts 1000000)
two_nodes=(--nodes=2 --ntasks=2)

# SLURM's shortest limit is a minute. This job sleeps through most of it while the others run.
submit deadline --time=1 --ntasks=1 --wrap "sleep 40; exec bash '$templates/job.sh' ${endless[*]} -o deadline.h5"

expect 0 shoal "${short[@]}" -o short.h5
expect 0 shoal "${long[@]}" -o long.h5

for launcher in srun mpirun; do
    export SHOAL_LAUNCHER=$launcher

    submit threads --nodes=2 --ntasks-per-node=1 --cpus-per-task=3 "$templates/threads.sh" "${short[@]}" -o threads.h5
    submit refused "${two_nodes[@]}" "$templates/requeue.sh" fit kmeans absent.h5 -o refused.h5
    submit stopped --nodes=2 --ntasks=3 "$templates/job.sh" "${endless[@]}" --checkpoint-every 0.1s -o stopped.h5
    signal_when_fitting stopped
    await stopped ExitCode=75:0
    expect_printed 1 "stopped by SIGUSR1"
    await refused ExitCode=2:0 Restarts=0
    await threads JobState=COMPLETED
    expect_run threads.h5 ranks 2
    expect_run threads.h5 threads 3
    expect_same_result short.h5 threads.h5

    submit requeued "${two_nodes[@]}" "$templates/requeue.sh" "${long[@]}" -o requeued.h5
    signal_when_fitting requeued
    await requeued JobState=PENDING Restarts=1
    # SLURM would wait for two minutes. But slurmd refuses a job in the second in which it ended it.
    scontrol update JobId="${job_id[requeued]}" StartTime=now+2
    await requeued JobState=COMPLETED Restarts=1
    expect_printed 1 "stopped by SIGUSR1"
    expect_run requeued.h5 resumed 1
    expect_same_result long.h5 requeued.h5

    rm threads.* refused.* stopped.* requeued.*
done
unset SHOAL_LAUNCHER

SHOAL_MAX_REQUEUES=0 submit limited --ntasks=1 "$templates/requeue.sh" "${endless[@]}" --time-limit 1s -o limited.h5
submit no_mpi --ntasks=2 --wrap "srun --mpi=none shoal ${short[*]} -o no_mpi.h5"
STRONG_ROWS=4000 WEAK_ROWS=2000 FEATURES=4 REPEATS=1 \
    submit scaling --nodes=2 --ntasks-per-node=1 "$templates/scaling.sh"

# What is typed in an interactive allocation is one plain process, whatever the step's size.
cat >typed <<END
[ "\$SLURM_PROCID" != 0 ] || { shoal --version && shoal ${short[*]} -o typed.h5; }
END
expect 0 script -qec "srun --ntasks=2 --pty bash typed" /dev/null
expect_same_result short.h5 typed.h5

# The last element of an array has the array's own number, and must requeue only itself.
mkdir mock
printf '#!/bin/sh\nexit 75\n' >mock/srun
printf '#!/bin/sh\necho "scontrol $*"\n' >mock/scontrol
chmod +x mock/*
expect 0 env PATH="$PWD/mock:$PATH" SLURM_JOB_ID=70 SLURM_ARRAY_JOB_ID=70 SLURM_ARRAY_TASK_ID=3 "$templates/requeue.sh"
expect_printed 1 "scontrol requeue 70_3"

await limited ExitCode=75:0 Restarts=0
expect_printed 1 "Not done after 0 requeues"

await no_mpi JobState=FAILED
grep -q -- --mpi log || fail "srun without MPI support was not explained"
[ ! -e no_mpi.h5 ] || fail "separate programs wrote a result"

await deadline JobState=FAILED ExitCode=75:0
expect_printed 1 "stopped before"
[ -e deadline.h5.checkpoint ] || fail "the end of the job left no checkpoint"

await scaling JobState=COMPLETED
[ "$(awk '$3 == 1 && $6 == "100%"' log | wc -l)" -eq 8 ] || fail "the study lacks its baselines"
[ "$(awk '$3 == 2 && $5 > 0 && $7 > 0' log | wc -l)" -eq 8 ] || fail "the study lacks times or traffic"
