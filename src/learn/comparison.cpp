#include "learn/comparison.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "algebra/distributions.hpp"
#include "learn/plots/headlines.hpp"
#include "learn/plots/plot_parts.hpp"
#include "shoal/core/error.hpp"
#include "shoal/core/text.hpp"

namespace shoal {
namespace {

std::string interval_name(const Record& metrics) {
    return fmt::format("{:g}% interval", 100 * metrics.get<double>("confidence"));
}

std::string verdict_on_difference(const Record& metrics) {
    const auto ends = metrics.list<Vector>("interval", 2);
    if (std::isnan(ends[0])) return "These rows give no interval for the difference.";
    if (ends[0] <= 0 && ends[1] >= 0)
        return "The interval includes 0, so these rows do not show which has the lower loss.";
    return fmt::format("The interval leaves out 0, so {} has the lower loss beyond chance.",
                       ends[1] < 0 ? 'B' : 'A');
}

void summarize_difference(const Record& metrics, Summary& summary) {
    const auto text_of = [&](const char* name) {
        const auto value = metrics.get<double>(name);
        return std::isnan(value) ? "undefined" : format_real(value);
    };
    const auto ends = metrics.list<Vector>("interval", 2);
    summary.line(fmt::format(
        "The loss ({}) on the {} that both predict, {}:", metrics.get<std::string>("loss"),
        counted(metrics.get<Index>("rows"), "row"),
        metrics.get<bool>("weighted") ? "by their weights" : "each counted once"));
    summary.table(
        {{"A", text_of("a_loss")},
         {"B", text_of("b_loss")},
         {"B - A", text_of("difference"),
          std::isnan(ends[0])
              ? ""
              : fmt::format("{} {} to {}, p = {:.3g}", interval_name(metrics), format_real(ends[0]),
                            format_real(ends[1]), metrics.get<double>("p_difference"))}},
        "<><");
    summary.line(verdict_on_difference(metrics));
    summary.line();
}

void plot_difference(const Record& metrics, Plots& plots) {
    const auto loss = metrics.get<std::string>("loss");
    const auto difference = metrics.get<double>("difference");
    const auto ends = metrics.list<Vector>("interval", 2);
    const Vector losses{metrics.get<double>("a_loss"), metrics.get<double>("b_loss")};
    const std::string rows =
        counted(metrics.get<Index>("rows"), metrics.get<bool>("weighted") ? "weighted row" : "row");
    lead_with({{interval_name(metrics), fmt::format("{} to {}", brief(ends[0]), brief(ends[1])),
                "where the difference lies for all rows like these"}},
              "of B − A", plots);
    lead_with({{"A's " + loss, brief(losses[0]), "A's loss on the rows that both predict"},
               {"B's " + loss, brief(losses[1]), "B's loss on the same rows"},
               {"B − A", brief(difference), "their difference; below 0, B is the better"}},
              "on " + rows, plots);
    if (!std::isnan(ends[0])) {
        const Series zero{Series::Mark::guide, {-1, 1}, {0, 0}};
        const Series found{.mark = Series::Mark::line,
                           .x = {0},
                           .y = {difference},
                           .group = 0,
                           .spread = {ends[1] - difference}};
        plots.add({"The difference in " + loss,
                   Chart{{.kind = Axis::Kind::unmarked}, {"B − A"}, {zero, found}},
                   fmt::format("The bar is the {}. {}", interval_name(metrics),
                               verdict_on_difference(metrics))});
    }
    plots.add({"The loss of each", Bars{loss, {"A", "B"}, {{"", losses}}}, "Lower is better."});
}

}  // namespace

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
    if (metrics.contains("difference")) summarize_difference(metrics, summary);
    summary.line("The sign test counts the rows on which each does better, by however little:");
    if (metrics.get<bool>("regression")) {
        summary.table({{"A has the smaller loss", format_count(only_a)},
                       {"B has the smaller loss", format_count(only_b)},
                       {"equal", format_count(cells[0])}});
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
            ? fmt::format("At the usual 5% level, {} is better on more rows.",
                          only_b > only_a ? 'B' : 'A')
            : "At the usual 5% level, that could be chance. It does not show that they are equal.");
}

void plot_comparison(const Record& metrics, Plots& plots) {
    const Vector cells = metrics.at("table").to_vector<double>();
    if (cells.size() != 4) throw input_error("'table' has the wrong shape");
    lead_with({{"one-sided p", brief(metrics.get<double>("p_one_sided")),
                "the chance that B wins so many rows or more, if neither is better"},
               {"two-sided p", brief(metrics.get<double>("p_two_sided")),
                "the chance that either leads by so many rows, if neither is better"}},
              "of the sign test", plots);
    note_on_headlines(
        fmt::format("A: the {} predictions of {}. B: the {} predictions of {}.",
                    metrics.get<std::string>("a_scored_on"), metrics.get<std::string>("a"),
                    metrics.get<std::string>("b_scored_on"), metrics.get<std::string>("b")),
        plots);
    if (metrics.contains("difference")) plot_difference(metrics, plots);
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
