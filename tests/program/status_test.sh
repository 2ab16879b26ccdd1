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
