#include "run/process_identity.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <csignal>
#include <filesystem>
#include <fstream>

#include "run/resources.hpp"
#include "shoal/core/text.hpp"

namespace shoal {
namespace {

std::string first_line_of(const std::string& path) {
    std::string line;
    std::getline(std::ifstream(path), line);
    return line;
}

/// The fields of /proc/PID/stat from the state on. None, if the process is hidden or gone.
std::vector<std::string> process_status(const std::string& pid) {
    const std::string line = first_line_of(fmt::format("/proc/{}/stat", pid));
    const std::size_t name_end = line.rfind(") ");  // the name may hold anything
    return name_end == std::string::npos ? std::vector<std::string>()
                                         : split(line.substr(name_end + 2), ' ');
}

constexpr std::size_t start_field = 19;

}  // namespace

ProcessIdentity ProcessIdentity::of_this_process() {
    std::array<char, HOST_NAME_MAX + 1> host{};
    gethostname(host.data(), host.size() - 1);
    std::error_code unknown;
    const std::vector<std::string> status = process_status("self");
    return {host.data(),
            first_line_of("/proc/sys/kernel/random/boot_id") +
                std::filesystem::read_symlink("/proc/self/ns/pid", unknown).string(),
            std::to_string(getpid()),
            status.size() > start_field ? status[start_field] : "",
            std::to_string(positive_variable("SLURM_JOB_ID").value_or(0)),
            std::to_string(positive_variable("SLURM_RESTART_COUNT").value_or(0))};
}

std::string ProcessIdentity::text() const {
    return join(std::array{host, machine, pid, start, slurm_job, slurm_restarts}, "\t");
}

std::optional<ProcessIdentity> ProcessIdentity::parse(const std::string& line) {
    const std::vector<std::string> parts = split(line, '\t');
    if (parts.size() != 6 || parse_integer(parts[2]).value_or(0) <= 0) return std::nullopt;
    return ProcessIdentity{parts[0], parts[1], parts[2], parts[3], parts[4], parts[5]};
}

std::string ProcessIdentity::description() const {
    return fmt::format("process {} on {}{}", pid, host,
                       slurm_job == "0" ? "" : ", in SLURM job " + slurm_job);
}

std::optional<bool> ProcessIdentity::is_running() const {
    const ProcessIdentity own = of_this_process();
    // SLURM requeues a job only once all its processes have ended.
    if (slurm_job != "0" && slurm_job == own.slurm_job && slurm_restarts != own.slurm_restarts)
        return false;
    if (machine.empty() || machine != own.machine) return std::nullopt;
    if (kill(static_cast<pid_t>(parse_integer(pid).value_or(0)), 0) != 0 && errno == ESRCH)
        return false;
    const std::vector<std::string> status = process_status(pid);
    if (status.size() <= start_field) return std::nullopt;
    return status.front() != "Z" && status[start_field] == start;
}

}  // namespace shoal
