#!/usr/bin/env bash
# Installs what is missing, and builds.
# Usage: build.sh [PRESET [TARGET]]   a preset of CMakePresets.json; release gives build/shoal
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/conda.sh
source scripts/conda.sh
preset=${1:-release}
[ "$preset" != conda ] || export SHOAL_PACKAGES=conda

scripts/install.sh
use_conda_environment
cmake --preset "$preset" --log-level=WARNING

cmake --build --preset "$preset" --parallel "$(build_jobs)" --target "${2:-all}"
