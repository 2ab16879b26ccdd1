#!/usr/bin/env bash
# Installs the Debian packages that shoal builds with, if any are missing, and says which.
# Usage: install.sh [PACKAGE...]   with packages, installs those instead
set -euo pipefail

packages=("$@")
if [ ${#packages[@]} -eq 0 ]; then
    packages=(g++ cmake ninja-build ccache openmpi-bin libopenmpi-dev libhdf5-openmpi-dev
        libeigen3-dev libboost-serialization-dev libhwy-dev libfmt-dev libcli11-dev
        libtomlplusplus-dev nlohmann-json3-dev libgtest-dev libgmock-dev)
fi

if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian or Ubuntu, so nothing is installed. Assuming that you have: ${packages[*]}"
    exit 0
fi

missing=()
for package in "${packages[@]}"; do
    state=$(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>/dev/null || true)
    [ "$state" = installed ] || missing+=("$package")
done
[ ${#missing[@]} -gt 0 ] || exit 0

as_root=()
if [ "$(id -u)" -ne 0 ]; then
    if ! command -v sudo >/dev/null; then
        echo "These packages are missing, and installing them takes root: ${missing[*]}" >&2
        exit 1
    fi
    as_root=(sudo)
fi
echo "Installing with apt: ${missing[*]}"
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}"
