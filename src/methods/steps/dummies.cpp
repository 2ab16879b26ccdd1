#include <fmt/format.h>

#include "learn/columns.hpp"
#include "methods/steps/step_parts.hpp"
#include "shoal/core/text.hpp"

namespace shoal {
namespace {

DummyCoding coding_of(const Dummies::Model& model) {
    return model.drop_first ? DummyCoding::without_first : DummyCoding::all_levels;
}

}  // namespace

void DummiesSettings::describe(OptionList& options) {
    options.flag("drop-first", drop_first, "Leave out the first level of each category");
}

bool DummiesSettings::fits(const Schema& schema) const {
    return !dummy_columns(schema, coding_of(*this)).empty();
}

Traits Dummies::traits() {
    return steps::step_traits("dummies", "A step: a column of 0 and 1 for each level of a category",
                              "", Traits::Step::fixed);
}

RowMap Dummies::predictor(const Model& model, const Schema& schema, Precision precision,
                          Index /*memory*/) {
    return dummy_map(schema, coding_of(model), precision);
}

std::vector<Column> Dummies::step_columns(const Model& model, const Schema& schema) {
    if (!model.fits(schema))
        throw input_error("drop-first leaves no column, since each has one level");
    return dummy_columns(schema, coding_of(model));
}

void Dummies::summarize(const Model& model, const Schema& schema, const Record& /*metrics*/,
                        Summary& summary) {
    const Schema made = schema.with_features(step_columns(model, schema), schema.precision);
    summary.line(fmt::format("{}: {}", counted(made.width(), "column"), listed(made.names())));
}

}  // namespace shoal
