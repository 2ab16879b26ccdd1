#include <arrow/api.h>
#include <arrow/io/file.h>
#include <arrow/json/from_string.h>
#include <fmt/format.h>
#include <parquet/arrow/writer.h>

#include <cmath>

#include "io/source/open_source.hpp"
#include "support/folder.hpp"
#include "support/sources.hpp"

namespace shoal::test {

class ParallelParquet : public InFolder {
protected:
    struct JsonColumn {
        std::string name;
        std::shared_ptr<arrow::DataType> type;
        std::string values;
    };

    static void write(const std::string& path, const std::vector<JsonColumn>& columns,
                      Index group_rows = 2, const std::string& pandas_notes = "") {
        world().agree([] {});
        world().on_root([&] {
            arrow::FieldVector fields;
            arrow::ArrayVector arrays;
            for (const JsonColumn& column : columns) {
                fields.push_back(arrow::field(column.name, column.type));
                arrays.push_back(
                    arrow::json::ArrayFromJSONString(column.type, column.values).ValueOrDie());
            }
            const auto schema =
                arrow::schema(fields, arrow::key_value_metadata({"pandas"}, {pandas_notes}));
            EXPECT_TRUE(parquet::arrow::WriteTable(
                            *arrow::Table::Make(schema, arrays), arrow::default_memory_pool(),
                            arrow::io::FileOutputStream::Open(path).ValueOrDie(), group_rows,
                            parquet::default_writer_properties(),
                            parquet::ArrowWriterProperties::Builder().store_schema()->build())
                            .ok());
        });
    }

    std::unique_ptr<Source> open(const Texts& paths = {"d.parquet"}) {
        return open_source(team_, paths, {});
    }

private:
    Team team_{world(), 2};
};

TEST_F(ParallelParquet, EveryTypeKeepsItsValuesAndNulls) {
    write("d.parquet",
          {{"real", arrow::float32(), "[1.5, null, 3]"},
           {"id", arrow::int64(), "[1152921504606846977, null, 3]"},
           {"small", arrow::uint8(), "[1, 2, 255]"},
           {"flag", arrow::boolean(), "[true, null, false]"},
           {"word", arrow::large_utf8(), R"(["NA", null, "é"])"},
           {"kind", arrow::dictionary(arrow::int8(), arrow::utf8()), R"(["u", "v", null])"},
           {"day", arrow::date32(), "[1, null, -1]"},
           {"time", arrow::timestamp(arrow::TimeUnit::MILLI, "+02:00"), "[0, 43200000, null]"},
           {"price", arrow::decimal128(5, 2), R"(["1.10", null, "-3.25"])"},
           {"xy", arrow::fixed_size_list(arrow::int32(), 2), "[[1, 2], [3, null], [5, 6]]"},
           {"v", arrow::list(arrow::float64()), "[[1, 2], [3, 4], [5, 6]]"},
           {"s", arrow::struct_({arrow::field("a", arrow::int16())}),
            R"([{"a": 1}, null, {"a": 3}])"},
           {"ragged", arrow::list(arrow::int8()), "[[1], [2], [3, 4]]"},
           {"__index_level_0__", arrow::utf8(), R"(["p", "q", "r"])"}},
          2, R"({"index_columns": ["__index_level_0__"]})");
    const auto source = open();
    EXPECT_EQ(
        columns_of(*source),
        (Texts{"real: 1.5,nan,3", "id: 1152921504606846977,,3", "small: 1,2,255", "flag: 1,nan,0",
               "word: NA,,é", "kind: u,v,", "day: 1970-01-02,,1969-12-31",
               "time: 1970-01-01,1970-01-01T12:00:00,", "price: 1.1,nan,-3.25", "xy[0]: 1,3,5",
               "xy[1]: 2,nan,6", "v[0]: 1,3,5", "v[1]: 2,4,6", "s.a: 1,nan,3", "*index: p,q,r"}));
    EXPECT_EQ(largest_difference(matrix_of(*source, {7, 6, 12, 1}, {1, 3}),
                                 Vector{0.5, NAN, 4, NAN, NAN, -1, 6, 3}),
              0);
    EXPECT_THAT(source->layout().warnings, ElementsAre(HasSubstr("left out ragged")));
}

TEST_F(ParallelParquet, RowGroupsAndShardsGiveTheBitsOfOneTable) {
    Matrix whole(30'000, 2);
    for (Index i = 0; i < 60'000; ++i) whole.data()[i] = std::sin(static_cast<double>(i));
    const auto columns_in = [&](Range rows) {
        std::vector<JsonColumn> columns;
        for (const Index j : {0, 1}) {
            Texts cells;
            for (Index i = rows.begin; i < rows.end; ++i)
                cells.push_back(fmt::format("{}", whole(i, j)));
            columns.push_back(
                {fmt::format("x{}", j), arrow::float64(), '[' + join(cells, ",") + ']'});
        }
        return columns;
    };
    write("a.parquet", columns_in({0, 25'000}), 11'111);
    write("b.parquet", columns_in({25'000, 30'000}), 700);
    save("d.h5", whole);
    EXPECT_EQ(result_of("fit pca a.parquet b.parquet --threads 2").at("rows/scores"),
              result_of("fit pca d.h5").at("rows/scores"));
}

TEST_F(ParallelParquet, AShardMayLackAColumnsValuesOrTheIndex) {
    write("a.parquet", {{"s", arrow::null(), "[null]"}, {"n", arrow::int8(), "[1]"}});
    write("b.parquet", {{"s", arrow::utf8(), R"(["x"])"},
                        {"n", arrow::null(), "[null]"},
                        {"__index_level_0__", arrow::int64(), "[7]"}});
    EXPECT_THAT(columns_of(*open({"a.parquet", "b.parquet"})), ElementsAre("s: ,x", "n: 1,nan"));
}

TEST_F(ParallelParquet, WhatDoesNotFitIsRefusedByName) {
    write("d.parquet",
          {{"v", arrow::list(arrow::int8()), "[[1], [2, 3, 4]]"}, {"x", arrow::int8(), "[1, 2]"}});
    EXPECT_THAT(refusal("describe d.parquet"),
                AllOf(HasSubstr("column v"), HasSubstr("differ in length")));
    EXPECT_THAT(run("describe d.parquet --columns x"), HasSubstr("2 rows"));
    write("a.parquet", {{"t", arrow::date32(), "[1]"}});
    write("b.parquet", {{"t", arrow::int32(), "[1]"}});
    EXPECT_THAT(refusal("describe a.parquet b.parquet"), HasSubstr("the date column t"));
    save_text("short.parquet", text_of("a.parquet").substr(0, 100));
    EXPECT_THAT(refusal("describe short.parquet"), HasSubstr("cut short"));
}

}  // namespace shoal::test
