#include "io/hdf5_files.hpp"

namespace shoal::test {
namespace {

class ParallelHdf5Shards : public Hdf5Files {
protected:
    static Texts write_shards(const std::vector<Array>& arrays) {
        Texts paths;
        for (const Array& array : arrays) {
            paths.push_back("part-" + std::to_string(paths.size()) + ".h5");
            write(paths.back(), [&](const Hdf5Writer& file) { file.put("X", array); });
        }
        return paths;
    }
};

TEST_F(ParallelHdf5Shards, AnySizesFormOneTable) {
    std::vector<Array> arrays;
    Index rows = 0;
    for (const Index size : {0, 0, 1, 700, 0, 1, 30, 2, 2, 2, 9, 1500, 3, 0}) {
        arrays.push_back(counting({size, 2}, static_cast<double>(2 * rows)));
        rows += size;
    }
    const Texts paths = write_shards(arrays);
    const auto source = open({}, paths);
    EXPECT_EQ(source->layout().name, "part-0.h5:/X and 13 more files");
    EXPECT_EQ(source->place(701), "part-5.h5:/X, row 0");
    ASSERT_EQ(source->layout().rows, rows);
    EXPECT_FALSE(team().for_each({0, 12}, [&](Index first) {
        EXPECT_EQ(matrix_of(*source, {0, 1}, {first, rows}),
                  counting({rows - first, 2}, static_cast<double>(2 * first)).to_vector<double>());
    }));
    EXPECT_LE(H5Fget_obj_count(H5F_OBJ_ALL, H5F_OBJ_FILE), 2 * team().threads());
    EXPECT_THAT(refused({}, {paths[0], paths[1]}), HasSubstr("is empty"));
}

TEST_F(ParallelHdf5Shards, TypesWidenWithoutLoss) {
    const auto joined = [&](const Array& a, const Array& b, Type expected) {
        const auto source = open({}, write_shards({counting({0}), a, b}));
        EXPECT_EQ(source->layout().fields.at(0).type, expected);
        return columns_of(*source).at(0);
    };
    const Array minus = array_of<std::int8_t>({-1});
    EXPECT_EQ(joined(minus, array_of<std::uint8_t>({255}), Type::i16), "x0: -1,255");
    EXPECT_EQ(joined(minus, array_of<float>({0.5}), Type::f32), "x0: -1,0.5");
    EXPECT_EQ(joined(array_of<int>({16777217}), array_of<float>({0.5}), Type::f64),
              "x0: 16777217,0.5");
    EXPECT_EQ(joined(minus, array_of<std::uint64_t>({~0ULL}), Type::text),
              "x0: -1,18446744073709551615");
}

TEST_F(ParallelHdf5Shards, EachFileHasItsOwnPacking) {
    const Texts paths{"a.nc", "b.nc"};
    for (const std::int16_t i : {std::int16_t{0}, std::int16_t{1}}) {
        write(paths[i], [&](const Hdf5Writer& file) {
            file.put("sst", counting<std::int16_t>({3}));
            file.mark("sst", "_FillValue", array_of<std::int16_t>({i}));
            file.mark("sst", "scale_factor", array_of<double>({0.5 + i}));
            file.mark("sst", "add_offset", array_of<double>({10.0 * i}));
        });
    }
    EXPECT_THAT(columns_of(*open({}, paths)), ElementsAre("x0: nan,0.5,1,10,nan,13"));
}

TEST_F(ParallelHdf5Shards, TheFirstFaultyShardIsNamed) {
    const Array good = counting({2, 3});
    Texts paths = write_shards({good, good, good, counting({2, 2}), good, counting({2, 4})});
    paths.emplace_back("lost.h5");
    EXPECT_THAT(refused({}, paths), AllOf(HasSubstr("part-3.h5:/X does not match"),
                                          HasSubstr("2 columns where part-0.h5:/X has 3")));
    EXPECT_THAT(refused({}, {paths[0], "lost.h5", paths[3]}), HasSubstr("cannot open lost.h5"));
    EXPECT_THAT(refused({}, write_shards({counting({1}), array_of(Texts{"a"})})),
                HasSubstr("it has the text column x0"));
}

}  // namespace
}  // namespace shoal::test
