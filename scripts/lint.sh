#!/usr/bin/env bash
# clang-format, shellcheck and clang-tidy on all code. `lint.sh --fix` formats the C++ in place.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/install.sh clang-format clang-tidy shellcheck
mapfile -t sources < <(find include src drivers examples scripts tests -name '*.[ch]pp')
if [ "${1:-}" = --fix ]; then
    exec clang-format -i "${sources[@]}"
fi
clang-format --dry-run --Werror "${sources[@]}"
find scripts tests -name '*.sh' -exec shellcheck --external-sources .ci/run {} +

# clang-tidy spends a quarter of a minute on the standard headers of any file, so it gets a few units
# that include all the sources.
cmake --preset lint --log-level=WARNING >/dev/null
sed -n 's/^ *"file": "\(.*\)",\{0,1\}$/\1/p' build-lint/compile_commands.json |
    xargs -d '\n' -n 1 -P "$(nproc)" clang-tidy -p build-lint --quiet --config-file=.clang-tidy \
        --extra-arg=-w --extra-arg=-fno-caret-diagnostics
