#include "workflow/result_maps.hpp"

#include <fmt/format.h>

#include <array>
#include <numeric>

#include "learn/plots/grid_plots.hpp"
#include "learn/plots/plot_parts.hpp"
#include "shoal/core/text.hpp"
#include "workflow/grid_arrays.hpp"

namespace shoal::workflow {
namespace {

struct MappedArray {
    const char* name;    ///< Inside /model
    const char* title;   ///< Also that of the heat map which it replaces
    const char* prefix;  ///< Of a row's number
    bool are_points;     ///< And not directions
};

/// Each cluster's share of the rows. Empty, if the result does not say.
Vector shares_of_clusters(const StoredResult& result, Index count) {
    Vector shares =
        result.metrics.contains("sizes")   ? result.metrics.at("sizes").to_vector<double>()
        : result.model.contains("weights") ? result.model.at("weights").to_vector<double>()
                                           : Vector();
    if (std::ssize(shares) != count) return {};
    const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
    for (double& share : shares) share /= total;
    return shares;
}

/// Raw fields, such as heights, look alike on any scale that spans them. Their differences do not.
void subtract_mean_field(Matrix& fields) {
    for (Index j = 0; j < fields.columns(); ++j) {
        double mean = 0;
        for (Index i = 0; i < fields.rows(); ++i)
            mean += fields(i, j) / static_cast<double>(fields.rows());
        for (Index i = 0; i < fields.rows(); ++i) fields(i, j) -= mean;
    }
}

FieldSet fields_to_draw(const StoredResult& result, const MappedArray& kind,
                        const GridArray& array) {
    const Index count = array.values.rows();
    FieldSet fields{.title = kind.title,
                    .names = numbered(kind.prefix, count),
                    .values = array.values,
                    .unit = array.has_units_of_input ? ""
                            : kind.are_points        ? "value"
                                                     : "loading",
                    .shares_colours = kind.are_points,
                    .is_signed = !kind.are_points};
    if (!array.steps.empty()) fields.caption = fmt::format("After {}.", listed(array.steps));
    if (!kind.are_points) return fields;

    const std::vector<std::string> steps = described_steps(result.model);
    if (steps.size() > array.steps.size())
        fields.caption += fmt::format(" Taken back to the grid through {}.",
                                      listed(std::span(steps).subspan(array.steps.size())));
    const bool are_anomalies = std::ranges::any_of(array.steps, [](const std::string& step) {
        return step.starts_with("center") || step == "standardize";
    });
    if (!are_anomalies && count > 1) {
        subtract_mean_field(fields.values);
        fields.caption += " Each is drawn less the mean of all of them.";
    }
    if (std::string_view(kind.name) == "means" && std::ssize(result.classes()) == count &&
        result.model.contains("priors")) {
        fields.title = "Class means";
        fields.names = result.classes();
        return fields;
    }
    const Vector shares = shares_of_clusters(result, count);
    for (std::size_t i = 0; i < shares.size(); ++i)
        fields.names[i] += fmt::format(" ({} of the rows)", percent(shares[i]));
    return fields;
}

}  // namespace

void plot_model_maps(const StoredResult& result, Plots& plots) {
    constexpr std::array<MappedArray, 4> kinds{{{"centers", "Centres", "cluster ", true},
                                                {"means", "Centres", "component ", true},
                                                {"loadings", "Loadings", "factor", false},
                                                {"directions", "Loadings", "ld", false}}};
    if (!has_grid(result)) return;
    for (const MappedArray& kind : kinds) {
        GridArray array;
        // Some steps cannot be undone, and the plots of the method's own columns then stay.
        if (!result.model.contains(kind.name) ||
            failure_of([&] { array = grid_array(result, fmt::format("/model/{}", kind.name)); }) ||
            !has_maps(array.grid.get()))
            continue;
        const FieldSet fields = fields_to_draw(result, kind, array);
        std::erase_if(plots.plots, [&](const Plot& plot) {
            return plot.title == fields.title && std::holds_alternative<HeatMap>(plot.drawing);
        });
        plots.galleries.push_back(map_gallery(*array.grid, fields));
    }
}

}  // namespace shoal::workflow
