#include "learn/comparison.hpp"

#include <fmt/format.h>

#include <numeric>

#include "algebra/distributions.hpp"
#include "learn/plots/plot_parts.hpp"
#include "shoal/core/error.hpp"
#include "shoal/core/text.hpp"

namespace shoal {

Record sign_test(const PairedCounts& counts) {
    const Index only_a = counts.cells[1];
    const Index only_b = counts.cells[2];
    Record metrics;
    metrics.set("table", Array(std::span<const Index>(counts.cells), {2, 2}));
    metrics.set("rows", std::accumulate(counts.cells.begin(), counts.cells.end(), Index{0}));
    metrics.set("regression", counts.is_regression);
    metrics.set("p_one_sided", chance_of_at_most(only_a, only_a + only_b));
    metrics.set("p_two_sided",
                std::min(1.0, 2 * chance_of_at_most(std::min(only_a, only_b), only_a + only_b)));
    return metrics;
}

void summarize_comparison(const Record& metrics, Summary& summary) {
    const std::vector<Index> cells = metrics.at("table").to_vector<Index>();
    if (cells.size() != 4) throw input_error("'table' has the wrong shape");
    const Index only_a = cells[1];
    const Index only_b = cells[2];
    for (const std::string side : {"a", "b"}) {
        summary.line(fmt::format("{}: the {} predictions of {}", side == "a" ? 'A' : 'B',
                                 metrics.get<std::string>(side + "_scored_on"),
                                 metrics.get<std::string>(side)));
    }
    summary.line();
    if (metrics.get<bool>("regression")) {
        summary.table({{"A is closer", format_count(only_a)},
                       {"B is closer", format_count(only_b)},
                       {"equally close", format_count(cells[0])}});
    } else {
        summary.table({{"", "B right", "B wrong"},
                       {"A right", format_count(cells[0]), format_count(only_a)},
                       {"A wrong", format_count(only_b), format_count(cells[3])}});
    }
    summary.line();
    if (only_a + only_b == 0)
        return summary.line(
            "They do equally well on every row, so nothing speaks for either (p = 1).");
    const auto one_sided = metrics.get<double>("p_one_sided");
    const auto two_sided = metrics.get<double>("p_two_sided");
    summary.line(fmt::format("They differ on {} of {}, and B wins {} of those.",
                             format_count(only_a + only_b),
                             counted(metrics.get<Index>("rows"), "row"), format_count(only_b)));
    summary.line(fmt::format(
        "If neither were better, B would win that many or more with the chance p = {:.3g},",
        one_sided));
    summary.line(
        fmt::format("and one of the two would lead by as much with p = {:.3g}.", two_sided));
    summary.line(
        two_sided < 0.05
            ? fmt::format("At the usual 5% level, {} is better.", only_b > only_a ? 'B' : 'A')
            : "At the usual 5% level, that could be chance. It does not show that they are equal.");
}

void plot_comparison(const Record& metrics, Plots& plots) {
    const Vector cells = metrics.at("table").to_vector<double>();
    if (cells.size() != 4) throw input_error("'table' has the wrong shape");
    plots.headline("p, that B is better", brief(metrics.get<double>("p_one_sided")));
    plots.headline("p, two-sided", brief(metrics.get<double>("p_two_sided")));
    plots.headline("rows", format_count(metrics.get<Index>("rows")));
    plots.add({"Rows on which they differ",
               Bars{"rows", {"A is better", "B is better"}, {{"", {cells[1], cells[2]}}}},
               fmt::format("A is {}, and B is {}.", metrics.get<std::string>("a"),
                           metrics.get<std::string>("b"))});
    if (metrics.get<bool>("regression")) return;
    plots.add({"All rows", HeatMap{Matrix(2, 2, cells),
                                   {.title = "A", .names = {"right", "wrong"}},
                                   {.title = "B", .names = {"right", "wrong"}},
                                   "rows"}});
}

}  // namespace shoal
