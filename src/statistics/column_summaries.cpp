#include "statistics/column_summaries.hpp"

#include <array>
#include <cmath>

#include "statistics/moments.hpp"

namespace shoal {
namespace {

ColumnSummary figures_at(std::span<const double> partial, Index place) {
    const double* own = &partial[place * ColumnSummary::size];
    return {static_cast<Index>(own[0]), own[1], own[2], own[3], own[4], own[5]};
}

ColumnSummary merged(ColumnSummary sum, const ColumnSummary& more) {
    if (more.count == 0) return sum;
    sum.least = sum.count == 0 ? more.least : std::min(sum.least, more.least);
    sum.most = sum.count == 0 ? more.most : std::max(sum.most, more.most);
    if (more.weight > 0)
        MomentMerge(sum.weight, more.weight)(sum.mean, sum.squares, more.mean, more.squares);
    sum.count += more.count;
    sum.weight += more.weight;
    return sum;
}

void add_figures(Partial partial, Index place, const ColumnSummary& more) {
    const ColumnSummary sum = merged(figures_at(partial, place), more);
    std::ranges::copy(std::array{static_cast<double>(sum.count), sum.weight, sum.mean, sum.squares,
                                 sum.least, sum.most},
                      &partial[place * ColumnSummary::size]);
}

ColumnSummary figures_of(const Block& block, std::span<const std::int32_t> rows, Index column) {
    const Scratch<double> values(std::ssize(rows));
    const Scratch<double> weights(std::ssize(rows));
    Index n = 0;
    for (const Index i : rows) {
        values[n] = block.features(i, column) + 0.0;
        weights[n] = block.weight(i);
        n += std::isnan(values[n]) ? 0 : 1;
    }
    if (n == 0) return {};
    ColumnSummary figures{.count = n,
                          .least = std::ranges::min(values.first(n)),
                          .most = std::ranges::max(values.first(n))};
    double sum = 0;  // about the first value, so that a large mean costs no digits
    for (Index i = 0; i < n; ++i) {
        figures.weight += weights[i];
        sum += weights[i] * (values[i] - values[0]);
    }
    figures.mean = figures.weight > 0 ? values[0] + sum / figures.weight : 0;
    for (Index i = 0; i < n; ++i)
        figures.squares += weights[i] * (values[i] - figures.mean) * (values[i] - figures.mean);
    return figures;
}

/// The figures of all columns, from the entries alone. A column's zeros join them as one lump.
std::vector<ColumnSummary> figures_of_sparse(const Block& block,
                                             std::span<const std::int32_t> rows) {
    const Index p = block.sparse->columns;
    std::vector<ColumnSummary> all(p, {.least = HUGE_VAL, .most = -HUGE_VAL});
    ColumnSummary no_entries{.count = std::ssize(rows)};
    for (const Index i : rows) no_entries.weight += block.weight(i);
    std::vector<ColumnSummary> zeros(p, no_entries);
    for (const Index i : rows) {
        const double weight = block.weight(i);
        block.sparse->for_each(i, [&](Index j, double x) {
            --zeros[j].count;
            zeros[j].weight -= weight;
            if (std::isnan(x)) return;
            ColumnSummary& own = all[j];
            if (weight > 0) MomentMerge(own.weight, weight)(own.mean, own.squares, x, 0);
            own = {own.count + 1, own.weight + weight,    own.mean,
                   own.squares,   std::min(own.least, x), std::max(own.most, x)};
        });
    }
    for (Index j = 0; j < p; ++j) all[j] = merged(all[j], zeros[j]);
    return all;
}

}  // namespace

void Grouping::for_each_group(
    const Block& block,
    const std::function<void(Index, std::span<const std::int32_t>)>& use) const {
    const auto group_of = [&](Index i) { return key ? block.keys(i, *key) : 0; };
    std::vector<std::int32_t> rows;
    rows.reserve(block.rows());
    for (std::int32_t i = 0; i < block.rows(); ++i) {
        if (!std::isnan(group_of(i)) && (!needs_weight || block.weight(i) > 0)) rows.push_back(i);
    }
    if (key) std::ranges::stable_sort(rows, {}, group_of);
    for (auto first = rows.begin(); first != rows.end();) {
        const auto end =
            std::ranges::upper_bound(first, rows.end(), group_of(*first), {}, group_of);
        use(static_cast<Index>(group_of(*first)), {first, end});
        first = end;
    }
}

std::vector<ColumnSummary> column_summaries(const Table& table, const Grouping& grouping) {
    return column_summaries(table, grouping, {0, table.columns()});
}

std::vector<ColumnSummary> column_summaries(const Table& table, const Grouping& grouping,
                                            Range columns) {
    const Index p = columns.size();
    const Index places = grouping.groups * p;
    const auto accumulate = [&](const Block& block, Partial partial) {
        grouping.for_each_group(block, [&](Index group, std::span<const std::int32_t> rows) {
            const std::vector<ColumnSummary> sparse =
                block.sparse ? figures_of_sparse(block, rows) : std::vector<ColumnSummary>();
            for (Index j = 0; j < p; ++j)
                add_figures(partial, group * p + j,
                            block.sparse ? sparse[columns.begin + j]
                                         : figures_of(block, rows, columns.begin + j));
        });
    };
    const auto merge = [&](Partial partial, std::span<const double> more) {
        for (Index place = 0; place < places; ++place)
            add_figures(partial, place, figures_at(more, place));
    };
    const Vector total = reduce(table, places * ColumnSummary::size, accumulate, merge);
    std::vector<ColumnSummary> all(places);
    for (Index place = 0; place < places; ++place) all[place] = figures_at(total, place);
    return all;
}

}  // namespace shoal
