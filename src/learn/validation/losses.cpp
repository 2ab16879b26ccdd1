#include "learn/validation/losses.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numeric>

namespace shoal {
namespace {

struct LossTraits {
    const char* word;  // in `--loss`
    std::string_view name;
    const char* metric;
    bool is_for_classes = false;
    bool is_merit = false;  // higher is better, and the loss is 1 - metric
};

/// In the order of `Loss`.
constexpr std::array<LossTraits, 13> all_losses{{
    {.word = "mse", .name = "MSE", .metric = "mse"},
    {.word = "r2", .name = "1 - R²", .metric = "r2", .is_merit = true},
    {.word = "error", .name = "error rate", .metric = "error", .is_for_classes = true},
    {.word = "log-loss", .name = "log loss", .metric = "log_loss", .is_for_classes = true},
    {.word = "brier", .name = "Brier loss", .metric = "brier", .is_for_classes = true},
    {.word = "auc", .name = "1 - AUC", .metric = "auc", .is_for_classes = true, .is_merit = true},
    {.word = "precision",
     .name = "1 - precision",
     .metric = "precision",
     .is_for_classes = true,
     .is_merit = true},
    {.word = "recall",
     .name = "1 - recall",
     .metric = "recall",
     .is_for_classes = true,
     .is_merit = true},
    {.word = "f1", .name = "1 - F1", .metric = "f1", .is_for_classes = true, .is_merit = true},
    {.word = "mae", .name = "MAE", .metric = "mae"},
    {.word = "average-precision",
     .name = "1 - average precision",
     .metric = "average_precision",
     .is_for_classes = true,
     .is_merit = true},
    {.word = "pinball", .name = "pinball loss", .metric = "pinball"},
    {.word = "poisson-deviance", .name = "Poisson deviance", .metric = "poisson_deviance"},
}};

const LossTraits& traits_of(LossFunction loss) {
    return all_losses.at(static_cast<std::size_t>(loss.kind));
}

}  // namespace

Loss loss_of(const Objective& objective) {
    // In the order of `Objective::Kind`.
    constexpr std::array losses{Loss::mse, Loss::mae, Loss::poisson_deviance, Loss::pinball};
    return losses.at(static_cast<std::size_t>(objective.kind));
}

Option& describe_loss(OptionList& options, std::optional<Loss>& loss, std::string help) {
    OptionList::Words words;
    for (const LossTraits& traits : all_losses) words.emplace_back(traits.word);
    return options.choice("loss", loss, std::move(words), std::move(help));
}

std::string_view name_of(LossFunction loss) {
    return traits_of(loss).name;
}

std::optional<Loss> loss_named(std::string_view name) {
    const auto* const found = std::ranges::find(all_losses, name, &LossTraits::name);
    if (found == all_losses.end()) return std::nullopt;
    return static_cast<Loss>(found - all_losses.begin());
}

std::optional<LossFunction> loss_for(const Traits& traits, const Schema& schema,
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
    const Loss loss =
        asked.value_or(schema.classes() > 0 ? Loss::error : loss_of(traits.objective));
    if (traits_of(loss).is_for_classes != (schema.classes() > 0)) {
        throw input_error(
            fmt::format("--loss: {} does not suit the target, which is {}. See --task",
                        name_of(loss), schema.classes() > 0 ? "classes" : "a number"));
    }
    if (loss != Loss::pinball) return loss;
    if (traits.objective.kind != Objective::Kind::quantile)
        throw input_error(
            "--loss pinball needs a model of a quantile, such as boosting with --objective "
            "quantile:0.9");
    return LossFunction(loss, traits.objective.quantile);
}

bool needs_many_rows(LossFunction loss) {
    return traits_of(loss).is_merit;
}

ScoreOptions score_options_for(LossFunction loss) {
    ScoreOptions options{
        .with_curves = loss.kind == Loss::auc || loss.kind == Loss::average_precision,
        .undefined_is_nan = true};
    if (loss.kind == Loss::pinball) options.objective = {Objective::Kind::quantile, loss.quantile};
    if (loss.kind == Loss::poisson_deviance) options.objective = {Objective::Kind::poisson};
    return options;
}

double loss_in(const Record& scores, LossFunction loss) {
    const LossTraits& traits = traits_of(loss);
    if (!scores.contains(traits.metric))
        throw input_error(fmt::format("there are too many classes for the loss {}", traits.name));
    if (scores.get<Index>("scored_rows") == 0) return NAN;
    Vector values = scores.at(traits.metric).to_vector<double>();
    if (loss.kind == Loss::poisson_deviance && std::isnan(values.front()))
        throw input_error("the Poisson deviance needs counts, and a target is negative");
    if (values.size() == 2) values = {values[1]};
    std::erase_if(values, [](double value) { return std::isnan(value); });
    if (values.empty()) return NAN;
    const double mean =
        std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
    return traits.is_merit ? 1 - mean : mean;
}

}  // namespace shoal
