#include "learn/plots/headlines.hpp"

#include <algorithm>

namespace shoal {
namespace {

/// The page's first plot, which is made if need be.
Plot& table_of_meanings(Plots& plots) {
    const std::string title = "What the figures mean";
    if (plots.plots.empty() || plots.plots.front().title != title) {
        const Listing header{.rows = {{"figure", "value", "meaning"}}, .ends_in_list = true};
        plots.plots.insert(plots.plots.begin(), {title, header});
    }
    return plots.plots.front();
}

}  // namespace

void lead_with(const std::vector<NamedScore>& scores, const std::string& rows, Plots& plots) {
    auto& lines = std::get<Listing>(table_of_meanings(plots).drawing).rows;
    for (auto score = scores.rbegin(); score != scores.rend(); ++score) {
        plots.headlines.insert(plots.headlines.begin(), {score->name + ' ' + rows, score->value});
        // A name that comes twice is told apart by its rows.
        const bool is_taken =
            std::ranges::any_of(lines, [&](const auto& line) { return line[0] == score->name; });
        lines.insert(lines.begin() + 1, {is_taken ? plots.headlines.front().name : score->name,
                                         score->value, score->meaning});
    }
}

void note_on_headlines(std::string note, Plots& plots) {
    table_of_meanings(plots).caption = std::move(note);
}

}  // namespace shoal
