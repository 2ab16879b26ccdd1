#include "workflow/command.hpp"
#include "workflow/dry_run.hpp"
#include "workflow/result_report.hpp"

namespace shoal::workflow {
namespace {

class Report final : public Command {
public:
    void run(Job& job, Operands operands) override {
        job.require_output(paths_among(operands), Output::page);
        const std::string path = name_of(operands.front());
        const StoredResult result = job.read_result(operands.front());
        if (job.options().dry_run) return report_need(job, job.result_bytes());
        job.adopt(operands.front(), result.kind());
        job.write_text([&] { return to_html(page_of(result, path)); });
        Summary summary;
        summary.line("Wrote " + job.options().output);
        job.finish(summary, result.metrics);
    }
};

}  // namespace

CommandEntry report_command() {
    return {{.name = "report",
             .operands = "RESULT -o PAGE.html",
             .purpose = "Draws a result as one page of plots, which opens offline",
             .examples = "shoal report clusters.h5 -o clusters.html",
             .most_operands = 1},
            make_plain<Report>};
}

}  // namespace shoal::workflow
