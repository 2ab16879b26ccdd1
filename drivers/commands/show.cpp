#include <fmt/core.h>

#include "cli/command.hpp"
#include "core/text.hpp"
#include "learn/comparison.hpp"
#include "learn/description_summary.hpp"
#include "learn/scores.hpp"
#include "shoal/learn/cross_validation.hpp"
#include "shoal/methods/learners.hpp"

namespace shoal::cli {
namespace {

void summarize_scalars(const Record& metrics, Summary& summary) {
    std::vector<Summary::Cells> rows;
    for (const auto& [name, array] : metrics.entries()) {
        if (array.shape().empty()) rows.push_back({name, array.text_at(0)});
    }
    summary.table(rows);
}

class Show final : public Command {
public:
    void run(Job& job, const Words& operands) override {
        if (!job.options().output.empty()) throw input_error("show writes no file. Leave -o out");
        const std::string& path = operands.front();
        const StoredResult result = read_result(job.world(), path);
        Summary summary;
        try {
            if (result.metrics.contains("cv_error")) {
                summarize_validation(*load_model(result.model, path), result.metrics, summary);
            } else if (result.metrics.contains("p_one_sided")) {
                summarize_comparison(result.metrics, summary);
            } else if (result.model.contains("method")) {
                load_model(result.model, path)->summarize(result.metrics, summary);
            } else if (result.metrics.contains("median")) {
                summarize_description(result.metrics, summary);
            } else if (result.metrics.contains("scored_on")) {
                summarize_scores(result.metrics, result.metrics.get<Words>("classes"), summary);
            } else {
                summarize_scalars(result.metrics, summary);
            }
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
