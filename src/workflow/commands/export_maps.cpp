#include "workflow/commands/export_maps.hpp"

#include <fmt/format.h>

#include <map>
#include <numeric>

#include "core/files.hpp"
#include "io/output/netcdf_file.hpp"
#include "shoal/core/text.hpp"
#include "workflow/dry_run.hpp"
#include "workflow/grid_arrays.hpp"

namespace shoal::workflow {
namespace {

GridAxis counting_axis(std::string name, Index length) {
    std::vector<std::int32_t> numbers(length);
    std::iota(numbers.begin(), numbers.end(), 0);
    return {{.name = std::move(name),
             .values = Array(std::span<const std::int32_t>(numbers), {length})},
            length};
}

/// Levels that are all numbers, as months are, make a coordinate of numbers.
GridAxis axis_of_levels(std::string name, const Words& levels) {
    const Index length = std::ssize(levels);
    Vector numbers;
    for (const std::string& level : levels) {
        if (const auto number = parse_real(level)) numbers.push_back(*number);
    }
    return {{.name = std::move(name),
             .values = numbers.size() == levels.size()
                           ? Array(std::span<const double>(numbers), {length})
                           : Array(levels, {length})},
            length};
}

/// What the rows of a matrix stand for. `folder` is the array's group inside /model.
GridAxis axis_of_maps(const StoredResult& result, const std::string& folder,
                      const std::string& name, Index length) {
    const Record& model = result.model;
    if (name == "group_values" && model.contains(folder + "group_key")) {
        const std::string key =
            fmt::format("{}input/keys/{}/", folder, model.get<Index>(folder + "group_key"));
        return axis_of_levels(model.get<std::string>(key + "name"),
                              model.list<Words>(key + "levels", length));
    }
    if ((name == "means" || name == "coefficients") && std::ssize(result.classes()) == length)
        return axis_of_levels("class", result.classes());
    static const std::map<std::string, std::string> names{
        {"components", "component"}, {"centers", "cluster"}, {"means", "component"},
        {"variances", "component"},  {"loadings", "factor"}, {"directions", "direction"},
        {"histogram", "bin"}};
    return counting_axis(names.contains(name) ? names.at(name) : "number", length);
}

GridArray array_to_export(const StoredResult& result, const std::string& file,
                          const std::string& dataset) {
    if (!has_grid(result)) {
        throw input_error(fmt::format(
            "{} has no grid, so there are no maps to write. A fit or a description of a netCDF "
            "grid has one. Give a name such as table.csv",
            file));
    }
    std::string fault = "name the array to write with --dataset";
    try {
        if (!dataset.empty()) return grid_array(result, dataset);
    } catch (const Error& error) {
        fault = error.what();
    }
    const Words paths = grid_array_paths(result);
    throw input_error(fmt::format("{}. The maps of {} are {}", fault, file,
                                  paths.empty() ? "none" : listed(paths)));
}

}  // namespace

void export_maps(Job& job, Operands operands, const std::string& dataset) {
    if (operands.size() > 1) throw input_error("a .nc file holds the maps of one result. Name one");
    const StoredResult result = job.read_result(operands.front());
    GridArray array;
    job.world().on_root(
        [&] { array = array_to_export(result, name_of(operands.front()), dataset); });
    if (job.options().dry_run) return report_need(job, job.result_bytes());

    Summary summary;
    job.begin_phase("write");
    std::optional<PendingFile> pending;
    job.world().on_root([&] {
        Words parts = split(dataset, '/');
        std::erase(parts, "");
        NetcdfMaps maps{.name = parts.back(),
                        .grid = *array.grid,
                        .values = array.values,
                        .remark = array.steps.empty() ? "" : " after " + listed(array.steps),
                        .has_units = array.has_units_of_input};
        std::string folder;
        for (std::size_t i = 1; i + 1 < parts.size(); ++i) folder += parts[i] + '/';
        for (const Index length : array.outer) {
            maps.outer.push_back(maps.outer.empty()
                                     ? axis_of_maps(result, folder, maps.name, length)
                                     : counting_axis("entry", length));
        }
        const Words names =
            write_netcdf(pending.emplace(job.options().output).path(), job.options().output, maps);
        summary.line(fmt::format("Wrote {} of {} to {}", counted(array.values.rows(), "map"),
                                 listed(names), job.options().output));
    });
    job.files().verify_output();
    job.world().on_root([&] { pending->commit(); });
    job.finish(summary, {});
}

}  // namespace shoal::workflow
