#!/usr/bin/env bash
# Installs the build, moves the installation, and builds the example against it outside the checkout.
# shellcheck source=tests/program/harness.sh
source "$(dirname "$0")/harness.sh"

expect 0 cmake --install "$build" --prefix "$work/first"
mv first prefix
expect 0 prefix/bin/shoal generate blobs -o data.h5
expect 1 grep -r -e "$work/first" -e "$root/include" -e "$root/src" prefix/lib*/cmake

cp -r "$root/examples/embed" example
# A public header that includes a private one would not compile here.
(cd prefix/include && find shoal -name '*.hpp' -printf '#include "%p"\n') >>example/streams.cpp
build_against "$work/prefix" example

example/build/streams >on-one-rank
found=$(awk '{ printf "%d %d\n", $3 + 100.5, $4 + 0.5 }' on-one-rank | sort -n | xargs)
[ "$found" = "90 5 100 5 110 5" ] || fail "the example found other streams: $(cat on-one-rank)"
on_ranks 4 example/build/streams >on-three-of-four
expect 0 diff on-one-rank on-three-of-four
