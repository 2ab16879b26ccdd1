#!/usr/bin/env bash
# Exit statuses, messages and signals, as a batch script sees them.
# shellcheck source=tests/program/harness.sh
source "$(dirname "$0")/harness.sh"

expect 0 shoal generate blobs --rows 200000 --features 8 --spread 0.1 -o data.h5
expect 0 on_ranks 3 shoal --version
expect_printed 1 shoal

expect 2 on_ranks 3 shoal fit kmeans absent.h5 -o result.h5
expect_printed 1 "shoal: error: cannot open absent.h5"

# A disk that fills up is no fault of the input, and leaves nothing behind.
expect 1 on_ranks 2 bash -c 'ulimit -f 20000; exec shoal generate blobs --rows 2000000 -o big.h5'
expect_printed 1 "shoal: error: cannot write big.h5"
[ "$(echo ./*)" = "./data.h5 ./log" ] || fail "files were left: $(echo ./*)"

# A log that is full or closed loses no fit. A summary that is lost is a failure.
expect 0 bash -c 'shoal fit pca data.h5 -o full.h5 2>/dev/full && shoal fit pca data.h5 -o closed.h5 2>&-'
expect_same_result full.h5 closed.h5
expect 1 bash -c 'set -o pipefail; (sleep 0.2; shoal fit pca data.h5 -o piped.h5 2>&1) | true'
expect_same_result full.h5 piped.h5
expect 1 bash -c 'shoal show full.h5 --json >/dev/full'
expect_printed 1 "the summary cannot be printed"
expect 1 bash -c 'shoal --version >&-'
rm full.h5 closed.h5 piped.h5

# The time limit ends a pass that is far too long, and work that is no pass.
expect 0 shoal generate regression --rows 6000 --features 4000 -o wide.h5
for overlong in "kde data.h5 --bandwidth 1" "pca wide.h5 --no-rows"; do
    began=$SECONDS
    read -ra words <<<"$overlong"
    status=0
    on_ranks 2 shoal fit "${words[@]}" --threads 1 --time-limit 5s -o overlong.h5 >log 2>&1 || status=$?
    [ "$status" -eq 75 ] || [ "$status" -eq 0 ] || fail "$overlong gave status $status"
    [ $((SECONDS - began)) -lt 15 ] || fail "$overlong went on for $((SECONDS - began)) s"
    [ ! -e overlong.h5.lock ] || fail "$overlong kept its claim"
    rm -rf overlong.*
done

# A second job with the same output is refused, and a killed one is not in the way.
shoal fit kmeans data.h5 --k 40 --restarts 100000 --threads 1 -o taken.h5 2>/dev/null &
wait_for taken.h5.lock
expect 2 shoal fit pca data.h5 -o taken.h5
expect_printed 1 "another job is writing taken.h5: process $!"
kill -KILL $!
expect 0 shoal fit pca data.h5 -o taken.h5
[ "$(echo taken.*)" = taken.h5 ] || fail "files were left: $(echo taken.*)"

job=(shoal fit kmeans data.h5 --k 40 --restarts 100000 -o result.h5)
expect 75 on_ranks 2 "${job[@]}" --time-limit 2s
expect_printed 1 "stopped before the time limit"

rm result.h5.checkpoint
mpirun --oversubscribe -n 2 "${job[@]}" --checkpoint-every 0.1s >log 2>&1 </dev/null &
wait_for result.h5.checkpoint
kill -USR1 $!
status=0
wait $! || status=$?
[ "$status" -eq 75 ] || fail "SIGUSR1 gave status $status"
expect_printed 1 "stopped by SIGUSR1"
[ ! -e result.h5 ] || fail "a stopped job wrote a result"
