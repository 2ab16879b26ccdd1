#!/usr/bin/env bash
# Sets up the conda-forge environment in .conda, and installs the Python package and the program
# into it. Afterwards, .conda/bin/python can `import shoal`.
# Usage: python.sh [PIP OPTION...]
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/conda.sh
source scripts/conda.sh
export SHOAL_PACKAGES=conda

scripts/install.sh
use_conda_environment
# The folder is that of the preset `conda`, so that the two compile the library only once.
CMAKE_BUILD_PARALLEL_LEVEL=$(build_jobs) python -m pip install --no-build-isolation --no-deps \
    --no-index --root-user-action=ignore --config-settings=build-dir=build-conda "$@" .
