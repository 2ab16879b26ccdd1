#include "learn/plots/class_curve_plots.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "learn/plots/plot_parts.hpp"

namespace shoal {
namespace {

/// The curves that all three plots show, so that a class has one colour in them. Of many classes,
/// only those with the lowest ROC curves can be told apart.
class ShownCurves {
public:
    ShownCurves(const Matrix& roc, const std::vector<std::string>& classes)
        : names_(classes.end() - roc.rows(), classes.end()) {
        std::vector<std::pair<double, Index>> areas;
        for (Index c = 0; c < roc.rows(); ++c) {
            const double area = std::accumulate(roc.row(c).begin(), roc.row(c).end(), 0.0);
            if (!std::isnan(area)) areas.emplace_back(roc.rows() > most_named ? area : 0, c);
        }
        std::ranges::sort(areas);
        areas.resize(std::min<Index>(std::ssize(areas), most_named));
        for (const auto& [area, c] : areas) shown_.push_back(c);
    }

    /// Adds a line for each, which `points_of` makes from the curve's number.
    void draw(Chart& chart, const std::function<Series(Index)>& points_of) const {
        for (Index at = 0; at < std::ssize(shown_); ++at) {
            Series& line = chart.series.emplace_back(points_of(shown_[at]));
            line.mark = Series::Mark::line;
            line.name = names_[shown_[at]];
            line.group = at;
        }
    }

    /// Which classes these are, and then `more`.
    std::string caption(const std::string& more) const {
        if (std::ssize(names_) > most_named) {
            return fmt::format("The {} classes of {} with the least AUC, each against the rest. {}",
                               shown_.size(), names_.size(), more);
        }
        return names_.size() > 1 ? "Each class against the rest. " + more : more;
    }

    /// An array with a row for each curve. Throws an `Error` if it has not, as in a damaged file.
    Matrix read(const Record& metrics, const std::string& path) const {
        auto values = metrics.get<Matrix>(path);
        if (values.rows() != std::ssize(names_) || values.columns() < 2)
            throw input_error(fmt::format("'{}' has the wrong shape", path));
        return values;
    }

private:
    static constexpr Index most_named = 8;

    std::vector<std::string> names_;
    std::vector<Index> shown_;
};

/// Values at evenly spaced places from 0 to 1.
Series over_unit_range(std::span<const double> values) {
    Series series{.x = counting_from(0, std::ssize(values)), .y = {values.begin(), values.end()}};
    for (double& x : series.x) x /= static_cast<double>(values.size() - 1);
    return series;
}

Plot roc_plot(const Record& metrics, const ShownCurves& curves) {
    const Matrix rates = curves.read(metrics, "roc");
    Chart chart{
        {"false positive rate"}, {"true positive rate"}, {{Series::Mark::guide, {0, 1}, {0, 1}}}};
    curves.draw(chart, [&](Index c) {
        Series line = over_unit_range(rates.row(c));
        line.x.insert(line.x.begin(), 0);
        line.y.insert(line.y.begin(), 0);
        return line;
    });
    return {"ROC curve", chart, curves.caption("The dashed line is chance.")};
}

Plot precision_recall_plot(const Record& metrics, const ShownCurves& curves) {
    const Matrix precisions = curves.read(metrics, "precision_recall");
    Chart chart{{"recall"}, {"precision"}};
    std::string note = "A lower threshold finds more of a class, among more false alarms.";
    if (precisions.rows() == 1 && metrics.contains("confusion")) {
        const auto cells = metrics.at("confusion").to_vector<double>();
        const auto middle = cells.begin() + std::ssize(cells) / 2;
        const double share = std::accumulate(middle, cells.end(), 0.0) /
                             std::accumulate(cells.begin(), cells.end(), 0.0);
        chart.series.push_back({Series::Mark::guide, {0, 1}, {share, share}});
        note += fmt::format(" The dashed line is chance: the class has {} of the rows.",
                            percent(share));
    }
    curves.draw(chart, [&](Index c) { return over_unit_range(precisions.row(c)); });
    return {"Precision-recall curve", chart, curves.caption(note)};
}

Plot calibration_plot(const Record& metrics, const ShownCurves& curves) {
    constexpr double fewest_rows = 10;
    const Matrix rows = curves.read(metrics, "calibration/rows");
    const Matrix predicted = curves.read(metrics, "calibration/predicted");
    const Matrix observed = curves.read(metrics, "calibration/observed");
    const Index bins = std::min({rows.columns(), predicted.columns(), observed.columns()});
    Chart chart{{"predicted probability"}, {"share of rows in the class"}, {{Series::Mark::guide}}};
    double highest = 0;
    curves.draw(chart, [&](Index c) {
        Series line;
        for (Index bin = 0; bin < bins; ++bin) {
            if (rows(c, bin) < fewest_rows) continue;
            const double p = predicted(c, bin);
            line.x.push_back(p);
            line.y.push_back(observed(c, bin));
            if (rows.rows() == 1) line.spread.push_back(std::sqrt(p * (1 - p) / rows(c, bin)));
            highest = std::fmax(highest, p);
        }
        return line;
    });
    chart.series.front().x = chart.series.front().y = {0, highest};
    return {"Calibration curve", chart,
            curves.caption(fmt::format(
                "Honest probabilities follow the dashed line. Each point is a bin of {} rows or "
                "more{}.",
                fewest_rows, rows.rows() == 1 ? ", with one standard error each way" : ""))};
}

}  // namespace

void plot_class_curves(const Record& metrics, const std::vector<std::string>& classes,
                       Plots& plots) {
    if (!metrics.contains("roc")) return;
    const auto roc = metrics.get<Matrix>("roc");
    if (roc.rows() > std::ssize(classes)) return;
    const ShownCurves curves(roc, classes);
    plots.add(roc_plot(metrics, curves));
    if (!metrics.contains("precision_recall")) return;  // a result of an earlier release
    plots.add(precision_recall_plot(metrics, curves));
    plots.add(calibration_plot(metrics, curves));
}

}  // namespace shoal
