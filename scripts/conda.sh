# shellcheck shell=bash
# Sourced by the scripts that build or run shoal: its conda-forge environment, in the folder .conda.

# shellcheck source=scripts/apt.sh
source "$(dirname "${BASH_SOURCE[0]}")/apt.sh"

conda_folder=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")/.conda
conda_recipe=$(dirname "$conda_folder")/environment.yml

# The recipe is copied in last, so that a creation which was cut short does not count.
has_conda_environment() {
    [ -f "$conda_folder/environment.yml" ]
}

conda_tool() {
    type -P micromamba || type -P mamba || type -P conda
}

# Creates it, or creates it anew if environment.yml has changed.
create_conda_environment() {
    if cmp -s "$conda_recipe" "$conda_folder/environment.yml"; then return; fi
    local tool
    tool=$(conda_tool) || true
    if [ -z "$tool" ]; then
        cat >&2 <<'END'
Without apt, shoal gets its compiler and libraries from conda-forge. That takes micromamba, mamba or
conda, and none is on your PATH. None of them needs root. Do one of these, and try again:
  - load your site's module for one (look in `module avail` for miniforge, mamba or conda);
  - install Miniforge or micromamba in your home folder, as its own manual says;
  - provide the libraries yourself, and set SHOAL_PACKAGES=none (see docs/clusters.md).
END
        return 1
    fi
    echo "Installing from conda-forge with $tool, into $conda_folder"
    rm -rf "$conda_folder"
    CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true \
        "$tool" env create --quiet --prefix "$conda_folder" --file "$conda_recipe"
    cp "$conda_recipe" "$conda_folder/environment.yml"
}

debian_packages=(g++ cmake ninja-build ccache openmpi-bin libopenmpi-dev libhdf5-openmpi-dev
    libeigen3-dev libboost-serialization-dev libhwy-dev libfmt-dev libcli11-dev zlib1g-dev
    libcfitsio-dev libutf8proc-dev libtomlplusplus-dev nlohmann-json3-dev libgtest-dev libgmock-dev
    hdf5-tools dpkg-dev file)

# Prints where the packages come from: apt, conda or none. SHOAL_PACKAGES decides if it is set.
# A machine may have both, and then the conda build has a folder of its own.
package_origin() {
    if [ -n "${SHOAL_PACKAGES:-}" ]; then
        echo "$SHOAL_PACKAGES"
    elif [ -z "$(missing_packages "${debian_packages[@]}")" ]; then
        echo apt
    elif ! has_conda_environment && can_use_apt; then
        echo apt
    else
        echo conda
    fi
}

# Puts its compiler, CMake and mpirun first, if the packages come from there.
use_conda_environment() {
    if [ "$(package_origin)" != conda ] || ! has_conda_environment; then return; fi
    export PATH=$conda_folder/bin:$PATH CMAKE_PREFIX_PATH=$conda_folder
    export CC=$conda_folder/bin/gcc CXX=$conda_folder/bin/g++
}

# A compiler may take a gigabyte, so many cores with little memory get fewer jobs.
build_jobs() {
    awk -v cores="$(nproc)" '/MemAvailable/ { n = int($2 / 1e6); print n < 1 ? 1 : n < cores ? n : cores }' /proc/meminfo
}
