#include "algebra/dense.hpp"
#include "kernels/algebra/columns.hpp"
#include "kernels/algebra/log_loss.hpp"
#include "kernels/algebra/projection.hpp"
#include "kernels/algebra/scatter.hpp"
#include "kernels/on_each_target.hpp"
#include "support/reference.hpp"

namespace shoal::test {

class Moments : public OnEachTarget {
protected:
    /// Adds the rows in two parts and merges them. Each entry is held to the size of its two
    /// columns.
    void expect_scatter(Matrix x, const Vector& weights) {
        const Rows rows = stored(x);
        const Index p = x.columns();
        const Index cut = x.rows() / 8;
        const std::span<const double> all(weights);
        Vector moments(kernels::scatter_moments_size(p));
        Vector more = moments;
        kernels::add_to_scatter(rows.slice(0, cut), all.empty() ? all : all.first(cut), moments);
        kernels::add_to_scatter(rows.slice(cut, x.rows() - cut),
                                all.empty() ? all : all.subspan(cut), more);
        kernels::merge_scatter(p, moments, more);

        const Matrix expected = reference::scatter(x, weights);
        double worst = 0;
        for (Index a = 0; a < p; ++a) {
            for (Index b = 0; b <= a; ++b) {
                const double error = moments[1 + p + kernels::packed_size(a) + b] - expected(a, b);
                worst =
                    std::max(worst, std::abs(error) / std::sqrt(expected(a, a) * expected(b, b)));
            }
        }
        EXPECT_LT(worst, 10 * tolerance()) << p << " columns";
    }
};
INSTANTIATE_TEST_SUITE_P(Kernels, Moments, OnEachTarget::cases());

TEST_P(Moments, ScatterMatchesTheReference) {
    for (const Index p : {1, 5, 64, 67, 192, 205}) expect_scatter(blobs(330, p, 3), {});
}

TEST_P(Moments, ScatterTakesWeightsOfAnySize) {
    for (const double scale : {1.0, 1e-40, 1e40}) {
        Vector weights;
        for (int i = 0; i < 600; ++i) weights.push_back(i % 4 * scale);
        expect_scatter(blobs(600, 7, 3), weights);
    }
}

TEST_P(Moments, ScatterLosesNothingToALargeMeanOrToUnits) {
    Matrix x = normal_rows(700, 3);
    for (Index i = 0; i < x.rows(); ++i) x(i, 0) += 1e4;
    expect_scatter(x, {});
    for (Index i = 0; i < x.rows(); ++i)
        x.set_row(i, Vector{x(i, 0), x(i, 1) * 1e-30, x(i, 2) * 1e30});
    expect_scatter(x, {});
}

TEST_P(Moments, ScatterOfWholeNumbersMatchesAtAndPastTheLimitOfTheirSums) {
    for (const Index p : {32, 53, 210}) {
        for (const double reach : {3.0, 2896.0, 2897.0, 40'000.0}) {
            // Each strip of 256 rows begins with the least values, and column 0 then has its
            // largest.
            Matrix x = normal_rows(703, p);
            for (Index i = 0; i < x.rows(); ++i) {
                const bool is_first = i == 0 || (i - 703 / 8) % 256 == 0;
                for (double& value : x.row(i))
                    value = 1e6 + (is_first ? 0 : std::round(reach * std::sin(value)));
                x(i, 0) = is_first ? 0 : reach;
            }
            expect_scatter(x, {});
            x(400, p - 1) += 0.5;
            expect_scatter(x, {});
        }
    }
}

TEST_P(Moments, AConstantColumnHasExactlyNoSpread) {
    Matrix x(300, 1, Vector(300, 14.62));
    const Rows rows = stored(x);
    Vector moments(3);
    kernels::add_to_scatter(rows, {}, moments);
    EXPECT_THAT(moments, ElementsAre(300, x(0, 0), 0));
    moments[0] = kernels::column_moments(rows, Vector(300, 0.5), &moments[1], &moments[2]);
    EXPECT_THAT(moments, ElementsAre(150, x(0, 0), 0));
}

TEST_P(Moments, ExponentialsAreRightToTheLastDigits) {
    Vector logs{0, -1e-300, -700};
    for (int i = 0; i < 3000; ++i) logs.push_back(-std::pow(i / 3000.0, 3) * 700);
    Vector values = logs;
    kernels::exponentiate(values.data(), std::ssize(values));
    EXPECT_EQ(values[0], 1);
    for (std::size_t i = 0; i < logs.size(); ++i)
        EXPECT_NEAR(values[i] / std::exp(logs[i]), 1, 5e-16) << logs[i];
}

TEST_P(Moments, ABadValueIsFoundAtAnyPlace) {
    for (Index at = 0; at < 83; ++at) {
        Matrix x(1, 83, Vector(83, 3e38));
        EXPECT_TRUE(kernels::all_finite(stored(x)));
        x(0, at) = at % 2 == 0 ? std::nan("") : -HUGE_VAL;
        EXPECT_FALSE(kernels::all_finite(stored(x)));
    }
}

TEST_P(Moments, AffineMapsCentreThenMultiply) {
    Matrix x(2, 2, {1e6 + 1, 2, 1e6 + 3, 4});
    Array images(type_of(precision()), {2, 3});
    kernels::apply_map({Matrix(2, 3, {1, 0, 1, 0, 1, 1}), {1e6, 0}, {0, 0, 10}}, stored(x),
                       images.bytes().data());
    EXPECT_THAT(images.to_vector<double>(), ElementsAre(1, 2, 13, 3, 4, 17));
}

}  // namespace shoal::test
