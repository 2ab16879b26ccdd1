#include "learn/fitted_steps.hpp"

#include <fmt/format.h>

#include "learn/columns.hpp"

namespace shoal {

Schema chosen_schema(const Schema& schema, const std::vector<Index>& chosen) {
    std::vector<Column> columns;
    columns.reserve(chosen.size());
    for (const Index j : chosen) columns.push_back(schema.features[j]);
    return schema.with_features(std::move(columns), schema.precision, true);
}

std::vector<std::string> FittedSteps::names() const {
    std::vector<std::string> names;
    names.reserve(stages_.size());
    for (const Stage& stage : stages_) names.emplace_back(stage.model->method());
    return names;
}

Traits with_step_before(Traits method, const Traits& step, bool on_all_columns) {
    method.takes_missing =
        step.fills_missing || (method.takes_missing && (step.takes_missing || !on_all_columns));
    method.takes_categories = true;
    method.takes_any_columns = false;
    method.takes_sparse =
        on_all_columns && (step.takes_sparse || (step.keeps_sparse && method.takes_sparse));
    method.reads_target = method.reads_target || step.needs_target || step.reads_target;
    return method;
}

Traits FittedSteps::put_before(Traits method) {
    for (auto stage = stages_.rbegin(); stage != stages_.rend(); ++stage) {
        stage->next.takes_sparse = method.takes_sparse;
        method = with_step_before(method, stage->model->traits(),
                                  std::ssize(stage->chosen) == stage->input_width);
    }
    return method;
}

void FittedSteps::add(std::unique_ptr<Model> model, std::vector<Index> chosen, const Traits& next) {
    const bool is_sound =
        !chosen.empty() && chosen.front() >= 0 && chosen.back() < output_.width() &&
        std::ranges::adjacent_find(chosen, std::greater_equal()) == chosen.end() &&
        chosen_schema(output_, chosen).features == model->schema().features &&
        std::ranges::equal(model->schema().keys,
                           std::span(input_.keys)
                               .first(std::min(input_.keys.size(), model->schema().keys.size())));
    if (!is_sound)
        throw input_error(
            fmt::format("the step {} does not fit the columns before it", model->method()));
    const std::vector<Column> made = model->step_columns();
    std::vector<Column> columns =
        Splice(output_.width(), chosen, std::ssize(made)).columns(output_, made);
    stages_.push_back({std::move(model), std::move(chosen), output_.width(), columns, next});
    const RowMap map = map_of(stages_.back(), output_.precision);
    output_ =
        output_.with_features(std::move(columns), precision_of(map), map.keep_sparse != nullptr);
}

RowMap FittedSteps::map_of(const Stage& stage, Precision precision) {
    RowMap step = stage.model->transformer(precision);
    const Splice splice(stage.input_width, stage.chosen, element_count(step.outputs.front().shape));
    RowMap map = checked(splice.around(std::move(step), precision), stage.output,
                         stage.model->method(), stage.next.name, stage.next.takes_missing);
    map.apply = [keep_alive = stage.model, apply = std::move(map.apply)](
                    const Block& block, const RowOutputs& out) { apply(block, out); };
    if (!stage.next.takes_sparse) map.keep_sparse = nullptr;
    if (map.keep_sparse)
        map.keep_sparse = [keep_alive = stage.model, keep = std::move(map.keep_sparse)](
                              const Block& block) { return keep(block); };
    return map;
}

RowMap FittedSteps::transform(Range steps, Precision precision) const {
    RowMap map = map_of(stages_[steps.begin], precision);
    for (const Stage& stage : stages().subspan(steps.begin + 1, steps.size() - 1))
        map = chained(map, map_of(stage, precision_of(map)));
    return map;
}

RowMap FittedSteps::undo(RowMap made) const {
    for (auto stage = stages_.rbegin(); stage != stages_.rend(); ++stage) {
        if (std::ssize(stage->chosen) < stage->input_width)
            throw input_error(
                fmt::format("the step {} acts on some columns only, and cannot be undone",
                            stage->model->method()));
        made = chained(made, stage->model->inverse(precision_of(made), std::ssize(stage->output)));
    }
    return made;
}

void FittedSteps::save(Archive& archive) const {
    for (Index i = 0; i < size(); ++i) {
        Record saved = stages_[i].model->save();
        saved.set("input/chosen", stages_[i].chosen);
        archive(fmt::format("steps/{}", i), saved);
    }
}

}  // namespace shoal
