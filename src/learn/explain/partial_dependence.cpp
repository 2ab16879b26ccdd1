#include "learn/explain/partial_dependence.hpp"

#include <fmt/format.h>

#include <cmath>

#include "core/dates.hpp"
#include "io/hdf5/forms/forms.hpp"
#include "learn/columns.hpp"
#include "learn/explain/altered_rows.hpp"
#include "learn/plots/plot_parts.hpp"
#include "shoal/core/text.hpp"
#include "statistics/quantiles.hpp"
#include "statistics/total_weight.hpp"
#include "table/rows/sampling.hpp"
#include "table/views.hpp"

namespace shoal {
namespace {

Vector evenly_spaced(double first, double last, Index count) {
    Vector values(count);
    for (Index i = 0; i < count; ++i)
        values[i] = std::lerp(first, last, static_cast<double>(i) / static_cast<double>(count - 1));
    return values;
}

/// Collective. A category's levels. All values of a number column if there are no more than
/// `points`, and otherwise its quantiles from 5% to 95%, since the tails have too few rows to
/// trust.
Vector grid_of_column(const Table& table, Index j, Index points) {
    const Column& column = table.schema().features[j];
    if (column.is_category()) return counting_from(0, std::ssize(column.levels));

    const auto pick = [j](const Block& block, const RowOutputs& out) {
        for (Index i = 0; i < block.rows(); ++i) out.get<double>(0)[i] = value_in(block, i, j);
    };
    const MappedTable alone(table, {{features_output(1, Precision::float64)}, pick}, {column});
    const std::vector<Index> distinct =
        least_rows(alone, points + 1, [](const Block& block, double* keys) {
            for (Index i = 0; i < block.rows(); ++i) {
                const double x = block.features(i, 0);
                keys[i] = block.weight(i) > 0 && !std::isnan(x) ? x : HUGE_VAL;
            }
        });
    if (distinct.empty()) return {};
    if (std::ssize(distinct) <= points) {
        const Matrix values = fetch_rows(alone, distinct);
        return {values.values().begin(), values.values().end()};
    }

    const Grouping counted_rows{.needs_weight = true};
    const std::vector<ColumnSummary> summary = column_summaries(alone, counted_rows);
    const Matrix quantiles =
        exact_quantiles(alone, summary, evenly_spaced(0.05, 0.95, points), counted_rows);
    Vector grid(quantiles.values().begin(), quantiles.values().end());
    if (grid.front() == grid.back())  // nearly all rows have one value
        grid = evenly_spaced(summary.front().least, summary.front().most, points);
    if (table.schema().precision == Precision::float32) {
        for (double& value : grid) value = static_cast<float>(value);
    }
    grid.erase(std::unique(grid.begin(), grid.end()), grid.end());
    return grid;
}

/// A value of the grid, with the level of the key that means the same, if the column is a key too.
Replacement replacement_by(const Schema& schema, Index j, double value) {
    const std::optional<Index> key = key_of_feature(schema, j);
    if (!key) return {value};
    const Column& column = schema.features[j];
    const std::vector<std::string>& levels = schema.keys[*key].levels;
    const auto found = std::ranges::find_if(levels, [&](const std::string& level) {
        if (column.is_category()) return level == column.levels[static_cast<Index>(value)];
        if (column.is_date())
            return level == padded_iso_text(iso_text_of_days(value), std::ssize(level));
        if (const auto truth = parse_boolean(level)) return *truth == (value != 0);
        const double number = parse_real(level).value_or(NAN);
        return number == value || static_cast<float>(number) == value;
    });
    return {value, found == levels.end() ? NAN : static_cast<double>(found - levels.begin())};
}

/// Collective. The mean first output of each variant, one after another.
Vector mean_predictions(const Table& table, const std::vector<RowMap>& variants, double weight) {
    const Index width = element_count(variants.front().outputs.front().shape);
    const Range blocks = table.partition().my_blocks();
    Matrix sums(blocks.size(), std::ssize(variants) * width);
    for_each_variant(table, variants, [&](Index variant, const Block& block, const double* raw) {
        double* const own = &sums(block.number - blocks.begin, variant * width);
        for (Index i = 0; i < block.rows(); ++i) {
            const double share = block.weight(i) / weight;
            for (Index c = 0; c < width; ++c) own[c] += share * raw[i * width + c];
        }
    });
    return reduce_block_partials(table, sums);
}

Index bytes_of_block_sums(const Table& table, Index width) {
    return 8 * width * (1 + table.partition().most_rows() / table.partition().block_rows());
}

/// One column's curve, as far as it has come.
struct DependenceCurve {
    Vector grid;
    Vector means;

    void serialize(Archive& archive) {
        archive("grid", grid);
        archive("means", means);
    }
};

void store_curve(const DependenceCurve& curve, const Column& column, Index classes,
                 Record& metrics) {
    const std::string path = dependence_path(column.name);
    column.is_category() ? metrics.set(path + "/grid", column.levels)
                         : metrics.set(path + "/grid", curve.grid);
    classes > 0 ? metrics.set(path + "/mean", Matrix(std::ssize(curve.grid), classes, curve.means))
                : metrics.set(path + "/mean", curve.means);
}

}  // namespace

void partial_dependence(Context& context, const Table& table, const RowMap& predictor,
                        const DependenceSettings& settings, Record& metrics) {
    const Schema& schema = table.schema();
    const Shape& shape = predictor.outputs.front().shape;
    const Index width = element_count(shape);
    const Index together =
        variants_in_pass(table, predictor, bytes_of_block_sums(table, width), context.spare_memory);
    const double weight = total_weight(table);

    std::vector<DependenceCurve> curves;
    Loop columns(context, "column", curves, std::ssize(settings.columns));
    while (curves.size() < settings.columns.size()) {
        const Index j = settings.columns[curves.size()];
        DependenceCurve curve{grid_of_column(table, j, settings.points)};
        {
            const Index points = std::ssize(curve.grid);
            Loop values(context, "value", curve.means, points);
            for (Index done = std::ssize(curve.means) / width; done < points;) {
                std::vector<RowMap> variants;
                for (; done < points && std::ssize(variants) < together; ++done) {
                    variants.push_back(with_column_replaced(
                        predictor, schema, j,
                        [own = replacement_by(schema, j, curve.grid[done])](Index) {
                            return own;
                        }));
                }
                std::ranges::copy(mean_predictions(table, variants, weight),
                                  std::back_inserter(curve.means));
                if (done < points) values.step(done);
            }
        }
        curves.push_back(std::move(curve));
        columns.step(std::ssize(curves));
    }
    for (std::size_t at = 0; at < curves.size(); ++at) {
        const Column& column = schema.features[settings.columns[at]];
        if (curves[at].grid.empty())
            context.log.warn(
                fmt::format("column {} is missing in every row, so it has no curve", column.name));
        store_curve(curves[at], column, shape.empty() ? 0 : width, metrics);
    }
}

Footprint dependence_footprint(const Table& table, Index classes,
                               const DependenceSettings& settings) {
    const TableOutline column(table.team(), Schema::numbers(1, Precision::float64),
                              table.partition());
    const Index each = bytes_of_block_sums(table, std::max<Index>(classes, 1));
    return {.bytes = quantile_bytes(column, settings.points) + each,
            .cache_bytes = (most_variants - 1) * each};
}

std::string dependence_path(const std::string& column) {
    // HDF5 reads "." as the group itself.
    return "dependence/" + (column == "." ? "%2E" : h5::escaped_name(column));
}

}  // namespace shoal
