#!/usr/bin/env bash
# Installs what is missing, builds, and runs the tests.
# Usage: test.sh [PRESET]
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/build.sh "${1:-release}"
ctest --preset "${1:-release}" --parallel "$(nproc)"
