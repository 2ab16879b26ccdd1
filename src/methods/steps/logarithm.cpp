#include <fmt/format.h>

#include <cmath>

#include "learn/columns.hpp"
#include "methods/steps/step_parts.hpp"

namespace shoal {

void LogarithmSettings::describe(OptionList& options) {
    options.real("offset", offset, "What to add first, such as 1 for counts");
}

bool LogarithmSettings::fits(const Schema& /*schema*/) const {
    return std::isfinite(offset);
}

Traits Logarithm::traits() {
    return steps::step_traits("log", "A step: the natural logarithm of each number", "--offset 1",
                              Traits::Step::fixed);
}

Traits Logarithm::traits(const Options& options) {
    Traits own = traits();
    own.keeps_sparse = options.offset == 1;
    return own;
}

RowMap Logarithm::predictor(const Model& model, const Schema& schema, Precision precision,
                            Index /*memory*/) {
    const auto logarithm = [offset = model.offset, &schema](const Block& block, Index i, Index j,
                                                            double x) {
        if (schema.features[j].is_category()) return x;
        if (x + offset <= 0) {
            throw row_error(block.global_row(i),
                            fmt::format("column {} is {:.6g}, and log needs more than {}. "
                                        "Raise its offset, or limit it as in log:columns=a+b",
                                        schema.features[j].name, x, 0 - offset));
        }
        return offset == 1 ? std::log1p(x) : std::log(x + offset);
    };
    RowMap map = map_values(schema.width(), precision, logarithm);
    if (!traits(model).keeps_sparse) return map;
    map.keep_sparse = [logarithm](const Block& block) {
        return changed_entries(
            block, [&](Index i, Index j, double x) { return logarithm(block, i, j, x); });
    };
    return map;
}

RowMap Logarithm::inverse(const Model& model, const Schema& schema, Precision precision,
                          Index columns) {
    steps::require_width(columns, schema.width());
    return map_values(columns, precision,
                      [offset = model.offset, &schema](const Block&, Index, Index j, double x) {
                          if (schema.features[j].is_category()) return x;
                          return offset == 1 ? std::expm1(x) : std::exp(x) - offset;
                      });
}

void Logarithm::summarize(const Model& model, const Schema& /*schema*/, const Record& /*metrics*/,
                          Summary& summary) {
    summary.line(model.offset == 0 ? "Each number x becomes ln x"
                                   : fmt::format("Each number x becomes ln(x + {})", model.offset));
}

}  // namespace shoal
