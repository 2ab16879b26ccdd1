#include "methods/pca/row_space.hpp"

#include <cmath>

#include "algebra/block_lanczos.hpp"
#include "algebra/symmetric_eigen.hpp"
#include "kernels/algebra/projection.hpp"
#include "kernels/algebra/scatter.hpp"
#include "methods/pca/lanczos.hpp"

namespace shoal::pca {
namespace {

/// The columns go to the ranks in panels of this many, whose inner products are one partial.
Index panel_columns(const Table& table) {
    return std::max<Index>(1024, table.rows());
}

Range panels_of(const Table& table, int rank) {
    return table.communicator().share_of(ceil_div(table.columns(), panel_columns(table)), rank);
}

Range columns_in(const Table& table, Range panels) {
    return {std::min(table.columns(), panels.begin * panel_columns(table)),
            std::min(table.columns(), panels.end * panel_columns(table))};
}

/// Collective. A row for each of this rank's columns, with its centred, scaled and weighted values.
Matrix deal_columns(const Table& table, const Spectrum& columns, double divisor) {
    const Communicator& ranks = table.communicator();
    const Range blocks = table.partition().my_blocks();
    std::vector<Matrix> by_block(blocks.size());
    for_each_block(table, [&](const Block& block) {
        Matrix& rows = by_block[block.number - blocks.begin] =
            Matrix(block.rows(), table.columns());
        for (Index i = 0; i < block.rows(); ++i) {
            block.copy_row(i, rows.row(i).data());
            const double root = std::sqrt(block.weight(i) / divisor);
            for (Index j = 0; j < table.columns(); ++j)
                rows(i, j) = root * (rows(i, j) - columns.mean[j]) / columns.scale[j];
        }
    });
    std::vector<Vector> by_rank(ranks.size());
    for (int rank = 0; rank < ranks.size(); ++rank)
        by_rank[rank].reserve(table.partition().my_rows().size() *
                              columns_in(table, panels_of(table, rank)).size());
    for (Matrix& rows : by_block) {
        for (int rank = 0; rank < ranks.size(); ++rank) {
            const Range theirs = columns_in(table, panels_of(table, rank));
            for (Index i = 0; i < rows.rows(); ++i)
                by_rank[rank].insert(by_rank[rank].end(), rows.row(i).begin() + theirs.begin,
                                     rows.row(i).begin() + theirs.end);
        }
        rows = {};
    }
    const Index own = columns_in(table, panels_of(table, ranks.rank())).size();
    Vector values =
        ranks.size() == 1 ? std::move(by_rank.front()) : ranks.exchange_values(std::move(by_rank));
    return transposed({table.rows(), own, std::move(values)});
}

}  // namespace

bool suits_row_space(const Table& table, std::optional<Index> count) {
    if (table.columns() <= 512 || 2 * table.rows() > table.columns()) return false;
    // The Lanczos method's basis would then be as large as the table.
    return !Lanczos::for_table(table, count) ||
           table.rows() <= BlockLanczos::most_blocks * BlockLanczos::width(count.value());
}

Index row_space_bytes(const Table& table, std::optional<Index> count) {
    const Index n = table.rows();
    const Index panels =
        ceil_div(ceil_div(table.columns(), panel_columns(table)), table.partition().ranks());
    const Index share = std::max(n * panels * panel_columns(table),
                                 table.partition().most_rows() * table.columns());
    const Index partials = Team::partials_held(panels, table.team().threads());
    return 8 * (3 * share + (partials + 6) * n * n / 2 + 4 * count.value_or(n) * table.columns());
}

Spectrum by_row_space(Context& context, const Table& table, const Scaling& scaling,
                      const CountRule& count) {
    return in_one_step(context, "scatter matrix", [&] {
        const Communicator& ranks = table.communicator();
        const ColumnMoments moments = column_moments(table);
        Spectrum spectrum = Spectrum::of_columns(moments, scaling, table.schema().precision);
        const Matrix columns = deal_columns(table, spectrum, variance_divisor(moments.weight));
        const Range panels = panels_of(table, ranks.rank());
        const auto place_of = [&](Index panel) {
            return (panel - panels.begin) * panel_columns(table);
        };
        const auto rows_of = [&](Index panel) {
            return columns.view().slice(place_of(panel),
                                        columns_in(table, {panel, panel + 1}).size());
        };

        Vector products = table.team().reduce(
            panels, kernels::packed_size(table.rows()),
            [&](Index panel, Partial sums) {
                kernels::add_gram_matrix(rows_of(panel), sums.data());
            },
            PanelMerge::sum(), Team::Receivers::root);
        const Matrix combinations = ranks.from_root([&] {
            const SymmetricEigen eigen(std::move(products), table.rows(), count.fixed);
            const Index kept = count.fixed
                                   ? *count.fixed
                                   : count.choose(eigen.values(), spectrum.total_variance());
            spectrum.variances.assign(eigen.values().begin(), eigen.values().begin() + kept);
            return transposed(eigen.vectors(kept));
        });

        const Index kept = combinations.columns();
        const kernels::AffineMap combine(combinations, {});
        Vector loadings(columns.rows() * kept);
        ranks.agree_on(table.team().for_each(panels, [&](Index panel) {
            kernels::apply_map_in_double(combine, rows_of(panel),
                                         &loadings[place_of(panel) * kept]);
        }));
        loadings = ranks.gather_values_to_root(std::move(loadings));
        // This also scales them, and finds directions for those with no variance.
        ranks.on_root([&] {
            spectrum.components =
                orthonormal_rows(transposed({table.columns(), kept, std::move(loadings)}));
        });
        ranks.broadcast(spectrum);
        return spectrum;
    });
}

}  // namespace shoal::pca
