#!/usr/bin/env bash
# What the busiest rank sends and holds as ranks are added, on the simulated cluster.
# shellcheck source=tests/program/harness.sh
source "$(dirname "$0")/harness.sh"

# The last count spans two simulated nodes.
rank_counts=(4 12 36)

# Usage: most RESULT NAME   the largest of a figure in /run
most() {
    h5dump --dataset "/run/$2" --noindex --width 1 --output=values "$1" >/dev/null
    tr -d ' ,' <values | sort -n | tail -n 1
}

# By what is measured and the rank count, as in figures[bytes 12].
declare -A figures
idle_bytes=0
memory=200M

# Usage: measure JOB...   and expect the same result at all rank counts
measure() {
    job=$*
    local ranks
    for ranks in "${rank_counts[@]}"; do
        SHOAL=$shoal expect 0 "$root/scripts/simulate.sh" "$ranks" "$@" --memory "$memory" --quiet --force -o "$ranks.h5"
        expect_same_result "${rank_counts[0]}.h5" "$ranks.h5"
        figures[bytes $ranks]=$(most "$ranks.h5" bytes_sent)
        figures[messages $ranks]=$(most "$ranks.h5" messages_sent)
        figures[memory $ranks]=$(($(most "$ranks.h5" peak_bytes) - idle_bytes))
        echo "$job on $ranks ranks: ${figures[bytes $ranks]} bytes, ${figures[messages $ranks]} messages," \
            "${figures[memory $ranks]} bytes of memory"
    done
}

# Usage: expect_at_most WHAT=LIMIT...   at every rank count. A limit may end in M
expect_at_most() {
    local bound ranks figure
    for bound in "$@"; do
        for ranks in "${rank_counts[@]}"; do
            figure=${figures[${bound%=*} $ranks]}
            [ "$figure" -le "$(numfmt --from=iec "${bound#*=}")" ] || fail "$job on $ranks ranks: $figure is over $bound"
        done
    done
}

# Usage: expect_halved WHAT...   from the fewest ranks to the most
expect_halved() {
    local what few many
    for what in "$@"; do
        few=${figures[$what ${rank_counts[0]}]} many=${figures[$what ${rank_counts[-1]}]}
        [ $((2 * many)) -le "$few" ] || fail "$job: $what went from $few to $many"
    done
}

expect 0 shoal generate blobs --rows 400000 --features 32 --k 16 -o blobs.h5
expect 0 shoal generate blobs --rows 60000 --features 300 --k 16 -o wide.h5
expect 0 shoal generate regression --rows 1200000 --features 4 -o long.h5
expect 0 shoal generate regression --rows 150000 --features 4 -o short.h5
expect 0 shoal generate classes --rows 100000 --features 12 -o classes.h5
expect 0 shoal generate classes --rows 100 -o tiny.h5
idle_bytes=$(most tiny.h5 peak_bytes)

# A reduction sends about one partial, in a panel for each of up to 32 ranks.
measure fit kmeans blobs.h5 --k 200 --max-iter 5
expect_at_most bytes=4M messages=1500 memory=48M
measure fit gmm blobs.h5 --k 16 --max-iter 3
expect_at_most bytes=4M messages=2000 memory=80M
measure fit pca wide.h5 --components 5
expect_at_most bytes=2M messages=250 memory=48M
measure fit boosting long.h5 --target y --trees 5 --splits 31
expect_at_most bytes=1M messages=500 memory=48M

# A tree stays where it grew: on one rank, in a group, or on all.
measure fit forest classes.h5 --target y --trees 72 --layout replicated
expect_at_most messages=400 memory=48M
expect_halved bytes
measure fit forest classes.h5 --target y --trees 10
expect_at_most bytes=4M messages=300 memory=32M
measure fit forest long.h5 --target y --trees 2 --min-leaf 1 --layout sharded
expect_at_most messages=400
expect_halved bytes memory

# Each of those two trees takes 70 MB when it is loaded.
mv 4.h5 large-trees.h5
memory=32M measure predict large-trees.h5 short.h5
expect_at_most memory=40M

expect 0 on_ranks 2 shoal fit forest short.h5 --target y --trees 48 --min-leaf 1 -o many-trees.h5
measure predict many-trees.h5 short.h5
expect_at_most messages=1000
expect_halved memory

# A group of ranks gets one copy of the table, and a prediction goes straight to its row's owner.
measure cv forest classes.h5 --target y --trees 4 --folds 3 --grid mtry=2,4
expect_at_most bytes=20M messages=800 memory=48M
measure cv kmeans blobs.h5 --folds 3 --grid k=4,8 --max-iter 3
expect_at_most bytes=16M messages=2000 memory=48M
