#include <fmt/format.h>

#include "cli/command.hpp"
#include "cli/result_view.hpp"
#include "shoal/core/text.hpp"

namespace shoal::cli {
namespace {

class Show final : public Command {
public:
    void run(Job& job, const Words& operands) override {
        if (!job.options().output.empty()) throw input_error("show writes no file. Leave -o out");
        const std::string& path = operands.front();
        job.require_output(operands, Output::optional);
        const StoredResult result = read_result(job.world(), path);
        job.describe_result(path);
        Summary summary;
        try {
            summary = summary_of(result, path);
            summary.line();
            if (!result.row_outputs.empty())
                summary.line("For each row: " + listed(result.row_outputs));
            summary.line(fmt::format("Made by shoal {} on {}: {}",
                                     result.run.get<std::string>("version"),
                                     counted(result.run.get<Index>("ranks"), "rank"),
                                     result.run.get<std::string>("command")));
        } catch (const Error& error) {
            throw input_error(fmt::format("cannot show {}: {}", path, error.what()));
        }
        job.report(summary, result.metrics);
    }
};

}  // namespace

CommandInfo show_command() {
    return {.name = "show",
            .operands = "RESULT",
            .purpose = "Prints a result's summary again",
            .examples = "shoal show clusters.h5\nshoal show clusters.h5 --json",
            .most_operands = 1,
            .make = make_plain<Show>};
}

}  // namespace shoal::cli
