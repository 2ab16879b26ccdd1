#!/usr/bin/env bash
# Installs what shoal builds with, if anything is missing: Debian's packages where apt can be used,
# and otherwise conda-forge's, into the folder .conda. SHOAL_PACKAGES=apt, conda or none overrules that.
# Usage: install.sh [PACKAGE...]   with Debian packages, installs those instead
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/conda.sh
source scripts/conda.sh

if [ $# -gt 0 ]; then
    [ "${SHOAL_PACKAGES:-}" = none ] || install_with_apt "$@"
    exit
fi
case $(package_origin) in
apt) install_with_apt "${debian_packages[@]}" ;;
conda) create_conda_environment ;;
none) ;;
*)
    echo "SHOAL_PACKAGES is '$SHOAL_PACKAGES', and must be apt, conda or none" >&2
    exit 2
    ;;
esac
