#include "table/rows/synthetic.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace shoal {
namespace {

Matrix normal_matrix(Index rows, Index columns, double deviation, const Random& random) {
    Matrix matrix(rows, columns);
    random.fill_normal(matrix.values());
    for (double& value : matrix.values()) value *= deviation;
    return matrix;
}

/// A linear term of variance near 9, and a product of two columns that no linear model can fit.
double score(const Matrix& slopes, Index i, std::span<const double> x) {
    const Index p = std::ssize(x);
    return std::inner_product(x.begin(), x.end(), slopes.row(i).begin(), 0.0) +
           x[i % p] * x[(i + 1) % p];
}

}  // namespace

Block RowNumbers::read(Index block, const BlockSpace& space) const {
    const Range rows = partition().rows_in(block);
    return {block, rows.begin, {space.features, schema().precision, rows.size(), 0}};
}

RowMap synthetic_rows(const Synthetic& recipe, const Random& random) {
    using Kind = Synthetic::Kind;
    const Index p = recipe.features;
    const Index k = recipe.kind == Kind::regression ? 1 : recipe.k;
    const double size =
        recipe.kind == Kind::blobs ? recipe.spread : 3 / std::sqrt(static_cast<double>(p));

    const auto make = [=, shapes = normal_matrix(k, p, size, random.stream("shapes")),
                       rows = random.stream("rows")](const Block& block, const RowOutputs& out) {
        Vector draws(p + k);
        const std::span<double> x(draws.data(), p);
        const std::span<double> scores(draws.data() + p, k);
        for (Index i = 0; i < block.rows(); ++i) {
            const Random row = rows.stream(block.global_row(i));
            row.fill_normal(recipe.kind == Kind::blobs ? x : draws);
            if (recipe.kind == Kind::blobs) {
                const Index label = row.below(k, -1);
                for (Index j = 0; j < p; ++j) x[j] = shapes(label, j) + recipe.noise * x[j];
                out.get<std::int32_t>(1)[i] = static_cast<std::int32_t>(label);
            } else {
                for (Index c = 0; c < k; ++c)
                    scores[c] = score(shapes, c, x) + recipe.noise * scores[c];
                if (recipe.kind == Kind::regression) {
                    out.get<double>(1)[i] = scores[0];
                } else {
                    out.get<std::int32_t>(1)[i] = static_cast<std::int32_t>(
                        std::ranges::max_element(scores) - scores.begin());
                }
            }
            store_reals(x, recipe.precision, out.get(0), i * p);
        }
    };
    return {{{"X", type_of(recipe.precision), {p}},
             {"y", recipe.kind == Kind::regression ? Type::f64 : Type::i32, {}}},
            make};
}

}  // namespace shoal
