#include "learn/validation/fold_fit.hpp"

#include <fmt/format.h>

#include <numeric>

#include "core/text.hpp"
#include "learn/scores.hpp"

namespace shoal {
namespace {

struct LossTraits {
    std::string_view name;
    const char* metric;
    bool is_merit;  // the loss is 1 less it
};

constexpr std::array<LossTraits, 9> all_losses{{{"MSE", "mse", false},
                                                {"1 - R²", "r2", true},
                                                {"error rate", "error", false},
                                                {"log loss", "log_loss", false},
                                                {"Brier loss", "brier", false},
                                                {"1 - AUC", "auc", true},
                                                {"1 - precision", "precision", true},
                                                {"1 - recall", "recall", true},
                                                {"1 - F1", "f1", true}}};

/// Of a score for each class: the second of two, or else their mean.
double loss_in(const Record& scores, Loss loss) {
    const LossTraits& traits = all_losses.at(static_cast<std::size_t>(loss));
    if (!scores.contains(traits.metric))
        throw input_error(fmt::format("there are too many classes for the loss {}", traits.name));
    if (scores.get<Index>("scored_rows") == 0) return NAN;
    const Vector values = scores.at(traits.metric).to_vector<double>();
    const double value = values.size() == 2 ? values[1]
                                            : std::accumulate(values.begin(), values.end(), 0.0) /
                                                  static_cast<double>(values.size());
    return traits.is_merit ? 1 - value : value;
}

double mean_row_loss(const Table& table, const RowMap& loss) {
    const Partition& partition = table.partition();
    Matrix by_block(partition.my_blocks().size(), 2);
    for_each_prediction(table, loss, [&](const Block& block, const double* losses) {
        const Partial partial = by_block.row(block.number - partition.my_blocks().begin);
        for (Index i = 0; i < block.rows(); ++i) {
            partial[0] += block.weight(i) > 0 ? block.weight(i) * losses[i] : 0;
            partial[1] += block.weight(i);
        }
    });
    const Vector sums = reduce_block_partials(table, by_block);
    return sums[1] > 0 ? sums[0] / sums[1] : NAN;
}

void score_predictions(const FoldTables& fold, const RowMap& predictor, Loss loss,
                       PredictionWriter* writer, Outcome& outcome) {
    const Table& table = fold.testing();
    const Range mine = table.partition().my_blocks();
    const Index width = element_count(predictor.outputs.front().shape);
    Scores scores(table, loss == Loss::auc);
    std::vector<Vector> entries(mine.size());
    const auto take_block = [&](const Block& block, const double* raw) {
        scores.add(block, raw);
        Vector& own = entries[block.number - mine.begin];
        for (Index i = 0; i < block.rows() && writer != nullptr; ++i) {
            own.push_back(static_cast<double>(block.global_row(i)));
            own.insert(own.end(), raw + i * width, raw + (i + 1) * width);
        }
    };
    const auto write_piece = [&](Range blocks) -> std::optional<Error> {
        if (writer == nullptr) return std::nullopt;
        Vector values;
        for (Index block = blocks.begin; block < blocks.end; ++block)
            std::ranges::copy(std::exchange(entries[block - mine.begin], {}),
                              std::back_inserter(values));
        return failure_of([&] { writer->add(values); });
    };
    const auto failure =
        failure_of([&] { for_each_prediction(table, predictor, take_block, write_piece); });
    if (writer != nullptr) outcome.predictions = writer->finish_runs(table);
    if (failure) throw Error(*failure);
    Record metrics;
    scores.finish("test", metrics);
    outcome.error = loss_in(metrics, loss);
}

}  // namespace

void Outcome::serialize(Archive& archive) {
    archive("task", task);
    archive("error", error);
    archive("failure", failure);
    archive("warnings", warnings);
    archive("figures", figures);
    archive("predictions", predictions);
}

std::string_view name_of(Loss loss) {
    return all_losses.at(static_cast<std::size_t>(loss)).name;
}

std::optional<Loss> loss_for(const Traits& traits, const Schema& schema,
                             std::optional<Loss> asked) {
    if (!traits.needs_target) {
        if (traits.loss.empty())
            throw input_error(fmt::format("{} has no loss to cross-validate{}", traits.name,
                                          traits.step == Traits::Step::no
                                              ? ""
                                              : ". Put it before a method that has, with --step"));
        if (asked)
            throw input_error(fmt::format("--loss needs a target. The loss of {} is the mean {}",
                                          traits.name, traits.loss));
        return std::nullopt;
    }
    const Loss loss = asked.value_or(schema.classes() > 0 ? Loss::error : Loss::mse);
    if ((loss == Loss::mse || loss == Loss::r2) == (schema.classes() == 0)) return loss;
    throw input_error(fmt::format("--loss: {} does not suit the target, which is {}. See --task",
                                  name_of(loss), schema.classes() > 0 ? "classes" : "a number"));
}

Outcome fit_fold(Context& context, const Learner& learner, const FoldTables& fold,
                 std::optional<Loss> loss, PredictionWriter* writer) {
    Outcome outcome;
    const auto failure = failure_of([&] {
        const HeldWarnings held(context.log, outcome.warnings);
        if (fold.training().rows() == 0) throw input_error("a fold leaves no rows to train on");
        if (!fold.absent_classes().empty())
            context.log.warn(
                fmt::format("no training row has the class {}, which is then never predicted",
                            listed(fold.absent_classes())));
        Record metrics;
        const std::unique_ptr<Model> model = learner.fit(context, fold.training(), metrics);
        outcome.figures = model->appraise(context, fold.training(), metrics);
        const Precision precision = fold.testing().schema().precision;
        if (loss)
            return score_predictions(
                fold, model->predictor_for(fold.testing(), precision, context.spare_memory / 2),
                *loss, writer, outcome);
        outcome.error =
            mean_row_loss(fold.testing(), model->row_loss(precision, context.spare_memory / 2));
    });
    if (failure && !is_fault_of_candidate(*failure)) throw Error(*failure);
    if (failure) outcome.failure = failure->what();
    return outcome;
}

}  // namespace shoal
