#include "methods/pca/row_space.hpp"

#include "algebra/symmetric_eigen.hpp"
#include "methods/pca/lanczos.hpp"
#include "methods/pca/row_products.hpp"

namespace shoal::pca {
namespace {

/// The Lanczos method on the rows' inner products, unless those are so few that it gains nothing.
std::optional<Lanczos> lanczos_on_rows(const Table& table, std::optional<Index> count) {
    const auto lanczos = Lanczos::for_table(table, count);
    if (!lanczos || table.rows() <= BlockLanczos::most_blocks * BlockLanczos::width(lanczos->count))
        return std::nullopt;
    return Lanczos::for_shape(table.columns(), table.rows(), lanczos->count);
}

/// Eigenpairs of `RowProducts`, and the precision that is enough for products with them.
struct RowVectors {
    Vector values;
    Matrix vectors;
    Precision precision = Precision::float64;

    void serialize(Archive& archive) {
        archive("values", values);
        archive("vectors", vectors);
    }
};

RowVectors decompose(const Table& table, const RowProducts& products, const CountRule& count) {
    Vector triangle = products.triangle();
    return table.communicator().from_root([&] {
        const SymmetricEigen eigen(std::move(triangle), table.rows(), count.fixed);
        Vector variances = eigen.values();
        const double total = products.columns().total_variance();
        for (double& variance : variances) variance *= total;
        const Index kept = count.fixed ? *count.fixed : count.choose(variances, total);
        return RowVectors{{eigen.values().begin(), eigen.values().begin() + kept},
                          eigen.vectors(kept)};
    });
}

RowVectors by_lanczos(Context& context, const Table& table, const RowProducts& products,
                      const Lanczos& lanczos) {
    BlockLanczos solver = lanczos.solver_for(context, table, table.rows());
    const SpreadBasis& basis = solver.basis();
    const auto multiply = [&](Precision precision, const double* block, double* images) {
        const Matrix all = products.times(basis.gathered(block, Team::Receivers::all), precision);
        const Range mine = basis.my_entries();
        std::copy_n(all.data() + mine.begin * basis.width(), mine.size() * basis.width(), images);
    };
    RowVectors pairs;
    const std::optional<Precision> precision =
        lanczos.iterate(context, "pass over the columns", solver, table.schema().precision,
                        multiply, [&] { pairs = decompose(table, products, {lanczos.count}); });
    if (!precision) return pairs;
    return {solver.values(), solver.finish(), *precision};
}

}  // namespace

bool suits_row_space(const Table& table, std::optional<Index> count) {
    if (table.columns() <= 512 || 2 * table.rows() > table.columns()) return false;
    const auto on_columns = Lanczos::for_table(table, count);
    if (!on_columns) return true;
    const Index width = BlockLanczos::width(on_columns->count);
    if (table.rows() <= BlockLanczos::most_blocks * width) return true;
    // The Lanczos method on the columns can stream the table, but with its checkpoint takes this
    // for each column. Holding the table may take twice that on one rank, and less from two on.
    const Index basis_bytes = 3 * BlockLanczos::most_blocks * width * 8;
    return !table.schema().sparse_entries &&
           table.rows() * bytes_of(table.schema().precision) <= 2 * basis_bytes;
}

Index row_space_bytes(const Table& table, std::optional<Index> count) {
    const auto lanczos = lanczos_on_rows(table, count);
    const Index width =
        lanczos ? BlockLanczos::width(lanczos->count) : count.value_or(table.rows());
    return RowProducts::bytes(table, width) + RowProducts::bytes_of_triangle(table) +
           (lanczos ? 3 * BlockLanczos::most_blocks * 8 * width * table.rows() : 0);
}

Spectrum by_row_space(Context& context, const Table& table, const Scaling& scaling,
                      const CountRule& count) {
    return in_one_step(context, "scatter matrix", [&] {
        const DenseTable dense(table);
        const RowProducts products(*dense, scaling);
        const auto lanczos = lanczos_on_rows(table, count.fixed);
        const RowVectors pairs = lanczos ? by_lanczos(context, table, products, *lanczos)
                                         : decompose(table, products, count);
        Spectrum spectrum = products.columns();
        const double total = spectrum.total_variance();
        for (const double share : pairs.values) spectrum.variances.push_back(share * total);
        spectrum.components = products.components(pairs.vectors, pairs.precision);
        return spectrum;
    });
}

}  // namespace shoal::pca
