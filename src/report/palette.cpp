#include "report/palette.hpp"

#include <array>
#include <cmath>
#include <vector>

namespace shoal::report {

std::string color_of(Index group) {
    constexpr std::array colors{"#0072b2", "#e69f00", "#009e73", "#cc79a7",
                                "#56b4e9", "#d55e00", "#000"};
    return group < 0 ? "#555" : colors[group % std::ssize(colors)];
}

std::string symbol_of(Index group) {
    constexpr std::array symbols{"m-2.5 0a2.5 2.5 0 1 0 5 0 2.5 2.5 0 1 0-5 0",
                                 "m0-3.4 3.2 5.6h-6.4z", "m-2.3-2.3h4.6v4.6h-4.6z",
                                 "m0-3.3 3.3 3.3-3.3 3.3-3.3-3.3z"};
    return symbols[std::max<Index>(group, 0) % std::ssize(symbols)];
}

std::string shade_of(double strength) {
    using Ramp = std::array<std::array<double, 3>, 3>;
    constexpr Ramp blues{{{247, 249, 252}, {96, 165, 214}, {8, 48, 107}}};
    constexpr Ramp browns{{{247, 249, 252}, {238, 156, 62}, {127, 45, 4}}};
    const Ramp& ramp = strength < 0 ? browns : blues;
    const double place = 2 * std::min(std::abs(strength), 1.0);
    const std::size_t half = place < 1 ? 0 : 1;
    std::string color = "#";
    for (std::size_t channel = 0; channel < 3; ++channel) {
        color += fmt::format("{:02x}",
                             std::lround(std::lerp(ramp[half][channel], ramp[half + 1][channel],
                                                   place - static_cast<double>(half))));
    }
    return color;
}

Markup legend(const std::vector<LegendEntry>& entries) {
    constexpr std::size_t most_entries = 28;
    if (entries.empty() || entries.size() > most_entries) return {};
    Markup items;
    for (const LegendEntry& entry : entries) {
        items.add(
            R"(<li title="{}"><svg viewBox="-4 -4 8 8"><path fill="{}" d="M0 0{}"/></svg>{}</li>)",
            shortened(entry.name, 200), color_of(entry.group),
            entry.is_symbol ? symbol_of(entry.group) : "m-4-2h8v4h-8z", shortened(entry.name, 36));
    }
    return Markup().add(R"(<ul class="legend">{}</ul>)", items);
}

}  // namespace shoal::report
