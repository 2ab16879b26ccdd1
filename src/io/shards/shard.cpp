#include "io/shards/shard.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "shoal/core/text.hpp"

namespace shoal {

void number_repeated_names(SourceLayout& layout) {
    // Sorted hashes show soonest that a million names all differ.
    std::vector<std::size_t> hashes;
    hashes.reserve(layout.fields.size());
    for (const Field& field : layout.fields) hashes.push_back(std::hash<std::string>()(field.name));
    std::ranges::sort(hashes);
    if (std::ranges::adjacent_find(hashes) == hashes.end()) return;

    std::unordered_map<std::string, Index> uses;
    for (const Field& field : layout.fields) uses[field.name] = 0;
    if (uses.size() == layout.fields.size()) return;
    for (Field& field : layout.fields) {
        Index& count = uses[field.name];
        if (count++ == 0) continue;
        const auto numbered = [&] { return fmt::format("{}-{}", field.name, count - 1); };
        while (uses.contains(numbered())) ++count;
        field.name = numbered();
        uses[field.name] = 1;
    }
    layout.notes.emplace_back("numbered the columns whose names repeat");
}

void warn_left_out(SourceLayout& layout, const std::vector<std::string>& names,
                   std::string_view why) {
    if (!names.empty())
        layout.warnings.push_back(fmt::format("left out {}: {}", listed(names), why));
}

}  // namespace shoal
