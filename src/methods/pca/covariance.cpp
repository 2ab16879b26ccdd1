#include "methods/pca/covariance.hpp"

#include <cmath>

#include "kernels/algebra/scatter_product.hpp"
#include "learn/memory_plan.hpp"
#include "table/rows/held_blocks.hpp"

namespace shoal::pca {
namespace {

/// Rounding grows with the length of a sum, so a long leaf is summed in runs of this many rows.
constexpr Index rows_in_run = 2048;

Index blocks_together(const Table& table) {
    return table.schema().sparse_entries
               ? 1
               : std::max<Index>(1, kernels::rows_at_a_visit / table.partition().block_rows());
}

void add_held(const kernels::ScatterFactors& factors, std::span<const Block> blocks, double* sums) {
    if (const Block& only = blocks.front(); only.sparse)
        return kernels::add_scatter_product(factors, *only.sparse, only.weights, sums);
    std::vector<Rows> rows;
    Vector weights;
    for (const Block& block : blocks) {
        rows.push_back(block.features);
        for (Index i = 0; i < block.rows(); ++i) weights.push_back(block.weight(i));
    }
    kernels::add_scatter_product(factors, rows, weights, sums);
}

/// Collective. Z' W (Z A - offset) on every rank. In float, two numbers share each double of a
/// partial: on a wide table the partials take more time than the rows.
Vector scatter_product(const Table& table, const kernels::ScatterFactors& factors) {
    const Precision precision = factors.matrix.precision();
    const Index size = round_up(table.columns(), kernels::tile_rows) * factors.matrix.columns() *
                       bytes_of(precision) / 8;
    const auto add = [=](Index /*first*/, Partial sums, std::span<const double> more) {
        kernels::add_numbers(precision, sums.data(), more.data(), 8 * std::ssize(sums));
    };
    const Partition& partition = table.partition();
    const Index together = blocks_together(table);
    const auto add_blocks = [&](Range blocks, double* sums) {
        for (Index first = blocks.begin; first < blocks.end; first += together) {
            with_blocks(table, {first, std::min(blocks.end, first + together)},
                        [&](std::span<const Block> held) { add_held(factors, held, sums); });
        }
    };
    const Index run = ceil_div(rows_in_run, partition.block_rows());
    const auto add_leaf = [&](Index leaf, Partial sums) {
        const Range blocks = partition.blocks_in({leaf, leaf + 1});
        add_blocks({blocks.begin, std::min(blocks.end, blocks.begin + run)}, sums.data());
        for (Index first = blocks.begin + run; first < blocks.end; first += run) {
            const Scratch<double> more(size, 0);
            add_blocks({first, std::min(blocks.end, first + run)}, more.data());
            add(0, sums, more.first(size));
        }
    };
    return table.team().reduce(partition.my_leaves(), size, add_leaf, PanelMerge{add},
                               Team::Receivers::all);
}

}  // namespace

Covariance::Covariance(const Table& table, const Spectrum& columns, double weight,
                       const SpreadBasis& layout)
    : table_(table),
      columns_(columns),
      layout_(layout),
      divisor_(variance_divisor(weight)),
      trace_(columns.total_variance()),
      own_(layout.my_entries().size() * layout.width()),
      whole_(layout.order() * layout.width()) {
    for (Index j = 0; j < table.columns(); ++j) {
        const bool varies = trace_ > 0 && columns.deviation[j] > 0;
        factors_.push_back(varies ? 1 / columns.scale[j] / std::sqrt(trace_) : 0);
    }
}

Index Covariance::bytes(const Table& table, Index width) {
    const Index size = table.columns() * width;
    const Index held =
        (blocks_together(table) - 1) * table.partition().block_rows() * table.columns();
    return reduction_bytes(table, size) + 8 * (2 * size + table.team().threads() * (size + held));
}

bool Covariance::suits_float() const {
    const auto is_moderate = [](double size) { return size > 0x1p-40 && size < 0x1p40; };
    for (Index j = 0; j < table_.columns(); ++j) {
        const double mean = std::abs(columns_.mean[j]);
        if (mean > 0x1p60) return false;
        if (factors_[j] == 0) continue;
        const double deviation = columns_.deviation[j] * columns_.scale[j];
        if (!is_moderate(deviation) || !is_moderate(factors_[j])) return false;
        // Sparse rows are not centred, so there a large mean would cancel.
        if (table_.schema().sparse_entries && mean > 4 * deviation) return false;
    }
    return table_.schema().precision == Precision::float32;
}

template <class T>
void Covariance::multiply_in(const double* block, double* images) {
    const Communicator& ranks = table_.communicator();
    const Index p = table_.columns();
    const Index width = layout_.width();
    const Range mine = layout_.my_entries();
    const auto scale = [&](const auto* from, double factor, auto* to) {
        for (Index j = mine.begin; j < mine.end; ++j, from += width, to += width) {
            for (Index c = 0; c < width; ++c)
                to[c] = static_cast<Pointee<decltype(to)>>(factor * factors_[j] * from[c]);
        }
    };

    const Index row_doubles = width * Index{sizeof(T)} / 8;
    scale(block, 1, reinterpret_cast<T*>(own_.data()));
    ranks.gather_runs(std::span(own_.data(), mine.size() * row_doubles),
                      std::span(whole_.data(), p * row_doubles), layout_.starts(row_doubles),
                      Team::Receivers::all);
    const auto* matrix = reinterpret_cast<const T*>(whole_.data());

    // What the centre lacks of the mean is taken off the rows' images. That is enough: the weighted
    // images Y then sum to 0, so (X - centre)' Y equals (X - mean)' Y.
    std::vector<T> center(p);
    Vector offset(width);
    for (Index j = 0; j < p; ++j) {
        if (!table_.schema().sparse_entries) center[j] = static_cast<T>(columns_.mean[j]);
        const double rest = columns_.mean[j] - center[j];
        for (Index c = 0; c < width; ++c) offset[c] += rest * matrix[j * width + c];
    }

    const auto rows = static_cast<double>(table_.rows());
    const Vector sums = scatter_product(
        table_, {{matrix, p, width}, {center.data(), 1, p}, offset, rows / divisor_});
    scale(reinterpret_cast<const T*>(sums.data()) + mine.begin * width, 1 / rows, images);
}

void Covariance::multiply(Precision precision, const double* block, double* images) {
    if (precision == Precision::float32) return multiply_in<float>(block, images);
    multiply_in<double>(block, images);
}

}  // namespace shoal::pca
