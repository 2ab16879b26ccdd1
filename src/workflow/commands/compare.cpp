#include <fmt/format.h>

#include "learn/comparison.hpp"
#include "learn/loss_difference.hpp"
#include "learn/loss_influence.hpp"
#include "shoal/core/text.hpp"
#include "table/rows/synthetic.hpp"
#include "workflow/command.hpp"
#include "workflow/commands/stored_predictions.hpp"
#include "workflow/dry_run.hpp"

namespace shoal::workflow {
namespace {

/// These follow the four cells of the table.
enum ExtraCount : std::uint8_t { one_sided_rows = 4, unequal_weights, pair_counts };

/// The loss that is asked for, or else that of the two models if they do not disagree.
LossFunction loss_to_compare(const StoredPredictions& a, const StoredPredictions& b,
                             const Schema& schema, std::optional<Loss> asked) {
    const auto is_quantile = [](const StoredPredictions& side) {
        return side.objective().kind == Objective::Kind::quantile;
    };
    const bool quantiles_differ =
        is_quantile(a) && is_quantile(b) && a.objective() != b.objective();
    if (quantiles_differ && asked == Loss::pinball) {
        throw input_error(fmt::format(
            "--loss pinball needs one quantile, but {} predicts that at {} and {} that at {}",
            a.path(), a.objective().quantile, b.path(), b.objective().quantile));
    }
    const bool losses_differ = a.own_loss() && b.own_loss() && a.own_loss() != b.own_loss();
    if (!asked && !quantiles_differ && !losses_differ)
        asked = a.own_loss() ? a.own_loss() : b.own_loss();
    const Traits traits{.needs_target = true, .objective = (is_quantile(a) ? a : b).objective()};
    return loss_for(traits, schema, asked.value_or(a.is_regression() ? Loss::mse : Loss::error))
        .value();
}

/// Whether A, and whether B, does worse than the other on a row of a regression. For most losses
/// the closer prediction is the better, but not for the lopsided ones.
std::pair<bool, bool> does_worse(LossFunction loss, double by_a, double by_b, double y) {
    if (loss.kind != Loss::pinball && loss.kind != Loss::poisson_deviance) loss = Loss::mae;
    const double of_a = loss_of_row(loss, &by_a, 0, y);
    const double of_b = loss_of_row(loss, &by_b, 0, y);
    return {of_a > of_b, of_b > of_a};
}

void count_pairs(const StoredPredictions& a, const StoredPredictions& b, LossFunction loss,
                 Range rows, std::span<Index> counts) {
    const PredictedRows of_a = a.read(rows);
    const PredictedRows of_b = b.read(rows);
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
        if (a.has_weights() && b.has_weights() && of_a.weights[i] != of_b.weights[i])
            ++counts[unequal_weights];
        const auto [a_is_wrong, b_is_wrong] =
            a.is_regression()
                ? does_worse(loss, of_a.raw(i, 0), of_b.raw(i, 0), of_a.targets.data<double>()[i])
                : std::pair(of_a.predictions.text_at(i) != target,
                            of_b.predictions.text_at(i) != target);
        ++counts[(a_is_wrong ? 2 : 0) + (b_is_wrong ? 1 : 0)];
    }
}

/// Whether both results have the same weights. Warns if there are weights that cannot be used.
bool share_weights(const StoredPredictions& a, const StoredPredictions& b, Index unequal,
                   Log& log) {
    if (!a.is_weighted() && !b.is_weighted()) return false;
    if (a.has_weights() && b.has_weights() && unequal == 0) return true;
    const std::string why =
        unequal > 0 ? fmt::format("the weights of {} differ", counted(unequal, "row"))
                    : fmt::format("{} has no /rows/row_weight", (a.has_weights() ? b : a).path());
    log.warn(why +
             ", so each row counts once. For a weighted loss, make both with the same --weights");
    return false;
}

class Compare final : public Command {
public:
    Compare() {
        describe_loss(list_, loss_,
                      "The loss whose difference gets an interval. Default: the one that chose or "
                      "fitted the models, and else mse or error");
        list_.real("confidence", confidence_, "The level of that interval")
            .at_least(0.5)
            .at_most(0.999999)
            .called("SHARE");
    }

    std::vector<OptionGroup> option_groups() const override { return {{OptionGroup::own, &list_}}; }

    void run(Job& job, Operands operands) override {
        job.begin_phase("read");
        job.require_output(paths_among(operands), Output::optional);
        const StoredPredictions a(job, operands[0]);
        const StoredPredictions b(job, operands[1]);
        if (a.rows() != b.rows())
            throw input_error(fmt::format("{} and {} are not of the same rows: they have {} and {}",
                                          a.path(), b.path(), format_count(a.rows()),
                                          format_count(b.rows())));
        if (a.is_regression() != b.is_regression())
            throw input_error(
                fmt::format("one of {} and {} predicts classes, and the other a number. See --task",
                            a.path(), b.path()));
        const std::unique_ptr<Table> pairs = paired_table(job.team(), a, b, false);
        const LossFunction loss = loss_to_compare(a, b, pairs->schema(), loss_);
        if (!plan_one_pass(job, *pairs)) return;

        job.begin_phase("fit");
        const std::vector<Index> counts = count_over(
            RowNumbers(job.team(), a.rows(), pairs->columns()), pair_counts,
            [&](const Block& block, std::span<Index> own) {
                count_pairs(a, b, loss, {block.first_row, block.first_row + block.rows()}, own);
            });
        Record metrics =
            sign_test({{counts[0], counts[1], counts[2], counts[3]}, a.is_regression()});
        if (metrics.get<Index>("rows") == 0)
            throw input_error(
                fmt::format("no row has a prediction in both {} and {}", a.path(), b.path()));
        if (counts[one_sided_rows] > 0)
            job.log().warn(fmt::format("left out {} that only one of the two predicts",
                                       counted(counts[one_sided_rows], "row")));
        const bool weighted = share_weights(a, b, counts[unequal_weights], job.log());
        const Record difference =
            loss_difference(*paired_table(job.team(), a, b, weighted), loss, confidence_);
        for (const auto& [name, array] : difference.entries()) metrics.put(name, array);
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

private:
    std::optional<Loss> loss_;
    double confidence_ = 0.95;
    OptionList list_;
};

}  // namespace

CommandEntry compare_command() {
    return {{.name = "compare",
             .operands = "A B [-o OUT]",
             .purpose = "Tests whether B's predictions beat A's on the same rows, and by how much",
             .examples = "shoal compare tree.h5 forest.h5\n"
                         "shoal compare tree.h5 forest.h5 --loss auc -o difference.h5",
             .least_operands = 2,
             .most_operands = 2},
            make_plain<Compare>};
}

}  // namespace shoal::workflow
