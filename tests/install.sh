#!/usr/bin/env bash
# Installs what the tests of SLURM, of several hosts and of the browser need. For anyone but root it
# does nothing, and tests that lack their programs are skipped.
set -euo pipefail
# shellcheck source=scripts/apt.sh
source "$(dirname "$0")/../scripts/apt.sh"

[ "$(id -u)" -eq 0 ] && [ "${SHOAL_PACKAGES:-apt}" = apt ] && can_use_apt || exit 0
install_with_apt iproute2 chromium

# A machine that belongs to a real cluster keeps its SLURM as it is.
if command -v sbatch >/dev/null; then exit 0; fi

# Debian enables and starts the daemons that it installs, and the tests start their own.
mapfile -t daemons < <(missing_packages munge slurmctld slurmd)
install_with_apt slurm-client "${daemons[@]}"
for daemon in "${daemons[@]}"; do
    update-rc.d "$daemon" disable
    if [ -d /run/systemd/system ]; then systemctl disable --now "$daemon"; fi
done
