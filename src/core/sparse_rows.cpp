#include "shoal/core/sparse_rows.hpp"

namespace shoal {

SparseRows SparseRows::of(const Rows& dense) {
    SparseRows sparse{dense.columns()};
    for (Index i = 0; i < dense.rows(); ++i) {
        for (Index j = 0; j < dense.columns(); ++j) sparse.add(j, dense(i, j));
        sparse.end_row();
    }
    return sparse;
}

double SparseRows::squared_length(Index row) const {
    double sum = 0;
    for_each(row, [&](Index /*column*/, double value) { sum += value * value; });
    return sum;
}

void SparseRows::copy_row(Index row, double* dense) const {
    std::fill_n(dense, columns, 0.0);
    for_each(row, [&](Index column, double value) { dense[column] = value; });
}

void SparseRows::end_row() {
    const Index first = starts.back();
    if (std::adjacent_find(indices.begin() + first, indices.end(), std::greater_equal()) !=
        indices.end()) {
        std::vector<std::pair<std::int32_t, double>> row(std::ssize(indices) - first);
        for (Index i = 0; i < std::ssize(row); ++i)
            row[i] = {indices[first + i], values[first + i]};
        std::ranges::stable_sort(row, {}, &std::pair<std::int32_t, double>::first);
        indices.resize(first);
        values.resize(first);
        for (std::size_t i = 0; i < row.size(); ++i) {
            if (i + 1 < row.size() && row[i + 1].first == row[i].first) {
                row[i + 1].second += row[i].second;
            } else {
                add(row[i].first, row[i].second);
            }
        }
    }
    starts.push_back(std::ssize(indices));
}

void SparseRows::append(const SparseRows& other, Range rows) {
    const Range taken{other.starts[rows.begin], other.starts[rows.end]};
    for (Index row = rows.begin; row < rows.end; ++row)
        starts.push_back(starts.back() + other.entries(row).size());
    indices.insert(indices.end(), other.indices.begin() + taken.begin,
                   other.indices.begin() + taken.end);
    values.insert(values.end(), other.values.begin() + taken.begin,
                  other.values.begin() + taken.end);
}

bool SparseRows::is_sound() const {
    return !starts.empty() && starts.front() == 0 && starts.back() == std::ssize(indices) &&
           values.size() == indices.size() && std::ranges::is_sorted(starts) &&
           std::ranges::all_of(indices,
                               [&](Index column) { return column >= 0 && column < columns; });
}

void SparseRows::serialize(Archive& archive) {
    archive("columns", columns);
    archive("starts", starts);
    archive("indices", indices);
    archive("values", values);
}

}  // namespace shoal
