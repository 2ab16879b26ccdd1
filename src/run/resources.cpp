#include "run/resources.hpp"

#include <fmt/format.h>
#include <sched.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "run/cgroup.hpp"
#include "shoal/core/text.hpp"

namespace shoal {
namespace {

namespace fs = std::filesystem;

constexpr Index unlimited = Index{1} << 62;

Index node_memory() {
    Index bytes = unlimited;
    std::ifstream meminfo("/proc/meminfo");
    for (std::string word; meminfo >> word;) {
        if (Index kilobytes = 0; word == "MemAvailable:" && meminfo >> kilobytes)
            bytes = kilobytes << 10;
    }
    bytes = std::min(bytes, Cgroup().free_memory().value_or(unlimited));
    const auto per_cpu = positive_variable("SLURM_MEM_PER_CPU");
    const auto cpus = positive_variable("SLURM_CPUS_ON_NODE");
    if (per_cpu && cpus) bytes = std::min(bytes, (*per_cpu * *cpus) << 20);
    if (const auto per_node = positive_variable("SLURM_MEM_PER_NODE")) {
        bytes = std::min(bytes, *per_node << 20);
    }
    return bytes;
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
    return std::min(share, static_cast<double>(Cgroup().cores().value_or(unlimited)) / node.size());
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
