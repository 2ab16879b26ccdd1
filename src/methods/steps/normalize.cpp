#include <fmt/core.h>

#include <cmath>

#include "learn/columns.hpp"
#include "methods/steps/step_parts.hpp"

namespace shoal {

void NormalizeSettings::describe(OptionList& options) {
    options.real("total", total, "The sum of each row afterwards").above(0);
}

bool NormalizeSettings::fits(const Schema& /*schema*/) const {
    return total > 0 && std::isfinite(total);
}

Traits Normalize::traits() {
    return steps::step_traits("normalize", "A step: each row scaled to a given sum",
                              "--total 10000", Traits::Step::fixed);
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
            if (!is_empty && (sum == 0 || std::isinf(sum))) {
                throw row_error(block.global_row(i),
                                fmt::format("its sum {}, so normalize cannot scale it",
                                            sum == 0 ? "is 0" : "overflows"));
            }
            for (const Index j : numbers) row[j] = is_empty ? row[j] : row[j] / sum * total;
            store_reals(row, precision, out.get(0), i * std::ssize(row));
        }
    };
    return {{features_output(schema.width(), precision)}, scale_rows};
}

void Normalize::summarize(const Model& model, const Schema& /*schema*/, const Record& /*metrics*/,
                          Summary& summary) {
    summary.line(
        fmt::format("Each row is scaled to the sum {}. A row of zeros stays", model.total));
}

}  // namespace shoal
