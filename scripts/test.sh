#!/usr/bin/env bash
# Installs what is missing, builds, and runs the tests.
# Usage: test.sh [PRESET [CTEST OPTION...]]
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/conda.sh
source scripts/conda.sh

[ "${1:-}" != conda ] || export SHOAL_PACKAGES=conda
scripts/build.sh "${1:-release}"
tests/install.sh
use_conda_environment
ctest --preset "${1:-release}" --parallel "$(nproc)" "${@:2}"
