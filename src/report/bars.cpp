#include "learn/plots/plot_parts.hpp"
#include "report/drawings.hpp"
#include "report/palette.hpp"
#include "report/scale.hpp"

namespace shoal::report {

Drawing draw(const Bars& bars, Size size) {
    const Index most_letters = size == Size::usual ? 28 : 14;
    Index letters = 0;
    for (const std::string& name : bars.names)
        letters = std::clamp(letters_in(name), letters, most_letters);
    Extent extent{0, 0};
    bool are_whole = true;
    for (const Bars::List& list : bars.lists) {
        for (const double value : list.values) {
            extent.include(value);
            are_whole = are_whole && value == std::floor(value);
        }
    }
    if (!(extent.half_length() > 0)) extent.most = 1;

    const auto lists = static_cast<double>(bars.lists.size());
    const double thickness = lists > 1 ? 7 : 14;
    const double pitch = lists * thickness + 6;
    const double base = 4 + pitch * static_cast<double>(bars.names.size());
    const double left = std::round(letter_width * static_cast<double>(letters)) + 16;
    Drawing drawing{width_of(size), base + 38};
    const Axis axis{bars.axis,
                    are_whole && extent.most > 1 ? Axis::Kind::whole_numbers : Axis::Kind::linear};
    const Scale x(axis, extent, left, drawing.width - 24);

    Markup& out = drawing.shapes;
    for (const Tick& tick : x.ticks(size == Size::usual ? 5 : 2)) {
        out.add(R"(<path class="grid" d="M{0} 0V{1}"/><text x="{0}" y="{2}">{3}</text>)",
                x(tick.value), base, base + 14, tick.text);
    }
    out.add(R"(<text x="{}" y="{}" class="axis">{}</text>)", (left + drawing.width - 24) / 2,
            base + 32, bars.axis);
    for (std::size_t i = 0; i < bars.names.size(); ++i) {
        const double top = 4 + pitch * static_cast<double>(i);
        const std::string name = shortened(bars.names[i], 200);
        out.add(R"(<text x="{}" y="{}" class="end">{}<title>{}</title></text>)", left - 6,
                top + pitch / 2 + 1, shortened(name, most_letters), name);
        for (Index at = 0; at < std::ssize(bars.lists); ++at) {
            const Bars::List& list = bars.lists[at];
            if (i >= list.values.size() || !std::isfinite(list.values[i])) continue;
            out.add(R"(<path fill="{}" d="M{} {}H{}v{}H{}"><title>{}: {} {}</title></path>)",
                    color_of(at), x(0), top + thickness * static_cast<double>(at),
                    x(list.values[i]), thickness, x(0), name, list.name, brief(list.values[i]));
        }
    }
    std::vector<LegendEntry> entries;
    for (Index at = 0; at < std::ssize(bars.lists) && lists > 1; ++at)
        entries.push_back({bars.lists[at].name, at});
    drawing.legend = legend(entries);
    return drawing;
}

}  // namespace shoal::report
