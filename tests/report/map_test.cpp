#include <cmath>
#include <numeric>

#include "learn/plots/grid_plots.hpp"
#include "learn/plots/plot_parts.hpp"
#include "report/drawings.hpp"
#include "report/scale.hpp"
#include "support/data.hpp"

namespace shoal::test {
namespace {

Grid world_grid(const Vector& lat, const Vector& lon) {
    const auto axis = [](const char* name, const Vector& values) {
        return GridAxis{{.name = name, .values = Array(std::span(values), {std::ssize(values)})},
                        std::ssize(values)};
    };
    Grid grid{.axes = {axis("lat", lat), axis("lon", lon)},
              .variables = {{.name = "z", .axes = {0, 1}}},
              .cells = std::vector<Index>(lat.size() * lon.size())};
    std::iota(grid.cells.begin(), grid.cells.end(), 0);
    return grid;
}

CellMap only_map(const Grid& grid, const Vector& values) {
    const Gallery gallery =
        map_gallery(grid, {.names = {"z"}, .values = Matrix(1, std::ssize(values), values)});
    return std::get<CellMap>(gallery.plots.at(0).drawing);
}

std::vector<std::string> tick_texts_of(Axis::Kind kind, report::Extent extent, Index most) {
    const Axis axis{.kind = kind};
    std::vector<std::string> texts;
    for (const report::Tick& tick : report::Scale(axis, extent, 0, 1).ticks(most))
        texts.push_back(tick.text);
    return texts;
}

}  // namespace

TEST(Maps, HaveNorthAtTheTopAndNoSeam) {
    const CellMap map = only_map(world_grid({60, 30}, {0, 10, 350}), {1, 2, 3, 4, 5, 6});
    EXPECT_THAT(map.ys, ElementsAre(30, 60));
    EXPECT_THAT(map.xs, ElementsAre(-10, 0, 10));
    EXPECT_EQ(map.values, Matrix(2, 3, {6, 4, 5, 3, 1, 2}));
    EXPECT_THAT(only_map(world_grid({60, 30}, {0, 120, 240}), Vector(6)).xs,
                ElementsAre(0, 120, 240));
}

TEST(Maps, OfNoiseOnALargeGridStaySmall) {
    Vector noise(Index{160} * 320);
    for (std::size_t i = 0; i < noise.size(); ++i) noise[i] = std::sin(static_cast<double>(i * i));
    const report::Drawing drawing =
        report::draw(only_map(world_grid(counting_from(-80, 160), counting_from(0, 320)), noise),
                     report::Size::usual);
    EXPECT_LT(drawing.shapes.text().size(), 105'000);
    EXPECT_THAT(drawing.note, HasSubstr("A patch is the mean of"));
}

TEST(Ticks, OfDegreesAndDates) {
    using enum Axis::Kind;
    EXPECT_THAT(tick_texts_of(longitudes, {-70, 250}, 6),
                ElementsAre("60°W", "0°", "60°E", "120°E", "180°", "120°W"));
    EXPECT_THAT(tick_texts_of(latitudes, {-35, 35}, 3), ElementsAre("30°S", "0°", "30°N"));
    EXPECT_THAT(tick_texts_of(dates, {-400, 400}, 3), ElementsAre("1969", "1970", "1971"));
    EXPECT_THAT(tick_texts_of(dates, {10, 100}, 4), ElementsAre("1970-02", "1970-03", "1970-04"));
    EXPECT_THAT(tick_texts_of(dates, {0.5, 2.5}, 2), ElementsAre("1970-01-02", "1970-01-03"));
}

}  // namespace shoal::test
