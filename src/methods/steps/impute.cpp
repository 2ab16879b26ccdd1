#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "algebra/dense.hpp"
#include "algebra/triangular.hpp"
#include "kernels/algebra/columns.hpp"
#include "kernels/algebra/scatter.hpp"
#include "learn/columns.hpp"
#include "learn/memory_plan.hpp"
#include "methods/steps/step_parts.hpp"
#include "shoal/core/text.hpp"
#include "statistics/modes.hpp"
#include "statistics/moments.hpp"
#include "statistics/quantiles.hpp"

namespace shoal {
namespace {

/// A row for each group: what fills each column's gaps, or NaN if it has no value there.
Matrix fill_values(const Context& context, const Table& table, Impute::With with,
                   const Grouping& grouping) {
    const Schema& schema = table.schema();
    std::vector<ColumnSummary> figures = steps::weighted_figures(table, grouping);
    Matrix values = steps::means_of(figures, schema);
    if (with == Impute::With::median)
        std::ranges::copy(exact_quantiles(table, figures, {0.5}, grouping).values(), values.data());

    std::vector<Index> by_mode;
    for (Index j = 0; j < schema.width(); ++j) {
        if (with == Impute::With::mode || schema.features[j].is_category()) by_mode.push_back(j);
        if (!grouping.key && figures[j].count == 0)
            context.log.warn(
                fmt::format("column {} has no values, and impute fills it with a constant",
                            schema.features[j].name));
    }
    const Matrix modes =
        column_modes(table, by_mode, grouping,
                     with == Impute::With::mode ? context.spare_memory / 2 : Index{1} << 60);
    for (Index group = 0; group < modes.rows(); ++group) {
        for (Index at = 0; at < modes.columns(); ++at)
            values(group, by_mode[at]) = modes(group, at);
    }
    return values;
}

/// Collective. The scatter moments of the number columns. Uses only the complete rows or, if
/// `means` is given, all rows with their missing values replaced by those means.
Vector scatter_of_numbers(const Table& table, const std::vector<Index>& numbers,
                          const Vector* means) {
    const Index q = std::ssize(numbers);
    const auto accumulate = [&](const Block& block, Partial moments) {
        const Scratch<double> rows(block.rows() * q);
        const Scratch<double> weights(block.rows());
        Index n = 0;
        for (Index i = 0; i < block.rows(); ++i) {
            double* row = &rows[n * q];
            for (Index at = 0; at < q; ++at) {
                row[at] = block.features(i, numbers[at]);
                if (means != nullptr && std::isnan(row[at])) row[at] = (*means)[numbers[at]];
            }
            weights[n] = block.weight(i);
            n += kernels::all_finite({row, 1, q}) ? 1 : 0;
        }
        kernels::add_to_scatter({rows.data(), n, q}, weights.first(n), moments);
    };
    return reduce(table, kernels::scatter_moments_size(q), accumulate,
                  [q](Partial moments, std::span<const double> more) {
                      kernels::merge_scatter(q, moments, more);
                  });
}

/// The regression of any columns on the others follows from the inverse of their correlations.
void fit_regression(Context& context, const Table& table, Impute::Model& model) {
    const std::vector<Index> numbers = number_columns(table.schema());
    const Index q = std::ssize(numbers);
    if (q == 0) return;
    Vector moments = scatter_of_numbers(table, numbers, nullptr);
    if (moments[0] < static_cast<double>(2 * q)) {
        context.log.warn(
            "too few rows are complete, so impute fits its regression with the means in the gaps");
        moments = scatter_of_numbers(table, numbers, &model.values.overall);
    }
    const double* scatter = &moments[1 + q];
    for (Index a = 0; a < q; ++a) {
        const double squares = scatter[kernels::packed_size(a) + a];
        if (!std::isfinite(squares))
            throw input_error(fmt::format("the squares of column {} overflow. Rescale it",
                                          table.schema().features[numbers[a]].name));
        model.values.overall[numbers[a]] = moments[1 + a];
        model.deviations.push_back(
            divisor_for(moments[1 + a], std::sqrt(squares / moments[0]), table.schema().precision));
    }
    model.concentration = table.communicator().from_root([&] {
        Matrix correlations(q, q);
        for (Index a = 0; a < q; ++a) {
            for (Index b = 0; b < a; ++b)
                correlations(a, b) = correlations(b, a) = scatter[kernels::packed_size(a) + b] /
                                                          moments[0] / model.deviations[a] /
                                                          model.deviations[b];
            correlations(a, a) = 1 + 1e-9;  // keeps the matrix invertible if columns are collinear
        }
        const Matrix root = transposed(inverse_of_lower(damped_cholesky(correlations)));
        return inner_products(root, root);
    });
}

/// Fills the missing columns G with their conditional means. In standard units these are
/// -inverse(C[G, G]) C[G, others] z[others], where C is the model's `concentration`.
void fill_by_regression(const Impute::Model& model, const std::vector<Index>& numbers,
                        Vector& row) {
    std::vector<Index> gaps;
    Vector z(numbers.size());
    for (Index at = 0; at < std::ssize(numbers); ++at) {
        const Index j = numbers[at];
        if (std::isnan(row[j])) gaps.push_back(at);
        z[at] = std::isnan(row[j]) ? 0 : (row[j] - model.values.overall[j]) / model.deviations[at];
    }
    if (gaps.empty()) return;
    Matrix among_gaps(std::ssize(gaps), std::ssize(gaps));
    Vector pull(gaps.size());
    for (Index a = 0; a < std::ssize(gaps); ++a) {
        for (Index b = 0; b < std::ssize(gaps); ++b)
            among_gaps(a, b) = model.concentration(gaps[a], gaps[b]);
        pull[a] =
            -std::inner_product(z.begin(), z.end(), model.concentration.row(gaps[a]).begin(), 0.0);
    }
    const Vector filled = solve_normal(transposed(damped_cholesky(among_gaps)), pull);
    for (Index a = 0; a < std::ssize(gaps); ++a)
        row[numbers[gaps[a]]] =
            model.values.overall[numbers[gaps[a]]] + filled[a] * model.deviations[gaps[a]];
}

}  // namespace

void Impute::Options::describe(OptionList& options) {
    options.choice("with", with, {"mean", "median", "mode", "regression"},
                   "What fills a gap in a number column. Categories get their mode");
    options.column("by", by, Option::ColumnUse::reads,
                   "Take that within each group of this column");
}

void Impute::Model::serialize(Archive& archive) {
    values.serialize(archive);
    if (archive.loading() ? !archive.has("deviations") : deviations.empty()) return;
    archive("deviations", deviations);
    archive("concentration", concentration);
}

bool Impute::Model::fits(const Schema& schema) const {
    if (!values.fits(schema)) return false;
    for (Index j = 0; j < schema.width(); ++j) {
        const auto is_level =
            [levels = static_cast<double>(schema.features[j].levels.size())](double code) {
                return levels == 0 || (code >= 0 && code < levels && code == std::floor(code));
            };
        for (Index group = -1; group < values.by_group.rows(); ++group) {
            if (!is_level(group < 0 ? values.overall[j] : values.by_group(group, j))) return false;
        }
    }
    const Index q = std::ssize(number_columns(schema));
    return concentration.empty()
               ? deviations.empty()
               : std::ssize(deviations) == q && concentration.rows() == q &&
                     concentration.columns() == q && kernels::all_finite(concentration.view());
}

Traits Impute::traits() {
    Traits traits = steps::step_traits("impute", "A step: fills in missing values", "--with median",
                                       Traits::Step::learned);
    traits.fills_missing = true;
    return traits;
}

Footprint Impute::footprint(const Table& table, const Options& options) {
    if (options.with == With::regression && !options.by.empty())
        throw input_error("impute takes either by or with=regression");
    const Grouping grouping = steps::grouping_by(table.schema(), options.by);
    const Index p = table.columns();
    const std::array own{Index{0}, quantile_bytes(table, grouping.groups), mode_bytes(table),
                         reduction_bytes(table, kernels::scatter_moments_size(p)) + 40 * p * p};
    return {steps::figures_bytes(table, grouping) + own.at(static_cast<std::size_t>(options.with)),
            options.with == With::mean && options.by.empty() ? 1 : 2};
}

Impute::Model Impute::fit(Context& context, const Table& table, const Options& options,
                          Record& /*metrics*/) {
    Model model{steps::group_values(table.schema(), options.by, [&](const Grouping& grouping) {
        return fill_values(context, table, options.with, grouping);
    })};
    if (options.with == With::regression) fit_regression(context, table, model);
    return model;
}

RowMap Impute::predictor(const Model& model, const Schema& schema, Precision precision,
                         Index /*memory*/) {
    RowMap fill = map_values(schema.width(), precision,
                             [&model](const Block& block, Index i, Index j, double x) {
                                 return std::isnan(x) ? model.values.at(block, i, j) : x;
                             });
    if (model.concentration.empty()) return fill;
    const auto regress = [=, &model, numbers = number_columns(schema)](const Block& block,
                                                                       const RowOutputs& out) {
        Vector row(block.features.columns());
        for (Index i = 0; i < block.rows(); ++i) {
            block.features.copy_row(i, row.data());
            fill_by_regression(model, numbers, row);
            store_reals(row, precision, out.get(0), i * std::ssize(row));
        }
    };
    return chained({fill.outputs, regress}, fill);
}

RowMap Impute::inverse(const Model& /*model*/, const Schema& schema, Precision precision,
                       Index columns) {
    steps::require_width(columns, schema.width());
    return map_values(columns, precision, [](const Block&, Index, Index, double x) { return x; });
}

void Impute::summarize(const Model& model, const Schema& schema, const Record& /*metrics*/,
                       Summary& summary) {
    if (!model.concentration.empty()) {
        summary.line(
            "A gap in a number column is filled by regression on the row's other numbers. With "
            "none known:");
    } else if (model.values.key >= 0) {
        summary.line(fmt::format("A gap is filled from one of {} by {}. With no group:",
                                 counted(model.values.by_group.rows(), "group"),
                                 schema.keys[model.values.key].name));
    } else {
        summary.line("Each column's gaps are filled with one value");
    }
    steps::summarize_columns(schema, {{"filled with", model.values.overall}}, summary);
}

}  // namespace shoal
