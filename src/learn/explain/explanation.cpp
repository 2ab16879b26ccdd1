#include "learn/explain/explanation.hpp"

#include <fmt/format.h>

#include "core/dates.hpp"
#include "learn/explain/contribution_digest.hpp"
#include "learn/explain/explainer.hpp"
#include "learn/explain/partial_dependence.hpp"
#include "learn/plots/plot_parts.hpp"
#include "shoal/core/text.hpp"

namespace shoal {
namespace {

/// More would not fit across a terminal.
constexpr Index most_printed_classes = 6;

Explanation::By kind_of_explanation(const Record& metrics) {
    const std::vector<std::string> words = Explanation::words();
    const auto word = metrics.get<std::string>("by");
    const auto found = std::ranges::find(words, word);
    if (found == words.end())
        throw input_error(fmt::format("it explains by '{}', which this shoal does not know", word));
    return static_cast<Explanation::By>(found - words.begin());
}

Matrix matrix_at(const Record& metrics, const std::string& path, Index rows, Index columns) {
    Vector values = metrics.at(path).to_vector<double>();
    if (std::ssize(values) != rows * columns)
        throw input_error(fmt::format("'{}' has the wrong shape", path));
    return {rows, columns, std::move(values)};
}

void refer_to_rest(Index all, std::string_view noun, std::string_view path, Summary& summary) {
    if (all > Summary::most_rows)
        summary.line(fmt::format("  All {} are in /metrics/{}.", counted(all, noun), path));
}

void summarize_importance(const Explanation& all, Summary& summary) {
    const Index count = std::ssize(all.columns);
    const auto importance = all.metrics.list<Vector>("importance", count);
    const auto deviations = all.metrics.list<Vector>("importance_sd", count);
    const auto loss = all.metrics.get<std::string>("loss");
    summary.line(fmt::format(
        "The {} is {}. With a column's values taken from other rows, it rises by (over {}):", loss,
        format_real(all.metrics.get<double>("intact_loss")),
        counted(all.metrics.get<Matrix>("importance_by_repeat").columns(), "repeat")));
    std::vector<Summary::Cells> rows{{"column", "importance", "sd"}};
    for (const Index j : largest_first(importance, Summary::most_rows))
        rows.push_back({all.columns[j], brief(importance[j]), brief(deviations[j])});
    summary.line();
    summary.table(rows);
    refer_to_rest(count, "column", "importance", summary);
}

void summarize_dependence(const Explanation& all, Summary& summary) {
    constexpr Index most_curves = 4;
    const Index shown = std::clamp<Index>(std::ssize(all.classes), 1, most_printed_classes);
    summary.line(fmt::format("The mean {}, with a column set to one value in all rows:",
                             all.classes.empty() ? "prediction" : "probability of each class"));
    for (const std::string& name :
         std::span(all.columns).first(std::min(std::ssize(all.columns), most_curves))) {
        const Explanation::Curve curve = all.curve(name);
        std::vector<Summary::Cells> rows{{name}};
        for (Index c = 0; c < shown; ++c)
            rows[0].push_back(all.classes.empty() ? all.target : all.classes[c]);
        for (Index i = 0; i < std::min(curve.means.rows(), Summary::most_rows); ++i) {
            rows.push_back({curve.labels[i]});
            for (Index c = 0; c < shown; ++c) rows.back().push_back(brief(curve.means(i, c)));
        }
        summary.line();
        summary.table(rows);
        refer_to_rest(curve.means.rows(), "value", dependence_path(name), summary);
    }
    if (std::ssize(all.columns) <= most_curves && std::ssize(all.classes) <= shown) return;
    summary.line();
    summary.line(fmt::format("The whole curves of all {} are in /metrics/dependence.",
                             counted(std::ssize(all.columns), "column")));
}

void summarize_contributions(const Explanation& all, Summary& summary) {
    const Matrix sizes = all.mean_contributions();
    const Matrix baseline = matrix_at(all.metrics, "baseline", 1, sizes.columns());
    const Index shown = std::min(sizes.columns(), most_printed_classes);
    const bool has_one = sizes.columns() == 1;
    summary.line(has_one ? fmt::format("A row's contributions and the baseline {} add up to {}.",
                                       format_real(baseline(0, 0)), all.score_name(0))
                         : fmt::format("A row's contributions and the baseline add up to the {} of "
                                       "each class.",
                                       all.metrics.get<std::string>("unit")));
    summary.line("The mean absolute contribution of each column:");
    std::vector<Summary::Cells> rows{{"column"}};
    const auto add_row = [&](const std::string& name, std::span<const double> values) {
        rows.push_back({name});
        for (const double value : values.first(shown)) rows.back().push_back(brief(value));
    };
    for (Index s = 0; s < shown; ++s) rows[0].push_back(has_one ? "contribution" : all.classes[s]);
    for (const Index j : largest_first(row_sums(sizes), Summary::most_rows))
        add_row(all.columns[j], sizes.row(j));
    if (!has_one) add_row("(baseline)", baseline.row(0));
    summary.line();
    summary.table(rows);
    refer_to_rest(sizes.rows(), "column", "mean_abs_contribution", summary);
    if (shown < sizes.columns())
        summary.line(
            fmt::format("  These are the first {} of {} classes.", shown, sizes.columns()));
}

}  // namespace

Explanation::Explanation(const Record& stored)
    : metrics(stored),
      by(kind_of_explanation(stored)),
      target(stored.get<std::string>("target")),
      columns(stored.get<std::vector<std::string>>("columns")) {
    Archive archive = Archive::loading_from(stored);
    archive.optional("dates", dates);
    archive.optional("classes", classes);
}

Explanation::Curve Explanation::curve(const std::string& column) const {
    const std::string path = dependence_path(column);
    const Array& grid = metrics.at(path + "/grid");
    Curve curve{.is_category = grid.type() == Type::text,
                .means = matrix_at(metrics, path + "/mean", grid.size(),
                                   std::max<Index>(std::ssize(classes), 1))};
    curve.grid = curve.is_category ? counting_from(0, grid.size()) : grid.to_vector<double>();
    for (Index i = 0; i < grid.size(); ++i) {
        curve.labels.push_back(curve.is_category ? grid.text_at(i)
                               : is_date(column) ? iso_text_of_days(curve.grid[i])
                                                 : format_real(curve.grid[i]));
    }
    return curve;
}

Matrix Explanation::mean_contributions() const {
    return matrix_at(metrics, "mean_abs_contribution", std::ssize(columns),
                     score_count(std::ssize(classes)));
}

std::string Explanation::score_name(Index score) const {
    const auto unit = metrics.get<std::string>("unit");
    if (classes.empty()) return fmt::format("the {} of {}", unit, target);
    return fmt::format("the {} of class {}", unit,
                       classes.size() > 2 ? classes[score] : classes.back());
}

std::vector<std::string> contribution_names(const std::vector<std::string>& columns,
                                            const std::vector<std::string>& classes) {
    std::vector<std::string> names;
    for (const std::string& column : columns) {
        if (classes.size() <= 2) {
            names.push_back(fmt::format("contribution[{}]", column));
            continue;
        }
        for (const std::string& level : classes)
            names.push_back(fmt::format("contribution[{}][{}]", column, level));
    }
    return names;
}

std::string title_of_explanation(const Record& metrics) {
    constexpr std::array names{"Permutation importance", "Partial dependence", "SHAP values"};
    return fmt::format("{} of {} for {}",
                       names.at(static_cast<std::size_t>(kind_of_explanation(metrics))),
                       metrics.get<std::string>("method"), metrics.get<std::string>("target"));
}

void summarize_explanation(const Record& metrics, Summary& summary) {
    const Explanation all(metrics);
    summary.line(fmt::format("{}, on {}", title_of_explanation(metrics),
                             counted(metrics.get<Index>("rows"), "row")));
    switch (all.by) {
        case Explanation::By::permutation:
            return summarize_importance(all, summary);
        case Explanation::By::dependence:
            return summarize_dependence(all, summary);
        case Explanation::By::shap:
            return summarize_contributions(all, summary);
    }
}

}  // namespace shoal
