#include <fmt/format.h>

#include <cmath>

#include "learn/columns.hpp"
#include "methods/steps/step_parts.hpp"

namespace shoal {
namespace {

void require_usable_sum(double sum, Index row) {
    if (sum != 0 && !std::isinf(sum)) return;
    throw row_error(row, fmt::format("its sum {}, so normalize cannot scale it",
                                     sum == 0 ? "is 0" : "overflows"));
}

}  // namespace

void NormalizeSettings::describe(OptionList& options) {
    options.real("total", total, "The sum of each row afterwards").above(0);
}

bool NormalizeSettings::fits(const Schema& /*schema*/) const {
    return total > 0 && std::isfinite(total);
}

Traits Normalize::traits() {
    Traits traits = steps::step_traits("normalize", "A step: each row scaled to a given sum",
                                       "--total 10000", Traits::Step::fixed);
    traits.keeps_sparse = true;
    return traits;
}

RowMap Normalize::predictor(const Model& model, const Schema& schema, Precision precision,
                            Index /*memory*/) {
    const auto scale_rows = [=, total = model.total, numbers = number_columns(schema)](
                                const Block& block, const RowOutputs& out) {
        Vector row(block.features.columns());
        for (Index i = 0; i < block.rows(); ++i) {
            block.features.copy_row(i, row.data());
            double sum = 0;
            bool is_empty = true;
            for (const Index j : numbers) {
                sum += std::isnan(row[j]) ? 0 : row[j];
                is_empty = is_empty && !(std::abs(row[j]) > 0);
            }
            if (!is_empty) require_usable_sum(sum, block.global_row(i));
            for (const Index j : numbers) row[j] = is_empty ? row[j] : row[j] / sum * total;
            store_reals(row, precision, out.get(0), i * std::ssize(row));
        }
    };
    RowMap map{{features_output(schema.width(), precision)}, scale_rows};
    map.keep_sparse = [total = model.total](const Block& block) {
        Vector sums(block.rows());
        for (Index i = 0; i < block.rows(); ++i) {
            block.sparse->for_each(i, [&](Index /*j*/, double x) { sums[i] += x; });
            if (!block.sparse->entries(i).empty()) require_usable_sum(sums[i], block.global_row(i));
        }
        return changed_entries(block,
                               [&](Index i, Index /*j*/, double x) { return x / sums[i] * total; });
    };
    return map;
}

void Normalize::summarize(const Model& model, const Schema& /*schema*/, const Record& /*metrics*/,
                          Summary& summary) {
    summary.line(
        fmt::format("Each row is scaled to the sum {}. A row of zeros stays", model.total));
}

}  // namespace shoal
