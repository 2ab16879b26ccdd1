#include <fmt/format.h>

#include "commands/data_command.hpp"
#include "learn/description_summary.hpp"
#include "shoal/core/text.hpp"
#include "statistics/description.hpp"

namespace shoal::cli {
namespace {

class Describe final : public DataCommand {
public:
    Describe() {
        own_list()
            .list("crosstab", crosstab_, "Count the rows for each pair of values of two columns")
            .called("A,B");
    }

    void run(Job& job, const Words& operands) override {
        job.begin_phase("read");
        const Words files = job.find_files(operands);
        job.require_output(files, Output::optional);
        const DataUse use{.user = "describe",
                          .takes_missing = true,
                          .takes_categories = true,
                          .skips_identifiers = true};
        Input input = open(job, files, use);
        const std::unique_ptr<Table> pair = job.options().dry_run ? nullptr : open_pair(job, files);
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
        if (!job.options().output.empty()) {
            job.begin_phase("write");
            ResultWriter writer(job.world(), job.options().output);
            writer.write("/metrics", metrics);
            job.commit(writer);
        }
        Summary summary;
        summarize_description(metrics, summary);
        job.report(summary, metrics);
    }

private:
    /// The two columns of --crosstab as categories, whatever they are in the rest of the
    /// description.
    std::unique_ptr<Table> open_pair(Job& job, const Words& files) const {
        if (crosstab_.empty()) return nullptr;
        DataOptions options{.format = data().format,
                            .columns = crosstab_,
                            .categorical = crosstab_,
                            .where = data().where};
        options.format.memory = job.memory();
        try {
            Input pair = open_input(job.team(), files, options,
                                    {.takes_missing = true, .takes_categories = true});
            if (pair.table->columns() != 2)
                throw input_error("name two columns, as in --crosstab a,b");
            return std::move(pair.table);
        } catch (const Error& error) {
            const std::string_view cause = error.what();
            throw input_error(fmt::format("--crosstab: {}", cause.starts_with("--c")
                                                                ? cause.substr(cause.find(' ') + 1)
                                                                : cause));
        }
    }

    Words crosstab_;
};

}  // namespace

CommandInfo describe_command() {
    return {.name = "describe",
            .operands = "DATA... [-o OUT]",
            .purpose = "Summarises each column, the missing values and the correlations",
            .examples =
                "shoal describe penguins.csv --crosstab species,island\n"
                "mpirun -n 8 shoal describe 'sky-*.h5' --dataset /stars -o description.h5",
            .make = make_plain<Describe>};
}

}  // namespace shoal::cli
