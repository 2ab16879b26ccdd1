#!/usr/bin/env bash
# Installs what shoal builds with, if anything is missing: Debian's packages where apt can be used,
# and otherwise conda-forge's, into the folder .conda. SHOAL_PACKAGES=apt, conda or none overrules that.
# Usage: install.sh [PACKAGE...]   with Debian packages, installs those instead
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/apt.sh
source scripts/apt.sh
# shellcheck source=scripts/conda.sh
source scripts/conda.sh

packages=(g++ cmake ninja-build ccache openmpi-bin libopenmpi-dev libhdf5-openmpi-dev
    libeigen3-dev libboost-serialization-dev libhwy-dev libfmt-dev libcli11-dev
    libutf8proc-dev libtomlplusplus-dev nlohmann-json3-dev libgtest-dev libgmock-dev hdf5-tools dpkg-dev file)

usual_origin() {
    if has_conda_environment; then
        echo conda
    elif [ -z "$(missing_packages "${packages[@]}")" ] || can_use_apt; then
        echo apt
    else
        echo conda
    fi
}

if [ $# -gt 0 ]; then
    [ "${SHOAL_PACKAGES:-}" = none ] || install_with_apt "$@"
    exit
fi
case ${SHOAL_PACKAGES:-$(usual_origin)} in
apt) install_with_apt "${packages[@]}" ;;
conda) create_conda_environment ;;
none) ;;
*)
    echo "SHOAL_PACKAGES is '$SHOAL_PACKAGES', and must be apt, conda or none" >&2
    exit 2
    ;;
esac
