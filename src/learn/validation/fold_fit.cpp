#include "learn/validation/fold_fit.hpp"

#include <fmt/format.h>

#include <utility>

#include "learn/scores.hpp"
#include "shoal/core/text.hpp"

namespace shoal {
namespace {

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

void score_predictions(const FoldTables& fold, const RowMap& predictor, LossFunction loss,
                       PredictionSink sink, Outcome& outcome) {
    const Table& table = fold.testing();
    const Range mine = table.partition().my_blocks();
    const Index width = element_count(predictor.outputs.front().shape);
    Scores scores(table, predictor, score_options_for(loss));
    std::vector<Vector> entries(mine.size());
    const auto take_block = [&](const Block& block, const double* raw) {
        scores.add(block, raw);
        Vector& own = entries[block.number - mine.begin];
        for (Index i = 0; i < block.rows() && sink.is_wanted(); ++i) {
            own.push_back(static_cast<double>(block.global_row(i)));
            own.insert(own.end(), raw + i * width, raw + (i + 1) * width);
        }
    };
    const auto write_piece = [&](Range blocks) -> std::optional<Error> {
        if (sink.writer == nullptr) return std::nullopt;
        Vector values;
        for (Index block = blocks.begin; block < blocks.end; ++block)
            std::ranges::copy(std::exchange(entries[block - mine.begin], {}),
                              std::back_inserter(values));
        return failure_of([&] { sink.writer->add(values); });
    };
    const auto failure =
        failure_of([&] { for_each_prediction(table, predictor, take_block, write_piece); });
    if (sink.writer != nullptr) outcome.predictions = sink.writer->finish_runs(table);
    if (failure) throw Error(*failure);
    if (sink.held != nullptr) {
        for (const Vector& some : entries)
            sink.held->insert(sink.held->end(), some.begin(), some.end());
    }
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
    archive("chosen", chosen);
}

Outcome fit_fold(Context context, const Learner& learner, const FoldTables& fold,
                 std::optional<LossFunction> loss, PredictionSink sink) {
    Outcome outcome;
    const auto failure = failure_of([&] {
        const HeldWarnings held(context.log, outcome.warnings);
        if (fold.training().rows() == 0) throw input_error("a fold leaves no rows to train on");
        if (!fold.absent_classes().empty())
            context.log.warn(
                fmt::format("no training row has the class {}, which is then never predicted",
                            listed(fold.absent_classes())));
        Record metrics;
        context.only_predicts = learner.traits().heeds_only_predicts;
        const std::unique_ptr<Model> model = learner.fit(context, fold.training(), metrics);
        outcome.figures = model->appraise(context, fold.training(), metrics);
        const Precision precision = fold.testing().schema().precision;
        if (loss)
            return score_predictions(
                fold, model->predictor_for(fold.testing(), precision, context.spare_memory / 2),
                *loss, sink, outcome);
        outcome.error =
            mean_row_loss(fold.testing(), model->row_loss(precision, context.spare_memory / 2));
    });
    if (failure && !is_fault_of_candidate(*failure)) throw Error(*failure);
    if (failure) outcome.failure = failure->what();
    return outcome;
}

}  // namespace shoal
