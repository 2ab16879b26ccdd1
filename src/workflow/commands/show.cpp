#include <fmt/format.h>

#include "shoal/core/text.hpp"
#include "workflow/command.hpp"
#include "workflow/dry_run.hpp"
#include "workflow/result_report.hpp"

namespace shoal::workflow {
namespace {

class Show final : public Command {
public:
    void run(Job& job, Operands operands) override {
        if (!job.options().output.empty()) throw input_error("show writes no file. Leave -o out");
        const std::string path = name_of(operands.front());
        job.require_output(paths_among(operands), Output::optional);
        const StoredResult result = job.read_result(operands.front());
        if (job.options().dry_run) return report_need(job, job.result_bytes());
        job.adopt(operands.front(), result.kind());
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
        job.finish(summary, result.metrics);
    }
};

}  // namespace

CommandEntry show_command() {
    return {{.name = "show",
             .operands = "RESULT",
             .purpose = "Prints a result's summary again",
             .examples = "shoal show clusters.h5\nshoal show clusters.h5 --json",
             .most_operands = 1},
            make_plain<Show>};
}

}  // namespace shoal::workflow
