#pragma once

#include <optional>
#include <string>

namespace shoal {

/// Who a process is, in terms by which another, on any node, may tell whether it has ended.
struct ProcessIdentity {
    std::string host;
    std::string machine;  ///< One boot of one kernel, and one namespace of process numbers
    std::string pid;
    std::string start;  ///< When it began, since process numbers are used again
    std::string slurm_job;
    std::string slurm_restarts;

    static ProcessIdentity of_this_process();

    /// One line. `parse` gives nothing for any other text.
    std::string text() const;
    static std::optional<ProcessIdentity> parse(const std::string& line);

    /// "process 4711 on node17, in SLURM job 99"
    std::string description() const;

    /// Nothing, if that cannot be told from here.
    std::optional<bool> is_running() const;
};

}  // namespace shoal
