#include "kernels/algebra/scatter_product.hpp"

#include "algebra/dense.hpp"
#include "kernels/on_each_target.hpp"
#include "support/reference.hpp"

namespace shoal::test {

class ScatterProduct : public OnEachTarget {
protected:
    /// The kernel's product with the scatter matrix of `x`, in the precision of `a`.
    static Matrix product_of(const Matrix& x, const Rows& rows, const Vector& weights,
                             const Rows& a, bool is_sparse) {
        const Index p = a.rows();
        const Vector mean = reference::mean(x, weights);
        const std::vector<float> narrow(mean.begin(), mean.end());
        const Rows center = a.precision() == Precision::float32 ? Rows(narrow.data(), 1, p)
                                                                : Rows(mean.data(), 1, p);
        Vector offset(a.columns());
        for (Index j = 0; j < p; ++j) {
            for (Index c = 0; c < a.columns(); ++c)
                offset[c] += (mean[j] - (is_sparse ? 0 : center(0, j))) * a(j, c);
        }
        Array sums(type_of(a.precision()), {round_up(p, kernels::tile_rows), a.columns()});
        const kernels::ScatterFactors factors{a, center, offset, 0.5};
        for (int half = 0; half < 2; ++half) {
            is_sparse ? kernels::add_scatter_product(factors, SparseRows::of(rows), weights,
                                                     sums.bytes().data())
                      : kernels::add_scatter_product(
                            factors, std::array{rows.slice(0, 7), rows.slice(7, rows.rows() - 7)},
                            weights, sums.bytes().data());
        }
        Vector values = sums.to_vector<double>();
        values.resize(p * a.columns());
        return {p, a.columns(), values};
    }
};
INSTANTIATE_TEST_SUITE_P(Kernels, ScatterProduct, OnEachTarget::cases());

TEST_P(ScatterProduct, EqualsTheProductWithTheScatterMatrix) {
    Matrix x = normal_rows(103, 203);
    for (double& value : x.values()) value = value > 0.5 ? value : 0;
    const Rows rows = stored(x);
    Vector weights;
    for (Index i = 0; i < x.rows(); ++i) weights.push_back(static_cast<double>(i % 4) / 2);
    const Matrix scatter = reference::scatter(x, weights);
    for (const Index width : {16, 48}) {
        Matrix a = normal_rows(x.columns(), width, 5);
        const std::vector<float> narrow(a.values().begin(), a.values().end());
        std::ranges::copy(narrow, a.data());
        const Matrix expected = product(scatter, a);
        for (const bool is_sparse : {false, true}) {
            const auto error_with = [&](const Rows& factor) {
                return largest_difference(product_of(x, rows, weights, factor, is_sparse).values(),
                                          expected.values());
            };
            EXPECT_LT(error_with(a.view()), 1e-11);
            if (precision() == Precision::float32) {
                EXPECT_LT(error_with({narrow.data(), a.rows(), width}), 3e-4);
            }
        }
    }
}

}  // namespace shoal::test
