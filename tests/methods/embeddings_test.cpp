#include <cmath>

#include "algebra/dense.hpp"
#include "algebra/symmetric_eigen.hpp"
#include "methods/embeddings/factor_fit.hpp"
#include "support/data.hpp"
#include "support/folder.hpp"

namespace shoal::test {
namespace {

Vector sizes_of(const Matrix& scores) {
    Vector sizes(scores.values().begin(), scores.values().end());
    for (double& value : sizes) value = std::abs(value);
    return sizes;
}

Vector score_sizes(const std::string& method, const Settings& settings, const Matrix& x) {
    return sizes_of(fit(method, settings, {x}).all.get<Matrix>("rows/scores"));
}

}  // namespace

class ParallelEmbeddings : public InFolder {};

TEST_F(ParallelEmbeddings, KernelScoresAreEigenvectorsOfTheCentredKernel) {
    constexpr Index n = 80;
    const Matrix x = blobs(n, 2, 3);
    Matrix kernel(n, n);
    Matrix centring(n, n);
    for (Index at = 0; at < n * n; ++at) {
        kernel.data()[at] =
            std::exp(-0.1 * std::pow(plain_distance({}, x.row(at / n), x.row(at % n)), 2));
        centring.data()[at] = (at / n == at % n ? 1 : 0) - 1.0 / n;
    }
    const SymmetricEigen eigen(product(centring, product(kernel, centring)));
    Matrix expected = transposed(eigen.vectors(2));
    for (Index at = 0; at < 2 * n; ++at) expected.data()[at] *= std::sqrt(eigen.values()[at % 2]);
    EXPECT_LT(largest_difference(score_sizes("kpca", {{"gamma", "0.1"}}, x), sizes_of(expected)),
              1e-7);
    EXPECT_LT(largest_difference(score_sizes("kpca", {{"gamma", "0.1"}, {"landmarks", "40"}}, x),
                                 sizes_of(expected)),
              0.02);
}

TEST_F(ParallelEmbeddings, ALinearKernelAndEuclideanScalingArePca) {
    const Matrix x = blobs(120, 4, 3);
    const Vector expected = score_sizes("pca", {{"components", "2"}}, x);
    EXPECT_LT(largest_difference(score_sizes("kpca", {{"kernel", "linear"}, {"landmarks", "9"}}, x),
                                 expected),
              1e-6);
    EXPECT_LT(largest_difference(
                  score_sizes("kpca", {{"kernel", "poly"}, {"degree", "1"}, {"gamma", "1"}}, x),
                  expected),
              1e-6);
    EXPECT_LT(largest_difference(score_sizes("mds", {}, x), expected), 1e-9);
}

TEST_F(ParallelEmbeddings, LandmarksKeepTheDistancesOfAPlaneAndAreOwnedUpTo) {
    const Matrix x = product(normal_rows(500, 2), normal_rows(2, 6, 1));
    save("d.h5", x);
    EXPECT_THAT(run("fit mds d.h5 --landmarks 10 -o map.h5"),
                HasSubstr("approximate: 10 landmarks"));
    const auto scores = load("map.h5").get<Matrix>("rows/scores");
    for (Index i = 1; i < 500; i += 37)
        EXPECT_NEAR(plain_distance({}, scores.row(0), scores.row(i)),
                    plain_distance({}, x.row(0), x.row(i)), 1e-9);
}

TEST(Factors, AreFoundExactlyAndTurnedToSimpleOnes) {
    const Matrix simple(2, 6, {0.9, 0.8, 0.7, 0, 0, 0, 0, 0, 0, 0.7, 0.6, 0.5});
    const Matrix turned = product(Matrix(2, 2, {0.8, 0.6, -0.6, 0.8}), simple);
    EXPECT_LT(largest_difference(sizes_of(embeddings::varimax(turned)), simple.values()), 1e-9);

    Matrix correlation = product(transposed(simple), simple);
    for (Index j = 0; j < 6; ++j) correlation(j, j) = 1;
    EXPECT_LT(largest_difference(embeddings::fit_factors(correlation, 2, 500).noise,
                                 Vector{0.19, 0.36, 0.51, 0.51, 0.64, 0.75}),
              1e-5);
}

TEST_F(ParallelEmbeddings, TheFactorsLikelihoodIsThatOfItsRows) {
    Data data{product(normal_rows(400, 2), normal_rows(2, 7, 1))};
    add_partials(data.x.values(), normal_rows(400, 7, 2).values());
    const Fitted fitted = fit("factor", {{"rotation", "varimax"}}, data);
    double sum = 0;
    for (const double loss :
         apply_to(fitted.model->row_loss(Precision::float64, 0), data).get<Vector>("loss"))
        sum -= loss;
    EXPECT_NEAR(sum, fitted.all.get<double>("metrics/log_likelihood"), 1e-7);
}

}  // namespace shoal::test
