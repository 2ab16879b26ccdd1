#include "workflow/grid_arrays.hpp"

#include <fmt/format.h>

#include <numeric>
#include <set>

#include "algebra/dense.hpp"
#include "learn/columns.hpp"
#include "learn/fitted_steps.hpp"
#include "shoal/core/text.hpp"
#include "shoal/methods/learners.hpp"

namespace shoal::workflow {
namespace {

using ArrayNames = std::set<std::string, std::less<>>;

std::string step_path(Index step) {
    return fmt::format("steps/{}", step);
}

Index count_steps(const Record& model) {
    Index count = 0;
    while (model.contains(step_path(count) + "/method")) ++count;
    return count;
}

void add_saved_step(const Record& model, Index number, FittedSteps& steps) {
    const Record own = model.group(step_path(number));
    steps.add(load_model(own, "the result"), own.get<std::vector<Index>>("input/chosen"),
              {.name = "a map", .takes_missing = true});
}

/// The columns after each of a model's steps, up to the last that leaves some of them on the grid.
struct GridStages {
    explicit GridStages(const Record& model) : input(saved_schema(model)), last_on_grid(input) {
        FittedSteps steps(input);
        for (Index i = 0; i < count_steps(model); ++i) {
            add_saved_step(model, i, steps);
            if (!steps.output().origin.grid) continue;
            last_on_grid = steps.output();
            steps_on_grid = i + 1;
        }
        method_width = steps.output().width();
    }

    Schema input;
    Schema last_on_grid;
    Index steps_on_grid = 0;
    Index method_width = 0;
};

/// Takes the axis of `width` for the columns: the last, or else the first of two.
bool take_maps(const Array& array, std::string_view name, Index width, GridArray& found) {
    // Their length may be the number of columns by chance.
    static const ArrayNames by_component{"variances", "whitening",   "variance_ratio", "sizes",
                                         "weights",   "cluster_sse", "priors",         "moved"};
    const Shape& shape = array.shape();
    if (array.type() == Type::text || shape.empty() || array.size() == 0 ||
        (shape.size() == 1 && by_component.contains(name)))
        return false;
    const bool is_by_column = name.starts_with("histogram");
    if (shape.back() == width && !is_by_column) {
        found.values = Matrix(array.size() / width, width, array.to_vector<double>());
        found.outer.assign(shape.begin(), shape.end() - 1);
    } else if (shape.size() == 2 && shape[0] == width) {
        found.values = transposed(Matrix(width, shape[1], array.to_vector<double>()));
        found.outer = {shape[1]};
    }
    return !found.values.empty();
}

/// Points in the method's columns, in those of the last stage on the grid.
Matrix taken_back(const Record& model, const GridStages& stages, const Matrix& points) {
    FittedSteps later(stages.last_on_grid);
    for (Index i = stages.steps_on_grid; i < count_steps(model); ++i)
        add_saved_step(model, i, later);
    std::vector<Index> all(points.columns());
    std::iota(all.begin(), all.end(), 0);
    Matrix back(points.rows(), stages.last_on_grid.width());
    map_features(later.undo(pick_columns(all, Precision::float64)), {.features = points.view()},
                 back.data());
    return back;
}

/// Finds the grid of the arrays of one result.
class GridFinder {
public:
    explicit GridFinder(const StoredResult& result) : result_(result) {
        if (result.has_model()) stages_.emplace(result.model);
    }

    /// `name` is the array's path inside /model or /metrics.
    std::optional<GridArray> find(const Array& array, const std::string& name) const {
        static const ArrayNames in_units{"centers",      "means",  "mean", "values",
                                         "group_values", "min",    "max",  "q1",
                                         "q3",           "median", "sd"};
        static const ArrayNames keep_units{"center", "impute", "select"};
        const std::string last = name.substr(name.rfind('/') + 1);
        GridArray found;
        const std::optional<Index> steps = place(array, name, last, found);
        if (!steps) return std::nullopt;
        found.steps = described_steps(result_.model);
        found.steps.resize(std::min(std::ssize(found.steps), *steps));
        found.has_units_of_input = in_units.contains(last) &&
                                   std::ranges::all_of(found.steps, [](const std::string& step) {
                                       return keep_units.contains(step.substr(0, step.find(' ')));
                                   });
        return found;
    }

private:
    /// Sets the grid and the values, and returns the number of steps before them.
    std::optional<Index> place(const Array& array, const std::string& name, const std::string& last,
                               GridArray& found) const {
        const auto lies_on = [&](const std::shared_ptr<const Grid>& grid, Index steps) {
            found.grid = grid;
            const bool fits = grid && take_maps(array, last, std::ssize(grid->cells), found);
            return fits ? std::optional(steps) : std::nullopt;
        };
        if (!stages_)
            return lies_on(std::make_shared<const Grid>(result_.metrics.get<Grid>("grid")), 0);
        for (Index i = 0; i < count_steps(result_.model); ++i) {
            if (name.starts_with(step_path(i) + '/'))
                return lies_on(saved_schema(result_.model.group(step_path(i))).origin.grid, i);
        }
        const Index steps = stages_->steps_on_grid;
        if (steps == count_steps(result_.model))
            return lies_on(stages_->last_on_grid.origin.grid, steps);
        if ((last != "centers" && last != "means") ||
            !take_maps(array, last, stages_->method_width, found))
            return std::nullopt;
        found.grid = stages_->last_on_grid.origin.grid;
        found.values = taken_back(result_.model, *stages_, found.values);
        return steps;
    }

    const StoredResult& result_;
    std::optional<GridStages> stages_;  // nothing, for a description
};

}  // namespace

bool has_grid(const StoredResult& result) {
    return result.has_model() ? result.model.contains_any("input/grid")
                              : result.metrics.contains("grid/cells");
}

GridArray grid_array(const StoredResult& result, const std::string& path) {
    std::vector<std::string> parts = split(path, '/');
    std::erase(parts, "");
    const std::string group = parts.empty() ? "" : parts[0];
    const Record& record = group == "model" ? result.model : result.metrics;
    const std::string name = parts.empty() ? "" : join(std::span(parts).subspan(1), "/");
    if ((group != "model" && group != "metrics") || !record.contains(name))
        throw input_error(fmt::format("{} is no array of /model or /metrics", path));
    std::optional<GridArray> found = GridFinder(result).find(record.at(name), name);
    if (!found) throw input_error(path + " does not have a number for each of the grid's columns");
    return std::move(*found);
}

std::vector<std::string> grid_array_paths(const StoredResult& result) {
    const GridFinder finder(result);
    std::vector<std::string> paths;
    const auto search = [&](const std::string& group, const Record& record) {
        for (const auto& entry : record.entries()) {
            const std::string& name = entry.first;
            if (name.find("input/") != std::string::npos || name.starts_with("grid/")) continue;
            failure_of([&] {
                if (finder.find(entry.second, name)) paths.push_back(group + name);
            });
        }
    };
    search("/model/", result.model);
    search("/metrics/", result.metrics);
    return paths;
}

std::vector<std::string> described_steps(const Record& model) {
    std::vector<std::string> steps;
    for (Index i = 0; i < count_steps(model); ++i) {
        const std::string path = step_path(i);
        std::string& text = steps.emplace_back(model.get<std::string>(path + "/method"));
        const Index key =
            model.contains(path + "/group_key") ? model.get<Index>(path + "/group_key") : -1;
        if (key >= 0)
            text +=
                " by " + model.get<std::string>(fmt::format("{}/input/keys/{}/name", path, key));
    }
    return steps;
}

}  // namespace shoal::workflow
