#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "shoal/core/error.hpp"
#include "shoal/core/record.hpp"

namespace shoal {

/// A group of ranks. Messages may have any size. Everything but sending and receiving is
/// collective. `shoal/parallel/mpi.hpp` makes one from an `MPI_Comm`.
class Communicator {
public:
    struct Handle;
    enum class Operation : std::uint8_t { sum, min, max, bit_or };

    explicit Communicator(std::shared_ptr<Handle> handle);

    /// This process on its own. It makes no call to MPI, which need not have been started.
    static Communicator alone();

    int rank() const { return rank_; }
    int size() const { return size_; }
    bool is_root() const { return rank_ == 0; }
    const Handle& handle() const { return *handle_; }

    /// What this rank has handed to MPI so far, on this communicator and those split from it. A
    /// collective counts once, however MPI routes it.
    Index bytes_sent() const;
    Index messages_sent() const;

    /// The ranks that share this rank's memory.
    Communicator on_this_node() const;

    /// The ranks that give the same colour.
    Communicator split(int color) const;

    /// Not collective. A rank's even share of `count` things; by default this rank's.
    Range share_of(Index count, std::optional<int> rank = {}) const {
        return {ceil_div(count * rank.value_or(rank_), size_),
                ceil_div(count * (rank.value_or(rank_) + 1), size_)};
    }

    void send(std::span<const std::byte> bytes, int to) const;
    void receive(std::span<std::byte> bytes, int from) const;
    void broadcast_bytes(std::span<std::byte> bytes, int from = 0) const;

    struct Outgoing {
        int to;
        std::span<const std::byte> bytes;
    };
    struct Incoming {
        int from;
        std::span<std::byte> bytes;
    };
    /// Not collective. Sends and receives all these at once, so that no rank waits for its turn.
    /// Two ranks list their messages in the same order. An empty one costs nothing.
    void transfer(std::span<const Outgoing> outgoing, std::span<const Incoming> incoming) const;

    /// Not collective. Sends the messages while `work` runs. `work` may receive.
    void send_during(std::span<const Outgoing> outgoing, const std::function<void()>& work) const;

    /// An all-to-all of one number: sends `counts[r]` to rank r, and returns what each rank sent.
    std::vector<Index> exchange_counts(std::span<const Index> counts) const;

    enum class Receivers : std::uint8_t { root, all };

    /// Gathers the ranks' numbers, with rank r's going to `all` from `starts[r]` to `starts[r +
    /// 1]`. Every rank gives the same `starts`. Only the receivers need room in `all`, which holds
    /// under 2^31 numbers.
    void gather_runs(std::span<const double> mine, std::span<double> all,
                     std::span<const Index> starts, Receivers receivers) const;

    /// Integers only: their sums do not depend on the order. Real numbers go through
    /// `Team::reduce`.
    void combine(std::span<Index> values, Operation operation) const;
    Index combined(Index value, Operation operation) const;

    /// A reduce-scatter: sums `values` over the ranks, and gives rank r the next `lengths[r]` sums
    /// in `mine`. It may overwrite `values`.
    void sum_and_deal(std::span<Index> values, std::span<const Index> lengths,
                      std::span<Index> mine) const;
    /// The minimum over the ranks, and the `number` that came with it. Ties go to the least number.
    std::pair<double, std::int32_t> least(double value, std::int32_t number) const;

    /// Joins lists of one length, in rank order, on one rank.
    void gather_equal(std::span<const double> mine, std::span<double> all, int to) const;

    /// An exclusive prefix sum: the total over the lower ranks.
    Index sum_before(Index value) const;
    void sum_before(std::span<Index> values) const;

    /// Gives every rank the value of rank `from`. `T` is anything that an `Archive` takes.
    template <class T>
    void broadcast(T& value, int from = 0) const {
        if (size_ == 1) return;
        const Bytes bytes = broadcast_packed(rank_ == from ? pack(value) : Bytes{}, from);
        if (rank_ != from) value = unpack<T>(bytes);
    }

    /// Leaves every rank with the sum of all ranks' values, by `add(sum, more)`, in log P steps.
    template <class T, class Add>
    void fold(T& value, Add add) const {
        for (int step = 1; step < size_; step *= 2) {
            if ((rank_ & step) != 0) {
                send_packed(pack(value), rank_ - step);
                break;
            }
            if (rank_ + step < size_) add(value, unpack<T>(receive_packed(rank_ + step)));
        }
        broadcast(value);
    }

    /// Every rank's list, joined in rank order, on every rank.
    template <class T>
    std::vector<T> gather_lists(std::vector<T> mine) const {
        if (size_ == 1) return mine;
        std::vector<T> all;
        for (const Bytes& part : gather_packed(mine.empty() ? Bytes() : pack(mine))) {
            if (!part.empty())
                std::ranges::move(unpack<std::vector<T>>(part), std::back_inserter(all));
        }
        return all;
    }

    /// Sends each rank what `message_for` makes for it, and returns what each has sent here. All
    /// messages are in memory at once.
    std::vector<Bytes> exchange(const std::function<Bytes(int to)>& message_for) const;

    /// Sends each rank its list, and returns what all have sent here, joined in rank order.
    template <class T>
    std::vector<T> exchange_values(std::vector<std::vector<T>> lists) const {
        const auto message_for = [&](int to) {
            const std::vector<T> list = std::move(lists[to]);
            const auto bytes = std::as_bytes(std::span(list));
            return Bytes(bytes.begin(), bytes.end());
        };
        std::vector<T> all;
        for (Bytes& part : exchange(message_for)) {
            all.resize(all.size() + part.size() / sizeof(T));
            std::ranges::copy(part,
                              std::as_writable_bytes(std::span(all)).last(part.size()).begin());
            part = Bytes();
        }
        return all;
    }

    /// Sends the bytes to the next rank of a ring, and returns those of the rank before.
    Bytes pass_on(const Bytes& bytes) const;

    /// Every rank's bytes, joined in rank order, on every rank.
    Bytes concatenate(std::span<const std::byte> mine) const;

    template <class T>
    requires std::is_trivially_copyable_v<T> std::vector<T> concatenate_values(
        const std::vector<T>& mine)
    const {
        const Bytes bytes = concatenate(std::as_bytes(std::span(mine)));
        std::vector<T> all(bytes.size() / sizeof(T));
        std::ranges::copy(bytes, std::as_writable_bytes(std::span(all)).begin());
        return all;
    }

    /// Every rank's one value, in rank order, on every rank. It takes a single collective.
    template <class T>
    requires std::is_trivially_copyable_v<T> std::vector<T> gather_each(const T& mine)
    const {
        std::vector<T> all(size_);
        gather_each_bytes(std::as_bytes(std::span(&mine, 1)),
                          std::as_writable_bytes(std::span(all)));
        return all;
    }

    /// Every rank's numbers, joined in rank order, on the root alone.
    Vector gather_values_to_root(Vector mine) const;

    /// Runs `work`, which does not communicate. If it throws an `Error` on any rank, all ranks
    /// throw the one of the lowest row or, among equals, rank.
    void agree(const std::function<void()>& work) const;
    void agree_on(const std::optional<Error>& failure) const;

    /// Throws an `Error` on all ranks unless all give the same list. Each entry says what it is
    /// about, as "k = 3" does, so that the message can show the first that differs.
    void require_same(const std::vector<std::string>& entries) const;

    /// Runs `work` on the root alone, and gives every rank its result or its error.
    template <class Work>
    auto from_root(Work&& work) const {
        decltype(work()) result{};
        on_root([&] { result = work(); });
        broadcast(result);
        return result;
    }
    void on_root(const std::function<void()>& work) const;

private:
    void gather_each_bytes(std::span<const std::byte> mine, std::span<std::byte> all) const;
    std::vector<Bytes> gather_packed(const Bytes& mine) const;
    void send_packed(const Bytes& bytes, int to) const;
    Bytes receive_packed(int from) const;
    Bytes broadcast_packed(Bytes bytes, int from) const;

    std::shared_ptr<Handle> handle_;
    int rank_ = 0;
    int size_ = 1;
};

/// Runs `work` and returns the `Error` that it threw. Running out of memory becomes one too.
std::optional<Error> failure_of(const std::function<void()>& work);

}  // namespace shoal
