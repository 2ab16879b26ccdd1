#include "run/slurm.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <memory>

#include "run/resources.hpp"
#include "shoal/core/error.hpp"
#include "shoal/core/text.hpp"

namespace shoal {
namespace {

std::optional<double> ask_squeue(Index job) {
    // The last job of an array has the array's own number, and then its other jobs are listed too.
    const std::string command =
        fmt::format("timeout 20 squeue --noheader --jobs={} --format='%A %L' 2>/dev/null", job);
    const auto close = [](std::FILE* pipe) { pclose(pipe); };
    const std::unique_ptr<std::FILE, decltype(close)> answer(
        popen(command.c_str(), "r"), close);  // NOLINT(cert-env33-c): no user's text is in it
    std::array<char, 128> line{};
    while (answer && std::fgets(line.data(), line.size(), answer.get()) != nullptr) {
        const std::vector<std::string> words = split(split(line.data(), '\n').front(), ' ');
        if (words.size() == 2 && parse_integer(words[0]) == job)
            return words[1] == "UNLIMITED" ? HUGE_VAL : parse_duration(words[1]);
    }
    return std::nullopt;
}

}  // namespace

std::optional<double> seconds_left_in_slurm_job() {
    const auto job = positive_variable("SLURM_JOB_ID");
    if (const auto left = job ? ask_squeue(*job) : std::nullopt) return left;
    // From 23.02 on, the environment has the end as it stood when the job began. It serves where
    // there is no squeue, as in a container.
    const auto end = positive_variable("SLURM_JOB_END_TIME");
    return end ? std::optional(std::max(0.0, std::difftime(*end, std::time(nullptr))))
               : std::nullopt;
}

}  // namespace shoal
