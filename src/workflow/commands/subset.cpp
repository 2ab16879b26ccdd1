#include <fmt/format.h>

#include "io/output/csv_file.hpp"
#include "io/output/imported_table.hpp"
#include "io/source/chosen_source.hpp"
#include "io/source/copy_fields.hpp"
#include "io/source/open_source.hpp"
#include "shoal/core/text.hpp"
#include "shoal/learn/folds.hpp"
#include "statistics/quantiles.hpp"
#include "statistics/row_choice.hpp"
#include "table/rows/synthetic.hpp"
#include "table/views.hpp"
#include "workflow/commands/data_command.hpp"

namespace shoal::workflow {
namespace {

class Subset final : public DataCommand {
public:
    Subset() {
        own_list()
            .integer("rows", rows_, "Draw this many rows at random")
            .at_least(1)
            .at_most(1e12);
        own_list().real("share", share_, "Draw this share of the rows").above(0).at_most(1e3);
        own_list().flag("replace", replace_,
                        "A row may be drawn again. Default: as many rows as there are");
        own_list().flag("stratify", stratify_, "Draw from each class of --target in proportion");
        own_list().flag("unique", unique_, "Keep only the first of equal rows");
        own_list().flag("no-outliers", no_outliers_,
                        "Leave out the rows with a number beyond --reach");
        own_list()
            .real("reach", reach_, "How many IQR beyond the quartiles an outlier lies")
            .at_least(0);
    }

    void run(Job& job, Operands operands) override {
        job.begin_phase("read");
        check_options();
        const TableOperand given = job.table_of(operands);
        job.require_output(given.files(), Output::hdf5_or_csv);
        if (stratify_) data().task = DataOptions::Task::classification;
        data().precision = Precision::float64;
        // The datasets beside the table go along.
        FormatOptions format = data().format;
        format.only_sample = true;
        const std::unique_ptr<Source> outline = given.open(job.team(), format);
        std::ranges::copy(outline->layout().others, std::back_inserter(data().carry));

        Input input = open(job, given,
                           {.user = "subset",
                            .takes_missing = true,
                            .takes_categories = true,
                            .needs_target = stratify_ || (unique_ && !data().target.empty()),
                            .skips_identifiers = !unique_,
                            .reads_all_columns = true});
        if (!data().columns.empty() || !data().drop.empty())
            job.log().note(
                "all columns are written: --columns and --drop only say which are judged");
        const auto footprint = [&](const Table& table) {
            return Footprint{(no_outliers_ ? quantile_bytes(table, 2) : 0) +
                             80 * table.partition().most_rows()};
        };
        input.fields_in_use = all_fields(input.source->layout());
        if (!load(job, input, footprint, true)) return;
        job.begin_phase("fit");
        const std::unique_ptr<Source> source =
            ChosenSource::of(job.team(), *input.source, choose(job, *input.table));
        write(job, *source);

        Summary summary;
        summary.line(fmt::format("Wrote {} of {}.", format_count(source->layout().rows),
                                 counted(input.source->layout().rows, "row")));
        Record metrics;
        metrics.set("rows", source->layout().rows);
        job.finish(summary, metrics);
    }

private:
    bool draws() const { return rows_ || share_ || replace_; }

    void check_options() const {
        if (rows_ && share_) throw input_error("give only one of --rows and --share");
        if (stratify_ && (replace_ || !draws()))
            throw input_error("--stratify needs --rows or --share, and no --replace");
        if (stratify_ && data().target.empty())
            throw input_error("--stratify needs --target, the column of the classes");
        if (!draws() && !unique_ && !no_outliers_ && data().where.empty() &&
            data().missing != DataOptions::Missing::drop && data().derive.empty() &&
            data().join.empty())
            throw input_error(
                "say which rows to keep: --rows, --share, --replace, --unique, --no-outliers, "
                "--where or --missing drop. Or add columns to all, with --derive or --join");
    }

    /// Each way of choosing sees what the ways before it have left.
    ChosenRows choose(const Job& job, const Table& whole) const {
        ChosenRows chosen = rows_where(whole, {});
        const auto narrow = [&](const std::function<ChosenRows(const Table&)>& way) {
            const auto is_left = [&](const Block& block, std::uint8_t* kept) {
                for (Index i = 0; i < block.rows(); ++i)
                    kept[i] = std::ranges::binary_search(chosen, block.global_row(i)) ? 1 : 0;
            };
            const Index count =
                job.world().combined(std::ssize(chosen), Communicator::Operation::sum);
            if (count > 0) chosen = way(SubsetTable(whole, is_left, count, false));
        };
        if (unique_) narrow(first_of_equal_rows);
        if (no_outliers_)
            narrow([&](const Table& table) { return rows_without_outliers(table, reach_); });
        if (draws())
            narrow([&](const Table& table) {
                return draw(table, Random(job.options().seed).stream("subset"));
            });
        return chosen;
    }

    ChosenRows draw(const Table& table, const Random& random) const {
        const auto all = static_cast<double>(table.rows());
        const Index count =
            rows_.value_or(std::max<Index>(1, std::llround(share_.value_or(1) * all)));
        if (replace_) return rows_with_replacement(table, count, random);
        if (count > table.rows())
            throw input_error(fmt::format("{} cannot be drawn from {} without --replace",
                                          counted(count, "row"), format_count(table.rows())));
        if (count == table.rows()) return rows_where(table, {});
        // A validation set is just such a sample, stratified if the table has classes.
        const Folds folds(table, {.holdout = (static_cast<double>(count) - 0.5) / all}, random);
        return rows_where(table, [&](const Block& block, std::uint8_t* kept) {
            folds.assign(0, block, kept);
            for (Index i = 0; i < block.rows(); ++i) kept[i] = kept[i] == Folds::tested ? 1 : 0;
        });
    }

    void write(Job& job, const Source& source) const {
        job.begin_phase("write");
        const PassProgress progress(job.log(), job.team(), "writing");
        const RowNumbers rows(job.team(), source.layout().rows, std::ssize(source.layout().fields));
        job.set_kind(ResultKind::table);
        if (is_csv_name(job.options().output))
            return job.write_csv(rows,
                                 {copy_fields(job.team(), rows.partition(), source,
                                              distinct_fields(source.layout()))},
                                 ColumnOrder::given);
        ResultSink& writer = job.begin_result();
        write_imported_table(writer, rows, source, data().format.na);
        job.commit(ResultKind::table);
    }

    std::optional<Index> rows_;
    std::optional<double> share_;
    bool replace_ = false;
    bool stratify_ = false;
    bool unique_ = false;
    bool no_outliers_ = false;
    double reach_ = 1.5;
};

}  // namespace

CommandEntry subset_command() {
    return {{.name = "subset",
             .operands = "DATA... -o OUT",
             .purpose = "Writes a sample of the rows, or the rows without duplicates or outliers",
             .examples =
                 "mpirun -n 8 shoal subset sky.h5 --share 0.01 -o small.h5\n"
                 "shoal subset heart.csv --unique --rows 100 --stratify --target AHD -o some.csv"},
            make_plain<Subset>};
}

}  // namespace shoal::workflow
