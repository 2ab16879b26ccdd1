#pragma once

#include <filesystem>
#include <optional>

#include "shoal/core/types.hpp"

namespace shoal {

/// The limits that this process's control group and its parents set, in version 1 or 2.
class Cgroup {
public:
    /// `root` is where /proc and /sys are found.
    explicit Cgroup(std::filesystem::path root = "/") : root_(std::move(root)) {}

    /// The limit less what the group's processes hold. Cached files count as free, since the kernel
    /// drops them on demand.
    std::optional<Index> free_memory() const;

    /// The CPU quota. A container may see all cores but have time on only a few.
    std::optional<Index> cores() const;

private:
    /// The folders of the group and its parents, in which `controller` sets limits.
    std::vector<std::filesystem::path> folders(const std::string& controller) const;

    std::filesystem::path root_;
};

}  // namespace shoal
