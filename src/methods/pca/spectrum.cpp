#include "methods/pca/spectrum.hpp"

#include <cmath>

#include "algebra/symmetric_eigen.hpp"
#include "kernels/algebra/scatter.hpp"
#include "learn/columns.hpp"
#include "learn/memory_plan.hpp"
#include "table/views.hpp"

namespace shoal::pca {
namespace {

/// Collective over `solvers`, each of whose ranks must pass the same scatter moments.
Spectrum decompose(const Team& solvers, Vector scatter, const Schema& schema,
                   const Scaling& scaling, const CountRule& count) {
    const Index p = schema.width();
    const ColumnMoments moments = columns_of_scatter(scatter, schema);
    scatter.erase(scatter.begin(), scatter.begin() + 1 + p);

    Spectrum spectrum = Spectrum::of_columns(moments, scaling, schema.precision);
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

}  // namespace

DenseTable::DenseTable(const Table& table) : table_(table) {
    if (!table.schema().sparse_entries) return;
    const RowMap same = map_values(table.columns(), table.schema().precision,
                                   [](const Block&, Index, Index, double x) { return x; });
    dense_ = std::make_unique<MappedTable>(table, on_dense_rows(same), table.schema().features);
}

Spectrum Spectrum::of_columns(const ColumnMoments& moments, const Scaling& scaling,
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
        Vector scatter = packed_scatter(*DenseTable(table),
                                        useful > 1 ? Team::Receivers::all : Team::Receivers::root);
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
    return reduction_bytes(table, kernels::scatter_moments_size(p)) + 2 * p * p * 8 +
           scatter_moving_bytes(table, p);
}

}  // namespace shoal::pca
