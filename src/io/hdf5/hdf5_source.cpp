#include "io/hdf5/forms/forms.hpp"

namespace shoal {

std::unique_ptr<Source> open_hdf5_source(Team& team, const std::vector<std::string>& files,
                                         const SourceOptions& options) {
    if (files.empty()) throw input_error("give a data file");
    SourceOptions chosen = options;
    chosen.dataset = team.communicator().from_root([&] {
        const auto held = h5::lock();
        return h5::choose_table(h5::InputFile(files.front(), {}), options.dataset);
    });
    const Index count = std::ssize(files);
    const h5::ReadingResources resources{team.threads(),
                                         ceil_div(team.communicator().size(), count),
                                         options.cache_budget / most_open_shards(team, count)};
    return join_shards(team, files, ':' + chosen.dataset, options,
                       [chosen, resources](const std::string& file) {
                           return h5::open_shard(file, chosen, resources);
                       });
}

}  // namespace shoal
