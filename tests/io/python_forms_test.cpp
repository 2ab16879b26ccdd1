#include <fmt/format.h>

#include <cmath>
#include <cstddef>

#include "io/hdf5/forms/pickle.hpp"
#include "io/hdf5_files.hpp"
#include "shoal/core/random.hpp"

// Files as pandas, astropy, AnnData and Cell Ranger write them.

namespace shoal::test {
namespace {

constexpr Index not_a_time = std::numeric_limits<Index>::min();

struct Member {
    const char* name;
    std::size_t offset;
    hid_t type;
};

h5::Id compound_of(std::size_t size, std::initializer_list<Member> members) {
    h5::Id type(H5Tcreate(H5T_COMPOUND, size));
    for (const Member& member : members) H5Tinsert(type, member.name, member.offset, member.type);
    return type;
}

/// The lines of `matrix` are its rows. Within a line the entries are in falling order.
void put_compressed(const Hdf5Writer& file, const std::string& group, const Matrix& matrix) {
    std::vector<Index> starts{0};
    std::vector<int> indices;
    Vector values;
    for (Index i = 0; i < matrix.rows(); ++i) {
        for (Index j = matrix.columns() - 1; j >= 0; --j) {
            if (matrix(i, j) == 0) continue;
            indices.push_back(static_cast<int>(j));
            values.push_back(matrix(i, j));
        }
        starts.push_back(std::ssize(values));
    }
    file.put(group + "/indptr", array_of(starts));
    file.put(group + "/indices", array_of(indices));
    file.put(group + "/data", array_of(values));
}

}  // namespace

using ParallelPythonForms = Hdf5Files;

TEST(Pickle, GivesListsOfNamesAndRunsNothing) {
    const auto list = h5::unpickle("(lp0\nV\xe9\\u2603\np1\naI7\nag1\na.");
    ASSERT_TRUE(list);
    Texts names;
    for (const auto& item : list->items) names.push_back(item->text.value_or("?"));
    EXPECT_THAT(names, ElementsAre("é☃", "7", "é☃"));
    for (const char* other : {"cos\nsystem\n(Vls\ntR.", "(lp0\ng0\na.", "a.", "(l", ""})
        EXPECT_FALSE(h5::unpickle(other)) << other;
}

TEST_F(ParallelPythonForms, PandasTableHasTheFramesColumns) {
    struct Row {
        Index index;
        std::array<double, 2> reals;
        Index time;
        std::int8_t code;
        std::array<char, 3> word;
    };
    struct Level {
        std::array<char, 1> value;
    };
    write("d.h5", [](const Hdf5Writer& file) {
        const std::array<Row, 2> rows{
            {{0, {1, 2}, 86'400'000, 1, {'n', 'a', 'n'}}, {1, {3, 4}, not_a_time, -1, {'x'}}}};
        const hsize_t two = 2;
        const h5::Id pair(H5Tarray_create2(H5T_NATIVE_DOUBLE, 1, &two));
        file.put("/f/meta/kind/meta/other", counting({1}));
        file.put("/f/table",
                 compound_of(sizeof(Row), {{"index", 0, H5T_NATIVE_INT64},
                                           {"values_block_0", offsetof(Row, reals), pair},
                                           {"when", offsetof(Row, time), H5T_NATIVE_INT64},
                                           {"kind", offsetof(Row, code), H5T_NATIVE_INT8},
                                           {"word", offsetof(Row, word), h5::text_type(3)}}),
                 {2}, rows.data());
        file.put("/f/meta/kind/meta/table",
                 compound_of(sizeof(Level), {{"values", 0, h5::text_type(1)}}), {2}, "uv");
        file.mark("/f", "pandas_type", "frame_table");
        file.mark("/f", "nan_rep", "nan");
        file.mark("/f", "non_index_axes",
                  "(lp0\n(I1\n(lp1\nVb\naVwhen\naVa\naVkind\naVword\natp2\na.");
        for (const auto& [member, names, type] :
             {std::tuple{"values_block_0", "Va\naVb", "float64"},
              {"when", "Vwhen", "datetime64[ms]"},
              {"kind", "Vkind", "int8"},
              {"word", "Vword", "bytes24"}}) {
            file.mark("/f/table", fmt::format("{}_kind", member),
                      fmt::format("(lp0\n{}\na.", names));
            file.mark("/f/table", fmt::format("{}_dtype", member), type);
        }
        file.mark("/f/table", "kind_meta", "category");
    });
    EXPECT_THAT(columns_of(*open()),
                ElementsAre("b: 2,4", "when: 1970-01-02,", "a: 1,3", "kind: v,", "word: ,x"));
}

TEST_F(ParallelPythonForms, PandasTimesAreDatesAndNatIsMissing) {
    write("d.h5", [](const Hdf5Writer& file) {
        file.put("/s/values", array_of<Index>({not_a_time, 5}));
        file.mark("/s/values", "value_type", "timedelta64");
        file.put("/s/index", array_of<Index>({0, 1}));
        file.mark("/s/index", "kind", "datetime64[s]");
        file.mark("/s", "pandas_type", "series");
    });
    EXPECT_THAT(columns_of(*open()),
                ElementsAre("values: ,5", "*index: 1970-01-01,1970-01-01T00:00:01"));
}

TEST_F(ParallelPythonForms, AstropyMasksHideTheirValues) {
    struct Row {
        std::array<float, 2> flux;
        std::array<std::uint8_t, 2> mask;
    };
    write("d.h5", [](const Hdf5Writer& file) {
        const std::array<Row, 2> rows{{{{1, 2}, {0, 1}}, {{3, 4}, {1, 0}}}};
        const hsize_t two = 2;
        file.put("t",
                 compound_of(sizeof(Row),
                             {{"flux", 0, h5::Id(H5Tarray_create2(H5T_NATIVE_FLOAT, 1, &two))},
                              {"flux.mask", offsetof(Row, mask),
                               h5::Id(H5Tarray_create2(H5T_NATIVE_B8, 1, &two))}}),
                 {2}, rows.data());
        file.put(
            "t.__table_column_meta__",
            array_of(Texts{"datatype:", "- {name: flux, unit: mJy, datatype: float32}", "meta:"}));
    });
    const auto source = open();
    EXPECT_EQ(source->layout().fields[1].units, "mJy");
    EXPECT_THAT(columns_of(*source), ElementsAre("flux[0]: 1,nan", "flux[1]: nan,4"));
    EXPECT_EQ(largest_difference(matrix_of(*source, {0, 1}, {0, 2}), Vector{1, NAN, NAN, 4}), 0);
}

TEST_F(ParallelPythonForms, AnnDataColumnsKeepTheirKindOnEveryPath) {
    write("d.h5", [](const Hdf5Writer& file) {
        file.put("X", counting({3, 2}));
        file.put("/var/symbol/codes", array_of<std::int8_t>({1, 0}));
        file.put("/var/symbol/categories", array_of(Texts{"A", "B"}));
        file.mark("/var/symbol", "encoding-type", "categorical");
        file.mark("/var", "_index", "symbol");
        file.put("/obs/count/values", array_of<Index>({5, 1, 7}));
        file.put("/obs/count/mask", array_of<std::uint8_t>({0, 1, 0}));
        file.mark("/obs/count", "encoding-type", "nullable-integer");
        file.put("/obs/day/codes", array_of<std::int8_t>({0, -1, 0}));
        file.put("/obs/day/categories", array_of(Texts{"1970-01-03 00:00:00"}));
        file.mark("/obs/day", "encoding-type", "categorical");
    });
    const Texts columns{"B: 0,2,4", "A: 1,3,5", "+count: 5,nan,7", "+day: 1970-01-03,,1970-01-03"};
    EXPECT_EQ(columns_of(*open({.wanted = {"count", "day"}})), columns);
    EXPECT_THAT(columns_of(*open({.dataset = "/obs/count"})), ElementsAre("x0: 5,,7"));
    EXPECT_THAT(columns_of(*open({.dataset = "/var/symbol"})), ElementsAre("x0: B,A"));
    run("subset d.h5 --rows 3 -o s.h5");
    EXPECT_THAT(result_of("describe s.h5 --columns count,day").get<Vector>("metrics/mean"),
                ElementsAre(6, 2));
}

TEST_F(ParallelPythonForms, AMatrixByColumnsGivesItsRowsWithinAnyBudget) {
    constexpr Index rows = 700;
    Matrix by_columns(30, rows);
    Vector expected;
    for (Index i = 0; i < rows * 30; ++i)
        expected.push_back(by_columns(i % 30, i / 30) =
                               Random(1).below(4, i) == 0 ? static_cast<double>(i) : 0);
    write("d.h5", [&](const Hdf5Writer& file) {
        put_compressed(file, "/X", by_columns);
        file.mark("/X", "encoding-type", "csc_matrix");
        file.mark("/X", "shape", array_of<Index>({rows, 30}));
    });
    std::vector<Index> fields(30);
    std::iota(fields.begin(), fields.end(), 0);
    const auto roomy = open();
    const auto tight = open({.cache_budget = 10'000});
    EXPECT_EQ(matrix_of(*roomy, fields, {0, rows}), expected);
    EXPECT_EQ(matrix_of(*tight, fields, {0, rows}), expected);
    EXPECT_LT(tight->cache_bytes(), roomy->cache_bytes());
}

TEST_F(ParallelPythonForms, CellRangersCellsAreTheRows) {
    Matrix cells(2, 3);
    cells(0, 2) = 5;
    cells(1, 0) = 7;
    write("d.h5", [&](const Hdf5Writer& file) {
        put_compressed(file, "/matrix", cells);
        file.put("/matrix/shape", array_of<int>({3, 2}));
        file.put("/matrix/barcodes", array_of(Texts{"AC", "GT"}));
        file.put("/matrix/features/name", array_of(Texts{"g", "g", "h"}));
        file.put("/matrix/features/feature_type", array_of(Texts{"Gene", "Gene", "Antibody"}));
    });
    const auto source = open();
    EXPECT_THAT(columns_of(*source),
                ElementsAre("g: 0,7", "g-1: 0,0", "h: 5,0", "*barcodes: AC,GT"));
    EXPECT_THAT(source->layout().warnings, ElementsAre(HasSubstr("1 of Antibody")));
    EXPECT_THAT(columns_of(*open({.transpose = true})),
                ElementsAre("AC: 0,0,5", "GT: 7,0,0", "*name: g,g,h"));
}

}  // namespace shoal::test
