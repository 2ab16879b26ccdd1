#include "run/cgroup.hpp"

#include <algorithm>
#include <array>
#include <fstream>

#include "shoal/core/text.hpp"

namespace shoal {
namespace {

namespace fs = std::filesystem;

/// Nothing for a file that is absent, or says "max".
std::optional<Index> number_in_file(const fs::path& path) {
    Index number = 0;
    return std::ifstream(path) >> number ? std::optional(number) : std::nullopt;
}

/// What the two versions call a group's figures. Those of version 1 include the groups below.
struct MemoryFiles {
    const char* limit;
    const char* usage;
    std::array<std::string_view, 2> cached;  // entries of memory.stat
};

constexpr std::array<MemoryFiles, 2> memory_files{
    {{"memory.limit_in_bytes",
      "memory.usage_in_bytes",
      {"total_active_file", "total_inactive_file"}},
     {"memory.max", "memory.current", {"active_file", "inactive_file"}}}};

void lower_to(Index value, std::optional<Index>& least) {
    least = std::min(value, least.value_or(value));
}

}  // namespace

std::vector<fs::path> Cgroup::folders(const std::string& controller) const {
    std::vector<fs::path> all;
    std::ifstream memberships(root_ / "proc/self/cgroup");
    for (std::string line; std::getline(memberships, line);) {
        const std::vector<std::string> fields = split(line, ':');  // number:controllers:path
        if (fields.size() < 3) continue;
        if (!fields[1].empty() && std::ranges::count(split(fields[1], ','), controller) == 0)
            continue;
        // Version 1 mounts controllers in any order, and links each one's own name to its folder.
        all.push_back(root_ / "sys/fs/cgroup" / (fields[1].empty() ? "" : controller));
        for (const fs::path& part :
             fs::path(join(std::span(fields).subspan(2), ":")).relative_path())
            all.push_back(all.back() / part);
    }
    return all;
}

std::optional<Index> Cgroup::free_memory() const {
    std::optional<Index> least;
    for (const fs::path& folder : folders("memory")) {
        for (const MemoryFiles& files : memory_files) {
            const std::optional<Index> limit = number_in_file(folder / files.limit);
            if (!limit) continue;
            Index held = number_in_file(folder / files.usage).value_or(0);
            std::ifstream statistics(folder / "memory.stat");
            Index bytes = 0;
            for (std::string name; statistics >> name >> bytes;)
                held -= bytes * std::ranges::count(files.cached, name);
            lower_to(*limit - std::clamp<Index>(held, 0, *limit), least);
        }
    }
    return least;
}

std::optional<Index> Cgroup::cores() const {
    std::optional<Index> least;
    for (const fs::path& folder : folders("cpu")) {
        Index quota = 0;
        Index period = 0;
        if (!(std::ifstream(folder / "cpu.max") >> quota >> period)) {
            quota = number_in_file(folder / "cpu.cfs_quota_us").value_or(-1);
            period = number_in_file(folder / "cpu.cfs_period_us").value_or(0);
        }
        if (quota > 0 && period > 0) lower_to(ceil_div(quota, period), least);
    }
    return least;
}

}  // namespace shoal
