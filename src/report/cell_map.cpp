#include <cmath>
#include <map>

#include "learn/plots/plot_parts.hpp"
#include "report/drawings.hpp"
#include "report/palette.hpp"
#include "report/scale.hpp"
#include "shoal/core/error.hpp"

namespace shoal::report {
namespace {

/// A map is averaged over larger and larger patches until it takes no more of the page than this.
constexpr std::size_t most_map_bytes = 100'000;
constexpr Index finest_patches = Index{1} << 15;

/// The colours on each side of 0. Steps read as filled contours do, and let equal neighbours merge.
constexpr Index shades = 10;

/// Where the cells along one side begin and end: halfway to their neighbours.
Vector cell_edges(const Vector& middles) {
    const Index count = std::ssize(middles);
    if (count == 1) return {middles[0] - 0.5, middles[0] + 0.5};
    Vector edges{middles[0] - (middles[1] - middles[0]) / 2};
    for (Index i = 1; i < count; ++i) edges.push_back(middles[i - 1] / 2 + middles[i] / 2);
    edges.push_back(middles.back() + (middles.back() - middles[count - 2]) / 2);
    return edges;
}

/// The cells that make one patch, along y and along x. The side with more patches gives way.
std::pair<Index, Index> patch_for(const Matrix& values, Index most_patches) {
    Index down = 1;
    Index across = 1;
    const auto rows = [&] { return ceil_div(values.rows(), down); };
    const auto columns = [&] { return ceil_div(values.columns(), across); };
    while (rows() * columns() > most_patches) ++(2 * rows() > columns() ? down : across);
    return {down, across};
}

/// The mean of each patch's cells. One with no known cell is NaN.
Matrix patch_means(const Matrix& values, Index down, Index across) {
    Matrix sums(ceil_div(values.rows(), down), ceil_div(values.columns(), across));
    Matrix counts = sums;
    for (Index i = 0; i < values.rows(); ++i) {
        for (Index j = 0; j < values.columns(); ++j) {
            if (!std::isfinite(values(i, j))) continue;
            sums(i / down, j / across) += values(i, j);
            ++counts(i / down, j / across);
        }
    }
    for (std::size_t at = 0; at < sums.values().size(); ++at)
        sums.values()[at] = counts.values()[at] > 0 ? sums.values()[at] / counts.values()[at] : NAN;
    return sums;
}

/// From values to a few steps of colour.
class ColourSteps {
public:
    explicit ColourSteps(const CellMap& map) : is_signed_(map.is_signed) {
        const auto shown = map.range.empty() ? map.values.values() : std::span(map.range);
        for (const double value : shown) {
            extent_.include(value);
            if (is_signed_) extent_.include(-value);
        }
        extent_ = extent_.widened(1);
    }

    Index count() const { return is_signed_ ? 2 * shades + 1 : shades; }

    /// -1 for a missing value.
    Index step_of(double value) const {
        if (!std::isfinite(value)) return -1;
        const auto steps = static_cast<double>(count());
        return static_cast<Index>(std::clamp(steps * extent_.share_at(value), 0.0, steps - 1));
    }

    /// On a map, high is warm and low is cool.
    std::string colour_of(Index step) const {
        return shade_of(-static_cast<double>(is_signed_ ? step - shades : step + 1) / shades);
    }

    std::string range_of(Index step) const {
        return fmt::format("{} to {}", brief(edge(step)), brief(edge(step + 1)));
    }

    Markup key(const std::string& unit) const {
        Markup stops;
        for (Index step = 0; step < count(); ++step)
            stops.add(",{} 0 {}%", colour_of(step), 100 * (step + 1) / count());
        return Markup().add(
            R"(<p class="key">{}: {}<i style="background:linear-gradient(90deg{}) "></i>{}</p>)",
            shortened(unit, 60), brief(extent_.least), stops, brief(extent_.most));
    }

private:
    double edge(Index step) const {
        return std::lerp(extent_.least, extent_.most,
                         static_cast<double>(step) / static_cast<double>(count()));
    }

    bool is_signed_;
    Extent extent_;
};

/// One path for each colour, in which a run of cells of that colour is one rectangle.
Markup paint_patches(const Matrix& patches, const ColourSteps& steps, const Vector& xs,
                     const Vector& ys) {
    std::map<Index, Markup> paths;
    for (Index i = 0; i < patches.rows(); ++i) {
        for (Index j = 0, end = 0; j < patches.columns(); j = end) {
            const Index step = steps.step_of(patches(i, j));
            while (end < patches.columns() && steps.step_of(patches(i, end)) == step) ++end;
            if (step < 0) continue;
            paths[step].add("M{0} {1}H{2}V{3}H{0}", xs[j], ys[i], xs[end], ys[i + 1]);
        }
    }
    Markup all;
    for (const auto& [step, path] : paths) {
        all.add(R"(<path fill="{}" d="{}"><title>{}</title></path>)", steps.colour_of(step), path,
                steps.range_of(step));
    }
    return Markup().add(R"(<g class="cells">{}</g>)", all);
}

/// The places in the drawing of every `patch`th edge, and of the last.
Vector patch_edges(const Vector& edges, Index patch, const Scale& scale) {
    Vector places;
    for (Index i = 0; i + 1 < std::ssize(edges); i += patch) places.push_back(scale(edges[i]));
    places.push_back(scale(edges.back()));
    return places;
}

Extent extent_between(const Vector& edges) {
    Extent extent;
    extent.include(edges.front());
    extent.include(edges.back());
    return extent.widened(1);
}

}  // namespace

Drawing draw(const CellMap& map, Size /*size*/) {
    if (map.values.empty()) return {};
    if (std::ssize(map.xs) != map.values.columns() || std::ssize(map.ys) != map.values.rows())
        throw input_error("a map does not fit its coordinates");
    const Vector x_edges = cell_edges(map.xs);
    const Vector y_edges = cell_edges(map.ys);
    const Extent across = extent_between(x_edges);
    const Extent up = extent_between(y_edges);

    constexpr double left = 68;
    constexpr double top = 8;
    constexpr double most_height = 400;
    const double most_width = width_of(Size::usual) - 18 - left;
    const double natural = map.aspect * most_width * up.half_length() / across.half_length();
    const double right =
        left + std::round(most_width / std::clamp(natural / most_height, 1.0, 3.0));
    const double bottom =
        top + (map.aspect > 0 ? std::round(std::clamp(natural, 90.0, most_height)) : 240);
    const Scale x(map.x, across, left, right);
    const bool runs_down = map.ys.front() > map.ys.back();
    const Scale y(map.y, up, runs_down ? top : bottom, runs_down ? bottom : top);

    const ColourSteps steps(map);
    Index down = 1;
    Index wide = 1;
    Markup patches;
    for (Index most = finest_patches;
         most == finest_patches || patches.text().size() > most_map_bytes; most /= 2) {
        std::tie(down, wide) = patch_for(map.values, most);
        patches = paint_patches(patch_means(map.values, down, wide), steps,
                                patch_edges(x_edges, wide, x), patch_edges(y_edges, down, y));
    }
    Markup out;
    // Grey shows through where a cell is missing, since white stands for a value.
    out.add(R"(<path fill="#c4c8cd" d="M{0} {1}H{2}V{3}H{0}z"><title>no value</title></path>{4})",
            left, top, right, bottom, patches);
    Markup lines;
    for (const Tick& tick : x.ticks(std::lround((right - left) / 54))) {
        lines.add("M{} {}V{}", x(tick.value), top, bottom + 3);
        out.add(R"(<text x="{:.0f}" y="{}">{}</text>)", x(tick.value), bottom + 15,
                shortened(tick.text, 8));
    }
    for (const Tick& tick : y.ticks(std::clamp<Index>(std::lround(bottom / 28), 3, 7))) {
        lines.add("M{} {}H{}", left - 3, y(tick.value), right);
        out.add(R"(<text x="{}" y="{:.0f}" class="end">{}</text>)", left - 5, y(tick.value) + 4,
                shortened(tick.text, 7));
    }
    out.add(R"(<path fill="none" stroke="#000" stroke-opacity=".18" pointer-events="none" )"
            R"(d="{0}M{1} {2}H{3}V{4}H{1}z"/>)",
            lines, left, top, right, bottom);
    out.add(R"(<text x="{}" y="{}" class="axis">{}</text>)", (left + right) / 2, bottom + 33,
            shortened(map.x.title, 50));
    out.add(R"svg(<text transform="translate(12 {})rotate(-90)" class="axis">{}</text>)svg",
            (top + bottom) / 2, shortened(map.y.title, std::lround(bottom / letter_width)));
    return {
        width_of(Size::usual), bottom + 38, std::move(out), steps.key(map.unit),
        down * wide > 1 ? fmt::format("A patch is the mean of {} by {} cells.", down, wide) : ""};
}

}  // namespace shoal::report
