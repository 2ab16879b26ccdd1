#include "parallel/spread_reading.hpp"

#include <algorithm>

#include "parallel/all_to_all.hpp"

namespace shoal {
namespace {

/// The parts of `runs` that lie in `wanted`. `runs` must be in ascending order.
std::vector<Range> overlaps(std::span<const Range> runs, Range wanted) {
    std::vector<Range> parts;
    for (auto run = std::ranges::upper_bound(runs, wanted.begin, {}, &Range::end);
         run != runs.end() && run->begin < wanted.end; ++run)
        parts.push_back({std::max(run->begin, wanted.begin), std::min(run->end, wanted.end)});
    return parts;
}

}  // namespace

Array read_together(const Communicator& ranks, const LongArray& array, Range wanted) {
    const Index row_bytes = element_count(array.shape_of(1)) * bytes_of(array.type);
    const std::vector<Range> runs = array.own_runs();

    // A message is some ranges of rows, each followed by its values.
    std::vector<std::vector<Range>> parts;
    std::vector<Index> sizes;
    for (const Range theirs : ranks.gather_each(wanted)) {
        Index& size = sizes.emplace_back(0);
        for (const Range part : parts.emplace_back(overlaps(runs, theirs)))
            size += Index{sizeof(Range)} + round_up(part.size() * row_bytes, 8);
    }
    AllToAll messages(ranks);
    Array values;
    ranks.agree([&] {
        values = Array(array.type, array.shape_of(wanted.size()));
        messages.prepare(sizes);
        for (int to = 0; to < ranks.size(); ++to) {
            std::span<std::byte> message = messages.outgoing(to);
            for (const Range part : parts[to]) {
                take_values<Range>(message, 1).front() = part;
                const auto room = take_values<std::byte>(message, part.size() * row_bytes);
                std::ranges::copy(array.read(part).bytes(), room.begin());
            }
        }
    });
    messages.run();
    for (int from = 0; from < ranks.size(); ++from) {
        for (std::span<const std::byte> message = messages.incoming(from); !message.empty();) {
            const Range part = take_values<const Range>(message, 1).front();
            std::ranges::copy(take_values<const std::byte>(message, part.size() * row_bytes),
                              values.bytes().begin() + (part.begin - wanted.begin) * row_bytes);
        }
    }
    return values;
}

}  // namespace shoal
