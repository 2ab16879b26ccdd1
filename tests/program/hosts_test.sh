#!/usr/bin/env bash
# Three hosts with slow links between them give the bits of one rank.
# shellcheck source=tests/program/harness.sh
source "$(dirname "$0")/harness.sh"

export HOSTS=3 RATE=100mbit
with_hosts=$root/tests/cluster/with-hosts.sh
"$with_hosts" true >log 2>&1 || skip "network hosts need root and iproute2: $(tail -n 1 log)"

expect 0 "$with_hosts" mpirun -n 3 hostname
for host in h1 h2 h3; do expect_printed 1 "$host"; done

expect 0 shoal generate classes --rows 5000 --features 8 -o data.h5
forest=(forest data.h5 --target y --trees 6 --max-depth 6)

expect 0 shoal cv "${forest[@]}" --folds 3 -o cv.h5
for layout in replicated sharded; do
    expect 0 "$with_hosts" mpirun -n 3 "$shoal" cv "${forest[@]}" --folds 3 --layout "$layout" -o "cv-$layout.h5"
    expect_run "cv-$layout.h5" ranks 3
    expect_same_result cv.h5 "cv-$layout.h5"
done

expect 0 shoal fit "${forest[@]}" -o fit.h5
expect 0 "$with_hosts" mpirun -n 3 "$shoal" fit "${forest[@]}" --layout replicated -o fit-replicated.h5
expect_run fit-replicated.h5 ranks 3
expect_same_result fit.h5 fit-replicated.h5
