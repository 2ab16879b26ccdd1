// shoal against the answers of scikit-learn and SciPy, which make.py has stored.

#include <fmt/format.h>

#include <cmath>

#include "shoal/core/text.hpp"
#include "support/folder.hpp"

namespace shoal::test {

class ParallelReference : public InFolder {
protected:
    ParallelReference() : answers_(load(SHOAL_SOURCE_DIR "/tests/reference/answers.h5")) {
        save("d.h5", load(SHOAL_SOURCE_DIR "/tests/reference/table.h5"));
    }

    const Record& answers() const { return answers_; }

    double distance(const Record& result, const std::string& path,
                    const std::string& answer) const {
        return largest_difference(result.at(path).to_vector<double>(),
                                  answers_.at(answer).to_vector<double>());
    }

private:
    Record answers_;
};

TEST_F(ParallelReference, KMeans) {
    const Record fit = result_of("fit kmeans d.h5 --init d.h5:/start --k 3 --tol 0 --weights w");
    EXPECT_LT(distance(fit, "model/centers", "kmeans/centers"), 1e-10);
    EXPECT_LT(distance(fit, "metrics/sse", "kmeans/sse"), 1e-8);
    EXPECT_EQ(distance(fit, "rows/cluster", "kmeans/cluster"), 0);
}

TEST_F(ParallelReference, Mixture) {
    const Record fit = result_of("fit gmm d.h5 --init d.h5:/start --reg 0 --max-iter 6 --tol 0");
    EXPECT_LT(distance(fit, "model/means", "gmm/means"), 1e-9);
    EXPECT_LT(distance(fit, "model/covariances", "gmm/covariances"), 1e-9);
    EXPECT_LT(distance(fit, "metrics/bic", "gmm/bic"), 1e-7);
    EXPECT_LT(distance(fit, "rows/log_density", "gmm/log_density"), 1e-8);
}

TEST_F(ParallelReference, Pca) {
    const Record fit = result_of("fit pca d.h5 --standardize --components 4");
    EXPECT_LT(distance(fit, "model/components", "pca/components"), 1e-10);
    EXPECT_LT(distance(fit, "model/variances", "pca/variances"), 1e-10);
    EXPECT_LT(distance(fit, "rows/scores", "pca/scores"), 1e-10);
}

TEST_F(ParallelReference, TreesAndBoosting) {
    EXPECT_LT(distance(result_of("fit tree d.h5 --target y --weights w --max-depth 4 --min-leaf 8"),
                       "rows/prediction", "trees/tree"),
              1e-9);
    EXPECT_LT(
        distance(
            result_of("fit boosting d.h5 --target y --weights w --trees 10 --splits 3 --ridge 0"),
            "rows/prediction", "trees/boosting"),
        1e-9);
    EXPECT_LT(distance(result_of("fit boosting d.h5 --target two --trees 8 --splits 3 --ridge 2 "
                                 "--min-hessian 0.001"),
                       "rows/probability", "trees/newton"),
              1e-6);
}

// Its bags are random, so only the mean of many trees agrees.
TEST_F(ParallelReference, Forest) {
    const auto ours =
        result_of("fit forest d.h5 --target y --trees 600").get<Vector>("rows/prediction");
    const auto theirs = answers().get<Vector>("trees/forest");
    double squares = 0;
    for (std::size_t i = 0; i < ours.size(); ++i) squares += std::pow(ours[i] - theirs[i], 2);
    EXPECT_LT(std::sqrt(squares / static_cast<double>(ours.size())), 0.1);
}

TEST_F(ParallelReference, LinearModels) {
    EXPECT_LT(distance(result_of("fit linear d.h5 --target y --weights w --no-intercept"),
                       "model/coefficients", "linear/origin"),
              1e-11);
    EXPECT_LT(
        distance(result_of("fit logistic d.h5 --target three --weights w --no-intercept --ridge 2"),
                 "rows/probability", "linear/logistic_origin"),
        1e-5);
    EXPECT_LT(distance(result_of("fit linear d.h5 --target y --columns x0"),
                       "model/standard_errors", "linear/standard_errors"),
              1e-12);
}

TEST_F(ParallelReference, EveryLossWithEachKindOfFoldAndWeights) {
    const std::map<std::string, std::string> options{{"plain", ""},
                                                     {"weighted", " --weights w"},
                                                     {"given", " --fold-column fold"},
                                                     {"ordered", " --ordered --folds 3"},
                                                     {"loo", " --folds loo --where row<40"}};
    const Record losses = answers().group("cross_validation");
    EXPECT_EQ(losses.entries().size(), (2 + 7 + 7) * 2 * 3);
    for (const auto& [path, answer] : losses.entries()) {
        const std::vector<std::string> parts = split(path, '/');
        // Forty fits in a row are slow on ranks that share a core.
        if (parts[2] == "loo" && world().size() > 2 && parts[3] != "auc") continue;
        const Record cv =
            result_of(fmt::format("cv {} d.h5 --ridge 2 --target {}{}{} --loss {}",
                                  parts[0] == "y" ? "linear" : "logistic", parts[0],
                                  options.at(parts[1]), options.at(parts[2]), parts[3]));
        EXPECT_NEAR(cv.get<double>("metrics/best_error"), answer.to_vector<double>()[0],
                    parts[3] == "auc" ? 5e-4 : 1e-5)
            << path;
    }
}

}  // namespace shoal::test
