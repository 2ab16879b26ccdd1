#include <fmt/format.h>

#include "support/data.hpp"
#include "support/folder.hpp"

namespace shoal::test {

class ParallelReport : public InFolder {
protected:
    static std::string page_of(const std::string& line) {
        run(line + " --force -o result.h5");
        run("report result.h5 --force -o page.html");
        return text_of("page.html");
    }

    static void save_classes(Index rows, Index columns, Index classes) {
        std::vector<std::string> labels;
        for (Index i = 0; i < rows; ++i)
            labels.push_back(fmt::format("class {}", blob_of(i, rows, classes)));
        save("d.h5", with(with({}, "X", blobs(rows, columns, classes, 1)), "y", labels));
    }
};

TEST_F(ParallelReport, EachKindOfResultHasItsPlots) {
    save_classes(300, 4, 3);
    const std::vector<std::pair<std::string, std::vector<std::string>>> kinds{
        {"describe d.h5", {"Correlations", "quartiles: "}},
        {"fit gmm d.h5 --k 3 --step standardize",
         {"principal components", "ellipse", "Sizes", "Centres", "Convergence"}},
        {"fit pca d.h5", {"Scree plot", "Biplot", "Loadings"}},
        {"fit tree d.h5 --target y",
         {"The tree", "Pruning curve", "Confusion table", "ROC curve", "Scores of each class"}},
        {"fit boosting d.h5 --target y --trees 5 --validation 0.2",
         {"validation rows", "Importance"}},
        {"fit linear d.h5 --target x0", {"Predicted against true", "Residuals", "(intercept)"}},
        {"cv tree d.h5 --target y --folds 2 --grid max-depth=1,2 --grid min-leaf=1,9",
         {"Cross-validated error", "The grid", "out-of-fold"}}};
    for (const auto& [line, titles] : kinds) {
        const std::string page = page_of(line);
        for (const std::string& title : titles)
            EXPECT_NE(page.find(title), std::string::npos) << line << ": " << title;
        EXPECT_NE(page.find("d.h5: 300 rows"), std::string::npos) << line;
    }
}

TEST_F(ParallelReport, TheSampleHoldsTheValuesOfItsRows) {
    const Matrix x = blobs(9000, 3, 2);
    save("d.h5", x);
    const Record result = result_of("fit kmeans d.h5 --k 2 --where x0>-9e9");
    const auto rows = result.get<std::vector<Index>>("sample/rows");
    const auto features = result.get<Matrix>("sample/features");
    const auto all = result.get<Vector>("rows/cluster");
    const auto sampled = result.get<Vector>("sample/cluster");
    ASSERT_EQ(std::ssize(rows), 1800);
    for (Index i = 0; i < std::ssize(rows); ++i) {
        EXPECT_EQ(features(i, 2), x(rows[i], 2));
        EXPECT_EQ(sampled[i], all[rows[i]]);
    }
    EXPECT_THAT(differences(serial_result_of("fit kmeans d.h5 --k 2 --where x0>-9e9"), result),
                ElementsAre());
    EXPECT_FALSE(result_of("fit kmeans d.h5 --k 2 --no-rows").contains_any("sample"));
}

TEST_F(ParallelReport, NamesStayText) {
    save_text("d.csv",
              "<i>a,</title><i>b,<i>y\n1,<i>u,<i>p\n2,<i>v,<i>q\n3,<i>v,<i>q\n4,<i>u,<i>p\n");
    for (const char* line :
         {"describe d.csv", "fit tree d.csv --target <i>y",
          "fit logistic d.csv --target <i>y --ridge 1", "fit pca d.csv --step dummies"}) {
        const std::string page = page_of(line);
        EXPECT_NE(page.find("&lt;i&gt;a"), std::string::npos) << line;
        EXPECT_EQ(page.find("<i>"), std::string::npos) << line;
    }
}

TEST_F(ParallelReport, ManyColumnsAndClassesStayUnderTwoMegabytes) {
    if (world().size() > 1) GTEST_SKIP() << "one rank draws";
    save_classes(400, 784, 100);
    for (const char* line : {"describe d.h5", "fit kmeans d.h5 --k 100 --max-iter 1 --init random",
                             "fit tree d.h5 --target y --max-depth 3"})
        EXPECT_LT(page_of(line).size(), 2'000'000U) << line;
}

TEST_F(ParallelReport, TheOptionWorksWithAndWithoutAResult) {
    save_classes(50, 2, 2);
    run("describe d.h5 --report a.html");
    EXPECT_THAT(text_of("a.html"), HasSubstr("Correlations"));
    EXPECT_THAT(refusal("fit pca d.h5 --report a.html"), HasSubstr("a.html exists"));
    EXPECT_THAT(refusal("fit pca d.h5 --force --report d.h5"), HasSubstr("is an input"));
    EXPECT_THAT(refusal("fit pca d.h5 --report ./same -o same"), HasSubstr("the same file"));
    run("fit pca d.h5 -o r.h5 --report b.html");
    run("report r.h5 -o c.html");
    EXPECT_EQ(text_of("b.html"), text_of("c.html"));
}

}  // namespace shoal::test
