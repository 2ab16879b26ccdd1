#include <cmath>

#include "support/folder.hpp"

namespace shoal::test {

class ParallelSteps : public InFolder {
protected:
    ParallelSteps() {
        save_text("d.csv", "a,b,site\n1,-250,n\n3,NA,n\n3,50,s\n9,50,s\nNA,20,s\n4,10,\n");
    }

    /// One column of what the command makes.
    static Vector made(const std::string& line, Index column) {
        const auto features = result_of(line).get<Matrix>("rows/features");
        Vector values;
        for (Index i = 0; i < features.rows(); ++i) values.push_back(features(i, column));
        return values;
    }

    static void expect_column(const std::string& line, Index column, const Vector& expected) {
        EXPECT_LT(largest_difference(made(line, column), expected), 1e-12) << line;
    }

    static std::string header_of(const std::string& line) {
        run(line + " --force -o step.h5");
        run("predict step.h5 d.csv --force -o out.csv");
        const std::string text = text_of("out.csv");
        return text.substr(0, text.find('\n'));
    }
};

TEST_F(ParallelSteps, ScalingLeavesGapsAndCategories) {
    const double sd = std::sqrt(36 / 5.0);
    expect_column("fit standardize d.csv", 0, {-3 / sd, -1 / sd, -1 / sd, 5 / sd, NAN, 0});
    expect_column("fit standardize d.csv", 2, {0, 0, 1, 1, 1, NAN});
    expect_column("fit minmax d.csv", 1, {0, NAN, 1, 1, 0.9, 26 / 30.0});
    expect_column("fit decimal d.csv", 1, {-0.25, NAN, 0.05, 0.05, 0.02, 0.01});
    expect_column("fit log d.csv --drop b --offset 1", 0,
                  {std::log(2), std::log(4), std::log(4), std::log(10), NAN, std::log(5)});
    expect_column("fit normalize d.csv --total 10", 0,
                  {-10 / 249.0, 10, 30 / 53.0, 90 / 59.0, NAN, 40 / 14.0});
    EXPECT_THAT(refusal("fit log d.csv"), HasSubstr("d.csv, line 2: column b is -250"));
}

TEST_F(ParallelSteps, AColumnThatIsConstantButForRoundingComesOutAsZeros) {
    save_text("d.csv", "c,x\n0.3,1\n0.30000000000000004,2\n0.29999999999999993,3\n");
    for (const std::string step : {"standardize", "minmax", "center"}) {
        const auto features = result_of("fit " + step + " d.csv").get<Matrix>("rows/features");
        EXPECT_THAT((std::array{features(0, 0), features(1, 0), features(2, 0)}),
                    ElementsAre(0, 0, 0))
            << step;
        EXPECT_GE(features(2, 1), 1) << step;
    }
}

TEST_F(ParallelSteps, ImputeUsesTheGroupWhereThereIsOne) {
    expect_column("fit impute d.csv", 0, {1, 3, 3, 9, 4, 4});
    expect_column("fit impute d.csv", 2, {0, 0, 1, 1, 1, 1});
    expect_column("fit impute d.csv --with median", 1, {-250, 20, 50, 50, 20, 10});
    expect_column("fit impute d.csv --with mode", 1, {-250, 50, 50, 50, 20, 10});
    expect_column("fit impute d.csv --by site", 0, {1, 3, 3, 9, 6, 4});
    expect_column("fit impute d.csv --by site --with median", 1, {-250, -250, 50, 50, 20, 10});
    expect_column("fit impute d.csv --by site --with mode", 0, {1, 3, 3, 9, 3, 4});
}

TEST_F(ParallelSteps, ImputeByRegressionRecoversALinearRelation) {
    Matrix x = normal_rows(200, 4);
    for (Index i = 0; i < 200; ++i) x(i, 3) = 5 + 2 * x(i, 0) - x(i, 1);
    const Matrix whole = x;
    for (Index i = 0; i < 200; i += 9) x(i, i % 2 == 0 ? 3 : 0) = NAN;
    save("x.h5", x);
    EXPECT_LT(
        largest_difference(
            result_of("fit impute x.h5 --with regression").get<Matrix>("rows/features").values(),
            whole.values()),
        1e-6);
}

TEST_F(ParallelSteps, CenterTakesItsGroupsOutOfTheFeatures) {
    expect_column("fit center d.csv --by site", 0, {-1, 1, -3, 3, NAN, 0});
    save_text("new.csv", "site,b,a\ns,0,0\nunheard,0,0\n");
    run("fit center d.csv --by site -o center.h5");
    expect_column("predict center.h5 new.csv", 0, {-6, -4});
    EXPECT_EQ(header_of("fit center d.csv --by site"), "a,b");
}

TEST_F(ParallelSteps, NewColumnsAreNamedAndSplicedInPlace) {
    EXPECT_EQ(header_of("fit dummies d.csv"), "a,b,site=n,site=s");
    EXPECT_EQ(header_of("fit poly d.csv --degree 3"), "a,b,site,a^2,b^2,a^3,b^3");
    EXPECT_EQ(header_of("fit poly d.csv --drop site --degree 3 --interactions"),
              "a,b,a^2,a*b,b^2,a^3,a^2*b,a*b^2,b^3");
    expect_column("fit poly d.csv --drop site --degree 3 --interactions", 6,
                  {-250, NAN, 450, 4050, NAN, 160});
    EXPECT_EQ(header_of("fit minmax d.csv --step impute --step poly:columns=a --step "
                        "dummies:drop-first --step pca:components=1,columns=b+site"),
              "a,a^2,pc0");
}

TEST_F(ParallelSteps, AreSavedInTheModelAndUndoneByTheInverse) {
    const Matrix x = blobs(100, 3, 2);
    save("x.h5", x);
    run("fit pca x.h5 --step log:offset=50 --step standardize -o pca.h5");
    EXPECT_EQ(result_of("predict pca.h5 x.h5").at("rows/scores"), load("pca.h5").at("rows/scores"));
    EXPECT_LT(
        largest_difference(
            result_of("transform pca.h5 pca.h5 --inverse").get<Matrix>("rows/features").values(),
            x.values()),
        1e-11);
    run("fit gmm x.h5 --step minmax -o gmm.h5");
    const Vector drawn = result_of("sample gmm.h5").at("X").to_vector<double>();
    EXPECT_GT(std::ranges::max(drawn) - std::ranges::min(drawn), 8);

    Record damaged = load("pca.h5").group("model");
    damaged.set("steps/1/input/chosen", std::vector<Index>{0, 1, 3});
    EXPECT_THAT(refusal_of([&] { load_model(damaged, "pca.h5"); }), HasSubstr("damaged"));
}

TEST_F(ParallelSteps, WhatAStepLeavesUndoneIsRefusedWithItsRemedy) {
    EXPECT_THAT(refusal("fit kmeans d.csv --k 2 --step impute"), HasSubstr("--step dummies"));
    EXPECT_THAT(refusal("fit kmeans d.csv --k 2 --drop site --step impute:columns=a"),
                HasSubstr("line 3: column b is still missing"));
    EXPECT_THAT(refusal("fit kmeans d.csv --step standardise"), HasSubstr("standardize"));
    EXPECT_THAT(refusal("fit kmeans d.csv --step poly:degre=2"), HasSubstr("'degree'"));
    EXPECT_THAT(refusal("fit kmeans d.csv --step log:columns=c"), HasSubstr("no column 'c'"));
}

}  // namespace shoal::test
