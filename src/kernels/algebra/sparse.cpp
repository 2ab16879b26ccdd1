#include "kernels/algebra/sparse.hpp"

#include <cmath>
#include <numeric>
#include <utility>

#include "kernels/distance/length.hpp"
#include "shoal/core/buffer.hpp"

namespace shoal::kernels {
namespace {

void add_row_times(const SparseRows& rows, Index row, const Padded<double>& a, double* image) {
    rows.for_each(row, [=, width = a.columns(), first = a.data(), stride = a.stride()](
                           Index column, double value) {
        const double* factors = first + column * stride;
        for (Index c = 0; c < width; ++c) image[c] += value * factors[c];
    });
}

/// The transpose of the rows `which`: an inverted index from each column to the rows that have it.
SparseRows postings_of(const SparseRows& rows, Range which) {
    SparseRows postings{which.size(), std::vector<Index>(rows.columns + 2)};
    for (Index at = rows.starts[which.begin]; at < rows.starts[which.end]; ++at)
        ++postings.starts[rows.indices[at] + 2];
    std::partial_sum(postings.starts.begin(), postings.starts.end(), postings.starts.begin());
    postings.indices.resize(postings.starts.back());
    postings.values.resize(postings.starts.back());
    for (Index row = which.begin; row < which.end; ++row) {
        rows.for_each(row, [&](Index column, double value) {
            const Index at = postings.starts[column + 1]++;
            postings.indices[at] = static_cast<std::int32_t>(row - which.begin);
            postings.values[at] = value;
        });
    }
    postings.starts.pop_back();
    return postings;
}

/// Scales each query to a length near 1, so that its products with a row neither overflow nor
/// underflow. The factor is a power of two, which changes no digit.
void scale_to_near_one(SparseRows& postings, Vector& inverse_lengths) {
    std::vector<int> exponents(inverse_lengths.size());
    for (std::size_t query = 0; query < exponents.size(); ++query)
        inverse_lengths[query] = std::frexp(inverse_lengths[query], &exponents[query]);
    for (std::size_t at = 0; at < postings.values.size(); ++at)
        postings.values[at] = std::ldexp(postings.values[at], exponents[postings.indices[at]]);
}

}  // namespace

void sparse_product(const SparseRows& rows, const Padded<double>& a, std::span<const double> offset,
                    double* images) {
    for (Index row = 0; row < rows.rows(); ++row, images += a.columns()) {
        std::ranges::copy(offset, images);
        add_row_times(rows, row, a, images);
    }
}

double sparse_column_moments(const SparseRows& rows, std::span<const double> weights, double* mean,
                             double* squares) {
    std::fill_n(mean, rows.columns, 0.0);
    std::fill_n(squares, rows.columns, 0.0);
    const Scratch<double> filled(rows.columns, 0);      // the weight of each column's entries
    const Scratch<double> only_value(rows.columns, 0);  // NaN once two of them differ
    const auto weight_of = [&](Index row) { return weights.empty() ? 1 : weights[row]; };
    double total = 0;
    for (Index row = 0; row < rows.rows(); ++row) {
        total += weight_of(row);
        rows.for_each(row, [&](Index j, double x) {
            only_value[j] = filled[j] == 0 || only_value[j] == x ? x : NAN;
            mean[j] += weight_of(row) * x;
            filled[j] += weight_of(row);
        });
    }
    for (Index j = 0; j < rows.columns && total > 0; ++j) {
        const bool is_constant = filled[j] == total && !std::isnan(only_value[j]);
        mean[j] = is_constant ? only_value[j] : mean[j] / total;
        squares[j] = (total - filled[j]) * mean[j] * mean[j];
    }
    for (Index row = 0; row < rows.rows(); ++row)
        rows.for_each(row, [&](Index j, double x) {
            squares[j] += weight_of(row) * (x - mean[j]) * (x - mean[j]);
        });
    return total;
}

void offer_sparse_neighbors(const Metric& metric, const SparseRows& queries, Range which,
                            const SparseRows& rows, const double* limits, const Offer& offer) {
    const bool is_cosine = metric.kind == Metric::Kind::cosine;
    const auto size_of = [is_cosine](const SparseRows& all, Index row) {
        const auto values = std::span(all.values).subspan(all.starts[row], all.entries(row).size());
        const double squares = all.squared_length(row);
        return is_cosine ? inverse_length(values, squares) : squares;
    };
    SparseRows postings = postings_of(queries, which);
    Vector sizes(which.size());
    for (Index query = 0; query < which.size(); ++query)
        sizes[query] = size_of(queries, which.begin + query);
    if (is_cosine) scale_to_near_one(postings, sizes);
    Vector products(which.size());
    for (Index row = 0; row < rows.rows(); ++row) {
        rows.for_each(row, [&](Index column, double x) {
            postings.for_each(column, [&](Index query, double q) { products[query] += x * q; });
        });
        const double size = size_of(rows, row);
        for (Index query = 0; query < which.size(); ++query) {
            const double product = std::exchange(products[query], 0.0);
            const double distance = std::max(0.0, is_cosine ? 1 - product * size * sizes[query]
                                                            : size + sizes[query] - 2 * product);
            if (distance <= limits[query]) offer(query, row, distance);
        }
    }
}

/// Knuth's two-sum finds what the addition rounds away.
void SparseCenters::LongSum::add(double value) {
    const double sum = high + value;
    const double taken = sum - high;
    low += (high - (sum - taken)) + (value - taken);
    high = sum;
}

SparseCenters::SparseCenters(const Matrix& centers)
    : minus_twice_(centers.columns(), centers.rows()),
      squares_(centers.rows()),
      long_squares_(centers.rows()),
      entries_(centers.rows()) {
    for (Index c = 0; c < centers.rows(); ++c) {
        for (Index j = 0; j < centers.columns(); ++j) {
            minus_twice_(j, c) = -2 * centers(c, j);
            squares_[c] += centers(c, j) * centers(c, j);
            if (centers(c, j) == 0) continue;
            long_squares_[c].add(centers(c, j) * centers(c, j));
            ++entries_[c];
        }
    }
}

void SparseCenters::find_nearest(const SparseRows& rows, std::int32_t* labels,
                                 double* distances) const {
    Vector scores;
    for (Index row = 0; row < rows.rows(); ++row) {
        scores = squares_;
        add_row_times(rows, row, minus_twice_, scores.data());
        const auto least = std::ranges::min_element(scores);
        labels[row] = static_cast<std::int32_t>(least - scores.begin());
        distances[row] = std::max(0.0, *least + rows.squared_length(row));
    }
}

void SparseCenters::squared_distances(const SparseRows& rows, const std::int32_t* labels,
                                      double* distances) const {
    for (Index row = 0; row < rows.rows(); ++row) {
        const Index c = labels[row];
        double at_entries = 0;
        // Where the row is 0 the centre's squares count: all of them, less those at the entries.
        LongSum at_zeros = long_squares_[c];
        Index left = entries_[c];
        rows.for_each(row, [&](Index column, double x) {
            const double center = -0.5 * minus_twice_.data()[column * minus_twice_.stride() + c];
            at_entries += (x - center) * (x - center);
            at_zeros.add(-(center * center));
            left -= center != 0 ? 1 : 0;
        });
        distances[row] = at_entries + (left > 0 ? std::max(0.0, at_zeros.high + at_zeros.low) : 0);
    }
}

}  // namespace shoal::kernels
