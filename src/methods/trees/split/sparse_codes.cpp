#include "methods/trees/split/sparse_codes.hpp"

#include <array>
#include <cstring>

namespace shoal::trees {
namespace {

using CodeCounts = std::array<std::uint32_t, 256>;

std::vector<CodeCounts> count_codes(const Frame& frame, Range columns) {
    std::vector<CodeCounts> counts(columns.size());
    for (Index row = 0; row < frame.rows; ++row) {
        const std::uint8_t* codes = frame.codes_by_rows + row * frame.row_stride + columns.begin;
        for (CodeCounts& of_column : counts) ++of_column[*codes++];
    }
    return counts;
}

}  // namespace

SparseCodes::SparseCodes(const Frame& frame, std::span<const Index> starts, Index most_bytes)
    : frame_(frame) {
    const Index columns = std::ssize(starts) - 1;
    for (Index first = 0; first + step <= columns; first += group_columns) {
        Group group{.columns = {first, std::min(columns, first + group_columns)}};
        Index others = 0;
        for (const CodeCounts& counts : count_codes(frame, group.columns)) {
            const auto* const most = std::ranges::max_element(counts);
            const Index first_bin = (starts[first + group.commonest.size()] - starts[first]) / 2;
            group.commonest.push_back(
                static_cast<std::uint16_t>(first_bin + (most - counts.data())));
            others += frame.rows - *most;
        }
        // A list costs about one step more than its entries: for its padding, and for its end.
        const Index entries = others + step * frame.rows;
        const Index bytes = 2 * entries + 4 * frame.rows;
        if (entries >= group.columns.size() * frame.rows || bytes_ + bytes > most_bytes) continue;
        bytes_ += bytes;
        group.row_starts.reserve(frame.rows + 1);
        group.bins.reserve(entries + 1);
        list_rows(starts.subspan(first), group);
        groups_.push_back(std::move(group));
    }
}

/// `starts` begins with the group's first column.
void SparseCodes::list_rows(std::span<const Index> starts, Group& group) const {
    std::uint32_t count = 0;
    for (Index row = 0; row < frame_.rows; ++row) {
        group.row_starts[row] = count;
        const std::uint8_t* codes =
            frame_.codes_by_rows + row * frame_.row_stride + group.columns.begin;
        for (Index at = 0; at < group.columns.size(); ++at) {
            const auto bin = static_cast<std::uint16_t>((starts[at] - starts[0]) / 2 + codes[at]);
            group.bins[count] = bin;
            count += bin != group.commonest[at] ? 1 : 0;
        }
        // Padding goes to commonest bins, whose sums are replaced anyway.
        for (; count % step != 0; ++count) group.bins[count] = group.commonest[count % step];
    }
    group.row_starts[frame_.rows] = count;
}

void SparseCodes::add_rows(const Group& group, std::span<const std::uint32_t> rows,
                           const Pair* amounts, Pair* bins) {
    constexpr Index ahead = 8;
    const std::uint32_t* row_starts = group.row_starts.data();
    const std::uint16_t* lists = group.bins.data();
    const Index last = std::ssize(rows) - 1;
    for (Index i = 0; i <= last; ++i) {
        __builtin_prefetch(row_starts + rows[std::min(i + 2 * ahead, last)]);
        const std::uint16_t* coming = lists + row_starts[rows[std::min(i + ahead, last)]];
        __builtin_prefetch(coming);
        __builtin_prefetch(coming + 32);
        const Pair amount = amounts[i];
        const std::uint16_t* const end = lists + row_starts[rows[i] + 1];
        for (const std::uint16_t* list = lists + row_starts[rows[i]]; list < end; list += step) {
            std::array<std::uint16_t, step> some{};
            std::memcpy(some.data(), list, sizeof some);
#pragma GCC unroll 8
            for (const std::uint16_t bin : some) bins[bin] += amount;
        }
    }
}

void SparseCodes::fill_commonest(const Group& group, const Index* starts, Pair total, Index* bins) {
    auto* const own = reinterpret_cast<Pair*>(bins + starts[0]);
    for (Index at = 0; at < group.columns.size(); ++at) {
        Pair& commonest = own[group.commonest[at]] = Pair{};
        Pair rest = total;
#pragma GCC unroll 8
        for (Index word = starts[at]; word < starts[at + 1]; word += 2)
            rest -= *reinterpret_cast<const Pair*>(bins + word);
        commonest = rest;
    }
}

void SparseCodes::fill_histograms(BareSamples samples, Range range, std::span<const Index> columns,
                                  const Index* starts, Index* bins) const {
    std::vector<const Group*> listed;
    Index done = 0;
    const auto fill_whole_up_to = [&](Index end) {
        if (end > done)
            add_compact_by_rows(frame_, samples, range, columns.subspan(done, end - done),
                                starts + done, bins, Counting::afresh);
    };
    for (const Group& group : groups_) {
        if (group.columns.begin < columns.front() || group.columns.end > columns.back() + 1)
            continue;
        fill_whole_up_to(group.columns.begin - columns.front());
        done = group.columns.end - columns.front();
        listed.push_back(&group);
    }
    fill_whole_up_to(std::ssize(columns));

    constexpr Index run = 16384;  // bounds the memory for the amounts
    const Scratch<Index> words(2 * run);
    auto* const amounts = reinterpret_cast<Pair*>(words.data());
    Pair total{};
    for (Index first = range.begin; first < range.end; first += run) {
        const auto rows = samples.rows_in({first, std::min(first + run, range.end)});
        for (std::size_t i = 0; i < rows.size(); ++i)
            total += amounts[i] = compact_amount(samples, rows[i]);
        for (const Group* group : listed) {
            const Index* own = starts + (group->columns.begin - columns.front());
            if (first == range.begin)
                std::fill(bins + own[0], bins + own[group->columns.size()], 0);
            add_rows(*group, rows, amounts, reinterpret_cast<Pair*>(bins + own[0]));
            if (first + run >= range.end) fill_commonest(*group, own, total, bins);
        }
    }
}

}  // namespace shoal::trees
