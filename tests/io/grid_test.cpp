// Grids from the input to the result: slices, weights, new rows, exported maps and reports.

#include <fmt/format.h>

#include <cmath>
#include <numbers>

#include "io/netcdf_files.hpp"
#include "io/source/axis_slice.hpp"
#include "shoal/core/text.hpp"

namespace shoal::test {
namespace {

Vector degrees_from(double first, double step, Index count) {
    Vector values(count);
    for (Index i = 0; i < count; ++i) values[i] = first + step * static_cast<double>(i);
    return values;
}

struct Reanalysis {
    Vector lat = degrees_from(90, -30, 7);
    Vector lon = degrees_from(0, 30, 12);
    Vector level{850, 500};
    Index days = 20;
    std::vector<hsize_t> chunk;
    std::string time = "time";
    bool has_land = false;  ///< At 60 N, 30 E
    Vector mask;            ///< Longitudes by latitudes, unlike the field

    /// The same at a place, however a file lays its axes out.
    double at(Index day, double pressure, double north, double east) const {
        east = std::fmod(east + 360, 360);
        if (has_land && north == 60 && east == 30) return NAN;
        return pressure +
               std::sin(static_cast<double>(day * day + 1) * (north + 0.37 * east + pressure + 1));
    }

    Vector row(Index day) const {
        Vector values;
        for (const double pressure : level) {
            for (const double north : lat) {
                for (const double east : lon) values.push_back(at(day, pressure, north, east));
            }
        }
        return values;
    }

    Matrix rows() const {
        Matrix all;
        for (Index day = 0; day < days; ++day) all.append_row(row(day));
        return all;
    }

    void write_to(const Hdf5Writer& file) const {
        const NetcdfWriter netcdf(file);
        netcdf.coordinate(time, counting({days}));
        file.mark(time, "units", "days since 2001-01-01");
        netcdf.coordinate("level", array_of(level));
        netcdf.coordinate("lat", array_of(lat));
        file.mark("lat", "units", "degrees_north");
        file.mark("lat", "long_name", "Latitude");
        netcdf.coordinate("lon", array_of(lon));
        const h5::Id creation =
            chunk.empty() ? h5::Id(H5Pcreate(H5P_DATASET_CREATE)) : chunked(chunk);
        if (!chunk.empty()) H5Pset_deflate(creation, 1);
        const Matrix all = rows();
        netcdf.variable(
            "z", Array(all.values(), {days, std::ssize(level), std::ssize(lat), std::ssize(lon)}),
            {time, "level", "lat", "lon"}, creation);
        file.mark("z", "units", "m");
        if (mask.empty()) return;
        netcdf.variable("mask", Array(std::span(mask), {std::ssize(lon), std::ssize(lat)}),
                        {"lon", "lat"});
    }
};

Vector kept_of(const Vector& values, const std::string& slice, const std::string& units = "") {
    const AxisSlice parsed = AxisSlice::parse(slice);
    const std::vector<float> stored(values.begin(), values.end());
    const std::vector<bool> inside = parsed.entries_in(
        {{.name = parsed.axis, .units = units, .values = array_of(stored)}, std::ssize(values)});
    Vector kept;
    for (std::size_t i = 0; i < values.size(); ++i) {
        if (inside[i]) kept.push_back(values[i]);
    }
    return kept;
}

}  // namespace

TEST(AxisSlice, KeepsBothEndsInTheFilesOrder) {
    EXPECT_THAT(kept_of({90, 60, 30, 0}, "lat=30:60"), ElementsAre(60, 30));
    EXPECT_THAT(kept_of({90, 60, 30, 0}, "lat=60:30"), ElementsAre(60, 30));
    EXPECT_THAT(kept_of({90, 60, 30, 0}, "lat=45:"), ElementsAre(90, 60));
    EXPECT_THAT(kept_of({0.1, 0.2, 0.3, 0.4}, "x=0.1:0.3"), ElementsAre(0.1, 0.2, 0.3));
    EXPECT_THAT(kept_of({850, 500}, "level=500"), ElementsAre(500));
}

TEST(AxisSlice, LongitudesRunEastThroughTheSeam) {
    const Vector from_greenwich{0, 30, 90, 180, 270, 330};
    EXPECT_THAT(kept_of(from_greenwich, "lon=330:30"), ElementsAre(0, 30, 330));
    EXPECT_THAT(kept_of(from_greenwich, "lon=-30:30"), ElementsAre(0, 30, 330));
    EXPECT_EQ(kept_of(from_greenwich, "lon=-180:180"), from_greenwich);
    EXPECT_THAT(kept_of({-180, -90, 0, 90}, "x=90:270", "degrees_east"),
                ElementsAre(-180, -90, 90));
    EXPECT_THAT(kept_of({-180, -90, 0, 90}, "lon=90:-90"), ElementsAre(-180, -90, 90));
}

class ParallelGrid : public Hdf5Files {
protected:
    static constexpr std::string_view region =
        "--slice level=500 --slice lat=0:60 --slice lon=-30:30";

    static void write_field(const std::string& path, const Reanalysis& field) {
        write(path, [&](const Hdf5Writer& file) { field.write_to(file); });
    }

    /// The part that `region` keeps.
    static Reanalysis cut(Reanalysis field = {}) {
        field.level = {500};
        field.lat = {60, 30, 0};
        field.lon = {0, 30, 330};
        return field;
    }
};

TEST_F(ParallelGrid, ASliceReadsItsCellsFromAnyLayout) {
    // The fine grid's rows are longer than a page, and so are read in pieces.
    Reanalysis fine{.lon = degrees_from(0, 0.5, 720), .days = 3};
    for (const std::vector<hsize_t>& chunk :
         std::vector<std::vector<hsize_t>>{{}, {1, 2, 7, 720}, {2, 1, 2, 100}}) {
        fine.chunk = chunk;
        write_field("d.h5", fine);
        Reanalysis part = fine;
        part.lat = {60, 30};
        part.lon = {0, 0.5, 359, 359.5};
        const auto source = open({.slices = {"lat=30:60", "lon=-1:0.5"}});
        ASSERT_EQ(source->layout().row_shape, (Shape{2, 2, 4}));
        const std::vector<Index> fields = counting<Index>({16}).to_vector<Index>();
        Matrix found(3, 16);
        source->read({{0, 3}, fields, Precision::float64, found.data()});
        EXPECT_EQ(found, part.rows());
    }
}

TEST_F(ParallelGrid, CosineWeightsAreThoseOfTheLatitudes) {
    write_field("d.nc", {});
    Vector weights;
    for (const double north : cut().lat)
        weights.insert(weights.end(), 3, std::cos(north * std::numbers::pi / 180));
    save("cut.h5", with(with({}, "X", cut().rows()), "w", weights));
    const Record sliced =
        result_of(fmt::format("fit pca d.nc {} --column-weights cos:lat", region));
    const Record plain = result_of("fit pca cut.h5 --column-weights cut.h5:/w");
    EXPECT_EQ(sliced.at("model/components"), plain.at("model/components"));
    EXPECT_EQ(sliced.get<std::string>("metrics/scaling"), "weighted by cos(lat)");
    EXPECT_THAT(refusal("fit pca d.nc --column-weights cos:lon"), HasSubstr("between -90 and 90"));
    EXPECT_THAT(refusal("fit pca cut.h5 --column-weights cos:lat"),
                HasSubstr("not the cells of a netCDF grid"));
}

TEST_F(ParallelGrid, AModelFindsItsCellsInRawFilesByTheirCoordinates) {
    write_field("d.nc", {});
    write_field("turned.nc", {.lat = degrees_from(-90, 30, 7), .lon = degrees_from(-180, 30, 12)});
    write_field("cut.nc", cut());
    write_field("shifted.nc", {.lon = degrees_from(1, 30, 12)});
    save("cut.h5", cut().rows());
    run(fmt::format("fit pca d.nc {} --drop x1 --step center -o m.h5", region));
    const Array scores = load("m.h5").at("rows/scores");
    for (const char* file : {"d.nc", "turned.nc", "cut.nc", "cut.h5"})
        EXPECT_EQ(result_of(fmt::format("predict m.h5 {}", file)).at("rows/scores"), scores)
            << file;
    EXPECT_THAT(refusal("predict m.h5 shifted.nc"), HasSubstr("it has no cell at lon 0"));
    EXPECT_THAT(refusal("predict m.h5 d.nc --slice lat=-60:0"),
                HasSubstr("it has no cell at lat 60"));
    const auto held = h5::lock();
    EXPECT_EQ(h5::read_attribute(h5::open_file("m.h5"), "format_version")->text_at(0), "3");
}

TEST_F(ParallelGrid, AModelsExpressionsFindTheirCellsByTheirCoordinatesToo) {
    write_field("d.nc", {});
    write_field("turned.nc", {.lat = degrees_from(-90, 30, 7), .lon = degrees_from(-180, 30, 12)});
    for (const char* features : {"", "--columns q"}) {
        run(fmt::format("fit pca d.nc {} --derive q=x0*x4 {} --force -o m.h5", region, features));
        for (const char* file : {"d.nc", "turned.nc"})
            EXPECT_EQ(result_of(fmt::format("predict m.h5 {}", file)).at("rows/scores"),
                      load("m.h5").at("rows/scores"))
                << file << ' ' << features;
    }
    EXPECT_THAT(run("describe d.nc --derive m=month(time) --where m==1"),
                HasSubstr("give --drop m"));
}

TEST_F(ParallelGrid, AMaskGoesByItsAxes) {
    Reanalysis field{.mask = Vector(Index{12} * 7)};
    field.mask[1 * 7 + 2] = 1;  // 30 E, 30 N
    write_field("d.nc", field);
    const auto first_row = [](std::string_view slices) {
        const Record all = result_of(fmt::format(
            "fit center d.nc --dataset z --where day(time)==1 --columns /mask {}", slices));
        return all.get<Vector>("model/values");
    };
    EXPECT_THAT(first_row(""), ElementsAre(field.at(0, 850, 30, 30), field.at(0, 500, 30, 30)));
    EXPECT_THAT(first_row(region), ElementsAre(field.at(0, 500, 30, 30)));
}

TEST_F(ParallelGrid, BadSlicesAreExplained) {
    write_field("d.nc", {});
    save_text("d.csv", "a,b\n1,2\n");
    for (const auto& [line, words] : std::vector<std::pair<std::string, std::string>>{
             {"d.nc --slice lat", "must be AXIS=FROM:TO"},
             {"d.nc --slice lat=95:99", "lat has 7 values from -90 to 90"},
             {"d.nc --slice lat=a:9", "'a' is not a number"},
             {"d.nc --slice y=1:2", "Its axes are lat, level, lon"},
             {"d.nc --slice lat=0:30 --slice lat=0:60", "names lat twice"},
             {"d.nc --slice time=2001-01-02T06:00:2001-01-05",
              "--where 'time>=2001-01-02T06:00' --where 'time<=2001-01-05'"},
             {"d.csv --slice a=1:2", "is for netCDF grids"}})
        EXPECT_THAT(refusal("describe " + line), HasSubstr(words));
}

TEST_F(ParallelGrid, ShardsMayNameTheirTimesDifferently) {
    write_field("a.nc", {});
    write_field("b.nc", {.time = "valid_time"});
    EXPECT_EQ(
        result_of("describe a.nc b.nc --slice level=500 --slice lat=0").get<Index>("metrics/rows"),
        40);
}

TEST_F(ParallelGrid, TheTimeIsNoFeatureUnasked) {
    write_field("d.nc", {});
    EXPECT_EQ(
        result_of(fmt::format("describe d.nc {} --columns *", region)).at("metrics/mean").size(),
        9);
}

TEST_F(ParallelGrid, ExportedMapsHaveCoordinatesAndGapsForLand) {
    write_field("d.nc", {.has_land = true});
    run(fmt::format(
        "fit pca d.nc {} --missing drop-columns --step standardize --components 2 -o m.h5",
        region));
    run("export m.h5 --dataset /model/components -o maps.nc");
    const Record maps = load("maps.nc");
    EXPECT_EQ(maps.get<Vector>("lat"), cut().lat);
    EXPECT_EQ(maps.get<Vector>("lon"), cut().lon);
    ASSERT_EQ(maps.at("components").shape(), (Shape{2, 1, 3, 3}));
    Vector cells = maps.at("components").to_vector<double>();
    EXPECT_TRUE(std::isnan(cells[1]) && std::isnan(cells[10]));
    std::erase_if(cells, [](double value) { return std::isnan(value); });
    EXPECT_EQ(cells, load("m.h5").at("model/components").to_vector<double>());

    // The file is a grid in its turn.
    const Record again = result_of("describe maps.nc --slice lat=60");
    EXPECT_EQ(again.get<std::string>("metrics/grid/axes/1/long_name"), "Latitude");
    EXPECT_THAT(run("export m.h5 --dataset /model/steps/0/scale -o scale.nc"),
                HasSubstr("1 map of scale"));
    EXPECT_THAT(refusal("export m.h5 --dataset /model/variances -o no.nc"),
                HasSubstr("are /model/components"));
}

TEST_F(ParallelGrid, CentresBehindPcaAreTakenBackToTheGrid) {
    write_field("d.nc", {});
    run(fmt::format(
        "fit kmeans d.nc {} --step pca:column-weights=cos:lat --k 2 -o m.h5 --report m.html",
        region));
    run("export m.h5 --dataset /model/centers -o maps.nc");
    const Vector clusters = load("m.h5").at("rows/cluster").to_vector<double>();
    const Vector centres = load("maps.nc").at("centers").to_vector<double>();
    const Matrix rows = cut().rows();
    for (Index j = 0; j < rows.columns(); ++j) {
        double sum = 0;
        for (Index i = 0; i < rows.rows(); ++i) sum += clusters[i] == 0 ? rows(i, j) : 0;
        EXPECT_NEAR(centres[j], sum / static_cast<double>(std::ranges::count(clusters, 0.0)), 1e-9);
    }
    for (const char* text : {"Taken back to the grid through pca", "z (m)", ">60°N<", "°W<"})
        EXPECT_THAT(text_of("m.html"), HasSubstr(text));
}

TEST_F(ParallelGrid, APageOfComponentsSaysWhatItsSharesAreOf) {
    write_field("d.nc", {});
    run(fmt::format(
        "fit pca d.nc {} --step center --column-weights cos:lat -o m.h5 --report m.html", region));
    const std::string page = text_of("m.html");
    EXPECT_THAT(page, HasSubstr("the 9 columns after the step center, then weighted by cos(lat)"));
    EXPECT_THAT(page, HasSubstr("<h2>Components</h2>"));
    EXPECT_THAT(page, testing::Not(HasSubstr(">x3<")));
}

TEST_F(ParallelGrid, APageHasTheRowsThatWereUsedAgainstTime) {
    write_field("d.nc", {});
    run(fmt::format("fit pca d.nc {} --where day(time)>15 -o m.h5 --report m.html", region));
    EXPECT_THAT(load("m.h5").get<Vector>("sample/timeline/days"),
                ElementsAre(11338, 11339, 11340, 11341, 11342));
    EXPECT_THAT(text_of("m.html"), AllOf(HasSubstr("Scores against time"),
                                         HasSubstr("5 rows of 9 columns, after leaving out 15")));
}

TEST_F(ParallelGrid, EachDayOfTheYearHasItsMeanOverAWideGrid) {
    if (world().size() > 2) GTEST_SKIP() << "its partials are large";
    constexpr Index days = 366;
    constexpr Index cells = 800;  // more than one panel, where no memory is spare
    Matrix x(2 * days, cells);
    std::vector<Index> day(2 * days);
    for (Index i = 0; i < x.rows(); ++i) {
        day[i] = i % days + 1;
        for (Index j = 0; j < cells; ++j)
            x(i, j) = static_cast<double>(day[i] * j + (i < days ? -1 : 1));
    }
    save("d.h5", with(with({}, "X", x), "day", day));
    const auto means =
        result_of(fmt::format("fit center d.h5 --by day --no-rows --threads 1 --memory {}",
                              world().size() == 1 ? "180M" : "200M"))
            .get<Matrix>("model/group_values");
    Matrix expected = x;
    expected.keep_rows(days);
    for (double& value : expected.values()) ++value;
    EXPECT_TRUE(means == expected);
}

}  // namespace shoal::test
