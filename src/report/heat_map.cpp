#include "learn/plots/plot_parts.hpp"
#include "report/drawings.hpp"
#include "report/palette.hpp"
#include "report/scale.hpp"
#include "shoal/core/error.hpp"

namespace shoal::report {
namespace {

/// A side with more cells than this is pooled into at most half this many patches.
constexpr Index most_cells = 100;
constexpr Index most_label_letters = 24;

/// One side of a map, whose cells may be pooled into patches.
struct Side {
    Side(const Axis& axis, Index cells)
        : names(axis.names),
          patch(cells > most_cells ? ceil_div(cells, most_cells / 2) : 1),
          count(ceil_div(cells, patch)) {
        if (std::ssize(names) != cells) throw input_error("a table does not fit its names");
        for (Index i = 0; i < count; ++i)
            letters = std::clamp(letters_in(name(i)), letters, most_label_letters);
    }

    std::string name(Index i) const { return names[i * patch] + (patch > 1 ? "…" : ""); }
    double text_length() const { return std::round(letter_width * static_cast<double>(letters)); }

    const std::vector<std::string>& names;
    Index patch;
    Index count;
    Index letters = 1;
};

Matrix pooled(const Matrix& values, const Side& down, const Side& across) {
    Matrix strongest(down.count, across.count, Vector(down.count * across.count, NAN));
    for (Index i = 0; i < values.rows(); ++i) {
        for (Index j = 0; j < values.columns(); ++j) {
            double& kept = strongest(i / down.patch, j / across.patch);
            if (std::isnan(kept) || std::abs(values(i, j)) > std::abs(kept)) kept = values(i, j);
        }
    }
    return strongest;
}

/// Maps a value to the strength that `shade_of` takes.
struct Shading {
    Shading(const Matrix& values, bool has_sign) : is_signed(has_sign) {
        for (const double value : values.values()) {
            extent.include(value);
            if (is_signed) extent.include(-value);
        }
        if (extent.empty()) extent = {0, 1};
        if (!(extent.half_length() > 0))
            extent = is_signed ? Extent{-1, 1}
                               : Extent{std::min(0.0, extent.least), std::max(1.0, extent.most)};
    }

    double operator()(double value) const {
        return is_signed ? value / extent.most : extent.share_at(value);
    }

    Markup key(const std::string& unit) const {
        const auto shade = [&](double share) {
            return shade_of((*this)(std::lerp(extent.least, extent.most, share)));
        };
        return Markup().add(
            R"(<p class="key">{}: {}<i style="background:linear-gradient(90deg,{},{},{},{},{}) "></i>{}</p>)",
            unit, brief(extent.least), shade(0), shade(0.25), shade(0.5), shade(0.75), shade(1),
            brief(extent.most));
    }

    bool is_signed;
    Extent extent;
};

class HeatPainter {
public:
    explicit HeatPainter(const HeatMap& map)
        : map_(map),
          down_(map.down, map.values.rows()),
          across_(map.across, map.values.columns()),
          values_(pooled(map.values, down_, across_)),
          shading_(values_, map.is_signed),
          left_(down_.text_length() + (map.down.title.empty() ? 10 : 28)),
          width_(std::clamp(std::floor((450 - left_) / static_cast<double>(across_.count)),
                            across_.count > 60 ? 9.0 : 12.0, 72.0)),
          height_(std::clamp(std::floor(300 / static_cast<double>(down_.count)),
                             down_.count > 60 ? 9.0 : 13.0, 44.0)),
          is_turned_(across_.text_length() + 4 > width_) {}

    Drawing drawing() {
        const double bottom = height_ * static_cast<double>(down_.count);
        const double right = left_ + width_ * static_cast<double>(across_.count);
        const double labels = is_turned_ ? across_.text_length() + 10 : 20;
        paint_cells();
        paint_labels(bottom);
        out_.add(R"(<text x="{}" y="{}" class="axis">{}</text>)", (left_ + right) / 2,
                 bottom + labels + 14, shortened(map_.across.title, 40));
        out_.add(R"svg(<text transform="translate(12 {})rotate(-90)" class="axis">{}</text>)svg",
                 bottom / 2, shortened(map_.down.title, 30));
        const bool is_pooled = down_.patch * across_.patch > 1;
        return {right + 4, bottom + labels + (map_.across.title.empty() ? 0 : 20), std::move(out_),
                shading_.key(map_.unit),
                is_pooled ? fmt::format("A patch shows the strongest of {} by {} cells.",
                                        down_.patch, across_.patch)
                          : ""};
    }

private:
    void paint_cells() {
        // A name on every cell makes the page large.
        const bool names_fit = down_.count * across_.count <= 1600;
        Markup numbers;
        out_.add(
            R"svg(<g class="cells" transform="translate({})scale({} {})"><path fill="{}" d="M0 0h{}v{}H0"/>)svg",
            left_, width_, height_, shade_of(0), across_.count, down_.count);
        for (Index i = 0; i < down_.count; ++i) {
            for (Index j = 0; j < across_.count; ++j) {
                const double value = values_(i, j);
                if (value == 0 && shading_(value) == 0 && !names_fit) continue;
                const bool is_known = std::isfinite(value);
                const std::string place =
                    names_fit ? fmt::format("{}, {}: ", shortened(down_.name(i), 40),
                                            shortened(across_.name(j), 40))
                              : "";
                out_.add(R"(<path fill="{}" d="M{} {}h1v1h-1"><title>{}{}</title></path>)",
                         is_known ? shade_of(shading_(value)) : "#bbb", j, i, place, brief(value));
                const std::string text =
                    map_.is_signed ? fmt::format("{:.2f}", value) : brief(value);
                if (!is_known || height_ < 15 ||
                    letter_width * static_cast<double>(text.size()) > width_)
                    continue;
                numbers.add(R"(<text x="{}" y="{}" class="{}">{}</text>)", middle_x(j),
                            middle_y(i) + 4, std::abs(shading_(value)) > 0.6 ? "on dark" : "on",
                            text);
            }
        }
        out_.add("</g>{}", numbers);
        if (!map_.chosen) return;
        out_.add(R"(<path class="ring" d="M{} {}h{}v{}h{}z"/>)",
                 middle_x(map_.chosen->second / across_.patch) - width_ / 2 + 1,
                 middle_y(map_.chosen->first / down_.patch) - height_ / 2 + 1, width_ - 2,
                 height_ - 2, 2 - width_);
    }

    void paint_labels(double bottom) {
        out_.add(R"(<g font-size="{}">)", std::min({width_, height_, 12.0}));
        for (Index i = 0; i < down_.count; ++i) {
            out_.add(R"(<text x="{}" y="{}" class="end">{}<title>{}</title></text>)", left_ - 5,
                     middle_y(i) + 3.5, shortened(down_.name(i), most_label_letters),
                     shortened(down_.name(i), 200));
        }
        for (Index j = 0; j < across_.count; ++j) {
            out_.add(
                R"svg(<text transform="translate({} {})rotate({})" class="{}">{}<title>{}</title></text>)svg",
                middle_x(j) + (is_turned_ ? 3.5 : 0), bottom + (is_turned_ ? 5 : 15),
                is_turned_ ? -90 : 0, is_turned_ ? "end" : "",
                shortened(across_.name(j), most_label_letters), shortened(across_.name(j), 200));
        }
        out_.add("</g>");
    }

    double middle_x(Index j) const { return left_ + width_ * (static_cast<double>(j) + 0.5); }
    double middle_y(Index i) const { return height_ * (static_cast<double>(i) + 0.5); }

    const HeatMap& map_;
    Side down_;
    Side across_;
    Matrix values_;
    Shading shading_;
    double left_;
    double width_;  // of a cell
    double height_;
    bool is_turned_;  // whether the labels below the map are rotated
    Markup out_;
};

}  // namespace

Drawing draw(const HeatMap& map, Size /*size*/) {
    return map.values.empty() ? Drawing() : HeatPainter(map).drawing();
}

}  // namespace shoal::report
