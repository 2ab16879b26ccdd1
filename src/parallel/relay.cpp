#include "parallel/relay.hpp"

#include <array>
#include <numeric>

#include "shoal/core/buffer.hpp"

namespace shoal {
namespace {

/// A rank waits for the first parcel to reach it, and for the last to pass the others. That is
/// about this part of the time.
constexpr Index parcels_for_a_rank = 8;
constexpr Index fewest_parcel_rows = 256;

struct RowParcel {
    int home;
    Range rows;  // among those of its home
};

/// Collective.
std::vector<RowParcel> list_parcels(const Communicator& ranks, Index own_rows) {
    const std::vector<Index> counts = ranks.gather_each(own_rows);
    const Index total = std::accumulate(counts.begin(), counts.end(), Index{0});
    const Index length =
        std::max(fewest_parcel_rows, ceil_div(total, parcels_for_a_rank * ranks.size()));
    std::vector<RowParcel> parcels;
    for (int home = 0; home < ranks.size(); ++home) {
        for (Index first = 0; first < counts[home]; first += length)
            parcels.push_back({home, {first, std::min(counts[home], first + length)}});
    }
    return parcels;
}

/// A parcel on the rank that has it now.
struct Visitor {
    Buffer<std::byte> memory;
    Rows rows;
    std::span<double> states;

    /// Returns the room for the rows, which are like those of `shape`.
    std::span<std::byte> make_room(Index count, const Rows& shape, Index state_size) {
        const Index row_bytes = shape.columns() * bytes_of(shape.precision());
        std::byte* const start = memory.reserve(count * (8 * state_size + row_bytes));
        states = std::span(reinterpret_cast<double*>(start), count * state_size);
        rows = {start + states.size_bytes(), shape.precision(), count, shape.columns()};
        return {start + states.size_bytes(), rows.bytes().size()};
    }
};

}  // namespace

void relay(const Communicator& ranks, const Rows& rows, std::span<double> states, Index state_size,
           const RelayStage& stage) {
    if (ranks.size() == 1) return stage(rows, states.data());
    const std::vector<RowParcel> parcels = list_parcels(ranks, rows.rows());
    const int rank = ranks.rank();
    const int last = ranks.size() - 1;
    const auto parcel_at = [&](Index number) {
        return Range{0, std::ssize(parcels)}.contains(number) ? &parcels[number] : nullptr;
    };
    const auto states_of = [&](const RowParcel& own) {
        return std::as_writable_bytes(
            states.subspan(own.rows.begin * state_size, own.rows.size() * state_size));
    };

    // In each step, rank r hands on one parcel, and takes in and works on the parcel `step - r`.
    std::array<Visitor, 2> visitors;
    for (Index step = 0; step < std::ssize(parcels) + ranks.size(); ++step) {
        const Visitor& leaving = visitors.at((step + 1) % 2);
        Visitor& coming = visitors.at(step % 2);
        std::vector<Communicator::Outgoing> outgoing;
        std::vector<Communicator::Incoming> incoming;
        if (const RowParcel* done = parcel_at(step - rank - 1)) {
            outgoing.push_back(
                {rank < last ? rank + 1 : done->home, std::as_bytes(leaving.states)});
            if (rank < last) outgoing.push_back({rank + 1, leaving.rows.bytes()});
        }
        if (const RowParcel* back = parcel_at(step - last - 1);
            back != nullptr && back->home == rank)
            incoming.push_back({last, states_of(*back)});
        if (const RowParcel* next = parcel_at(step); next != nullptr && next->home == rank) {
            outgoing.push_back({0, states_of(*next)});
            outgoing.push_back({0, rows.slice(next->rows.begin, next->rows.size()).bytes()});
        }
        const RowParcel* parcel = parcel_at(step - rank);
        if (parcel != nullptr) {
            const int from = rank > 0 ? rank - 1 : parcel->home;
            const std::span<std::byte> room =
                coming.make_room(parcel->rows.size(), rows, state_size);
            incoming.push_back({from, std::as_writable_bytes(coming.states)});
            incoming.push_back({from, room});
        }
        ranks.transfer(outgoing, incoming);
        if (parcel != nullptr) stage(coming.rows, coming.states.data());
    }
}

}  // namespace shoal
