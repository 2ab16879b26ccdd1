#include <fmt/format.h>

#include "io/netcdf_files.hpp"

namespace shoal::test {
namespace {

struct GridFile {
    std::string epoch = "days since 2001-01-01";
    Array latitude = array_of<double>({10.1, 20});
    std::string units = "m";
    Texts axes{"time", "lat", "lon"};
};

}  // namespace

class ParallelNetcdf : public Hdf5Files {
protected:
    static void write_grid(const std::string& path, const GridFile& grid) {
        write(path, [&](const Hdf5Writer& file) {
            const NetcdfWriter netcdf(file);
            netcdf.coordinate("time", array_of<int>({0, 31}));
            file.mark("time", "units", grid.epoch);
            file.mark("time", "bounds", "time_bounds");
            netcdf.dimension("side", 2);
            netcdf.variable("time_bounds", counting({2, 2}), {"time", "side"});
            netcdf.coordinate("lat", grid.latitude);
            netcdf.coordinate("lon", counting({2}));
            netcdf.variable("z", counting({2, 2, 2}), grid.axes);
            file.mark("z", "units", grid.units);
        });
    }
};

TEST_F(ParallelNetcdf, EveryMarkOfCfIsMissing) {
    write("d.h5", [](const Hdf5Writer& file) {
        const NetcdfWriter netcdf(file);
        netcdf.dimension("row", 3);
        netcdf.variable("a", array_of<float>({1, 9.96921e36F, 3}), {"row"});
        netcdf.variable("b", array_of<std::int16_t>({1, 2, -32767}), {"row"});
        netcdf.variable("byte", array_of<std::uint8_t>({1, 2, 255}), {"row"});
        netcdf.variable("c", array_of<std::int16_t>({-1, 4, 11}), {"row"});
        file.mark("c", "valid_range", array_of<std::int16_t>({0, 10}));
        file.mark("c", "scale_factor", array_of<double>({0.5}));
        netcdf.variable("d", array_of<std::int16_t>({-1, 4, 11}), {"row"});
        file.mark("d", "valid_max", array_of<float>({102}));
        file.mark("d", "scale_factor", array_of<float>({0.5}));
        file.mark("d", "add_offset", array_of<float>({100}));
        netcdf.variable("e", array_of<int>({-2147483647, -9, 5}), {"row"});
        file.mark("e", "_FillValue", array_of<int>({-9}));
    });
    EXPECT_THAT(columns_of(*open()),
                ElementsAre("a: 1,nan,3", "b: 1,2,nan", "byte: 1,2,255", "c: nan,2,nan",
                            "d: 99.5,102,nan", "e: -2147483647,nan,5"));
}

TEST_F(ParallelNetcdf, DimensionsSayWhatIsAColumn) {
    write("d.h5", [](const Hdf5Writer& file) {
        const NetcdfWriter netcdf(file);
        for (const char* name : {"station", "letters", "level"}) netcdf.dimension(name, 2);
        netcdf.variable("name", Array(Texts{"a", "b", "c", " "}, {2, 2}), {"station", "letters"});
        netcdf.variable("id", array_of<Index>({7, (Index{1} << 60) + 1}), {"station"});
        netcdf.variable("height", counting({2}), {"level"});
        netcdf.variable("title", array_of(Texts{"h", "i"}), {"letters"});
    });
    const auto source = open({.wanted = {"id"}, .dataset = "/"});
    EXPECT_THAT(columns_of(*source), ElementsAre("id: 7,1152921504606846977", "name: ab,c"));
    EXPECT_EQ(source->layout().fields[0].type, Type::i64);
    EXPECT_THAT(source->layout().warnings, ElementsAre(HasSubstr("left out height, title")));
    EXPECT_THAT(refused({.wanted = {"height"}, .dataset = "id"}), HasSubstr("lies along level"));
}

TEST_F(ParallelNetcdf, AVariableThatLagsBehindItsDimensionIsMissingThere) {
    write("d.h5", [](const Hdf5Writer& file) {
        const NetcdfWriter netcdf(file);
        netcdf.dimension("time", 0);
        netcdf.records("a", 3, "time");
        netcdf.records("b", 1, "time");
    });
    EXPECT_THAT(columns_of(*open()), ElementsAre("a: 0,1,2", "b: 0,nan,nan"));
}

TEST_F(ParallelNetcdf, ShardsWithTheirOwnEpochsGiveTrueTimes) {
    write_grid("a.nc", {});
    write_grid("b.nc",
               {.epoch = "hours since 2002-01-01", .latitude = array_of<float>({10.1F, 20})});
    const auto source = open({.wanted = {"time"}}, {"a.nc", "b.nc"});
    EXPECT_EQ(columns_of(*source).back(),
              "+time: 2001-01-01,2001-02-01,2002-01-01,2002-01-02T07:00:00");
    EXPECT_THAT(matrix_of(*source, {4}, {1, 3}), ElementsAre(11'354, 11'688));
    EXPECT_EQ(result_of("describe a.nc b.nc --where time>=2001-02-01").get<Index>("metrics/rows"),
              3);
    EXPECT_EQ(columns_of(*open({.dataset = "time_bounds"}, {"a.nc"}))[1],
              "x1: 2001-01-02,2001-01-04");
}

TEST_F(ParallelNetcdf, AConditionOrAModelCanHaveTheStoredNumbers) {
    write_grid("a.nc", {});
    EXPECT_THAT(run("describe a.nc --where time>=31"),
                AllOf(HasSubstr("1 row of"), HasSubstr("numbers that the file stores")));
    save_text("d.csv", "time,y\n0,0\n1,2\n2,4\n");
    run("fit linear d.csv --target y -o m.h5");
    EXPECT_LT(largest_difference(
                  result_of("predict m.h5 a.nc --dataset /").get<Vector>("rows/prediction"),
                  Vector{0, 62}),
              1e-9);
}

TEST_F(ParallelNetcdf, ShardsOnAnotherGridAreRefusedByName) {
    write_grid("a.nc", {});
    const auto refusal_with = [&](const GridFile& other) {
        write_grid("b.nc", other);
        return refused({}, {"a.nc", "a.nc", "b.nc"});
    };
    EXPECT_THAT(refusal_with({.latitude = array_of<double>({20, 10.1})}),
                AllOf(HasSubstr("b.nc"), HasSubstr("lat[0] = 20")));
    EXPECT_THAT(refusal_with({.units = "km"}), HasSubstr("the units 'km'"));
    EXPECT_THAT(refusal_with({.axes = {"time", "lon", "lat"}}), HasSubstr("the coordinate lon"));
}

}  // namespace shoal::test
