#include <cmath>

#include "shoal/io/input.hpp"
#include "support/folder.hpp"
#include "table/rows/sampling.hpp"

namespace shoal::test {
namespace {

using Texts = std::vector<std::string>;

constexpr const char* survey =
    ",a,b,kind,code,w,y\n"
    "r0,1,10,cat,10,1,no\n"
    "r1,2,NA,dog,9,2,yes\n"
    "r2,3,30,cat,10,1,\n"
    "r3,-9999,40,,9,3,no\n"
    "r4,5,55,ant,9,1,yes\n"
    "r5,6,61,dog,10,1,no\n";

}  // namespace

class ParallelSelection : public InFolder {
protected:
    ParallelSelection() { save_text("d.csv", survey); }

    Input open(const DataOptions& options, DataUse use = {}) {
        use.takes_missing = use.takes_categories = true;
        return open_input(team_, {"d.csv"}, options, use);
    }

    static std::vector<Index> kept_rows(const Table& table) {
        return least_rows(table, 100, [](const Block& block, double* keys) {
            for (Index i = 0; i < block.rows(); ++i)
                keys[i] = static_cast<double>(block.global_row(i));
        });
    }

private:
    Team team_{world(), 2};
};

TEST_F(ParallelSelection, CategoriesHaveOneSortedListOfLevels) {
    const Input input = open({.columns = {"kind,code", "a"}, .categorical = {"code"}});
    const Schema& schema = input.table->schema();
    EXPECT_THAT(schema.names(), ElementsAre("kind", "code", "a"));
    EXPECT_THAT(schema.features[0].levels, ElementsAre("ant", "cat", "dog"));
    EXPECT_THAT(schema.features[1].levels, ElementsAre("9", "10"));
    EXPECT_EQ(largest_difference(fetch_rows(*input.table, {0, 3}).values(),
                                 Vector{1, 1, 1, NAN, 0, -9999}),
              0);
    EXPECT_EQ(unpack<Schema>(pack(schema)).features, schema.features);
}

TEST_F(ParallelSelection, ATargetIsClassesOrANumber) {
    const auto target_of = [&](const DataOptions& options) {
        return *open(options, {.needs_target = true}).table->schema().target;
    };
    EXPECT_THAT(target_of({.target = "y"}).levels, ElementsAre("no", "yes"));
    EXPECT_THAT(target_of({.target = "code"}).labels().to_vector<Index>(), ElementsAre(9, 10));
    EXPECT_FALSE(
        target_of({.target = "code", .task = DataOptions::Task::regression}).is_category());
    EXPECT_THAT(refusal_of([&] { target_of({}); }), HasSubstr("--target"));

    const Input input = open({.target = "y", .weights = "w"}, {.needs_target = true});
    EXPECT_THAT(input.table->schema().names(), ElementsAre("a", "b", "kind", "code"));
    EXPECT_THAT(input.warnings, testing::Contains(HasSubstr("1 with no target")));
    const Vector weight_of_class = reduce(*input.table, 2, [](const Block& block, Partial sums) {
        for (Index i = 0; i < block.rows(); ++i)
            sums[static_cast<Index>(block.target[i])] += block.weight(i);
    });
    EXPECT_THAT(weight_of_class, ElementsAre(5, 3));
}

TEST_F(ParallelSelection, FiltersAndMissingValuesDropRows) {
    EXPECT_THAT(kept_rows(*open({.where = {"b>=30", "kind != cat"}}).table), ElementsAre(4, 5));
    EXPECT_THAT(kept_rows(*open({.format = {.na = {"-9999"}},
                                 .columns = {"a,b"},
                                 .missing = DataOptions::Missing::drop})
                               .table),
                ElementsAre(0, 2, 4, 5));
    const Input narrowed = open({.missing = DataOptions::Missing::drop_columns, .where = {"a!=2"}});
    EXPECT_THAT(narrowed.table->schema().names(), ElementsAre("a", "b", "code", "w"));
    EXPECT_EQ(narrowed.table->rows(), 5);
    EXPECT_THAT(refusal_of([&] { open({.where = {"a>99"}}); }), HasSubstr("6 by --where"));
    EXPECT_THAT(refusal_of([&] { open({.where = {"a"}}); }), HasSubstr("no condition"));
    EXPECT_THAT(refusal_of([&] { open({.where = {"a<x"}}); }), HasSubstr("no column 'x'"));
}

TEST_F(ParallelSelection, FaultsNameTheirPlaceAndTheWayOut) {
    EXPECT_THAT(refusal("fit pca d.csv"), AllOf(HasSubstr("kind, y"), HasSubstr("--drop")));
    EXPECT_THAT(refusal("fit pca d.csv --columns a,b"),
                AllOf(HasSubstr("line 3"), HasSubstr("column b"), HasSubstr("--missing")));
    EXPECT_THAT(refusal("fit pca d.csv --columns a,cade"), HasSubstr("Did you mean 'code'?"));
    save_text("d.csv", "a,b\n1,2\n3,-inf\n4,4\n");
    EXPECT_THAT(refusal("describe d.csv"), AllOf(HasSubstr("line 3"), HasSubstr("b is infinite")));
    EXPECT_THAT(result_of("describe d.csv --na=-inf").get<std::vector<Index>>("metrics/missing"),
                ElementsAre(0, 1));
}

TEST_F(ParallelSelection, ResultsJoinBackToTheirRows) {
    const Record all = result_of(
        "fit kmeans d.csv --k 1 --columns a,b --na -9999 --missing drop --carry kind,code "
        "--outputs cluster");
    EXPECT_THAT(all.get<Texts>("rows/id"), ElementsAre("r0", "r1", "r2", "r3", "r4", "r5"));
    EXPECT_THAT(all.get<std::vector<Index>>("rows/cluster"), ElementsAre(0, -1, 0, -1, 0, 0));
    EXPECT_EQ(all.at("rows/code").type(), Type::i64);
    run("export result.h5 -o rows.csv");
    EXPECT_EQ(text_of("rows.csv"),
              "id,cluster,code,kind\nr0,0,10,cat\nr1,-1,9,dog\nr2,0,10,cat\nr3,-1,9,\nr4,0,9,"
              "ant\nr5,0,10,dog\n");
    run("predict result.h5 d.csv --missing drop --carry kind,code --outputs cluster -o direct.csv");
    EXPECT_EQ(text_of("direct.csv"), text_of("rows.csv"));
    run("export result.h5 --dataset /model/centers -o centers.csv");
    EXPECT_EQ(text_of("centers.csv"), "a,b\n3.75,39\n");
}

TEST_F(ParallelSelection, LargeIdentifiersStayExactAndTextStaysText) {
    save_text("d.csv",
              "x,source,a/b,cluster\n1,4611686018427387905,=1+1,7\n2,4611686018427387906,\"-2, "
              "\"\"b\"\"\",7\n3,4611686018427387907,-5,7\n");
    run("fit kmeans d.csv --k 1 --carry source,a/b,cluster --where source!=4611686018427387906 "
        "--outputs cluster -o r.h5");
    run("export r.h5 -o r.csv");
    EXPECT_EQ(text_of("r.csv"),
              "a/b,cluster,input_cluster,source\n'=1+1,0,7,4611686018427387905\n"
              "\"'-2, \"\"b\"\"\",-1,7,4611686018427387906\n-5,0,7,4611686018427387907\n");
}

TEST_F(ParallelSelection, ACarriedDistanceKeepsThePathThatItHadInTheFirstRelease) {
    save_text("d.csv", "x,distance\n1,70\n5,80\n");
    const Record all = result_of("fit kmeans d.csv --k 1 --carry distance");
    EXPECT_THAT(all.at("rows/distance").to_vector<double>(), ElementsAre(70, 80));
    EXPECT_THAT(all.at("rows/center_distance").to_vector<double>(), ElementsAre(2, 2));
}

TEST_F(ParallelSelection, PredictMatchesColumnsByNameOrElseByPosition) {
    run("fit pca d.csv --columns a,code -o model.h5");
    const auto scores = load("model.h5").get<Matrix>("rows/scores");
    save_text("named.csv", "code,extra,a\n10,0,1\n");
    save("unnamed.h5", Matrix(1, 2, {1, 10}));
    for (const std::string file : {"named.csv", "unnamed.h5"}) {
        EXPECT_EQ(largest_difference(
                      result_of("predict model.h5 " + file).get<Matrix>("rows/scores").row(0),
                      scores.row(0)),
                  0);
    }
    save_text("ab.csv", "a,b\n1,10\n2,30\n4,31\n");
    save("ab.h5", Matrix(3, 2, {1, 10, 2, 30, 4, 31}));
    save("iba.h5", Matrix(3, 3, {7, 10, 1, 8, 30, 2, 9, 31, 4}));
    run("fit pca ab.csv --columns b,a -o swapped.h5");
    for (const std::string data : {"ab.h5", "iba.h5 --drop x0", "ab.h5 --columns x1,x0"}) {
        EXPECT_EQ(result_of("predict swapped.h5 " + data).at("rows/scores"),
                  load("swapped.h5").at("rows/scores"))
            << data;
    }
    run("transform swapped.h5 swapped.h5 --inverse -o back.csv");
    EXPECT_THAT(text_of("back.csv"), testing::StartsWith("b,a\n"));
    save_text("lacking.csv", "code,b\n10,0\n");
    EXPECT_THAT(refusal("predict model.h5 lacking.csv"), HasSubstr("no column 'a'"));
}

TEST_F(ParallelSelection, AFieldWithLandComesBackInItsShape) {
    Matrix field = normal_rows(40, 6);
    for (Index i = 0; i < 40; ++i) field(i, 4) = NAN;
    save("d.h5", with(with({}, "X", Array(std::span<const double>(field.values()), {40, 2, 3})),
                      "area", Matrix(2, 3, {1, 4, 9, 1, NAN, 1})));
    run("fit pca d.h5 --missing drop-columns --standardize --column-weights d.h5:/area -o "
        "model.h5");
    EXPECT_NEAR(load("model.h5").get<double>("metrics/total_variance"), 16, 1e-12);
    const Array back = result_of("transform model.h5 model.h5 --dataset /rows/scores --inverse")
                           .at("rows/features");
    EXPECT_THAT(back.shape(), ElementsAre(40, 2, 3));
    EXPECT_LT(largest_difference(back.to_vector<double>(), field.values()), 1e-12);
    EXPECT_EQ(result_of("predict model.h5 d.h5").at("rows/scores"),
              load("model.h5").at("rows/scores"));
}

TEST_F(ParallelSelection, CodesKeepTheirSpellingAndDroppedRowsTheirLines) {
    save_text("d.csv", "a,b,sku\n1,2,1.10\n,3,1.1\n4,9,12E3\n5,5,1.1\n");
    EXPECT_THAT(open({.categorical = {"sku"}}).table->schema().features[2].levels,
                ElementsAre("1.1", "1.10", "12E3"));
    run("fit pca d.csv --drop sku --missing drop -o r.h5");
    run("export r.h5 -o r.csv");
    EXPECT_EQ(result_of("describe r.csv").get<Index>("metrics/rows"), 4);
}

TEST_F(ParallelSelection, NumPysHeaderNamesTheColumns) {
    save_text("d.csv", "# ra dec\n1.5e+00 2.0e+00\n3.5e+00 4.0e+00\n");
    EXPECT_THAT(open({}).table->schema().names(), ElementsAre("ra", "dec"));
}

TEST_F(ParallelSelection, AnIdentifierGetsAWarning) {
    std::string text = "serial,count\n";
    for (int i = 0; i < 200; ++i)
        text += std::to_string(1000 + i) + ',' + std::to_string(i % 9) + '\n';
    save_text("d.csv", text);
    EXPECT_THAT(open({}).warnings, ElementsAre(HasSubstr("serial looks like an identifier")));
    EXPECT_THAT(open({.carry = {"serial"}}).warnings, ElementsAre());
}

TEST_F(ParallelSelection, AFolderOrAPatternGivesItsFilesInNaturalOrder) {
    world().on_root([] { std::filesystem::create_directory("parts"); });
    for (const std::string name : {"part-10.csv", "part-2.csv", "README.md", ".hidden.csv"})
        save_text("parts/" + name, "a\n1\n");
    for (const std::string word : {"parts", "parts/part-*"}) {
        EXPECT_THAT(find_files(world(), {word, "d.csv"}),
                    ElementsAre("parts/part-2.csv", "parts/part-10.csv", "d.csv"));
    }
    EXPECT_THAT(refusal("describe parts/*.h5"), HasSubstr("no file matches"));
    EXPECT_THAT(refusal("import parts --force -o parts/part-2.csv"), HasSubstr("is an input"));
}

TEST_F(ParallelSelection, AnImportedTableGivesTheSameBits) {
    run("import d.csv -o d.h5");
    for (const std::string line : {"describe --crosstab kind,code ",
                                   "fit pca --columns a,b --missing drop --carry code,y "}) {
        EXPECT_THAT(differences(result_of(line + "d.csv"), result_of(line + "d.h5")), ElementsAre())
            << line;
    }
    save_text("typo.csv", "a\n1\n2\n3\n4\n5\n6\n7\n8\n9\n1O\n");
    EXPECT_THAT(refusal("import typo.csv"), HasSubstr("1O"));
    EXPECT_THAT(run("import typo.csv --categorical a -o typo.h5"), HasSubstr("10 rows"));
}

}  // namespace shoal::test
