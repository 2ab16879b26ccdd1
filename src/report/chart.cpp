#include <numbers>

#include "learn/plots/plot_parts.hpp"
#include "report/drawings.hpp"
#include "report/palette.hpp"
#include "report/scale.hpp"

namespace shoal::report {
namespace {

using Mark = Series::Mark;

/// A longer line is thinned: a screen has no more columns of pixels.
constexpr Index most_line_points = 600;

struct Frame {
    double left;
    double right;
    double top;
    double bottom;
};

Index points_of(const Series& series) {
    return std::min(std::ssize(series.x), std::ssize(series.y));
}

bool has_mark(const Chart& chart, Mark mark) {
    return std::ranges::count(chart.series, mark, &Series::mark) > 0;
}

std::pair<Extent, Extent> extents_of(const Chart& chart) {
    Extent x;
    Extent y;
    for (const Series& series : chart.series) {
        for (const double value : series.x) x.include(Scale::stretched(chart.x, value));
        for (Index i = 0; i < std::ssize(series.y); ++i) {
            const double spread = i < std::ssize(series.spread) ? series.spread[i] : 0;
            for (const double value : {series.y[i], series.y[i] - spread, series.y[i] + spread})
                y.include(Scale::stretched(chart.y, value));
        }
    }
    for (const double value : chart.y_covers) y.include(Scale::stretched(chart.y, value));
    if (!chart.x.names.empty()) x = {-0.4, static_cast<double>(chart.x.names.size()) - 0.6};
    if (has_mark(chart, Mark::bins)) return {x.widened(1.02), {0, y.most > 0 ? 1.04 * y.most : 1}};
    if (chart.is_strip) return {x.widened(1.02), y.widened(1.08)};
    const double room = has_mark(chart, Mark::arrows) ? 1.25 : 1.08;
    return {x.widened(room), y.widened(room)};
}

class ChartPainter {
public:
    ChartPainter(const Chart& chart, const Frame& frame, const Extent& x, const Extent& y,
                 Size size)
        : chart_(chart),
          frame_(frame),
          size_(size),
          x_(chart.x, x, frame.left, frame.right),
          y_(chart.y, y, frame.bottom, frame.top),
          stroke_width_(width_of_strokes()) {}

    void paint_axes(const std::vector<Tick>& y_ticks, double base) {
        Markup lines;
        for (const Tick& tick : y_ticks) {
            lines.add("M{} {}H{}", frame_.left, y_(tick.value), frame_.right);
            out_.add(R"(<text x="{}" y="{:.0f}" class="end">{}</text>)", frame_.left - 5,
                     y_(tick.value) + 4, tick.text);
        }
        std::vector<Tick> ticks;
        double room = 0;
        for (Index most = size_ == Size::usual ? 9 : 5; most >= 2; --most) {
            ticks = x_.ticks(most);
            room = (frame_.right - frame_.left) /
                   static_cast<double>(std::max<std::size_t>(ticks.size(), 1));
            if (longest(ticks) + 12 <= room || (!chart_.x.names.empty() && most <= 5)) break;
        }
        for (const Tick& tick : ticks) {
            lines.add("M{} {}V{}", x_(tick.value), size_ == Size::usual ? frame_.top : base - 4,
                      base);
            const auto letters = static_cast<Index>(room / letter_width);
            out_.add(R"(<text x="{:.0f}" y="{}">{}</text>)", x_(tick.value), base + 14,
                     chart_.x.names.empty() ? tick.text : shortened(tick.text, letters));
        }
        out_.add(R"(<path class="grid" d="{}"/>)", lines);
        if (size_ != Size::usual) return;
        out_.add(R"(<text x="{}" y="{}" class="axis">{}</text>)", (frame_.left + frame_.right) / 2,
                 base + 33, shortened(chart_.x.title, 56));
        out_.add(R"svg(<text transform="translate(12 {})rotate(-90)" class="axis">{}</text>)svg",
                 (frame_.top + frame_.bottom) / 2, shortened(chart_.y.title, 42));
    }

    void paint(const Series& series) {
        // clang-format off
        switch (series.mark) {
            case Mark::points:  return paint_points(series, points_of(series) > 30 ? 0.7 : 1);
            case Mark::line:    return paint_curve(series);
            case Mark::outline: return paint_path(series, "line", 1);
            case Mark::guide:   return paint_path(series, "guide", 1);
            case Mark::bins:    return paint_bins(series);
            case Mark::box:     return paint_box(series);
            case Mark::strokes: return paint_strokes(series);
            default:            return paint_notes(series);
        }
        // clang-format on
    }

    static double longest(const std::vector<Tick>& ticks) {
        Index letters = 0;
        for (const Tick& tick : ticks) letters = std::max(letters, letters_in(tick.text));
        return letter_width * static_cast<double>(letters);
    }

    Markup take() { return std::move(out_); }

private:
    bool is_drawable(const Series& series, Index i) const {
        return std::isfinite(x_(series.x[i])) && std::isfinite(y_(series.y[i]));
    }

    std::string hover_text(const Series& series, Index i) const {
        std::string text = i < std::ssize(series.labels) ? shortened(series.labels[i], 60) : "";
        if (!series.name.empty()) text += (text.empty() ? "" : ", ") + shortened(series.name, 30);
        const double x = series.x[i];
        const bool is_named = x >= 0 && x < static_cast<double>(chart_.x.names.size());
        text +=
            fmt::format("{}{}, {}", text.empty() ? "" : ": ",
                        is_named ? shortened(chart_.x.names[static_cast<Index>(x)], 60) : brief(x),
                        brief(series.y[i]));
        return i < std::ssize(series.spread) ? text + " ± " + brief(series.spread[i]) : text;
    }

    void paint_points(const Series& series, double opacity, Index stride = 1) {
        out_.add(R"(<g class="marks" fill="{}" fill-opacity="{}">)", color_of(series.group),
                 opacity);
        for (Index i = 0; i < points_of(series); i += stride) {
            if (!is_drawable(series, i)) continue;
            out_.add(R"(<path d="M{} {}{}"><title>{}</title></path>)", x_(series.x[i]),
                     y_(series.y[i]), symbol_of(series.group), hover_text(series, i));
        }
        out_.add("</g>");
    }

    void paint_path(const Series& series, const char* style, Index stride) {
        Markup path;
        bool is_joined = false;
        for (Index i = 0; i < points_of(series); ++i) {
            if (i % stride != 0 && i + 1 < points_of(series)) continue;
            if (is_drawable(series, i))
                path.add("{}{} {}", is_joined ? "L" : "M", x_(series.x[i]), y_(series.y[i]));
            is_joined = is_drawable(series, i);
        }
        out_.add(R"(<path class="{}" stroke="{}" d="{}"/>)", style, color_of(series.group), path);
    }

    void paint_curve(const Series& series) {
        const Index count = points_of(series);
        Markup bars;
        for (Index i = 0; i < std::min(count, std::ssize(series.spread));
             i += ceil_div(count, 100)) {
            const double low = y_(series.y[i] - series.spread[i]);
            const double high = y_(series.y[i] + series.spread[i]);
            if (is_drawable(series, i) && std::isfinite(low + high))
                bars.add("M{} {}m-3 0h6m-3 0V{}m-3 0h6", x_(series.x[i]), low, high);
        }
        if (!series.spread.empty())
            out_.add(R"(<path stroke="{}" d="{}"/>)", color_of(series.group), bars);
        paint_path(series, "line", ceil_div(std::max<Index>(count, 1), most_line_points));
        // The points of a long line show only under the pointer.
        paint_points(series, count > 30 ? 0 : 1, ceil_div(std::max<Index>(count, 1), 110));
    }

    void paint_strokes(const Series& series) {
        Markup path;
        for (Index i = 0; i < std::min(points_of(series), std::ssize(series.spread)); ++i) {
            const double low = y_(series.y[i] - series.spread[i]);
            const double high = y_(series.y[i] + series.spread[i]);
            if (is_drawable(series, i) && std::isfinite(low + high))
                path.add("M{} {:.0f}V{:.0f}", x_(series.x[i]), low, std::min(high, low - 1));
        }
        out_.add(R"(<path stroke="{}" stroke-width="{:.1f}" d="{}"/>)", color_of(series.group),
                 stroke_width_, path);
    }

    /// The usual step between the strokes of all series, so that neighbours touch.
    double width_of_strokes() const {
        Vector places;
        for (const Series& series : chart_.series) {
            if (series.mark != Mark::strokes) continue;
            std::ranges::copy_if(series.x, std::back_inserter(places),
                                 [](double x) { return std::isfinite(x); });
        }
        std::ranges::sort(places);
        Vector steps;
        for (std::size_t i = 1; i < places.size(); ++i)
            steps.push_back(x_(places[i]) - x_(places[i - 1]));
        std::ranges::sort(steps);
        return steps.empty() ? 1 : std::clamp(steps[steps.size() / 2], 0.6, 12.0);
    }

    void paint_bins(const Series& series) {
        const Index count = std::min(std::ssize(series.x) - 1, std::ssize(series.y));
        if (count < 1) return;
        const bool is_plain = size_ == Size::sketch || count > 200;
        Markup shapes;
        for (Index i = 0; i < count; ++i) {
            const double left = x_(series.x[i]);
            const double right = x_(series.x[i + 1]);
            const double top =
                series.y[i] > 0 ? std::min(y_(series.y[i]), frame_.bottom - 1) : frame_.bottom;
            if (is_plain) {
                shapes.add("V{:.0f}H{:.0f}", top, right);
            } else if (series.y[i] > 0) {
                shapes.add(R"(<path d="M{} {}V{}H{}V{}"><title>{} to {}: {}</title></path>)", left,
                           frame_.bottom, top, right, frame_.bottom, brief(series.x[i]),
                           brief(series.x[i + 1]), brief(series.y[i]));
            }
        }
        if (is_plain)
            shapes = Markup().add(R"(<path d="M{:.0f} {}{}V{}"/>)", x_(series.x[0]), frame_.bottom,
                                  shapes, frame_.bottom);
        out_.add(R"(<g class="bins" fill="{}">{}</g>)", color_of(series.group), shapes);
    }

    void paint_box(const Series& series) {
        const Vector& at = series.x;
        if (at.size() != 5 ||
            !std::ranges::all_of(at, [&](double x) { return std::isfinite(x_(x)); }))
            return;
        out_.add(
            R"(<path class="box" d="M{1} {0}H{2}v-5H{4}v10H{2}v-5M{3} {0}m0-5v10M{4} {0}H{5}">)"
            "<title>quartiles: {6}, {7}, {8}</title></path>",
            frame_.bottom + 10, x_(at[0]), x_(at[1]), x_(at[2]), x_(at[3]), x_(at[4]), brief(at[1]),
            brief(at[2]), brief(at[3]));
    }

    /// Moves a label down until it is clear of the earlier ones.
    double free_height(double x, double y, double half_width) {
        const auto overlaps = [&](const std::array<double, 3>& other) {
            return std::abs(other[0] - x) < other[2] + half_width && std::abs(other[1] - y) < 12;
        };
        while (std::ranges::any_of(labels_, overlaps)) y += 4;
        labels_.push_back({x, y, half_width});
        return y;
    }

    void paint_notes(const Series& series) {
        for (Index i = 0; i < points_of(series); ++i) {
            if (!is_drawable(series, i)) continue;
            double x = x_(series.x[i]);
            double y = y_(series.y[i]);
            if (series.mark == Mark::ring)
                out_.add(R"(<circle class="ring" cx="{}" cy="{}" r="8"/>)", x, y);
            if (i >= std::ssize(series.labels)) continue;
            const std::string label = shortened(series.labels[i], 20);
            if (series.mark == Mark::arrows) {
                const double degrees = std::atan2(y - y_(0), x - x_(0)) * 180 / std::numbers::pi;
                out_.add(
                    R"svg(<path class="arrow" transform="translate({} {})rotate({:.1f})" d="M{:.1f} 0H0l-6-3m6 3-6 3"/>)svg",
                    x, y, degrees, -std::hypot(x - x_(0), y - y_(0)));
                const double half = letter_width * static_cast<double>(letters_in(label)) / 2;
                x = std::clamp(x + (x < x_(0) ? -half : half) / 2, frame_.left + half,
                               frame_.right - half);
                y = free_height(x, y + (y < y_(0) ? -10 : 10), half);
            }
            out_.add(R"(<text class="tag" x="{:.0f}" y="{:.0f}">{}<title>{}</title></text>)", x,
                     y + 4, label, hover_text(series, i));
        }
    }

    const Chart& chart_;
    Frame frame_;
    Size size_;
    Scale x_;
    Scale y_;
    double stroke_width_;
    Markup out_;
    std::vector<std::array<double, 3>> labels_;  // x, y and half width of each placed label
};

}  // namespace

Drawing draw(const Chart& chart, Size size) {
    const bool is_usual = size == Size::usual;
    Drawing drawing{width_of(size), is_usual ? 330.0 : 130.0};
    if (chart.is_strip && is_usual) drawing = {950, 180};
    const double base = drawing.height - (is_usual ? 40 : 18);
    Frame frame{60, drawing.width - (chart.is_strip ? 40 : 14), 8,
                base - (has_mark(chart, Mark::box) ? 20 : 0)};
    auto [x, y] = extents_of(chart);
    if (chart.has_equal_scales) {
        const double excess = x.half_length() / (frame.right - frame.left) / y.half_length() *
                              (frame.bottom - frame.top);
        x = x.widened(std::max(1.0, 1 / excess));
        y = y.widened(std::max(1.0, excess));
    }
    const std::vector<Tick> y_ticks = Scale(chart.y, y, 0, 1)
                                          .ticks(!is_usual        ? 3
                                                 : chart.is_strip ? 5
                                                                  : 7);
    frame.left = std::round(ChartPainter::longest(y_ticks)) + (is_usual ? 28 : 12);
    if (chart.is_strip) frame.left = std::max(frame.left, 76.0);  // so that strips line up
    if (chart.has_equal_scales) x = x.widened((frame.right - frame.left) / (frame.right - 60));

    ChartPainter painter(chart, frame, x, y, size);
    painter.paint_axes(y_ticks, base);
    std::vector<LegendEntry> entries;
    for (const Series& series : chart.series) {
        painter.paint(series);
        if (!series.name.empty())
            entries.push_back({series.name, series.group, series.mark == Mark::points});
    }
    drawing.shapes = painter.take();
    drawing.legend = legend(entries);
    return drawing;
}

}  // namespace shoal::report
