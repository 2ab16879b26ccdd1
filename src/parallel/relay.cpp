#include "parallel/relay.hpp"

#include <array>
#include <atomic>
#include <numeric>

#include "parallel/node_memory.hpp"
#include "parallel/shares.hpp"
#include "shoal/core/buffer.hpp"

namespace shoal {
namespace {

/// Ranks idle while the pipeline fills and drains, for about 1 / parcels_for_a_rank of the time.
constexpr Index parcels_for_a_rank = 8;
constexpr Index fewest_parcel_rows = 256;

struct RowParcel {
    int home;
    Range rows;  // local row numbers on the `home` rank
};

Index parcel_rows(Index rows, Index ranks) {
    return std::max(fewest_parcel_rows, ceil_div(rows, parcels_for_a_rank * ranks));
}

/// `counts` has the rows of each rank.
std::vector<RowParcel> list_parcels(std::span<const Index> counts) {
    const Index length = parcel_rows(std::reduce(counts.begin(), counts.end()), std::ssize(counts));
    std::vector<RowParcel> parcels;
    for (int home = 0; home < std::ssize(counts); ++home) {
        for (Index first = 0; first < counts[home]; first += length)
            parcels.push_back({home, {first, std::min(counts[home], first + length)}});
    }
    return parcels;
}

/// The storage for a parcel that is passing through this rank.
struct Visitor {
    Buffer<std::byte> memory;
    Rows rows;
    std::span<double> states;

    /// Returns the buffer for `count` rows with the width and precision of `shape`.
    std::span<std::byte> make_room(Index count, const Rows& shape, Index state_size) {
        const Index row_bytes = shape.columns() * bytes_of(shape.precision());
        std::byte* const start = memory.reserve(count * (8 * state_size + row_bytes));
        states = std::span(reinterpret_cast<double*>(start), count * state_size);
        rows = {start + states.size_bytes(), shape.precision(), count, shape.columns()};
        return {start + states.size_bytes(), rows.bytes().size()};
    }
};

void relay_by_messages(const Communicator& ranks, std::span<const Index> counts, const Rows& rows,
                       std::span<double> states, Index state_size, const RelayStage& stage) {
    const std::vector<RowParcel> parcels = list_parcels(counts);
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

/// The pipeline for rows in shared memory. Ranks send only a token, when they finish a parcel.
void take_turns(const Communicator& ranks, const Rows& rows, double* states, Index state_size,
                const RelayStage& stage) {
    const Index length = parcel_rows(rows.rows(), ranks.size());
    std::array<std::byte, 1> token{};
    for (Index first = 0; first < rows.rows(); first += length) {
        if (!ranks.is_root()) ranks.receive(token, ranks.rank() - 1);
        std::atomic_thread_fence(std::memory_order_acquire);
        stage(rows.slice(first, std::min(length, rows.rows() - first)),
              states + first * state_size);
        std::atomic_thread_fence(std::memory_order_release);
        if (ranks.rank() + 1 < ranks.size()) ranks.send(token, ranks.rank() + 1);
    }
}

/// Works in rounds, as the shared memory holds only `room` rows. Each rank adds some to each round.
void relay_in_shared_memory(const Communicator& ranks, std::span<const Index> counts, Index room,
                            const Rows& rows, std::span<double> states, Index state_size,
                            const RelayStage& stage) {
    const Index rounds = ceil_div(std::reduce(counts.begin(), counts.end()), room - ranks.size());
    const Index row_bytes = rows.columns() * bytes_of(rows.precision());
    const NodeMemory memory(ranks, round_up(room * (8 * state_size + row_bytes), 8),
                            NodeMemory::Contents::any);
    auto* const all_states = reinterpret_cast<double*>(memory.data());
    std::byte* const all_rows = memory.data() + 8 * room * state_size;
    for (Index round = 0; round < rounds; ++round) {
        std::vector<Index> starts{0};
        for (const Index count : counts)
            starts.push_back(starts.back() + even_share(round, rounds, count).size());
        const Index first = starts[ranks.rank()];
        const Range own = even_share(round, rounds, rows.rows());
        const auto own_states = states.subspan(own.begin * state_size, own.size() * state_size);

        std::ranges::copy(rows.slice(own.begin, own.size()).bytes(), all_rows + first * row_bytes);
        std::ranges::copy(own_states, all_states + first * state_size);
        memory.synchronize();
        take_turns(ranks, {all_rows, rows.precision(), starts.back(), rows.columns()}, all_states,
                   state_size, stage);
        memory.synchronize();
        std::copy_n(all_states + first * state_size, own_states.size(), own_states.begin());
        memory.synchronize();
    }
}

}  // namespace

void relay(const Communicator& ranks, const Rows& rows, std::span<double> states, Index state_size,
           Index shared_bytes, const RelayStage& stage) {
    if (ranks.size() == 1) return stage(rows, states.data());
    const std::vector<Index> counts = ranks.gather_each(rows.rows());
    const Index total = std::reduce(counts.begin(), counts.end());
    const Index entry_bytes = 8 * state_size + rows.columns() * bytes_of(rows.precision());
    const Index room = NodeMemory::capacity(ranks, shared_bytes) / entry_bytes;
    if (ranks.on_this_node().size() < ranks.size() || room < fewest_parcel_rows * ranks.size())
        return relay_by_messages(ranks, counts, rows, states, state_size, stage);
    relay_in_shared_memory(ranks, counts, std::min(room, total + ranks.size() + 1), rows, states,
                           state_size, stage);
}

}  // namespace shoal
