#include <fmt/format.h>

#include <cmath>

#include "io/source/open_source.hpp"
#include "learn/comparison.hpp"
#include "learn/scores.hpp"
#include "shoal/core/text.hpp"
#include "table/rows/synthetic.hpp"
#include "workflow/command.hpp"
#include "workflow/dry_run.hpp"

namespace shoal::workflow {
namespace {

/// One result's predictions for some rows, as text for classes and as numbers for a regression.
struct Verdicts {
    Array predictions;
    Array targets;
    Array ids;
    Vector raw;  ///< NaN where there is no prediction

    bool has(Index i) const { return !std::isnan(raw[i]); }
};

/// The per-row predictions in a result file.
class Predictions {
public:
    Predictions(Job& job, const Data& operand)
        : path_(name_of(operand)), table_(job.world(), {&operand, 1}) {
        const std::string& path = path_;
        const StoredResult result = job.read_result(operand);
        const auto has_rows = [&](const std::string& name) {
            return result.has_rows("/rows/" + name);
        };
        scored_on_ = shoal::scored_on(result.metrics).value_or("");
        if (scored_on_ == "training") {
            throw input_error(
                fmt::format("{} holds training predictions, which flatter a model. Compare results "
                            "of cv, or of predict on new rows",
                            path));
        }
        if (scored_on_.empty() || !has_rows("prediction") || !has_rows("target")) {
            throw input_error(
                fmt::format("{} has no predictions with their targets. Make it by cv or predict, "
                            "on data with the target, and without --no-rows",
                            path));
        }
        is_regression_ = !has_rows("probability");
        Words wanted{"/rows/prediction", "/rows/target"};
        if (has_rows("id")) wanted.emplace_back("/rows/id");
        source_ = table_.open(
            job.team(), {.dataset = is_regression_ ? "/rows/prediction" : "/rows/probability"},
            {wanted});
        const std::vector<Field>& fields = source_->layout().fields;
        fields_.push_back(std::ranges::find(fields, Field::Role::value, &Field::role) -
                          fields.begin());
        for (const std::string& name : wanted) {
            const auto found = std::ranges::find(fields, name, &Field::name);
            const auto label = std::ranges::find(fields, Field::Role::label, &Field::role);
            const auto other = name == "/rows/id" ? label : fields.begin() + fields_.front();
            fields_.push_back((found != fields.end() ? found : other) - fields.begin());
        }
        std::erase(fields_, std::ssize(fields));
        classes_ = result.classes();
    }

    const std::string& path() const { return path_; }
    const std::string& scored_on() const { return scored_on_; }
    bool is_regression() const { return is_regression_; }
    Index rows() const { return source_->layout().rows; }

    Verdicts read(Range rows) const {
        std::vector<Array> columns = source_->read({.rows = rows, .single_fields = fields_});
        columns.resize(4);
        return {columns[1], columns[2], columns[3], columns[0].to_vector<double>()};
    }

    /// Empty if the row has none, or has a class that the model does not know.
    std::string target_of(const Verdicts& verdicts, Index i) const {
        std::string text = verdicts.targets.text_at(i);
        const bool is_gap = is_regression_ ? std::isnan(verdicts.targets.data<double>()[i])
                                           : (text == "-1" || text == "nan") &&
                                                 std::ranges::count(classes_, text) == 0;
        return is_gap ? "" : text;
    }

private:
    std::string path_;
    TableOperand table_;
    std::string scored_on_;
    bool is_regression_ = false;
    Words classes_;
    std::unique_ptr<Source> source_;
    // The raw prediction, the prediction, the target, and perhaps the id.
    std::vector<Index> fields_;
};

/// After the four cells of the table.
constexpr Index one_sided_rows = 4;

void count_pairs(const Predictions& a, const Predictions& b, Range rows, std::span<Index> counts) {
    const Verdicts of_a = a.read(rows);
    const Verdicts of_b = b.read(rows);
    for (Index i = 0; i < rows.size(); ++i) {
        const std::string target = a.target_of(of_a, i);
        const bool has_ids = of_a.ids.size() > 0 && of_b.ids.size() > 0;
        const bool same_id = !has_ids || of_a.ids.text_at(i) == of_b.ids.text_at(i);
        if (!same_id || target != b.target_of(of_b, i)) {
            throw input_error(
                fmt::format("{} and {} are not of the same rows: the {} of row {} differs. Make "
                            "both from one table, with the same filters",
                            a.path(), b.path(), same_id ? "target" : "id", rows.begin + i),
                rows.begin + i);
        }
        if (target.empty() || !of_a.has(i) || !of_b.has(i)) {
            counts[one_sided_rows] += !target.empty() && (of_a.has(i) || of_b.has(i)) ? 1 : 0;
            continue;
        }
        bool a_is_wrong = false;
        bool b_is_wrong = false;
        if (a.is_regression()) {
            const double y = of_a.targets.data<double>()[i];
            a_is_wrong = std::abs(of_a.raw[i] - y) > std::abs(of_b.raw[i] - y);
            b_is_wrong = std::abs(of_b.raw[i] - y) > std::abs(of_a.raw[i] - y);
        } else {
            a_is_wrong = of_a.predictions.text_at(i) != target;
            b_is_wrong = of_b.predictions.text_at(i) != target;
        }
        ++counts[(a_is_wrong ? 2 : 0) + (b_is_wrong ? 1 : 0)];
    }
}

class Compare final : public Command {
public:
    void run(Job& job, Operands operands) override {
        job.begin_phase("read");
        job.require_output(paths_among(operands), Output::optional);
        const Predictions a(job, operands[0]);
        const Predictions b(job, operands[1]);
        if (a.rows() != b.rows())
            throw input_error(fmt::format("{} and {} are not of the same rows: they have {} and {}",
                                          a.path(), b.path(), format_count(a.rows()),
                                          format_count(b.rows())));
        if (a.is_regression() != b.is_regression())
            throw input_error(
                fmt::format("one of {} and {} predicts classes, and the other a number. See --task",
                            a.path(), b.path()));
        const RowNumbers rows(job.team(), a.rows(), 4);
        if (!plan_one_pass(job, rows)) return;

        job.begin_phase("fit");
        const std::vector<Index> counts =
            count_over(rows, one_sided_rows + 1, [&](const Block& block, std::span<Index> own) {
                count_pairs(a, b, {block.first_row, block.first_row + block.rows()}, own);
            });
        Record metrics =
            sign_test({{counts[0], counts[1], counts[2], counts[3]}, a.is_regression()});
        if (metrics.get<Index>("rows") == 0)
            throw input_error(
                fmt::format("no row has a prediction in both {} and {}", a.path(), b.path()));
        if (counts[one_sided_rows] > 0)
            job.log().warn(fmt::format("left out {} that only one of the two predicts",
                                       counted(counts[one_sided_rows], "row")));
        for (const auto& [name, side] : {std::pair("a", &a), std::pair("b", &b)}) {
            metrics.set(name, side->path());
            metrics.set(fmt::format("{}_scored_on", name), side->scored_on());
        }
        job.set_kind(ResultKind::comparison);
        if (job.keeps_result()) {
            job.begin_phase("write");
            ResultSink& writer = job.begin_result();
            writer.write("/metrics", metrics);
            job.commit(ResultKind::comparison);
        }
        Summary summary;
        summarize_comparison(metrics, summary);
        job.finish(summary, metrics);
    }
};

}  // namespace

CommandEntry compare_command() {
    return {{.name = "compare",
             .operands = "A B [-o OUT]",
             .purpose = "Tests whether B's predictions beat A's on the same rows",
             .examples = "shoal compare tree.h5 forest.h5",
             .least_operands = 2,
             .most_operands = 2},
            make_plain<Compare>};
}

}  // namespace shoal::workflow
