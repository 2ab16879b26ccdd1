#include "learn/validation/losses.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numeric>

namespace shoal {
namespace {

struct LossTraits {
    std::string_view name;
    const char* metric;
    bool is_merit;  // higher is better, and the loss is 1 - metric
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

const LossTraits& traits_of(Loss loss) {
    return all_losses.at(static_cast<std::size_t>(loss));
}

}  // namespace

std::string_view name_of(Loss loss) {
    return traits_of(loss).name;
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

bool needs_many_rows(Loss loss) {
    return traits_of(loss).is_merit;
}

ScoreOptions score_options_for(Loss loss) {
    return {.with_curves = loss == Loss::auc, .undefined_is_nan = true};
}

double loss_in(const Record& scores, Loss loss) {
    const LossTraits& traits = traits_of(loss);
    if (!scores.contains(traits.metric))
        throw input_error(fmt::format("there are too many classes for the loss {}", traits.name));
    if (scores.get<Index>("scored_rows") == 0) return NAN;
    Vector values = scores.at(traits.metric).to_vector<double>();
    if (values.size() == 2) values = {values[1]};
    std::erase_if(values, [](double value) { return std::isnan(value); });
    if (values.empty()) return NAN;
    const double mean =
        std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
    return traits.is_merit ? 1 - mean : mean;
}

}  // namespace shoal
