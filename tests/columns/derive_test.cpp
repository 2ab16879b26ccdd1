#include <fmt/format.h>

#include <cmath>

#include "shoal/core/random.hpp"
#include "shoal/io/input.hpp"
#include "support/folder.hpp"

namespace shoal::test {
namespace {

constexpr const char* objects =
    "id,mag_u,mag_g,flags,kind,body mass,when\n"
    "1152921504606846977,21,20,4,star,1,2020-01-15\n"
    "1152921504606846978,22,19,5,Trinidad and Tobago,2,2020-02-29\n"
    "1152921504606846979,-1,18,0,galaxy,3,2020-12-31T18:00\n"
    "1152921504606846980,19,20,,star,4,\n"
    "1152921504606846981,25,21,2,kind,5,2021-07-01\n";

}  // namespace

class ParallelDerive : public InFolder {
protected:
    ParallelDerive() { save_text("d.csv", objects); }

    static Input open(DataOptions options, const std::string& file = "d.csv") {
        static Team team(world(), 2);
        return open_input(team, {file}, std::move(options),
                          {.takes_missing = true, .takes_categories = true});
    }

    static std::vector<Index> passing(const std::string& condition) {
        const auto mark = [](const Block& block, std::span<Index> marks) {
            for (Index i = 0; i < block.rows(); ++i) marks[block.global_row(i)] = 1;
        };
        return count_over(*open({.where = {condition}}).table, 5, mark);
    }

    static std::vector<std::string> features(DataOptions options,
                                             const std::string& file = "d.csv") {
        return open(std::move(options), file).table->schema().names();
    }

    /// Rows whose target is 3 (x0 - x1) + 1.
    static void save_colours(const std::string& path, Index rows) {
        Matrix x(rows, 3);
        Random(1).fill_normal(x.values());
        Vector y(rows);
        for (Index i = 0; i < rows; ++i) y[i] = 3 * (x(i, 0) - x(i, 1)) + 1;
        save(path, with(with({}, "X", x), "y", y));
    }
};

TEST_F(ParallelDerive, TheShortFormOfAConditionKeepsItsMeaning) {
    EXPECT_THAT(passing("kind==star"), ElementsAre(1, 0, 0, 1, 0));
    EXPECT_THAT(passing("kind = Trinidad and Tobago"), ElementsAre(0, 1, 0, 0, 0));
    EXPECT_THAT(passing("kind==kind"), ElementsAre(0, 0, 0, 0, 1));
    EXPECT_THAT(passing("body mass>=4"), ElementsAre(0, 0, 0, 1, 1));
    EXPECT_THAT(passing("when>=2021"), ElementsAre(0, 0, 0, 0, 1));
}

TEST_F(ParallelDerive, AnyOtherConditionIsAnExpression) {
    EXPECT_THAT(passing("kind==`kind`"), ElementsAre(1, 1, 1, 1, 1));
    EXPECT_THAT(passing("kind=='star' or kind=='galaxy'"), ElementsAre(1, 0, 1, 1, 0));
    EXPECT_THAT(passing("kind=='star' and isna(flags)"), ElementsAre(0, 0, 0, 1, 0));
    EXPECT_THAT(passing("mag_u<mag_g"), ElementsAre(0, 0, 1, 1, 0));
    EXPECT_THAT(passing("mag_u/mag_g>1.1"), ElementsAre(0, 1, 0, 0, 1));
    EXPECT_THAT(passing("flags & 4"), ElementsAre(1, 1, 0, 0, 0));
    EXPECT_THAT(passing("not flags & 4"), ElementsAre(0, 0, 1, 0, 1));
    EXPECT_THAT(passing("id % 2 == 1 and `body mass` < 5"), ElementsAre(1, 0, 1, 0, 0));
    EXPECT_THAT(passing("month(when) in (12, 1)"), ElementsAre(1, 0, 1, 0, 0));
    EXPECT_THAT(open({.where = {"kind in ('star', 'galxy')"}}).warnings,
                testing::Contains(HasSubstr("no row has 'galxy'")));

    const auto refused = [](const std::string& text) { return refusal_of([&] { passing(text); }); };
    EXPECT_THAT(refused("kind!=star and mag_u>1"), HasSubstr("no column 'star'"));
    for (const char* as_in_pandas :
         {"flags>=1 & flags<=4", "flags==0 | flags", "isna(when) & flags>0"})
        EXPECT_THAT(refused(as_in_pandas), HasSubstr("brackets")) << as_in_pandas;
    EXPECT_THAT(passing("(flags>=1) & (flags<=4)"), ElementsAre(1, 0, 0, 0, 1));
    EXPECT_THAT(passing("0 < (flags & 6) < 4"), ElementsAre(0, 0, 0, 0, 1));
    EXPECT_THAT(
        refusal_of([] { open({.where = {"kind!=star and ok"}, .derive = {"ok=flags>0"}}); }),
        HasSubstr("no column 'star'"));
    EXPECT_THAT(refused("body mas>1"), HasSubstr("Did you mean 'body mass'"));
    EXPECT_THAT(refused("flags"), HasSubstr("in quotes for the shell"));
    EXPECT_THAT(refused("mag_u/2 & 1"), HasSubstr("d.csv, line 2: "));
}

TEST_F(ParallelDerive, ADerivedColumnHasTheTypeOfItsValues) {
    run("subset d.csv --na -1 --derive next=id+1 --derive red=colour>1 --derive colour=mag_u-mag_g "
        "--derive later=when+1 --derive m=month(when) --derive same=kind -o all.csv");
    // The mark -1 is a gap in mag_u, and no gap in the colour.
    EXPECT_THAT(text_of("all.csv"),
                AllOf(HasSubstr("when,next,colour,red,later,m,same\n"),
                      HasSubstr(",1152921504606846978,1,0,2020-01-16T00:00:00,1,star\n"),
                      HasSubstr(",1152921504606846980,,,2021-01-01T18:00:00,12,galaxy\n"),
                      HasSubstr(",1152921504606846981,-1,0,,,star\n")));
    const Record described = result_of("describe d.csv --na -1 --derive c=mag_u-mag_g --columns c");
    EXPECT_THAT(described.get<Vector>("metrics/min"), ElementsAre(-1));
}

TEST_F(ParallelDerive, ABadDefinitionIsExplained) {
    EXPECT_THAT(refusal("describe d.csv --derive mag_u>=1"), HasSubstr("a name, = and"));
    EXPECT_THAT(refusal("describe d.csv --derive flags=1"), HasSubstr("already"));
    EXPECT_THAT(refusal("describe d.csv --derive a=1 --derive a=2"), HasSubstr("twice"));
    EXPECT_THAT(refusal("describe d.csv --derive a=b --derive b=a"), HasSubstr("no column 'a'"));
    EXPECT_THAT(refusal("describe d.csv --derive a=id*id --carry a --where a>0"),
                HasSubstr("line 2: the derived column a is 1329"));
    EXPECT_THAT(refusal("describe d.csv --derive a=1/flags"),
                HasSubstr("line 4: column a is infinite"));
    EXPECT_THAT(result_of("describe d.csv --derive a=1/flags --columns a --na inf --na 0.5")
                    .get<std::vector<Index>>("metrics/missing"),
                ElementsAre(2));
}

TEST_F(ParallelDerive, AModelKeepsWhatItsFeaturesNeed) {
    save_colours("train.h5", 5000);
    const std::string fit =
        "fit linear train.h5 --derive c=2*half --derive half=(x0-x1)/2 --derive w=1+abs(x2) "
        "--derive t=y-1 --target t --weights w --columns x2,c";
    const Record model = result_of(fit);
    EXPECT_THAT(differences(model, serial_result_of(fit)), testing::IsEmpty());
    EXPECT_THAT(model.get<std::vector<std::string>>("model/input/derived"),
                ElementsAre("c=2*half", "half=(x0-x1)/2", "t=y-1"));

    run(fit + " -o model.h5");
    EXPECT_LT(result_of("predict model.h5 train.h5").get<double>("metrics/mse"), 1e-20);
    save("new.h5", Matrix(2, 3, Vector{5, 1, 9, 0, 2, 9}));
    const auto predicted = [](const std::string& data) {
        return result_of("predict model.h5 " + data).get<Vector>("rows/prediction");
    };
    EXPECT_LT(largest_difference(predicted("new.h5"), Vector{12, -6}), 1e-9);
    EXPECT_LT(largest_difference(predicted("new.h5 --derive half=x0"), Vector{30, 0}), 1e-9);
}

TEST_F(ParallelDerive, NewRowsMayHaveTheDerivedColumnOrItsOperands) {
    run("fit linear d.csv --derive c=mag_u-mag_g --derive y=2*c --target y --columns c -o "
        "model.h5");
    const auto predicted = [](const std::string& text) {
        save_text("new.csv", text);
        return result_of("predict model.h5 new.csv").get<Vector>("rows/prediction").front();
    };
    EXPECT_NEAR(predicted("c,other\n4,0\n"), 8, 1e-9);
    EXPECT_NEAR(predicted("c,mag_u,mag_g\n4,9,8\n"), 2, 1e-9);
    save_text("new.csv", "mag_u,g\n9,8\n");
    EXPECT_THAT(refusal("predict model.h5 new.csv"),
                AllOf(HasSubstr("the model derives"), HasSubstr("no column 'mag_g'")));
}

TEST_F(ParallelDerive, ADerivedKeyGivesAnomalies) {
    std::string text = "when,x\n";
    for (Index i = 0; i < 48; ++i)
        text += fmt::format("{}-{:02}-10,{}\n", 2000 + i / 12, 1 + i % 12, 100 * (i % 12) + i / 12);
    save_text("t.csv", text);
    run("fit center t.csv --derive m=month(when) --by m --drop when -o model.h5");
    const Matrix anomalies = result_of("predict model.h5 t.csv").get<Matrix>("rows/features");
    ASSERT_EQ(anomalies.columns(), 1);
    for (Index i = 0; i < 48; ++i) EXPECT_EQ(anomalies(i, 0) + 1.5, i / 12);

    run("fit center t.csv --derive m=month(when) --where m<12 --by m --drop when -o most.h5");
    EXPECT_THAT(run("predict most.h5 t.csv -o new.h5"),
                AllOf(HasSubstr("groups that the model has not seen"), HasSubstr("rows: 12")));
}

TEST_F(ParallelDerive, ALargeConstantBringsDoublePrecision) {
    save("f.h5", with({}, "X", Array(Type::f32, {3, 1})));
    const auto precision_with = [](const std::string& definition) {
        return open({.derive = {definition}}, "f.h5").table->schema().precision;
    };
    EXPECT_EQ(precision_with("celsius=x0-273.15"), Precision::float32);
    EXPECT_EQ(precision_with("julian=x0+2459000"), Precision::float64);
}

TEST_F(ParallelDerive, ExpressionsReachDatasetsBesideTheTable) {
    save_colours("d.h5", 3000);
    const Vector y = load("d.h5").get<Vector>("y");
    const Matrix x = load("d.h5").get<Matrix>("X");
    Index count = 0;
    for (Index i = 0; i < 3000; ++i) count += x(i, 0) < y[i] ? 1 : 0;
    for (const char* condition : {"x0<y", "y-x0>0", "y/abs(x0)>x0/abs(x0)", "x0<`/y`"})
        EXPECT_EQ(open({.where = {condition}}, "d.h5").table->rows(), count) << condition;
}

TEST_F(ParallelDerive, PatternsAndMasksChooseColumns) {
    EXPECT_THAT(features({.columns = {"flags,mag_*"}}), ElementsAre("flags", "mag_u", "mag_g"));
    EXPECT_THAT(features({.drop = {"*_?", "[bw]*"}, .carry = {"i*"}}),
                ElementsAre("flags", "kind"));
    EXPECT_THAT(refusal_of([] { features({.columns = {"flux*"}}); }), HasSubstr("'flux*'"));
    save_text("odd.csv", "a*,ab,c\n1,2,3\n");
    EXPECT_THAT(features({.columns = {"a*"}}, "odd.csv"), ElementsAre("a*"));

    Record file = with({}, "X", Matrix(6, 3));
    file.set("var/kept", std::vector<std::int8_t>{1, 0, 1});
    file.set("var/score", Vector{1, 0.5, 1});
    file.set("obs/depth_a", Vector(6));
    save("d.h5", file);
    EXPECT_THAT(features({.columns = {"/var/kept"}}, "d.h5"), ElementsAre("x0", "x2"));
    EXPECT_THAT(features({.drop = {"/var/kept"}}, "d.h5"), ElementsAre("x1"));
    EXPECT_THAT(features({.columns = {"x1,/obs/depth_a"}}, "d.h5"),
                ElementsAre("x1", "/obs/depth_a"));
    EXPECT_THAT(features({.columns = {"depth_*"}}, "d.h5"), ElementsAre("depth_a"));
    EXPECT_THAT(features({.columns = {"*"}, .where = {"depth_a==0"}}, "d.h5"),
                ElementsAre("x0", "x1", "x2"));
    EXPECT_THAT(refusal("describe d.h5 --columns /var/score"), HasSubstr("holds 0.5"));
    file.set("var/kept", std::vector<std::int8_t>{1, 1, 1});
    save("e.h5", file);
    EXPECT_THAT(refusal("describe d.h5 e.h5 --columns /var/kept"), HasSubstr("e.h5:/var/kept"));
}

}  // namespace shoal::test
