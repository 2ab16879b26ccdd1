#!/usr/bin/env bash
# Installs what is missing, builds, and runs the tests.
# Usage: test.sh [PRESET [CTEST OPTION...]]
# With no CTest option, the presets release and ci also install and test the Python package.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/conda.sh
source scripts/conda.sh

[ "${1:-}" != conda ] || export SHOAL_PACKAGES=conda
scripts/build.sh "${1:-release}"
tests/install.sh
use_conda_environment
ctest --preset "${1:-release}" --parallel "$(nproc)" "${@:2}"

case "${*:-release}" in
release) scripts/python.sh ;;
ci) scripts/python.sh --config-settings=cmake.define.SHOAL_MODULE_WARNINGS_AS_ERRORS=ON ;;
*) exit ;;
esac
"$conda_folder/bin/python" -B -m pytest --quiet
