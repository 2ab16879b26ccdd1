#include <fmt/format.h>

#include "learn/description_summary.hpp"
#include "shoal/core/text.hpp"
#include "statistics/description.hpp"
#include "workflow/commands/data_command.hpp"

namespace shoal::workflow {
namespace {

class Describe final : public DataCommand {
public:
    Describe() {
        own_list()
            .list("crosstab", crosstab_, "Count the rows for each pair of values of two columns")
            .called("A,B");
    }

    void run(Job& job, Operands operands) override {
        job.begin_phase("read");
        const TableOperand rows = job.table_of(operands);
        job.require_output(rows.files(), Output::optional);
        const DataUse use{.user = "describe",
                          .takes_missing = true,
                          .takes_categories = true,
                          .skips_identifiers = true};
        Input input = open(job, rows, use);
        const std::unique_ptr<Table> pair = job.options().dry_run ? nullptr : open_pair(job, rows);
        if (!load(
                job, input, [](const Table& table) { return Footprint{description_bytes(table)}; },
                false))
            return;

        job.begin_phase("fit");
        if (input.table->columns() > most_correlated_columns) {
            job.log().note(
                fmt::format("correlations are left out past {}: choose some with --columns",
                            counted(most_correlated_columns, "column")));
        }
        Record metrics;
        {
            const PassProgress progress(job.log(), job.team(), "describing");
            metrics = describe_table(*input.table);
            if (pair) add_crosstab(*pair, metrics);
        }
        job.set_kind(ResultKind::description);
        if (job.keeps_result()) {
            job.begin_phase("write");
            ResultSink& writer = job.begin_result();
            writer.write("/metrics", metrics);
            job.commit(ResultKind::description);
        }
        Summary summary;
        summarize_description(metrics, summary);
        job.finish(summary, metrics);
    }

private:
    /// The two columns of --crosstab as categories, whatever they are in the rest of the
    /// description.
    std::unique_ptr<Table> open_pair(Job& job, const TableOperand& rows) const {
        if (crosstab_.empty()) return nullptr;
        Input pair = open_quietly(
            job, rows,
            {.format = data().format,
             .columns = crosstab_,
             .categorical = crosstab_,
             .where = data().where,
             .within = data().within,
             .derive = data().derive,
             .join = data().join,
             .on = data().on},
            {.takes_missing = true, .takes_categories = true, .categorical_option = "--crosstab"});
        if (pair.table->columns() != 2)
            throw input_error("--crosstab: name two columns, as in --crosstab a,b");
        return std::move(pair.table);
    }

    Words crosstab_;
};

}  // namespace

CommandEntry describe_command() {
    return {
        {.name = "describe",
         .operands = "DATA... [-o OUT]",
         .purpose = "Summarises each column, the missing values and the correlations",
         .examples = "shoal describe penguins.csv --crosstab species,island\n"
                     "mpirun -n 8 shoal describe 'sky-*.h5' --dataset /stars -o description.h5"},
        make_plain<Describe>};
}

}  // namespace shoal::workflow
