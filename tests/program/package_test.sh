#!/usr/bin/env bash
# Makes the .deb, and runs the program that it holds.
# shellcheck source=tests/program/harness.sh
source "$(dirname "$0")/harness.sh"

command -v dpkg-shlibdeps >/dev/null || skip "there is no dpkg-shlibdeps (Debian: dpkg-dev)"
dpkg-query --search "$(realpath "$(ldd "$shoal" | awk '/libmpi\.so/ { print $3 }')")" >/dev/null 2>&1 ||
    skip "this build does not use Debian's MPI"

expect 0 cpack --config "$build/CPackConfig.cmake" -B "$work"
expect 0 dpkg-deb --field shoal_*.deb Depends
for package in openmpi-bin libopenmpi libhdf5-openmpi libboost-serialization libhwy libfmt libgomp; do
    expect_printed 1 "$package"
done

dpkg-deb --extract shoal_*.deb unpacked
for file in include/shoal/methods/learners.hpp 'lib*/libshoal.a' 'lib*/cmake/shoal/shoal-config.cmake' \
    share/doc/shoal/docs/clusters.md; do
    [ -n "$(find unpacked/usr -path "unpacked/usr/$file")" ] || fail "the package lacks $file"
done
[ -x unpacked/usr/share/shoal/slurm/requeue.sh ] || fail "the package lacks the SLURM templates"
expect 0 on_ranks 2 unpacked/usr/bin/shoal generate blobs -o data.h5
expect 0 on_ranks 2 unpacked/usr/bin/shoal fit kmeans data.h5 --k 8 -o result.h5
expect_printed 1 "2 ranks"
