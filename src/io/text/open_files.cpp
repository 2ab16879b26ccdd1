#include "io/text/open_files.hpp"

#include <fmt/format.h>

#include "shoal/core/text.hpp"

namespace shoal::text {

TextFiles open_files(const Team& team, const std::vector<std::string>& paths,
                     const std::string& encoding, bool only_start) {
    // Every rank keeps all access points, at 32 KiB each.
    constexpr Index most_points = 256;
    constexpr Index least_spacing = Index{1} << 18;
    constexpr Index sample_bytes = Index{1} << 24;
    const Communicator& ranks = team.communicator();
    const Range mine = ranks.share_of(std::ssize(paths));
    std::vector<gzip::FileIndex> indexes;
    Index packed_bytes = 0;
    ranks.agree([&] {
        for (Index i = mine.begin; i < mine.end; ++i) {
            const File file = File::for_reading(paths[i]);
            if (!gzip::has_signature(file)) continue;
            indexes.push_back({paths[i]});
            packed_bytes += file.size();
        }
    });
    packed_bytes = ranks.combined(packed_bytes, Communicator::Operation::sum);
    if (packed_bytes == 0) return {paths, encoding};

    const Index spacing = std::max(least_spacing, packed_bytes / most_points);
    ranks.agree_on(team.for_each({0, std::ssize(indexes)}, [&](Index i) {
        indexes[i] = gzip::index_file(indexes[i].path, spacing,
                                      only_start ? std::optional(sample_bytes) : std::nullopt);
    }));
    return {
        paths, encoding,
        std::make_shared<gzip::GzipFiles>(ranks.gather_lists(std::move(indexes)), team.threads())};
}

std::string note_on_gzip(const Team& team, const TextFiles& files) {
    constexpr Index worth_a_note = Index{1} << 25;
    if (!files.packed) return "";
    Index total = 0;
    std::pair<Index, std::string> largest;
    for (const std::string& path : files.paths) {
        const auto number = files.packed->number_of(path);
        const Index size = number ? files.packed->size(*number) : 0;
        total += size;
        largest = std::max(largest, {size, path});
    }
    if (largest.first < worth_a_note) return "";
    const bool others_wait =
        largest.first * team.communicator().size() * team.threads() >= 2 * total;
    return fmt::format(
        "{} is one gzip stream of {}{}. Every pass unpacks it again, so 'shoal import' it if you "
        "will use it often",
        largest.second, format_size(largest.first),
        others_wait ? ", which one core has to go through first. Many small files would be faster"
                    : "");
}

}  // namespace shoal::text
