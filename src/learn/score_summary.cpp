#include "learn/score_summary.hpp"

#include <fmt/format.h>

#include <cmath>

#include "learn/scores.hpp"
#include "shoal/core/text.hpp"

namespace shoal {
namespace {

std::string as_percentage(double share) {
    return fmt::format("{:.2f}%", 100 * share);
}

/// Four decimals, unless those would leave too few digits.
std::string with_decimals(double value) {
    return value != 0 && std::abs(value) < 0.01 ? fmt::format("{:.3g}", value)
                                                : fmt::format("{:.4f}", value);
}

void summarize_classes(const Record& metrics, const std::vector<std::string>& classes,
                       Summary& summary) {
    const auto confusion = metrics.get<Matrix>("confusion");
    const bool is_weighted = is_real(metrics.at("confusion").type());
    const Index shown = std::min(confusion.rows(), Summary::most_rows);
    const Index predicted =
        confusion.columns() == confusion.rows() && confusion.rows() <= 10 ? confusion.rows() : 0;
    std::vector<Summary::Cells> table{{predicted > 0 ? "true \\ predicted" : "class"}};
    table[0].insert(table[0].end(), classes.begin(), classes.begin() + predicted);
    for (Index c = 0; c < shown; ++c) {
        table.push_back({classes[c]});
        for (const double entry : confusion.row(c).first(predicted))
            table.back().push_back(is_weighted ? format_real(entry)
                                               : format_count(static_cast<Index>(entry)));
    }
    for (const char* name : {"precision", "recall", "f1"}) {
        table[0].emplace_back(name);
        const auto values = metrics.get<Vector>(name);
        for (Index c = 0; c < std::min(shown, std::ssize(values)); ++c)
            table[1 + c].push_back(fmt::format("{:.3f}", values[c]));
    }
    summary.line();
    summary.table(table);
}

}  // namespace

std::vector<NamedScore> named_scores(const Record& metrics) {
    std::vector<NamedScore> scores;
    // An earlier release's result lacks some, and each objective has its own.
    const auto add = [&](const char* path, std::string name, std::string (*format)(double),
                         std::string meaning) {
        if (!metrics.contains(path)) return;
        const auto value = metrics.get<double>(path);
        scores.push_back(
            {std::move(name), std::isnan(value) ? "undefined" : format(value), std::move(meaning)});
    };
    if (metrics.contains("quantile")) {
        const auto quantile = metrics.get<double>("quantile");
        add("pinball", "pinball loss", format_real,
            fmt::format("mean miss, times {:g} for a target above and {:g} for one below", quantile,
                        1 - quantile));
        // Counts and capped values often meet their quantile exactly, and then few lie below it.
        const bool has_ties = metrics.get<double>("share_equal") > 0;
        add("share_below", "share below", as_percentage,
            fmt::format("rows whose target is below the prediction; the aim is {}{:g}%",
                        has_ties ? "at most " : "", 100 * quantile));
        if (has_ties)
            add("share_equal", "share equal", as_percentage,
                fmt::format("rows whose target is the prediction; with those below, at least {:g}%",
                            100 * quantile));
    }
    add("poisson_deviance", "Poisson deviance", format_real,
        "how far the counts lie from the predicted means; 0 is perfect");
    // A quantile is not meant to be near the mean, so the squared error would mislead.
    const bool is_quantile = metrics.contains("quantile");
    if (!is_quantile) add("mse", "MSE", format_real, "mean squared error");
    add("mae", "MAE", format_real, "mean absolute error, in the target's units");
    if (!is_quantile)
        add("r2", "R²", with_decimals, "share of the target's variance that is explained");

    const bool has_many = metrics.contains("roc") && metrics.get<Matrix>("roc").rows() > 1;
    add("error", "error rate", as_percentage, "rows whose likeliest class is wrong");
    add("log_loss", "log loss", with_decimals,
        "mean negative log of the true class's probability; 0 is perfect");
    add("brier", "Brier loss", with_decimals, "mean squared error of the probabilities");
    add("auc", "AUC", with_decimals,
        has_many ? "area under the ROC curve, as a mean over the classes; 0.5 is chance"
                 : "area under the ROC curve; 0.5 is chance and 1 is perfect");
    add("average_precision", "average precision", with_decimals,
        has_many ? "area under the precision-recall curve, as a mean over the classes"
                 : "area under the second class's precision-recall curve");
    return scores;
}

std::string scored_rows_in_words(const Record& metrics) {
    const auto kind = metrics.get<std::string>("scored_on");
    const std::map<std::string, std::string> origins{
        {"training", ", which the model has seen, so they flatter it"},
        {"out-of-bag", ", each predicted by the trees that did not draw it"},
        {"out-of-fold", " together, each predicted by a model that has not seen it"},
        {"test", ", which were given to predict"}};
    return counted(metrics.get<Index>("scored_rows"),
                   (metrics.contains("scored_weight") ? "weighted " : "") + kind + " row") +
           (origins.contains(kind) ? origins.at(kind) : "");
}

void summarize_scores(const Record& metrics, const std::vector<std::string>& classes,
                      Summary& summary) {
    if (!scored_on(metrics)) return;
    summary.line(fmt::format("On {}:", scored_rows_in_words(metrics)));
    std::vector<Summary::Cells> lines;
    for (const NamedScore& score : named_scores(metrics))
        lines.push_back({score.name, score.value, score.meaning});
    summary.table(lines, "<><");
    if (metrics.contains("confusion") &&
        metrics.get<Matrix>("confusion").rows() == std::ssize(classes))
        summarize_classes(metrics, classes, summary);
}

}  // namespace shoal
