#include "methods/pca/spectrum.hpp"

#include <fmt/format.h>

#include <cmath>

#include "algebra/subspace_iteration.hpp"
#include "algebra/symmetric_eigen.hpp"
#include "kernels/algebra/projection.hpp"
#include "kernels/algebra/scatter.hpp"
#include "kernels/algebra/sparse.hpp"
#include "learn/memory_plan.hpp"

namespace shoal::pca {
namespace {

constexpr Index most_subspace_passes = 500;

Spectrum describe_columns(const ColumnMoments& moments, const Scaling& scaling,
                          Precision precision) {
    Spectrum spectrum{.mean = moments.mean, .weights_too_small = moments.weight < 2};
    for (std::size_t j = 0; j < moments.mean.size(); ++j) {
        const double deviation = std::sqrt(moments.squares[j] / variance_divisor(moments.weight));
        const double divisor =
            scaling.standardize ? divisor_for(moments.mean[j], deviation, precision) : 1;
        const double root = std::sqrt(scaling.weights[j]);
        spectrum.scale.push_back(divisor / root);
        spectrum.deviation.push_back(deviation / divisor * root);
    }
    return spectrum;
}

/// Collective over `solvers`, each of whose ranks must pass the same scatter moments.
Spectrum decompose(const Team& solvers, Vector scatter, const Schema& schema,
                   const Scaling& scaling, const CountRule& count) {
    const Index p = schema.width();
    const ColumnMoments moments = columns_of_scatter(scatter, schema);
    scatter.erase(scatter.begin(), scatter.begin() + 1 + p);

    Spectrum spectrum = describe_columns(moments, scaling, schema.precision);
    for (Index i = 0; i < p; ++i) {
        const double row_divisor = variance_divisor(moments.weight) * spectrum.scale[i];
        double* row = &scatter[kernels::packed_size(i)];
        for (Index j = 0; j <= i; ++j) row[j] = row[j] / row_divisor / spectrum.scale[j];
    }
    const SymmetricEigen eigen(std::move(scatter), p, count.fixed, &solvers);
    const Index kept =
        count.fixed ? *count.fixed : count.choose(eigen.values(), spectrum.total_variance());
    spectrum.variances.assign(eigen.values().begin(), eigen.values().begin() + kept);
    spectrum.components = eigen.vectors(kept);
    return spectrum;
}

/// Collective. The covariance of the scaled columns times each of the root's directions, on the
/// root.
Matrix covariance_times(const Table& table, const Spectrum& columns, double divisor,
                        const Matrix& directions) {
    const Index p = table.columns();
    Matrix factor(directions.columns(), directions.rows());
    for (Index j = 0; j < factor.rows(); ++j) {
        for (Index i = 0; i < factor.columns(); ++i)
            factor(j, i) = directions(i, j) / columns.scale[j];
    }
    table.communicator().broadcast(factor);
    const kernels::AffineMap map(factor, columns.mean);
    const Index stride = kernels::product_stride(factor.columns());
    // Centring would make sparse rows dense, so only their images are centred, by `offset`. That is
    // enough: the weighted centred images sum to 0, so X' W Y equals (X - mean)' W Y.
    Vector offset(factor.columns());
    kernels::apply_map_in_double(map, {Vector(p).data(), 1, p}, offset.data());
    const Vector sums = reduce_to_root(
        table, kernels::product_rows(p) * stride, [&](const Block& block, Partial partial) {
            if (!block.sparse)
                return kernels::add_scatter_product(map, block.features, block.weights,
                                                    partial.data());
            const Scratch<double> images(block.rows() * factor.columns());
            kernels::sparse_product(*block.sparse, map.matrix, offset, images.data());
            kernels::add_sparse_cross_product(*block.sparse, block.weights, images.data(),
                                              factor.columns(), stride, partial.data());
        });
    if (!table.communicator().is_root()) return {};
    Matrix images(directions.rows(), p);
    for (Index j = 0; j < p; ++j) {
        for (Index i = 0; i < images.rows(); ++i) {
            images(i, j) = sums[j * stride + i] / divisor / columns.scale[j];
        }
    }
    return images;
}

struct SubspaceState {
    Index passes = 0;
    SubspaceIteration solver;  // used only on the root rank

    void serialize(Archive& archive) {
        archive("passes", passes);
        archive("solver", solver);
    }
};

}  // namespace

double Spectrum::total_variance() const {
    double total = 0;
    for (const double value : deviation) total += value * value;
    return total;
}

void Spectrum::serialize(Archive& archive) {
    archive("mean", mean);
    archive("scale", scale);
    archive("deviation", deviation);
    archive("variances", variances);
    archive("components", components);
    archive("weights_too_small", weights_too_small);
}

Spectrum by_scatter_matrix(Context& context, const Table& table, const Scaling& scaling,
                           const CountRule& count) {
    return in_one_step(context, "scatter matrix", [&] {
        const PassProgress progress(context.log, table.team(), "scatter matrix");
        const Communicator& ranks = table.communicator();
        const int useful = Tridiagonal::useful_ranks(table.team(), table.columns());
        const Team solvers = table.team().split(ranks.rank() < useful ? 0 : 1);
        Vector scatter =
            packed_scatter(table, useful > 1 ? Team::Receivers::all : Team::Receivers::root);
        Spectrum spectrum;
        ranks.agree([&] {
            if (ranks.rank() < useful)
                spectrum = decompose(solvers, std::move(scatter), table.schema(), scaling, count);
        });
        ranks.broadcast(spectrum);
        return spectrum;
    });
}

Index scatter_matrix_bytes(const Table& table) {
    const Index p = table.columns();
    return reduction_bytes(table, kernels::scatter_moments_size(p)) + 2 * p * p * 8;
}

Spectrum by_subspace_iteration(Context& context, const Table& table, const Scaling& scaling,
                               Index count) {
    const Communicator& communicator = table.communicator();
    const ColumnMoments moments = column_moments(table);
    Spectrum spectrum = describe_columns(moments, scaling, table.schema().precision);

    SubspaceState state;
    if (communicator.is_root())
        state.solver = {table.columns(), count, context.random.stream("subspace")};
    Loop loop(context, "subspace pass", state, most_subspace_passes, Progress::Length::at_most);
    bool converged = state.passes > 0 && state.solver.converged();
    while (!converged && state.passes < most_subspace_passes) {
        const Matrix images = covariance_times(table, spectrum, variance_divisor(moments.weight),
                                               state.solver.directions());
        converged = communicator.from_root([&] {
            state.solver.advance(images);
            return state.solver.converged();
        });
        if (converged) loop.mark_last();
        loop.step(++state.passes, fmt::format("residual {:.1e}", state.solver.residual()));
    }
    if (!converged) {
        context.log.warn(fmt::format(
            "the last components are inexact: their variances are too close to the next ones to "
            "separate in {} passes",
            most_subspace_passes));
    }
    spectrum.variances = communicator.from_root([&] { return state.solver.values(); });
    spectrum.components = communicator.from_root([&] { return state.solver.vectors(); });
    return spectrum;
}

Index subspace_iteration_bytes(const Table& table, Index count) {
    const Index vectors =
        table.columns() * kernels::product_stride(SubspaceIteration::width(count));
    return reduction_bytes(table, vectors) + 16 * vectors * 8;
}

}  // namespace shoal::pca
