#pragma once

#include <cmath>
#include <functional>

#include "shoal/learn/plots.hpp"

namespace shoal::report {

/// The least and the most of some finite values.
struct Extent {
    double least = HUGE_VAL;
    double most = -HUGE_VAL;

    void include(double value) {
        if (!std::isfinite(value)) return;
        least = std::min(least, value);
        most = std::max(most, value);
    }
    bool empty() const { return least > most; }
    /// Half the length, since the whole length may overflow.
    double half_length() const { return most / 2 - least / 2; }
    double share_at(double value) const { return (value / 2 - least / 2) / half_length(); }

    /// This extent, scaled by `factor` about its middle. The result always has a positive length.
    Extent widened(double factor) const;
};

struct Tick {
    double value;
    std::string text;
};

/// From an axis' values to places in a drawing.
class Scale {
public:
    /// `from` and `to` are the places of the extent's ends. A logarithmic axis' extent is of
    /// logarithms.
    Scale(const Axis& axis, Extent extent, double from, double to)
        : axis_(axis), extent_(extent), from_(from), to_(to) {}

    static double stretched(const Axis& axis, double value) {
        return axis.kind == Axis::Kind::logarithmic ? std::log10(value) : value;
    }

    /// The value's position, rounded to a tenth to keep the page small.
    double operator()(double value) const;

    /// About `most` ticks or fewer, at round values within the extent.
    std::vector<Tick> ticks(Index most) const;

private:
    std::vector<Tick> named_ticks(Index most) const;
    std::vector<Tick> power_ticks(Index most) const;
    std::vector<Tick> degree_ticks(Index most) const;
    std::vector<Tick> date_ticks(Index most) const;
    /// At the multiples of `step`.
    std::vector<Tick> even_ticks(double step, Index most,
                                 const std::function<std::string(double)>& text_of) const;

    const Axis& axis_;
    Extent extent_;
    double from_;
    double to_;
};

}  // namespace shoal::report
