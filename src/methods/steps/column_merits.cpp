#include "methods/steps/column_merits.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "learn/memory_plan.hpp"
#include "methods/steps/step_parts.hpp"
#include "statistics/moments.hpp"
#include "statistics/quantiles.hpp"
#include "table/views.hpp"

namespace shoal::steps {
namespace {

constexpr Index information_bins = 16;
constexpr Index dispersion_bins = 20;

Index cells_of(const Column& column) {
    return 1 + (column.is_category() ? std::ssize(column.levels) : information_bins);
}

Index target_cells(const Schema& schema) {
    return schema.classes() > 0 ? schema.classes() : information_bins;
}

Index information_size(const Schema& schema) {
    Index size = 0;
    for (const Column& column : schema.features) size += cells_of(column) * target_cells(schema);
    return size;
}

Discretize::Model equal_frequencies(const Table& table) {
    Log silent;
    Context context{silent};
    Record unused;
    return Discretize::fit(context, table, {Discretize::By::frequency, information_bins}, unused);
}

Index bin_of(std::span<const double> cuts, double value) {
    return std::ranges::upper_bound(cuts, value) - cuts.begin();
}

/// The mutual information of a contingency table, with the Miller-Madow bias correction for `rows`
/// rows. Without the correction, columns with many levels would always win.
double mutual_information(std::span<const double> joint, Index across, Index rows) {
    const Index down = std::ssize(joint) / across;
    Vector by_row(down);
    Vector by_column(across);
    for (Index at = 0; at < std::ssize(joint); ++at) {
        by_row[at / across] += joint[at];
        by_column[at % across] += joint[at];
    }
    const double total = std::accumulate(by_row.begin(), by_row.end(), 0.0);
    double sum = 0;
    for (Index at = 0; at < std::ssize(joint); ++at) {
        if (joint[at] > 0)
            sum += joint[at] / total *
                   std::log(joint[at] / by_row[at / across] * (total / by_column[at % across]));
    }
    const Index freedom = (down - std::ranges::count(by_row, 0.0) - 1) *
                          (across - std::ranges::count(by_column, 0.0) - 1);
    return sum - static_cast<double>(freedom) / static_cast<double>(2 * rows);
}

void require_finite_squares(const ColumnSummary& figures, const Column& column) {
    if (std::isfinite(figures.squares)) return;
    throw input_error(fmt::format("the squares of column {} overflow. Rescale it", column.name));
}

std::vector<std::vector<Index>> bins_of_like_mean(const Vector& means,
                                                  const std::vector<Index>& columns) {
    const double least = std::log1p(std::ranges::min(means));
    const double width = (std::log1p(std::ranges::max(means)) - least) / dispersion_bins;
    std::vector<std::vector<Index>> bins(dispersion_bins);
    for (const Index j : columns) {
        const double place = width > 0 ? (std::log1p(means[j]) - least) / width : 0;
        bins[std::min(static_cast<Index>(place), dispersion_bins - 1)].push_back(j);
    }
    return bins;
}

/// Replaces some scores by their z-scores. One that is alone gets 1, as in Scanpy.
void standardize_among(const std::vector<Index>& columns, Vector& scores) {
    const auto count = static_cast<double>(columns.size());
    double sum = 0;
    for (const Index j : columns) sum += scores[j];
    const double mean = sum / count;
    double squares = 0;
    for (const Index j : columns) squares += (scores[j] - mean) * (scores[j] - mean);
    // Equal counts give scores that differ by rounding alone, which must not be blown up.
    const double deviation = std::sqrt(squares / (count - 1));
    for (const Index j : columns)
        scores[j] = columns.size() == 1 ? 1 : deviation > 1e-9 ? (scores[j] - mean) / deviation : 0;
}

}  // namespace

Vector variances_of(const Table& table) {
    const std::vector<ColumnSummary> figures = weighted_figures(table, {.needs_weight = true});
    Vector variances(table.columns());
    for (Index j = 0; j < table.columns(); ++j) {
        if (!table.schema().features[j].is_category() &&
            !figures[j].is_constant(table.schema().precision))
            variances[j] = figures[j].squares / figures[j].weight;
        if (variances[j] != 0) require_finite_squares(figures[j], table.schema().features[j]);
    }
    return variances;
}

Vector dispersions_of(const Table& table, Vector& means) {
    const std::vector<ColumnSummary> figures = weighted_figures(table, {.needs_weight = true});
    std::vector<Index> varying;
    for (Index j = 0; j < table.columns(); ++j) {
        if (figures[j].least < 0)
            throw input_error(
                fmt::format("column {} has the value {}, and a dispersion is of counts or other "
                            "amounts. Select "
                            "before any step that centres the columns",
                            table.schema().features[j].name, format_real(figures[j].least)));
        require_finite_squares(figures[j], table.schema().features[j]);
        means.push_back(figures[j].mean);
        if (!figures[j].is_constant(table.schema().precision)) varying.push_back(j);
    }
    return table.communicator().from_root([&] {
        Vector scores(table.columns(), -HUGE_VAL);
        for (const Index j : varying)
            scores[j] = std::log(figures[j].squares / figures[j].weight / means[j]);
        for (const std::vector<Index>& bin : bins_of_like_mean(means, varying))
            standardize_among(bin, scores);
        return scores;
    });
}

Vector correlations_with_target(const Table& table) {
    const Index p = table.columns();
    const Index classes = table.schema().classes();
    const Vector variances = variances_of(table);
    const std::vector<ColumnSummary> figures = column_summaries(table, {.needs_weight = true});
    const double target_mean = classes > 0 ? 0 : column_moments(TargetTable(table)).mean[0];

    // For each column, sums over the rows where it is not missing: w and w x for each class, or in
    // a regression w x y, w y and w y².
    const Index entry = std::max<Index>(2 * classes, 3);
    const Vector sums = reduce(table, p * entry, [&](const Block& block, Partial partial) {
        const Scratch<double> row(p);
        for (Index i = 0; i < block.rows(); ++i) {
            block.copy_row(i, row.data());
            const double w = block.weight(i);
            const double y = block.target[i] - target_mean;
            for (Index j = 0; j < p && w > 0; ++j) {
                const double x = row[j] - figures[j].mean;
                if (std::isnan(x)) continue;
                double* own = &partial[j * entry + (classes > 0 ? 2 * static_cast<Index>(y) : 0)];
                own[0] += classes > 0 ? w : w * x * y;
                own[1] += classes > 0 ? w * x : w * y;
                if (classes == 0) own[2] += w * y * y;
            }
        }
    });
    Vector sizes(p);
    for (Index j = 0; j < p; ++j) {
        const double* own = &sums[j * entry];
        const double target_squares = own[2] - own[1] * own[1] / figures[j].weight;
        double explained =
            classes == 0 && target_squares > 0 ? own[0] / target_squares * own[0] : 0;
        for (Index c = 0; c < classes; ++c)
            explained += own[2 * c] > 0 ? own[2 * c + 1] / own[2 * c] * own[2 * c + 1] : 0;
        if (variances[j] > 0) sizes[j] = std::sqrt(explained / figures[j].squares);
    }
    return sizes;
}

Vector information_on_target(const Table& table) {
    const Schema& schema = table.schema();
    const Discretize::Model columns = equal_frequencies(table);
    const Discretize::Model target =
        schema.classes() > 0 ? Discretize::Model() : equal_frequencies(TargetTable(table));
    const Index across = target_cells(schema);
    const Vector joint =
        reduce(table, information_size(schema), [&](const Block& block, Partial partial) {
            for (Index i = 0; i < block.rows(); ++i) {
                double* counts =
                    &partial[schema.classes() > 0 ? static_cast<Index>(block.target[i])
                                                  : bin_of(target.cuts, block.target[i])];
                for (Index j = 0; j < schema.width();
                     counts += cells_of(schema.features[j++]) * across) {
                    const double x = block.features(i, j);
                    const Index cell = std::isnan(x) ? 0
                                                     : 1 + (schema.features[j].is_category()
                                                                ? static_cast<Index>(x)
                                                                : bin_of(columns.cuts_of(j), x));
                    counts[cell * across] += block.weight(i);
                }
            }
        });
    Vector information;
    std::span<const double> rest = joint;
    for (const Column& column : schema.features) {
        information.push_back(
            mutual_information(rest.first(cells_of(column) * across), across, table.rows()));
        rest = rest.subspan(cells_of(column) * across);
    }
    return table.communicator().from_root([&] { return information; });
}

Index merit_bytes(const Table& table) {
    return figures_bytes(table, {}) +
           reduction_bytes(table, table.columns() * (3 + 2 * table.schema().classes()));
}

Index information_bytes(const Table& table) {
    return figures_bytes(table, {}) + quantile_bytes(table, information_bins) +
           reduction_bytes(table, information_size(table.schema()));
}

}  // namespace shoal::steps
