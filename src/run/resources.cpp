#include "run/resources.hpp"

#include <fmt/format.h>
#include <sched.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "shoal/core/text.hpp"

namespace shoal {
namespace {

namespace fs = std::filesystem;

constexpr Index unlimited = Index{1} << 62;

/// The folders of this process's control group and its parents, in which `controller` sets limits.
std::vector<fs::path> cgroup_folders(const std::string& controller) {
    std::vector<fs::path> folders;
    std::ifstream memberships("/proc/self/cgroup");
    for (std::string line; std::getline(memberships, line);) {
        const std::vector<std::string> fields = split(line, ':');  // number:controllers:path
        if (fields.size() < 3) continue;
        if (!fields[1].empty() && std::ranges::count(split(fields[1], ','), controller) == 0)
            continue;
        folders.push_back(fs::path("/sys/fs/cgroup") / fields[1]);
        for (const fs::path& part : fs::path(fields[2]).relative_path()) {
            folders.push_back(folders.back() / part);
        }
    }
    return folders;
}

Index node_memory() {
    Index bytes = unlimited;
    std::ifstream meminfo("/proc/meminfo");
    for (std::string word; meminfo >> word;) {
        if (Index kilobytes = 0; word == "MemAvailable:" && meminfo >> kilobytes)
            bytes = kilobytes << 10;
    }
    for (const fs::path& folder : cgroup_folders("memory")) {
        for (const char* name : {"memory.max", "memory.limit_in_bytes"}) {
            if (Index limit = 0; std::ifstream(folder / name) >> limit)
                bytes = std::min(bytes, limit);
        }
    }
    const auto per_cpu = positive_variable("SLURM_MEM_PER_CPU");
    const auto cpus = positive_variable("SLURM_CPUS_ON_NODE");
    if (per_cpu && cpus) bytes = std::min(bytes, (*per_cpu * *cpus) << 20);
    if (const auto per_node = positive_variable("SLURM_MEM_PER_NODE")) {
        bytes = std::min(bytes, *per_node << 20);
    }
    return bytes;
}

/// The cgroup's CPU quota, in cores. A container may see all cores but have time on only a few.
Index cores_in_quota() {
    Index cores = unlimited;
    for (const fs::path& folder : cgroup_folders("cpu")) {
        Index quota = 0;
        Index period = 0;
        if (std::ifstream(folder / "cpu.max") >> quota >> period && period > 0) {
            cores = std::min(cores, ceil_div(quota, period));
        }
    }
    return cores;
}

/// This rank's share of the node's cores. Each core is split equally among the ranks whose affinity
/// masks include it.
double share_of_cores(const Communicator& node) {
    cpu_set_t allowed;
    CPU_ZERO(&allowed);
    sched_getaffinity(0, sizeof(allowed), &allowed);
    std::vector<Index> claims(CPU_SETSIZE);
    for (int core = 0; core < CPU_SETSIZE; ++core) claims[core] = CPU_ISSET(core, &allowed) ? 1 : 0;
    node.combine(claims, Communicator::Operation::sum);
    double share = 1e-6;
    for (int core = 0; core < CPU_SETSIZE; ++core) {
        if (CPU_ISSET(core, &allowed)) share += 1 / static_cast<double>(claims[core]);
    }
    return std::min(share, static_cast<double>(cores_in_quota()) / node.size());
}

}  // namespace

Resources find_resources(const Communicator& communicator) {
    const Communicator node = communicator.on_this_node();
    // A tenth stays free for the program itself, MPI and the page cache.
    const Index memory = node_memory() / node.size() / 10 * 9;
    const double cores = share_of_cores(node);
    return {std::max<Index>(1, static_cast<Index>(cores)), cores,
            communicator.combined(memory, Communicator::Operation::min)};
}

Index peak_resident_bytes() {
    // Not getrusage, whose figure lasts through exec, and so may be the launcher's.
    std::ifstream status("/proc/self/status");
    for (std::string word; status >> word;) {
        if (Index kilobytes = 0; word == "VmHWM:" && status >> kilobytes) return kilobytes << 10;
    }
    return 0;
}

std::optional<Index> positive_variable(const char* name) {
    const char* value = std::getenv(name);
    const auto number = value == nullptr ? std::nullopt : parse_integer(value);
    return number > 0 ? number : std::nullopt;
}

bool errors_reach_terminal() {
    if (isatty(STDERR_FILENO) != 0) return true;
    if (std::getenv("OMPI_COMM_WORLD_RANK") == nullptr) return false;
    // mpirun gives its ranks a pipe, and copies from it to its own standard error.
    std::error_code unknown;
    const std::string target = fs::read_symlink(fmt::format("/proc/{}/fd/2", getppid()), unknown);
    return target.starts_with("/dev/pts/") || target.starts_with("/dev/tty");
}

}  // namespace shoal
