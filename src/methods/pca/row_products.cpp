#include "methods/pca/row_products.hpp"

#include <array>
#include <cmath>
#include <numeric>

#include "algebra/dense.hpp"
#include "kernels/algebra/cholesky.hpp"
#include "kernels/algebra/columns.hpp"
#include "kernels/algebra/projection.hpp"
#include "kernels/algebra/scatter.hpp"
#include "kernels/algebra/strips.hpp"
#include "shoal/table/row_map.hpp"

namespace shoal::pca {
namespace {

using kernels::strip_columns;

/// A panel's products are one partial, which then costs far more to make than to merge.
constexpr ColumnStrips::Layout strip_layout{strip_columns, 16, kernels::tile_rows};

Index partials_of(const Table& table) {
    const Index panels = ceil_div(table.columns(), strip_layout.panel_columns());
    return Team::partials_held(ceil_div(panels, table.partition().ranks()), table.team().threads());
}

/// A matrix as the kernels take it: in a precision, and padded with zeros.
class PaddedFactor {
public:
    PaddedFactor(const Matrix& values, Precision precision)
        : rows_(round_up(values.rows(), kernels::tile_rows)),
          width_(round_up(values.columns(), kernels::line_length<float>)),
          precision_(precision),
          bytes_(rows_ * width_ * bytes_of(precision), std::byte{0}) {
        for (Index i = 0; i < values.rows(); ++i)
            store_reals(values.row(i), precision, bytes_.data(), i * width_);
    }

    Rows view() const { return {bytes_.data(), precision_, rows_, width_}; }

private:
    Index rows_;
    Index width_;
    Precision precision_;
    Buffer<std::byte> bytes_;
};

}  // namespace

RowProducts::RowProducts(const Table& table, const Scaling& scaling)
    : table_(table),
      strips_(table, strip_layout),
      columns_(Spectrum::of_columns(standardize(), scaling, table.schema().precision)),
      factors_(round_up(table.columns(), strip_columns)) {
    const double size = std::sqrt(columns_.total_variance());
    for (Index j = 0; j < table.columns() && size > 0; ++j)
        factors_[j] = columns_.deviation[j] / size;
}

Index RowProducts::bytes(const Table& table, Index width) {
    const Index n = table.rows();
    const Index threads = table.team().threads();
    return ColumnStrips::bytes_for(table, strip_layout) +
           8 * (n * width * (partials_of(table) + threads + 4) + threads * n * strip_columns +
                table.columns() * (4 * width + 8));
}

Index RowProducts::bytes_of_triangle(const Table& table) {
    const Index n = table.rows();
    return 8 * ((partials_of(table) + 6) * n * n / 2 +
                2 * table.team().threads() * n * strip_layout.panel_columns());
}

ColumnMoments RowProducts::standardize() {
    const Index n = table_.rows();
    const Vector& weights = strips_.weights();
    Vector roots(n, 1.0);
    std::ranges::transform(weights, roots.begin(), [](double w) { return std::sqrt(w); });

    const Range mine = strips_.my_strips();
    Vector means(mine.size() * strip_columns);
    Vector squares(means.size());
    table_.communicator().agree_on(table_.team().for_each(mine, [&](Index number) {
        const Index at = (number - mine.begin) * strip_columns;
        kernels::column_moments(strips_.strip(number).slice(0, n), weights, &means[at],
                                &squares[at]);
        std::array<double, strip_columns> scales{};
        for (Index j = 0; j < strip_columns; ++j)
            scales.at(j) = squares[at + j] > 0 ? 1 / std::sqrt(squares[at + j]) : 0;
        kernels::standardize_strip(table_.schema().precision, strips_.values_of(number), &means[at],
                                   scales.data(), roots);
    }));

    ColumnMoments moments{weights.empty() ? static_cast<double>(n)
                                          : std::accumulate(weights.begin(), weights.end(), 0.0),
                          table_.communicator().concatenate_values(means),
                          table_.communicator().concatenate_values(squares)};
    moments.mean.resize(table_.columns());
    moments.squares.resize(table_.columns());
    require_usable(moments, table_.schema());
    return moments;
}

const double* RowProducts::factors_of(Index strip) const {
    return &factors_[strip * strip_columns];
}

Vector RowProducts::triangle() const {
    const Index n = table_.rows();
    const auto add_panel = [&](Index panel, Partial sums) {
        const Range strips = strips_.strips_in({panel, panel + 1});
        const Scratch<double> columns(strips.size() * strip_columns * n);
        double* column = columns.data();
        for (Index number = strips.begin; number < strips.end; ++number) {
            strips_.strip(number).visit([&](const auto* values) {
                for (Index j = 0; j < strip_columns; ++j, column += n) {
                    for (Index i = 0; i < n; ++i)
                        column[i] = values[i * strip_columns + j] * factors_of(number)[j];
                }
            });
        }
        kernels::add_gram_matrix({columns.data(), strips.size() * strip_columns, n}, sums.data());
    };
    return table_.team().reduce(strips_.my_panels(), kernels::packed_size(n), add_panel,
                                PanelMerge::sum(), Team::Receivers::root);
}

Matrix RowProducts::times(const Matrix& u, Precision precision) const {
    const PaddedFactor padded(u, precision);
    const Rows factor = padded.view();
    const Index size = u.rows() * u.columns();
    const auto add_panel = [&](Index panel, Partial sums) {
        const Scratch<std::byte> own(std::ssize(factor.bytes()), std::byte{0});
        const Range strips = strips_.strips_in({panel, panel + 1});
        for (Index number = strips.begin; number < strips.end; ++number)
            kernels::add_strip_product(strips_.strip(number), factors_of(number), factor,
                                       own.data());
        Rows(own.data(), precision, 1, size).copy_row(0, sums.data());
    };
    return {u.rows(), u.columns(),
            table_.team().reduce(strips_.my_panels(), size, add_panel, PanelMerge::sum(),
                                 Team::Receivers::all)};
}

Matrix RowProducts::own_loadings(const Matrix& eigenvectors, Precision precision) const {
    const PaddedFactor padded(transposed(eigenvectors), precision);
    const Index count = eigenvectors.rows();
    const Index width = padded.view().columns();
    const Range mine = strips_.my_strips();
    Matrix loadings(mine.size() * strip_columns, count);
    table_.communicator().agree_on(table_.team().for_each(mine, [&](Index number) {
        const Scratch<double> own(strip_columns * width);
        kernels::strip_loadings(strips_.strip(number), factors_of(number), padded.view(),
                                own.data());
        for (Index j = 0; j < strip_columns; ++j)
            std::copy_n(&own[j * width], count,
                        loadings.row((number - mine.begin) * strip_columns + j).data());
    }));
    return loadings;
}

bool RowProducts::orthonormalize(Matrix& loadings) const {
    const Index count = loadings.columns();
    const auto rows_of = [&](Index panel) {
        const Range strips = strips_.strips_in({panel, panel + 1});
        const Index first = strips.begin - strips_.my_strips().begin;
        return Range{first * strip_columns, (first + strips.size()) * strip_columns};
    };
    const auto add_panel = [&](Index panel, Partial sums) {
        const Range rows = rows_of(panel);
        kernels::add_gram_matrix(loadings.view().slice(rows.begin, rows.size()), sums.data());
    };
    const Vector gram = table_.team().reduce(strips_.my_panels(), kernels::packed_size(count),
                                             add_panel, PanelMerge::sum(), Team::Receivers::root);
    const Matrix weights = table_.communicator().from_root([&] {
        // Such pivots show vectors that are nearly orthogonal, of which a Gram matrix loses no
        // digits.
        const auto lower = kernels::cholesky(kernels::unpacked(gram, count), 1 - 0x1p-10);
        return lower ? transposed(inverse_of_lower(*lower)) : Matrix();
    });
    if (weights.empty()) return false;
    const kernels::AffineMap map(weights, {});
    table_.communicator().agree_on(table_.team().for_each(strips_.my_panels(), [&](Index panel) {
        const Range rows = rows_of(panel);
        const Scratch<double> images(rows.size() * count);
        kernels::apply_map_in_double(map, loadings.view().slice(rows.begin, rows.size()),
                                     images.data());
        std::copy_n(images.data(), rows.size() * count, loadings.row(rows.begin).data());
    }));
    return true;
}

Matrix RowProducts::components(const Matrix& eigenvectors, Precision precision) const {
    const Communicator& ranks = table_.communicator();
    const Index count = eigenvectors.rows();
    Matrix own = own_loadings(eigenvectors, precision);
    const bool is_orthonormal = orthonormalize(own);
    Vector all(round_up(table_.columns(), strip_columns) * count);
    std::vector<Index> starts{0};
    for (const Index size : ranks.gather_each(std::ssize(own.values())))
        starts.push_back(starts.back() + size);
    ranks.gather_runs(own.values(), all, starts, Team::Receivers::all);
    all.resize(table_.columns() * count);
    Matrix components = transposed({table_.columns(), count, std::move(all)});
    if (is_orthonormal) return components;
    // Some component has no variance, and needs a direction of its own.
    return ranks.from_root([&] { return orthonormal_rows(components); });
}

}  // namespace shoal::pca
