#include <fmt/format.h>

#include <cmath>

#include "algebra/dense.hpp"
#include "kernels/algebra/householder.hpp"
#include "kernels/algebra/projection.hpp"
#include "learn/columns.hpp"
#include "learn/memory_plan.hpp"
#include "learn/plots/cluster_plots.hpp"
#include "learn/scores.hpp"
#include "shoal/core/text.hpp"
#include "shoal/methods/discriminants.hpp"
#include "statistics/class_moments.hpp"
#include "table/views.hpp"

namespace shoal {
namespace {

/// A row of zeros stays as it is.
RowMap to_unit_length(Index columns) {
    RowMap map{{features_output(columns, Precision::float64)},
               [columns](const Block& block, const RowOutputs& out) {
                   for (Index i = 0; i < block.rows(); ++i) {
                       double* row = out.get<double>(0) + i * columns;
                       block.features.copy_row(i, row);
                       const double length = std::sqrt(kernels::dot(row, row, columns));
                       if (std::isinf(length))
                           throw row_error(block.global_row(i),
                                           "its squares overflow. Rescale the columns");
                       for (Index j = 0; j < columns && length > 0; ++j) row[j] /= length;
                   }
               }};
    map.keep_sparse = [](const Block& block) {
        Vector lengths(block.rows());
        for (Index i = 0; i < block.rows(); ++i)
            lengths[i] = std::sqrt(block.sparse->squared_length(i));
        return changed_entries(block,
                               [&](Index i, Index /*j*/, double x) { return x / lengths[i]; });
    };
    return map;
}

}  // namespace

void Rocchio::Model::serialize(Archive& archive) {
    archive("priors", priors);
    archive("means", means);
}

bool Rocchio::Model::fits(const Schema& schema) const {
    return schema.classes() > 0 && means.rows() == schema.classes() &&
           means.columns() == schema.width() && std::ssize(priors) == means.rows();
}

Traits Rocchio::traits() {
    return {.name = "rocchio",
            .purpose = "The nearest class mean of the rows scaled to length 1",
            .example = "--target y",
            .needs_target = true,
            .takes_sparse = true};
}

Footprint Rocchio::footprint(const Table& table, const Options& /*options*/) {
    const Index size = class_moments_size(table, ClassMoments::Spread::columns, "rocchio");
    return {reduction_bytes(table, size) + 40 * size};
}

Rocchio::Model Rocchio::fit(Context& context, const Table& table, const Options& /*options*/,
                            Record& metrics) {
    Model model = in_one_step(context, "class means", [&] {
        const ClassMoments moments = class_moments(
            MappedTable(table, to_unit_length(table.columns()), table.schema().features),
            ClassMoments::Spread::columns);
        return Model{moments.priors(), moments.means};
    });
    score_table(table, predictor(model, table.schema(), table.schema().precision, 0), "training",
                metrics);
    return model;
}

RowMap Rocchio::predictor(const Model& model, const Schema& schema, Precision /*precision*/,
                          Index /*memory*/) {
    // The nearest mean m has the largest x·m - |m|² / 2.
    const Index classes = schema.classes();
    Vector offsets(classes, -HUGE_VAL);
    for (Index c = 0; c < classes; ++c) {
        if (model.priors[c] > 0)
            offsets[c] = -kernels::dot(model.means.row(c).data(), model.means.row(c).data(),
                                       schema.width()) /
                         2;
    }
    const RowMap scoring =
        affine_row_map("scores", Precision::float64, {transposed(model.means), {}, offsets});
    const auto choose = [=](const Block& block, const RowOutputs& out) {
        scoring.apply(block, out);
        for (Index i = 0; i < block.rows(); ++i) {
            double* scores = out.get<double>(0) + i * classes;
            const Index nearest = likeliest_class(scores, classes);
            for (Index c = 0; c < classes; ++c) scores[c] = c == nearest ? 1 : 0;
        }
    };
    return chained(to_unit_length(schema.width()), {{raw_prediction(classes)}, choose});
}

void Rocchio::summarize(const Model& /*model*/, const Schema& schema, const Record& metrics,
                        Summary& summary) {
    summary.line(fmt::format("Rocchio's classifier of {} on {}", schema.target->name,
                             counted(schema.width(), "column")));
    summarize_scores(metrics, schema.target->levels, summary);
}

void Rocchio::plot(const Model& model, const Schema& schema, const Record& /*metrics*/,
                   const RowSample& /*sample*/, Plots& plots) {
    plots.add(class_mean_map(model.means, schema));
}

}  // namespace shoal
