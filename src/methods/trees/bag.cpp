#include <array>

#include "methods/trees/growing.hpp"

namespace shoal::trees {
namespace {

/// The chance of at most 0, 1, 2 ... draws, in 2^-64ths.
constexpr auto poisson_limits = [] {
    std::array<std::uint64_t, most_draws> limits{};
    double term = 0.36787944117144233;  // 1 / e
    double total = 0;
    for (std::size_t count = 0; count < limits.size(); term /= static_cast<double>(++count)) {
        limits[count] = static_cast<std::uint64_t>((total += term) * 0x1p64);
    }
    return limits;
}();

}  // namespace

Bag Bag::drawn_from(const Random& random, const CodedTable& shard) {
    for (Index attempt = 0;; ++attempt) {
        const Bag bag{random.stream(attempt), true};
        Index row = 0;
        while (row < shard.rows() &&
               bag.draws(shard.first_row() + row) * shard.frame().weight(row) == 0)
            ++row;
        if (shard.table().communicator().combined(shard.rows() - row,
                                                  Communicator::Operation::max) > 0)
            return bag;
    }
}

std::uint32_t Bag::draws(Index row) const {
    if (!bootstrap) return 1;
    const std::uint64_t bits = random.bits(row);
    std::uint32_t count = 0;
    for (int i = 0; i < 4; ++i) count += bits > poisson_limits[i] ? 1 : 0;  // nearly always enough
    while (count >= 4 && count < most_draws && bits > poisson_limits[count]) ++count;
    return count;
}

std::vector<Sample> Bag::samples(const Frame& frame, std::span<const double> y,
                                 Index first_row) const {
    std::vector<Sample> drawn(frame.rows + 1);
    Index count = 0;
    for (Index i = 0; i < frame.rows; ++i) {
        drawn[count] = {static_cast<std::uint32_t>(i), draws(first_row + i), y[i]};
        count += drawn[count].draws * frame.weight(i) > 0 ? 1 : 0;
    }
    drawn.resize(count);
    return drawn;
}

}  // namespace shoal::trees
