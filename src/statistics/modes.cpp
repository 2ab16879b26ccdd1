#include "statistics/modes.hpp"

#include <cmath>
#include <cstring>
#include <limits>

#include "core/ordered_bits.hpp"
#include "parallel/per_thread.hpp"
#include "shoal/core/random.hpp"

namespace shoal {
namespace {

struct ValueCount {
    Index place;  // group * columns + column
    Index value;  // as ordered bits
    Index count;
};

/// Counts of values. Entries are appended, then sorted and merged whenever the list has doubled.
class ValueCounts {
public:
    void add(const ValueCount& entry) {
        entries_.push_back(entry);
        if (entries_.size() > 2 * joined_ + 4096) join();
    }

    const std::vector<ValueCount>& entries() const { return entries_; }

    void join() {
        std::ranges::sort(entries_, {}, [](const ValueCount& entry) {
            return std::pair(entry.place, entry.value);
        });
        joined_ = 0;
        for (const ValueCount entry : entries_) {
            if (joined_ > 0 && entries_[joined_ - 1].place == entry.place &&
                entries_[joined_ - 1].value == entry.value) {
                entries_[joined_ - 1].count += entry.count;
            } else {
                entries_[joined_++] = entry;
            }
        }
        entries_.resize(joined_);
    }

private:
    std::vector<ValueCount> entries_;
    std::size_t joined_ = 0;
};

/// Collective. The counts over all ranks, for the values whose hash assigns them to this rank.
ValueCounts count_values(const Table& table, std::span<const Index> columns,
                         const Grouping& grouping) {
    PerThread<ValueCounts> seen({});
    for_each_block(table, [&](const Block& block) {
        ValueCounts& mine = seen.mine();
        grouping.for_each_group(block, [&](Index group, std::span<const std::int32_t> rows) {
            for (const Index i : rows) {
                for (Index at = 0; at < std::ssize(columns); ++at) {
                    const double value = block.features(i, columns[at]) + 0.0;
                    if (!std::isnan(value))
                        mine.add({group * std::ssize(columns) + at, ordered_bits(value), 1});
                }
            }
        });
    });
    ValueCounts own = std::move(seen).total([](ValueCounts& sum, const ValueCounts& more) {
        for (const ValueCount& entry : more.entries()) sum.add(entry);
    });
    own.join();

    const Communicator& ranks = table.communicator();
    std::vector<Bytes> messages(ranks.size());
    for (const ValueCount& entry : own.entries()) {
        std::ranges::copy(
            std::as_bytes(std::span(&entry, 1)),
            std::back_inserter(messages[mix(mix(entry.value) + entry.place) % messages.size()]));
    }
    own = {};
    for (const Bytes& message : ranks.exchange([&](int to) { return std::move(messages[to]); })) {
        for (std::size_t at = 0; at < message.size(); at += sizeof(ValueCount)) {
            ValueCount entry{};
            std::memcpy(&entry, &message[at], sizeof(entry));
            own.add(entry);
        }
    }
    own.join();
    return own;
}

}  // namespace

Matrix column_modes(const Table& table, std::span<const Index> columns, const Grouping& grouping,
                    Index spare_bytes) {
    Matrix modes(grouping.groups, std::ssize(columns));
    const Index batch = 1 + spare_bytes / mode_bytes(table);
    for (Index first = 0; first < std::ssize(columns); first += batch) {
        const Index width = std::min(batch, std::ssize(columns) - first);
        const ValueCounts counts = count_values(table, columns.subspan(first, width), grouping);
        std::vector<Index> most(grouping.groups * width);
        for (const ValueCount& entry : counts.entries())
            most[entry.place] = std::max(most[entry.place], entry.count);
        table.communicator().combine(most, Communicator::Operation::max);
        std::vector<Index> values(most.size(), std::numeric_limits<Index>::max());
        for (const ValueCount& entry : counts.entries()) {
            if (entry.count == most[entry.place])
                values[entry.place] = std::min(values[entry.place], entry.value);
        }
        table.communicator().combine(values, Communicator::Operation::min);
        for (Index place = 0; place < std::ssize(most); ++place)
            modes(place / width, first + place % width) =
                most[place] > 0 ? from_ordered_bits(values[place]) : NAN;
    }
    return modes;
}

Index mode_bytes(const Table& table) {
    return 4 * table.partition().most_rows() * Index{sizeof(ValueCount)};
}

}  // namespace shoal
