#include "cli/command.hpp"
#include "cli/result_view.hpp"
#include "core/files.hpp"

namespace shoal::cli {
namespace {

class Report final : public Command {
public:
    void run(Job& job, const Words& operands) override {
        job.require_output(operands, Output::page);
        const std::string& path = operands.front();
        const StoredResult result = read_result(job.world(), path);
        job.describe_result(path);
        job.world().on_root([&] {
            const Page page = page_of(result, path);
            if (!job.options().dry_run) write_whole_file(job.options().output, to_html(page));
        });
        Summary summary;
        if (!job.options().dry_run) summary.line("Wrote " + job.options().output);
        job.report(summary, result.metrics);
    }
};

}  // namespace

CommandInfo report_command() {
    return {.name = "report",
            .operands = "RESULT -o PAGE.html",
            .purpose = "Draws a result as one page of plots, which opens offline",
            .examples = "shoal report clusters.h5 -o clusters.html",
            .most_operands = 1,
            .make = make_plain<Report>};
}

}  // namespace shoal::cli
