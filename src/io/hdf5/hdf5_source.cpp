#include "io/hdf5/forms/forms.hpp"
#include "io/source/grid_match.hpp"
#include "shoal/table/grid.hpp"

namespace shoal {
namespace {

/// The table of the first file, which the others must have too.
struct FirstTable {
    std::string path;
    bool is_netcdf = false;

    void serialize(Archive& archive) {
        archive("path", path);
        archive("is_netcdf", is_netcdf);
    }
};

/// Whether the file has the variables that a model was fitted on, in the same place.
bool has_fitted_table(const h5::InputFile& file, const Grid& fitted) {
    if (!file.has_group(fitted.table)) return file.has_dataset(fitted.table);
    return file.has_dataset(h5::child_path(fitted.table, fitted.variables.front().name));
}

FirstTable first_table(const std::string& path, const SourceOptions& options) {
    const auto held = h5::lock();
    const h5::InputFile file(path, {});
    const bool follows_model = options.dataset.empty() && options.fitted_grid && file.from_netcdf &&
                               has_fitted_table(file, *options.fitted_grid);
    return {h5::choose_table(file, follows_model ? options.fitted_grid->table : options.dataset),
            file.from_netcdf};
}

std::unique_ptr<Source> join_hdf5_files(Team& team, const std::vector<std::string>& files,
                                        const SourceOptions& options) {
    const FirstTable first =
        team.communicator().from_root([&] { return first_table(files.front(), options); });
    SourceOptions chosen = options;
    chosen.dataset = first.path;
    const Index count = std::ssize(files);
    const h5::ReadingResources resources{team.threads(),
                                         ceil_div(team.communicator().size(), count),
                                         options.cache_budget / most_open_shards(team, count)};
    const auto join = [&] {
        return join_shards(team, files, ':' + chosen.dataset, options,
                           [chosen, resources](const std::string& file) {
                               return h5::open_shard(file, chosen, resources);
                           });
    };
    if (options.wants_time && first.is_netcdf) {
        // Dates that nobody has asked for must not fail a job, as when the files' names for them
        // differ.
        std::unique_ptr<Source> source;
        const std::optional<Error> failure = failure_of([&] { source = join(); });
        if (!failure) return source;
        if (failure->status() != Status::bad_input) throw Error(*failure);
    }
    chosen.wants_time = false;
    return join();
}

}  // namespace

std::unique_ptr<Source> open_hdf5_source(Team& team, const std::vector<std::string>& files,
                                         const SourceOptions& options) {
    if (files.empty()) throw input_error("give a data file");
    std::unique_ptr<Source> source = join_hdf5_files(team, files, options);
    // A cell that the files lack says more than a count of columns that differs.
    const std::shared_ptr<const Grid>& grid = source->layout().grid;
    const auto last_cells = [](const Grid& of) {
        return of.cells_of(std::ssize(of.variables) - 1);
    };
    if (options.fitted_grid && grid && last_cells(*grid) != last_cells(*options.fitted_grid))
        match_grid(*options.fitted_grid, source->layout());
    return source;
}

}  // namespace shoal
