#include "learn/plots/headlines.hpp"

#include "learn/plots/plot_parts.hpp"

namespace shoal {
namespace {

/// The page's first plot, which is made if need be.
Plot& table_of_meanings(Plots& plots) {
    const std::string title = "What the figures mean";
    if (plots.plots.empty() || plots.plots.front().title != title) {
        const Listing header{.rows = {{"figure", "meaning"}}, .ends_in_list = true};
        plots.plots.insert(plots.plots.begin(), {title, header});
    }
    return plots.plots.front();
}

}  // namespace

void explain_figure(std::string name, std::string meaning, Plots& plots) {
    auto& lines = std::get<Listing>(table_of_meanings(plots).drawing).rows;
    lines.insert(lines.begin() + 1, {std::move(name), std::move(meaning)});
}

void lead_with(const std::vector<NamedScore>& scores, const std::string& rows, Plots& plots) {
    for (auto score = scores.rbegin(); score != scores.rend(); ++score) {
        plots.headlines.insert(plots.headlines.begin(), {score->name + ' ' + rows, score->value});
        explain_figure(score->name, score->meaning, plots);
    }
}

void lead_with_likelihood(const Record& metrics, Plots& plots) {
    lead_with(
        {{"log-likelihood", brief(metrics.get<double>("log_likelihood")),
          "the sum of the rows' log densities; higher is better, but a larger model gets more"}},
        "of the training rows", plots);
}

void note_on_headlines(std::string note, Plots& plots) {
    table_of_meanings(plots).caption = std::move(note);
}

}  // namespace shoal
