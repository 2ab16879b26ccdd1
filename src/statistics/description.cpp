#include "statistics/description.hpp"

#include <fmt/format.h>

#include <atomic>
#include <cmath>
#include <limits>

#include "kernels/algebra/scatter.hpp"
#include "parallel/per_thread.hpp"
#include "shoal/table/grid.hpp"
#include "statistics/correlation.hpp"
#include "statistics/moments.hpp"
#include "statistics/quantiles.hpp"
#include "statistics/text_counts.hpp"

namespace shoal {
namespace {

constexpr double undefined = std::numeric_limits<double>::quiet_NaN();

/// Counts each category's levels, and each number column's values beyond 1.5 IQR of the quartiles.
void add_levels_and_outliers(const Table& table, const Matrix& quartiles, Record& metrics) {
    const Index p = table.columns();
    const std::vector<Column>& columns = table.schema().features;
    std::vector<Index> first_level;
    std::vector<Index> level_column;
    std::vector<std::string> level_names;
    for (Index j = 0; j < p; ++j) {
        first_level.push_back(p + std::ssize(level_names));
        level_column.insert(level_column.end(), columns[j].levels.size(), j);
        level_names.insert(level_names.end(), columns[j].levels.begin(), columns[j].levels.end());
    }
    const std::vector<Index> counts = count_over(
        table, p + std::ssize(level_names), [&](const Block& block, std::span<Index> out) {
            for (Index j = 0; j < p; ++j) {
                const double reach = 1.5 * (quartiles(j, 2) - quartiles(j, 0));
                for (Index i = 0; i < block.rows(); ++i) {
                    const double value = block.features(i, j);
                    if (value < quartiles(j, 0) - reach || value > quartiles(j, 2) + reach)
                        ++out[j];
                    if (columns[j].is_category() && !std::isnan(value))
                        ++out[first_level[j] + static_cast<Index>(value)];
                }
            }
        });
    metrics.set("outliers", std::vector(counts.begin(), counts.begin() + p));
    metrics.set("level_column", level_column);
    metrics.set("level_names", level_names);
    metrics.set("level_counts", std::vector(counts.begin() + p, counts.end()));
}

/// Equal-width bins over each column's values, leaving out those beyond 10 IQR of the quartiles,
/// which would squeeze the rest into one bin. A short range of integers gets integer widths.
void add_histograms(const Table& table, const std::vector<ColumnSummary>& columns,
                    const Matrix& quartiles, Record& metrics) {
    constexpr Index bins = 24;
    const Index p = std::min(table.columns(), most_correlated_columns);
    Matrix ranges;
    for (Index j = 0; j < p; ++j) {
        const double reach =
            quartiles(j, 2) > quartiles(j, 0) ? 10 * (quartiles(j, 2) - quartiles(j, 0)) : HUGE_VAL;
        double from = std::max(columns[j].least, quartiles(j, 0) - reach);
        double to = std::min(columns[j].most, quartiles(j, 2) + reach);
        const std::array marks{columns[j].least, columns[j].most, 4 * quartiles(j, 0),
                               4 * quartiles(j, 1), 4 * quartiles(j, 2)};
        const bool are_whole =
            std::ranges::all_of(marks, [](double x) { return x == std::floor(x); });
        if (from == to || (are_whole && to - from < 10 * bins && to - from > 1)) {
            from = (are_whole ? std::ceil(from) : from) - 0.5;
            to = from + bins * std::floor((to - from) / bins + 1);
        }
        ranges.append_row(columns[j].count > 0 ? std::array{from, to}
                                               : std::array{undefined, undefined});
    }
    const std::vector<Index> counts =
        count_over(table, p * bins, [&](const Block& block, std::span<Index> out) {
            for (Index i = 0; i < block.rows(); ++i) {
                for (Index j = 0; j < p; ++j) {
                    const double share = (block.features(i, j) / 2 - ranges(j, 0) / 2) /
                                         (ranges(j, 1) / 2 - ranges(j, 0) / 2);
                    if (share >= 0 && share <= 1)
                        ++out[j * bins + std::min(bins - 1, static_cast<Index>(share * bins))];
                }
            }
        });
    metrics.set("histogram", Array(std::span(counts), {p, bins}));
    metrics.set("histogram_range", ranges);
}

/// The commonest sets of columns that are missing together.
void add_missing_patterns(const Table& table, const std::vector<Index>& missing, Record& metrics) {
    constexpr Index most_shown = 20;
    std::vector<Index> gappy;
    for (Index j = 0; j < table.columns(); ++j) {
        if (missing[j] > 0) gappy.push_back(j);
    }
    const Index most_patterns =
        std::max<Index>(most_shown, (Index{1} << 23) / (std::ssize(gappy) + 100));
    PerThread<std::vector<TextCounts>> seen({TextCounts(most_patterns)});
    std::atomic<Index> complete = 0;
    if (!gappy.empty()) {
        for_each_block(table, [&](const Block& block) {
            TextCounts& mine = seen.mine().front();
            std::string pattern(gappy.size(), '0');
            Index whole = 0;
            for (Index i = 0; i < block.rows(); ++i) {
                for (std::size_t at = 0; at < gappy.size(); ++at)
                    pattern[at] = std::isnan(block.features(i, gappy[at])) ? '1' : '0';
                if (pattern.find('1') == std::string::npos) {
                    ++whole;
                } else {
                    mine.add(pattern);
                }
            }
            complete += whole;
        });
    }
    std::vector<TextCounts> counts = std::move(seen).total(add_each);
    table.communicator().fold(counts, add_each);
    std::vector<std::pair<std::string, Index>> common(counts[0].counts().begin(),
                                                      counts[0].counts().end());
    std::ranges::stable_sort(common, {}, [](const auto& entry) { return -entry.second; });
    common.resize(std::min<Index>(std::ssize(common), most_shown));

    Array patterns(Type::i8, {std::ssize(common), table.columns()});
    std::vector<Index> rows;
    for (const auto& [pattern, count] : common) {
        std::int8_t* row = patterns.data<std::int8_t>() + std::ssize(rows) * table.columns();
        for (std::size_t at = 0; at < gappy.size(); ++at)
            row[gappy[at]] = pattern[at] == '1' ? 1 : 0;
        rows.push_back(count);
    }
    metrics.set("missing_patterns", patterns);
    metrics.set("missing_pattern_rows", rows);
    metrics.set("complete_rows", gappy.empty() ? table.rows()
                                               : table.communicator().combined(
                                                     complete, Communicator::Operation::sum));
}

}  // namespace

Record describe_table(const Table& table) {
    const Index p = table.columns();
    const std::vector<ColumnSummary> figures = column_summaries(table);

    std::map<std::string, Vector> lists;
    std::vector<Index> missing;
    std::vector<ColumnSummary> numbers;
    for (Index j = 0; j < p; ++j) {
        const ColumnSummary& own = numbers.emplace_back(
            table.schema().features[j].is_category() ? ColumnSummary() : figures[j]);
        missing.push_back(table.rows() - figures[j].count);
        lists["min"].push_back(own.count > 0 ? own.least : undefined);
        lists["max"].push_back(own.count > 0 ? own.most : undefined);
        lists["mean"].push_back(own.weight > 0 ? own.mean : undefined);
        lists["sd"].push_back(own.weight > 0 && own.count > 1
                                  ? std::sqrt(own.squares / variance_divisor(own.weight))
                                  : undefined);
    }
    const Matrix quartiles = exact_quantiles(table, numbers, {0.25, 0.5, 0.75});
    for (Index j = 0; j < p; ++j) {
        lists["q1"].push_back(quartiles(j, 0));
        lists["median"].push_back(quartiles(j, 1));
        lists["q3"].push_back(quartiles(j, 2));
    }

    Record metrics;
    metrics.set("rows", table.rows());
    metrics.set("columns", table.schema().names());
    metrics.set("missing", missing);
    if (table.schema().origin.grid) metrics.set("grid", *table.schema().origin.grid);
    if (const auto dates = table.schema().dates(); !dates.empty()) metrics.set("dates", dates);
    for (const auto& [name, values] : lists) metrics.set(name, values);
    add_levels_and_outliers(table, quartiles, metrics);
    add_histograms(table, numbers, quartiles, metrics);
    add_missing_patterns(table, missing, metrics);
    if (p <= most_correlated_columns) {
        Vector deviations = lists["sd"];
        for (Index j = 0; j < p; ++j) {
            if (numbers[j].is_constant(table.schema().precision)) deviations[j] = 0;
        }
        metrics.set("correlation", pairwise_correlation(table, lists["mean"], deviations, missing));
    }
    return metrics;
}

Index description_bytes(const Table& table) {
    const Index p = table.columns();
    const Index partials =
        Team::partials_held(table.partition().most_leaves(), table.team().threads());
    const Index correlation =
        p <= most_correlated_columns ? kernels::scatter_moments_size(p) * (partials + 8) : 0;
    return quantile_bytes(table, 3) + 8 * (correlation + partials * ColumnSummary::size * p);
}

void add_crosstab(const Table& pair, Record& metrics) {
    constexpr Index most_cells = Index{1} << 22;
    const Column& down = pair.schema().features[0];
    const Column& across = pair.schema().features[1];
    const Shape shape{std::ssize(down.levels), std::ssize(across.levels)};
    if (element_count(shape) > most_cells) {
        throw input_error(
            fmt::format("--crosstab would have {} by {} cells, and the limit is {} in all. Choose "
                        "columns with fewer distinct values",
                        shape[0], shape[1], most_cells));
    }
    const std::vector<Index> counts =
        count_over(pair, element_count(shape), [&](const Block& block, std::span<Index> out) {
            for (Index i = 0; i < block.rows(); ++i) {
                const double cell =
                    block.features(i, 0) * static_cast<double>(shape[1]) + block.features(i, 1);
                if (!std::isnan(cell)) ++out[static_cast<Index>(cell)];
            }
        });
    metrics.set("crosstab", Array(std::span(counts), shape));
    metrics.set("crosstab_names", pair.schema().names());
    metrics.set("crosstab_rows", down.levels);
    metrics.set("crosstab_columns", across.levels);
}

}  // namespace shoal
