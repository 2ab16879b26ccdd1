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

# A compiler may take a gigabyte, so many cores with little memory get fewer jobs.
jobs=$(awk -v cores="$(nproc)" '/MemAvailable/ { n = int($2 / 1e6); print n < 1 ? 1 : n < cores ? n : cores }' /proc/meminfo)
cmake --build --preset "$preset" --parallel "$jobs" --target "${2:-all}"
