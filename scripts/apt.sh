# shellcheck shell=bash
# Sourced by the scripts that install Debian's packages.

# Usage: missing_packages PACKAGE...   prints those that are not installed, one a line
missing_packages() {
    local package
    for package in "$@"; do
        [ "$(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>/dev/null)" = installed ] ||
            echo "$package"
    done
}

# A cluster has sudo too, but not for its users, so that it exists says nothing.
can_use_apt() {
    command -v apt-get >/dev/null || return 1
    [ "$(id -u)" -ne 0 ] || return 0
    command -v sudo >/dev/null || return 1
    [[ " $(id -Gn) " == *" sudo "* ]] || sudo -n true 2>/dev/null
}

# Usage: install_with_apt PACKAGE...   installs those that are missing, and says which
install_with_apt() {
    local missing as_root=()
    mapfile -t missing < <(missing_packages "$@")
    [ ${#missing[@]} -gt 0 ] || return 0
    if ! can_use_apt; then
        echo "These Debian packages are missing, and installing them takes apt and root: ${missing[*]}" >&2
        return 1
    fi
    [ "$(id -u)" -eq 0 ] || as_root=(sudo)
    echo "Installing with apt: ${missing[*]}"
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}"
}
