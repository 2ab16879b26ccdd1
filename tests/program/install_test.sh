#!/usr/bin/env bash
# Installs the build, moves the installation, and builds the examples against it outside the checkout.
# shellcheck source=tests/program/harness.sh
source "$(dirname "$0")/harness.sh"

expect 0 cmake --install "$build" --prefix "$work/first"
mv first prefix
expect 0 prefix/bin/shoal generate blobs -o data.h5
expect 1 grep -r -e "$work/first" -e "$root/include" -e "$root/src" prefix/lib*/cmake

cp -r "$root/examples/embed" example
# A public header that includes a private one would not compile here.
(cd prefix/include && find shoal -name '*.hpp' ! -name eigen.hpp -printf '#include "%p"\n') >>example/streams.cpp
build_against "$work/prefix" example

example/build/streams >on-one-rank
found=$(awk '{ printf "%d %d\n", $3 + 100.5, $4 + 0.5 }' on-one-rank | sort -n | xargs)
[ "$found" = "90 5 100 5 110 5" ] || fail "the example found other streams: $(cat on-one-rank)"
on_ranks 4 example/build/streams >on-three-of-four
expect 0 diff on-one-rank on-three-of-four

# The workflow on rows in memory, stopped and resumed, gives the program's bits.
cp -r "$root/examples/workflow" workflow
build_against "$work/prefix" workflow
expect 0 on_ranks 3 workflow/build/surrogate
expect_printed 1 stopped
predicted=$(awk '/^run 3000/ { print $NF }' log)
expect_run surrogate.h5 resumed 1
expect 0 shoal cv forest runs.h5 --target outcome --trees 20 --grid mtry=1,3 -o program.h5
expect_same_result program.h5 surrogate.h5
awk 'BEGIN { printf "x0,x1,x2\n%.17g,%.17g,%.17g\n", sin(3000), cos(9000), sin(21000) }' >new.csv
expect 0 shoal predict program.h5 new.csv -o predicted.csv
awk -v example="$predicted" 'END { exit $1 != example }' predicted.csv || fail "the example predicted $predicted"
