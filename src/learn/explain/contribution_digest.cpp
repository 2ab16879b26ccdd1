#include "learn/explain/contribution_digest.hpp"

#include <cmath>
#include <numeric>

#include "statistics/total_weight.hpp"

namespace shoal {
namespace {

constexpr Index most_scattered_columns = 12;

Index rows_to_scatter(const Table& table, Index scores) {
    constexpr Index most_values = Index{1} << 19;
    return std::clamp<Index>(most_values / (table.columns() * (1 + scores)), 8, 500);
}

}  // namespace

ContributionDigest::ContributionDigest(const Table& table, Index scores, const Random& random)
    : table_(table),
      scores_(scores),
      weight_(total_weight(table)),
      random_(random.stream("sample")),
      stride_(ceil_div(table.rows(), rows_to_scatter(table, scores))),
      is_seen_(table.partition().my_blocks().size()),
      sizes_(table.columns() * scores) {}

Index ContributionDigest::bytes_for(const Table& table, Index scores) {
    constexpr Index copies_of_sums = 16;  // each is five words, and is copied to be combined
    return 8 * table.columns() * (1 + scores) * (rows_to_scatter(table, scores) + copies_of_sums);
}

RowMap ContributionDigest::watching(RowMap map) {
    return followed_by(std::move(map), [this](const Block& block, const RowOutputs& out) {
        take(block, out.get<double>(0));
    });
}

void ContributionDigest::take(const Block& block, const double* contributions) {
    const Index width = table_.columns() * scores_;
    const Scratch<double> sizes(width, 0);
    std::map<Index, Vector> sampled;
    for (Index i = 0; i < block.rows(); ++i, contributions += width) {
        const double share = block.weight(i) / weight_;
        for (Index at = 0; at < width; ++at) sizes[at] += share * std::abs(contributions[at]);
        const Index row = block.global_row(i);
        if (random_.below(stride_, row / stride_) != row % stride_) continue;
        Vector& entry = sampled[row] = Vector(table_.columns() + width);
        block.copy_row(i, entry.data());
        std::copy_n(contributions, width, &entry[table_.columns()]);
    }
    const Index own = block.number - table_.partition().my_blocks().begin;
    const std::lock_guard lock(mutex_);
    if (is_seen_[own]) return;
    is_seen_[own] = true;
    sizes_.add(sizes.first(width));
    sampled_.merge(sampled);
}

Matrix ContributionDigest::mean_sizes() const {
    OrderlessSums all = sizes_;
    OrderlessSums::combine(table_.communicator(), {&all, 1});
    return {table_.columns(), scores_, all.totals()};
}

Record ContributionDigest::sample() const {
    const Matrix sizes = mean_sizes();
    const std::vector<Index> columns = largest_first(row_sums(sizes), most_scattered_columns);
    std::vector<Index> scores;
    Record record;
    for (const Index j : columns) {
        if (const Column& column = table_.schema().features[j]; column.is_category())
            record.set("levels/" + std::to_string(scores.size()), column.levels);
        scores.push_back(largest_first(sizes.row(j), 1).front());
    }
    std::vector<Index> rows;
    Vector values;
    Vector contributions;
    for (const auto& [row, entry] : sampled_) {
        rows.push_back(row);
        for (std::size_t at = 0; at < columns.size(); ++at) {
            values.push_back(entry[columns[at]]);
            contributions.push_back(entry[table_.columns() + columns[at] * scores_ + scores[at]]);
        }
    }
    const Communicator& ranks = table_.communicator();
    rows = ranks.concatenate_values(rows);
    const auto joined = [&](const Vector& mine) {
        return Matrix(std::ssize(rows), std::ssize(columns), ranks.concatenate_values(mine));
    };
    record.set("rows", rows);
    record.set("columns", columns);
    record.set("score", scores);
    record.set("values", joined(values));
    record.set("contributions", joined(contributions));
    return record;
}

std::vector<Index> largest_first(std::span<const double> values, Index most) {
    std::vector<Index> order(values.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(
        order, {}, [&](Index j) { return std::isnan(values[j]) ? HUGE_VAL : -values[j]; });
    order.resize(std::min(std::ssize(order), most));
    return order;
}

Vector row_sums(const Matrix& matrix) {
    Vector sums(matrix.rows());
    for (Index i = 0; i < matrix.rows(); ++i)
        sums[i] = std::accumulate(matrix.row(i).begin(), matrix.row(i).end(), 0.0);
    return sums;
}

}  // namespace shoal
