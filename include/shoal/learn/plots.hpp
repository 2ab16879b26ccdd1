#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "shoal/core/matrix.hpp"

// What a report shows, as data. All texts are plain, and a value that is not finite is left out.

namespace shoal {

struct Axis {
    enum class Kind : std::uint8_t {
        linear,
        whole_numbers,
        logarithmic,
        unmarked,
        dates,      ///< Days since 1970-01-01
        latitudes,  ///< In degrees, as longitudes are
        longitudes
    };

    std::string title;
    Kind kind = Kind::linear;
    std::vector<std::string> names;  ///< For a categorical axis: the labels at 0, 1, 2 ...
};

struct Series {
    enum class Mark : std::uint8_t {
        points,
        line,     ///< A NaN leaves a gap in the line
        outline,  ///< A line without markers or hover text at its points
        guide,    ///< Dashed, such as a diagonal to compare with
        bins,     ///< A histogram: `x` has the edges
        box,      ///< `x` has a whisker, the three quartiles and a whisker. It lies below the rest
        arrows,   ///< From the origin, with their labels
        tags,     ///< Only the labels
        ring,     ///< Around a chosen point
        strokes   ///< A thin upright line at each x, from `y` less `spread` to `y` plus `spread`
    };
    static constexpr Index no_group = -1;

    Mark mark = Mark::points;
    Vector x;
    Vector y;
    std::string name;        ///< For the legend, if it has one
    Index group = no_group;  ///< Decides the colour and the symbol
    std::vector<std::string> labels;
    Vector spread;  ///< Error bars reach this far above and below
};

struct Chart {
    Axis x;
    Axis y;
    std::vector<Series> series;
    bool has_equal_scales = false;
    bool is_strip = false;  ///< Whether it is low and as wide as the page, as for a time series
    Vector y_covers;        ///< The y axis reaches these values too
};

/// A row of bars for each name, one for each list of values.
struct Bars {
    struct List {
        std::string name;
        Vector values;
    };

    std::string axis;
    std::vector<std::string> names;
    std::vector<List> lists;
};

/// A large heat map is pooled into patches, each drawn with its value of largest magnitude.
struct HeatMap {
    Matrix values;
    Axis down;
    Axis across;
    std::string unit;
    bool is_signed = false;  ///< Whether 0 is the middle of its colours
    std::optional<std::pair<Index, Index>> chosen;
};

/// A field over two coordinates. A large one is averaged over patches, and NaN is left blank.
struct CellMap {
    Matrix values;  ///< A row for each of `ys`, from the bottom up
    Axis x;
    Axis y;
    Vector xs;  ///< The cells' middles, rising
    Vector ys;  ///< The same, but they may also fall
    std::string unit;
    bool is_signed = false;  ///< Whether 0 is the middle of its colours
    Vector range;            ///< What the colours must span, if maps share them
    double aspect = 0;       ///< The length of a unit of y in those of x, if they compare
};

/// Boxes and arrows with no cycle, drawn from left to right.
struct Diagram {
    struct Box {
        std::string heading;
        std::string detail;
        Index group = Series::no_group;
        std::vector<Index> parents;  ///< Indices of earlier boxes
    };

    std::vector<Box> boxes;
};

/// A table, whose first row is its header.
struct Listing {
    std::vector<std::vector<std::string>> rows;
    bool ends_in_list = false;  ///< Whether the last column is running text, which may wrap
};

struct Plot {
    std::string title;
    std::variant<Chart, Bars, HeatMap, Diagram, Listing, CellMap> drawing;
    std::string caption;
};

/// Many small plots of one kind.
struct Gallery {
    std::string title;
    std::string caption;
    std::vector<Plot> plots;
    bool is_full_size = false;  ///< For a few plots that need their room, such as maps
};

struct Plots {
    struct Headline {
        std::string name;
        std::string value;
    };

    std::vector<Headline> headlines;  ///< The few figures that matter
    std::vector<Plot> plots;
    std::vector<Gallery> galleries;

    /// What was done to the columns before the method saw them, for its captions: "center by
    /// month".
    std::vector<std::string> steps;

    void headline(std::string name, std::string value) {
        headlines.push_back({std::move(name), std::move(value)});
    }
    void add(Plot plot) { plots.push_back(std::move(plot)); }
};

}  // namespace shoal
