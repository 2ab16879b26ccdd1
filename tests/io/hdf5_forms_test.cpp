#include <array>
#include <fstream>
#include <limits>

#include "io/hdf5_files.hpp"

namespace shoal::test {
namespace {

using Hdf5Forms = Hdf5Files;

h5::Id enum_of(const Texts& names) {
    h5::Id type(H5Tenum_create(H5T_NATIVE_INT8));
    for (std::int8_t code = 0; const std::string& name : names) {
        H5Tenum_insert(type, name.c_str(), &code);
        ++code;
    }
    return type;
}

void put_cells(const Hdf5Writer& file, const std::string& format, const std::vector<int>& indices) {
    file.put("X/data", array_of<float>({5, 6, 7}));
    file.put("X/indices", array_of(indices));
    file.put("X/indptr", array_of<int>({0, 2, 2, 3}));
    file.mark("X", "encoding-type", format);
    file.mark("X", "shape", array_of<Index>({3, 2}));
    file.put("obsm/map", counting({3, 1}));
    file.put("var/gene", array_of(Texts{"Gata", "Gata"}));
    file.mark("var", "_index", "gene");
    file.put("obs/cell", array_of(Texts{"c1", "c2", "c3"}));
    file.put("obs/kind/codes", array_of<std::int8_t>({1, -1, 0}));
    file.put("obs/kind/categories", array_of(Texts{"B", "T"}));
    file.mark("obs/kind", "encoding-type", "categorical");
    file.put("obs/old", array_of<std::int8_t>({0, 0, 1}));
    file.put("obs/__categories/old", array_of<Index>({10, 20}));
    file.mark("obs/old", "categories", "a reference");
    file.put("obs/age/values", array_of<int>({1, 2, 3}));
    file.put("obs/age/mask", array_of<std::int8_t>({0, 1, 0}));
    file.mark("obs/age", "encoding-type", "nullable-integer");
    file.mark("obs", "_index", "cell");
    file.mark("obs", "column-order", array_of(Texts{"old", "age", "kind"}));
}

TEST_F(Hdf5Forms, TheDefaultIsTheOnlyTable) {
    Record datasets;
    const auto default_after = [&](const std::string& path, const Shape& shape) {
        datasets.put(path, counting(shape));
        save("d.h5", datasets);
        return open()->layout().name;
    };
    EXPECT_EQ(default_after("a", {3}), "d.h5:/a");
    EXPECT_EQ(default_after("b", {3}), "d.h5:/");
    EXPECT_EQ(default_after("deep/m", {3, 2}), "d.h5:/deep/m");
    EXPECT_THAT(open()->layout().others, ElementsAre("a", "b"));
    EXPECT_THAT(refusal_of([&] {
                    default_after("n", {3, 2});
                }),
                HasSubstr("--dataset: /deep/m, /n"));
    EXPECT_EQ(default_after("X", {3, 2}), "d.h5:/X");
    EXPECT_THAT(refused({.dataset = "q"}), HasSubstr("d.h5 has no dataset /q. It has /X, /a"));
}

TEST_F(Hdf5Forms, CompoundRows) {
    struct Row {
        const char* name;
        std::array<float, 2> position;
        std::uint64_t id;
        std::int8_t bright;
        std::int8_t colour;
        std::array<char, 3> code;
        std::int8_t blob;
    };
    const std::array<Row, 2> rows{
        {{"Vega", {1, 2}, ~0ULL, 1, 1, {'a', 'b', 'c'}, 0}, {"", {3, 4}, 7, 0, 0, {'d'}, 0}}};
    write("d.h5", [&](const Hdf5Writer& file) {
        const h5::Id type(H5Tcreate(H5T_COMPOUND, sizeof(Row)));
        const h5::Id text(H5Tcreate(H5T_STRING, H5T_VARIABLE));
        const hsize_t two = 2;
        H5Tinsert(type, "rownames", offsetof(Row, name), text);
        H5Tinsert(type, "at", offsetof(Row, position),
                  h5::Id(H5Tarray_create2(H5T_NATIVE_FLOAT, 1, &two)));
        H5Tinsert(type, "id", offsetof(Row, id), H5T_NATIVE_UINT64);
        H5Tinsert(type, "bright", offsetof(Row, bright), enum_of({"FALSE", "TRUE"}));
        H5Tinsert(type, "colour", offsetof(Row, colour), enum_of({"red", "blue"}));
        H5Tinsert(type, "code", offsetof(Row, code), h5::text_type(3));
        H5Tinsert(type, "blob", offsetof(Row, blob), h5::Id(H5Tcreate(H5T_OPAQUE, 1)));
        file.put("stars", type, {2}, rows.data());
    });
    const auto source = open();
    EXPECT_THAT(columns_of(*source), ElementsAre("*rownames: Vega,", "at[0]: 1,3", "at[1]: 2,4",
                                                 "id: 18446744073709551615,7", "bright: 1,0",
                                                 "colour: blue,red", "code: abc,d"));
    EXPECT_THAT(matrix_of(*source, {4, 1, 2}, {0, 2}), ElementsAre(1, 1, 2, 0, 3, 4));
    EXPECT_EQ(source->layout().fields[2].bundle, "at");
    EXPECT_TRUE(source->layout().fields[4].boolean);
    EXPECT_THAT(source->layout().warnings, ElementsAre(HasSubstr("left out blob")));
}

TEST_F(Hdf5Forms, GroupsKeepTheirOrderOfCreationIfTheyKnowIt) {
    const auto fill = [](const Hdf5Writer& file) {
        file.put("c10", counting({2}));
        file.put("c9", counting({2, 2}));
        file.put("short", counting({1}));
    };
    write("d.h5", fill);
    EXPECT_THAT(columns_of(*open({.dataset = "/"})),
                ElementsAre("c9[0]: 0,2", "c9[1]: 1,3", "c10: 0,1"));
    EXPECT_THAT(open({.dataset = "/"})->layout().warnings,
                ElementsAre(HasSubstr("left out short")));
    const h5::Id tracked(H5Pcreate(H5P_FILE_CREATE));
    H5Pset_link_creation_order(tracked, H5P_CRT_ORDER_TRACKED);
    write("d.h5", fill, tracked);
    EXPECT_EQ(open({.dataset = "/"})->layout().fields[0].name, "c10");
}

TEST_F(Hdf5Forms, MatlabIsTransposed) {
    const h5::Id user_block(H5Pcreate(H5P_FILE_CREATE));
    H5Pset_userblock(user_block, 512);
    const auto fill = [](const Hdf5Writer& file) {
        file.put("data", counting({2, 3}));
        file.put("y", counting({1, 3}, 7.0));
        file.put("#refs#/a", counting({2, 2}));
    };
    write("d.h5", fill, user_block);
    EXPECT_THAT(refused({.wanted = {"y"}, .dataset = "data"}),
                AllOf(HasSubstr("3 values"), HasSubstr("2 rows"), HasSubstr(" --transpose")));
    std::fstream("d.h5", std::ios::in | std::ios::out) << "MATLAB 7.3 MAT-file";
    EXPECT_THAT(columns_of(*open({.wanted = {"y", "nothing"}})),
                ElementsAre("x0: 0,1,2", "x1: 3,4,5", "+y: 7,8,9"));
    EXPECT_THAT(refused({.wanted = {"y"}, .transpose = false}), HasSubstr(" --transpose"));
}

TEST_F(Hdf5Forms, PandasBlocksComeInTheOrderOfTheFrame) {
    const auto write_frame = [](Index first_label, bool pickled) {
        write("d.h5", [&](const Hdf5Writer& file) {
            file.put("df/axis0", array_of(Texts{"a", "b", "c"}));
            file.put("df/axis1", counting({2}, first_label));
            file.put("df/block0_items", array_of(Texts{"a", "c"}));
            file.put("df/block0_values", counting({2, 2}));
            file.put("df/block1_items", array_of(Texts{"b"}));
            if (pickled) {
                file.put("df/block1_values", h5::Id(H5Tvlen_create(H5T_NATIVE_UINT8)), {1},
                         nullptr);
            } else {
                file.put("df/block1_values", counting({2, 1}, 8));
            }
            file.mark("df", "pandas_type", "frame");
            file.mark("df", "nblocks", array_of<int>({2}));
        });
    };
    write_frame(0, false);
    EXPECT_THAT(columns_of(*open()), ElementsAre("a: 0,2", "b: 8,9", "c: 1,3"));
    write_frame(5, false);
    EXPECT_EQ(columns_of(*open()).back(), "*index: 5,6");
    write_frame(0, true);
    EXPECT_THAT(open()->layout().fields[1].doubt, HasSubstr("CSV"));
    EXPECT_THAT(matrix_of(*open(), {0, 2}, {0, 2}), ElementsAre(0, 1, 2, 3));
    EXPECT_THAT(refused(), HasSubstr("pickled"));
}

TEST_F(Hdf5Forms, AnnData) {
    write("d.h5", [](const Hdf5Writer& file) { put_cells(file, "csr_matrix", {1, 0, 1}); });
    EXPECT_THAT(columns_of(*open({.wanted = {"/obs/kind", "age"}})),
                ElementsAre("Gata: 6,0,0", "Gata-1: 5,0,7", "+/obs/kind: T,,B", "+age: 1,nan,3",
                            "*cell: c1,c2,c3"));
    EXPECT_THAT(matrix_of<float>(*open(), {0, 1}, {1, 3}), ElementsAre(0, 0, 0, 7));
    EXPECT_THAT(columns_of(*open({.dataset = "obsm/map"})),
                ElementsAre("x0: 0,1,2", "*cell: c1,c2,c3"));
    EXPECT_THAT(
        columns_of(*open({.wanted = {"/obs/kind"}, .dataset = "obs"})),
        ElementsAre("*cell: c1,c2,c3", "old: 10,10,20", "age: 1,nan,3", "+/obs/kind: T,,B"));
    write("d.h5", [](const Hdf5Writer& file) { put_cells(file, "csr_matrix", {1, 0, 2}); });
    EXPECT_THAT(refused(), HasSubstr("d.h5:/X, row 2 is damaged: there is no column 2"));
    write("d.h5", [](const Hdf5Writer& file) { put_cells(file, "csc_matrix", {1, 0, 1}); });
    EXPECT_THAT(refused(), HasSubstr("do not fit its shape"));
}

TEST_F(Hdf5Forms, MarksOfMissingValues) {
    write("d.h5", [](const Hdf5Writer& file) {
        file.put("a", array_of<std::int16_t>({-1, -2}));
        file.mark("a", "_FillValue", array_of<std::int16_t>({-1}));
        file.mark("a", "_Unsigned", "true");
        file.put("b", array_of<float>({1, -999.9F}));
        file.mark("b", "missing_value", array_of<double>({-999.9}));
        file.put("c", array_of<int>({std::numeric_limits<int>::min(), 4}));
        file.mark("c", "rhdf5-NA.OK", array_of<int>({1}));
        file.put("d", array_of<Index>({(Index{1} << 62) + 1, -9}));
        file.mark("d", "_FillValue", array_of<Index>({-9}));
    });
    EXPECT_THAT(columns_of(*open()),
                ElementsAre("a: nan,65534", "b: 1,nan", "c: nan,4", "d: 4611686018427387905,"));
}

TEST_F(Hdf5Forms, ResultsAreData) {
    write("d.h5", [](const Hdf5Writer& file) {
        file.mark("/", "format", "shoal");
        file.put("rows/id", array_of(Texts{"p", "q"}));
        file.put("rows/km%2Fh%25", counting({2}, 3));
        file.put("rows/scores", counting({2, 2}));
    });
    EXPECT_THAT(columns_of(*open({.wanted = {"km/h%"}, .dataset = "/rows/scores"})),
                ElementsAre("x0: 0,2", "x1: 1,3", "+km/h%: 3,4", "*id: p,q"));
    EXPECT_THAT(columns_of(*open({.dataset = "/rows"})),
                ElementsAre("*id: p,q", "km/h%: 3,4", "scores[0]: 0,2", "scores[1]: 1,3"));
}

TEST_F(Hdf5Forms, AnImportedTableKeepsItsFields) {
    write("d.h5", [](const Hdf5Writer& file) {
        file.mark("/", "format", "shoal");
        file.put("table/float64", counting({2, 2}));
        file.put("table/text0", array_of(Texts{"007", ""}));
        file.put("layout/names", array_of(Texts{"b", "zip", "a"}));
        file.put("layout/datasets",
                 array_of(Texts{"/table/float64", "/table/text0", "/table/float64"}));
        file.put("layout/positions", array_of<Index>({1, -1, 0}));
        file.put("layout/numeric", array_of<std::int8_t>({1, 1, 1}));
        file.put("layout/label", array_of<std::int8_t>({1, 0, 0}));
        file.put("layout/boolean", array_of<std::int8_t>({0, 0, 0}));
        file.put("layout/narrow", array_of<std::int8_t>({0, 0, 1}));
        file.put("layout/named", with({}, "flag", std::int8_t{1}).at("flag"));
    });
    const auto source = open();
    EXPECT_THAT(columns_of(*source), ElementsAre("*b: 1,3", "zip: 007,", "a: 0,2"));
    EXPECT_THAT(matrix_of(*source, {1, 2}, {0, 2}), ElementsAre(7, 0, testing::IsNan(), 2));
    EXPECT_TRUE(source->layout().named);
    EXPECT_TRUE(source->layout().fields[2].narrow);
}

}  // namespace
}  // namespace shoal::test
