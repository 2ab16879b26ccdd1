#!/usr/bin/env bash
# clang-format, shellcheck, ruff, mypy and clang-tidy on all code. `lint.sh --fix` formats it in place.
set -euo pipefail
cd "$(dirname "$0")/.."

# shellcheck source=scripts/conda.sh
source scripts/conda.sh

scripts/install.sh clang-format clang-tidy shellcheck
ruff=$PWD/.cache/ruff/bin/ruff # Debian 12 has no package of it
if [ ! -x "$ruff" ]; then
    tool=$(conda_tool) || { echo "ruff comes from conda-forge: install micromamba" >&2 && exit 1; }
    "$tool" create --yes --quiet --prefix "$PWD/.cache/ruff" --override-channels --channel conda-forge ruff
fi
with_python=(drivers packaging scripts tests)
mapfile -t sources < <(find include src drivers examples scripts tests -name '*.[ch]pp')
if [ "${1:-}" = --fix ]; then
    "$ruff" format --no-cache --quiet "${with_python[@]}"
    exec clang-format -i "${sources[@]}"
fi
clang-format --dry-run --Werror "${sources[@]}"
find scripts tests -name '*.sh' -exec shellcheck --external-sources .ci/run {} +
"$ruff" format --no-cache --check --quiet "${with_python[@]}"
"$ruff" check --no-cache --quiet "${with_python[@]}"

# Some of the package is written by its build, so mypy checks it as it is installed.
scripts/python.sh --quiet
python=$conda_folder/bin/python
"$python" -m mypy --package shoal
"$python" -m mypy drivers/python/write_commands.py

# clang-tidy spends a quarter of a minute on the standard headers of any file, so it gets a few units
# that include all the sources.
cmake --preset lint -DSHOAL_PYTHON=ON -DPython_EXECUTABLE="$python" --log-level=WARNING >/dev/null
sed -n 's/^ *"file": "\(.*\)",\{0,1\}$/\1/p' build-lint/compile_commands.json |
    grep --invert-match --fixed-strings "$conda_folder/" |
    xargs -d '\n' -n 1 -P "$(nproc)" clang-tidy -p build-lint --quiet --config-file=.clang-tidy \
        --extra-arg=-w --extra-arg=-fno-caret-diagnostics \
        --extra-arg=-D_Py_USE_GCC_BUILTIN_ATOMICS=1  # which Python.h fails to find in clang 14
