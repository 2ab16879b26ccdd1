#include "statistics/robust_moments.hpp"

#include <cmath>

namespace shoal {
namespace {

constexpr double wild_distance = 100;

double median_of(Vector& values) {
    const auto middle = values.begin() + (std::ssize(values) - 1) / 2;
    std::nth_element(values.begin(), middle, values.end());
    return *middle;
}

struct TameRange {
    double median;
    double reach;
};

TameRange tame_range(const Matrix& sample, Index column) {
    Vector values(sample.rows());
    for (Index i = 0; i < sample.rows(); ++i) values[i] = sample(i, column);
    const double median = median_of(values);
    // Values at the median do not count, or a column of mostly zeros would have no typical
    // distance.
    std::erase(values, median);
    for (double& value : values) value = std::abs(value - median);
    return {median, values.empty() ? HUGE_VAL : wild_distance * median_of(values)};
}

}  // namespace

ColumnMoments without_wild_values(const Table& table, ColumnMoments moments, const Matrix& sample) {
    const Index p = table.columns();
    std::vector<TameRange> ranges;
    ranges.reserve(p);
    for (Index j = 0; j < p; ++j) ranges.push_back(tame_range(sample, j));

    // For each column: the weight of the wild values, then the weighted sum and sum of squares of
    // the other values' offsets from the median.
    const Vector sums = reduce(table, 3 * p, [&](const Block& block, Partial partial) {
        block.features.visit([&](const auto* x) {
            for (Index i = 0; i < block.rows(); ++i) {
                const double weight = block.weight(i);
                for (Index j = 0; j < p; ++j) {
                    const double offset = *x++ - ranges[j].median;
                    const bool is_wild = std::abs(offset) > ranges[j].reach;
                    const double tame = is_wild ? 0 : offset;
                    partial[j] += is_wild ? weight : 0;
                    partial[p + j] += weight * tame;
                    partial[2 * p + j] += weight * tame * tame;
                }
            }
        });
    });
    for (Index j = 0; j < p; ++j) {
        const double weight = moments.weight - sums[j];
        if (sums[j] == 0 || weight < moments.weight / 2) continue;
        const double shift = sums[p + j] / weight;
        const double variance = sums[2 * p + j] / weight - shift * shift;
        if (!(variance > 0)) continue;
        moments.mean[j] = ranges[j].median + shift;
        moments.squares[j] = variance * moments.weight;
    }
    return moments;
}

}  // namespace shoal
