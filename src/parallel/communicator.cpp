#include <algorithm>
#include <array>
#include <deque>
#include <exception>
#include <limits>
#include <numeric>

#include "shoal/core/random.hpp"
#include "shoal/parallel/mpi.hpp"

namespace shoal {

struct Communicator::Handle {
    struct Traffic {
        Index bytes = 0;
        Index messages = 0;
    };

    explicit Handle(MPI_Comm owned, std::shared_ptr<Traffic> sent = std::make_shared<Traffic>())
        : comm(owned), traffic(std::move(sent)) {}
    Handle(const Handle&) = delete;
    Handle& operator=(const Handle&) = delete;

    ~Handle() {
        if (!has_mpi()) return;
        // Freeing is collective, and a rank that unwinds may be alone in doing so.
        int finalized = 0;
        MPI_Finalized(&finalized);
        if (finalized == 0 && std::uncaught_exceptions() == 0) MPI_Comm_free(&comm);
    }

    void count_message(std::size_t bytes) const {
        traffic->bytes += static_cast<Index>(bytes);
        ++traffic->messages;
    }

    bool has_mpi() const { return comm != MPI_COMM_NULL; }

    MPI_Comm comm;
    std::shared_ptr<Traffic> traffic;
    std::deque<Bytes> to_itself;  // without MPI: what the one rank has sent and not yet received
};

namespace {

/// MPI counts in `int`, so a message travels in panels of at most this many bytes.
constexpr Index panel_bytes = Index{1} << 28;

template <class T, class Transfer>
void in_panels(std::span<T> values, Transfer transfer) {
    constexpr Index panel = panel_bytes / Index{sizeof(T)};
    for (Index at = 0; at < std::ssize(values); at += panel) {
        transfer(values.data() + at, static_cast<int>(std::min(panel, std::ssize(values) - at)));
    }
}

void wait_for_all(std::vector<MPI_Request>& requests) {
    if (!requests.empty())
        MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
}

MPI_Op to_mpi(Communicator::Operation operation) {
    const std::array<MPI_Op, 4> operations{MPI_SUM, MPI_MIN, MPI_MAX, MPI_BOR};
    return operations.at(static_cast<std::size_t>(operation));
}

struct ErrorMessage {
    ErrorKind kind = ErrorKind::system;
    Status status = Status::failed;
    std::string text;

    void serialize(Archive& archive) {
        archive("kind", kind);
        archive("status", status);
        archive("text", text);
    }
};

}  // namespace

Communicator make_communicator(MPI_Comm comm) {
    MPI_Comm duplicate = MPI_COMM_NULL;
    MPI_Comm_dup(comm, &duplicate);
    return Communicator(std::make_shared<Communicator::Handle>(duplicate));
}

MPI_Comm native(const Communicator& communicator) {
    return communicator.handle().comm;
}

Communicator::Communicator(std::shared_ptr<Handle> handle) : handle_(std::move(handle)) {
    if (!handle_->has_mpi()) return;
    MPI_Comm_rank(handle_->comm, &rank_);
    MPI_Comm_size(handle_->comm, &size_);
}

Communicator Communicator::alone() {
    return Communicator(std::make_shared<Handle>(MPI_COMM_NULL));
}

Index Communicator::bytes_sent() const {
    return handle_->traffic->bytes;
}

Index Communicator::messages_sent() const {
    return handle_->traffic->messages;
}

Communicator Communicator::on_this_node() const {
    if (!handle_->has_mpi()) return *this;
    MPI_Comm node = MPI_COMM_NULL;
    MPI_Comm_split_type(handle_->comm, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &node);
    return Communicator(std::make_shared<Handle>(node, handle_->traffic));
}

Communicator Communicator::split(int color) const {
    if (!handle_->has_mpi()) return *this;
    MPI_Comm part = MPI_COMM_NULL;
    MPI_Comm_split(handle_->comm, color, rank_, &part);
    return Communicator(std::make_shared<Handle>(part, handle_->traffic));
}

void Communicator::send(std::span<const std::byte> bytes, int to) const {
    handle_->count_message(bytes.size());
    if (!handle_->has_mpi()) return send_during(std::array{Outgoing{to, bytes}}, [] {});
    in_panels(bytes, [&](const std::byte* panel, int count) {
        MPI_Send(panel, count, MPI_BYTE, to, 0, handle_->comm);
    });
}

void Communicator::receive(std::span<std::byte> bytes, int from) const {
    if (!handle_->has_mpi() && !bytes.empty()) {
        std::ranges::copy(handle_->to_itself.at(0), bytes.begin());
        return handle_->to_itself.pop_front();
    }
    in_panels(bytes, [&](std::byte* panel, int count) {
        MPI_Recv(panel, count, MPI_BYTE, from, 0, handle_->comm, MPI_STATUS_IGNORE);
    });
}

void Communicator::send_packed(const Bytes& bytes, int to) const {
    const Index count = std::ssize(bytes);
    send(std::as_bytes(std::span(&count, 1)), to);
    send(bytes, to);
}

Bytes Communicator::receive_packed(int from) const {
    Index count = 0;
    receive(std::as_writable_bytes(std::span(&count, 1)), from);
    Bytes bytes(count);
    receive(bytes, from);
    return bytes;
}

void Communicator::broadcast_bytes(std::span<std::byte> bytes, int from) const {
    if (size_ == 1) return;
    handle_->count_message(rank_ == from ? bytes.size() : 0);
    in_panels(bytes, [&](std::byte* panel, int count) {
        MPI_Bcast(panel, count, MPI_BYTE, from, handle_->comm);
    });
}

Bytes Communicator::broadcast_packed(Bytes bytes, int from) const {
    Index count = std::ssize(bytes);
    broadcast_bytes(std::as_writable_bytes(std::span(&count, 1)), from);
    bytes.resize(count);
    broadcast_bytes(bytes, from);
    return bytes;
}

void Communicator::combine(std::span<Index> values, Operation operation) const {
    if (size_ == 1) return;
    handle_->count_message(values.size_bytes());
    in_panels(values, [&](Index* panel, int count) {
        MPI_Allreduce(MPI_IN_PLACE, panel, count, MPI_INT64_T, to_mpi(operation), handle_->comm);
    });
}

Index Communicator::combined(Index value, Operation operation) const {
    combine({&value, 1}, operation);
    return value;
}

std::pair<double, std::int32_t> Communicator::least(double value, std::int32_t number) const {
    struct {
        double value;
        int number;
    } pair{value, number};
    if (size_ > 1) {
        handle_->count_message(sizeof(pair));
        MPI_Allreduce(MPI_IN_PLACE, &pair, 1, MPI_DOUBLE_INT, MPI_MINLOC, handle_->comm);
    }
    return {pair.value, pair.number};
}

void Communicator::gather_equal(std::span<const double> mine, std::span<double> all, int to) const {
    if (size_ == 1) return void(std::ranges::copy(mine, all.begin()));
    handle_->count_message(rank_ != to ? mine.size_bytes() : 0);
    const auto count = static_cast<int>(mine.size());
    MPI_Gather(mine.data(), count, MPI_DOUBLE, all.data(), count, MPI_DOUBLE, to, handle_->comm);
}

void Communicator::sum_and_deal(std::span<Index> values, std::span<const Index> lengths,
                                std::span<Index> mine) const {
    if (size_ == 1 || static_cast<Index>(values.size_bytes()) > panel_bytes) {
        combine(values, Operation::sum);
        const Index first = std::accumulate(lengths.begin(), lengths.begin() + rank_, Index{0});
        std::ranges::copy(values.subspan(first, mine.size()), mine.begin());
        return;
    }
    handle_->count_message(values.size_bytes() - mine.size_bytes());
    const std::vector<int> counts(lengths.begin(), lengths.end());
    MPI_Reduce_scatter(values.data(), mine.data(), counts.data(), MPI_INT64_T, MPI_SUM,
                       handle_->comm);
}

void Communicator::sum_before(std::span<Index> values) const {
    if (size_ == 1) return void(std::ranges::fill(values, 0));
    handle_->count_message(values.size_bytes());
    in_panels(values, [&](Index* panel, int count) {
        MPI_Exscan(MPI_IN_PLACE, panel, count, MPI_INT64_T, MPI_SUM, handle_->comm);
    });
    if (is_root()) std::ranges::fill(values, 0);  // MPI leaves the root's undefined
}

Index Communicator::sum_before(Index value) const {
    sum_before({&value, 1});
    return value;
}

Bytes Communicator::concatenate(std::span<const std::byte> mine) const {
    if (size_ == 1) return {mine.begin(), mine.end()};
    const std::vector<Index> counts = gather_each(Index{std::ssize(mine)});
    std::vector<Index> offsets(size_);
    std::exclusive_scan(counts.begin(), counts.end(), offsets.begin(), Index{0});
    Bytes all(offsets.back() + counts.back());
    std::ranges::copy(mine, all.begin() + offsets[rank_]);

    if (std::ssize(all) > std::numeric_limits<int>::max()) {
        for (int from = 0; from < size_; ++from) {
            broadcast_bytes(std::span(all).subspan(offsets[from], counts[from]), from);
        }
    } else if (!all.empty()) {
        const std::vector<int> narrow_counts(counts.begin(), counts.end());
        const std::vector<int> narrow_offsets(offsets.begin(), offsets.end());
        handle_->count_message(mine.size());
        MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_BYTE, all.data(), narrow_counts.data(),
                       narrow_offsets.data(), MPI_BYTE, handle_->comm);
    }
    return all;
}

std::vector<Bytes> Communicator::gather_packed(const Bytes& mine) const {
    const std::vector<Index> sizes = gather_each(Index{std::ssize(mine)});
    const Bytes all = concatenate(mine);
    std::vector<Bytes> parts;
    auto next = all.begin();
    for (const Index count : sizes) {
        parts.emplace_back(next, next + count);
        next += count;
    }
    return parts;
}

void Communicator::gather_each_bytes(std::span<const std::byte> mine,
                                     std::span<std::byte> all) const {
    if (size_ == 1) return void(std::ranges::copy(mine, all.begin()));
    handle_->count_message(mine.size());
    const auto count = static_cast<int>(mine.size());
    MPI_Allgather(mine.data(), count, MPI_BYTE, all.data(), count, MPI_BYTE, handle_->comm);
}

void Communicator::gather_runs(std::span<const double> mine, std::span<double> all,
                               std::span<const Index> starts, Receivers receivers) const {
    if (size_ == 1) return void(std::ranges::copy(mine, all.begin() + starts[0]));
    handle_->count_message(mine.size_bytes());
    const std::vector<int> offsets(starts.begin(), starts.end());
    std::vector<int> counts(size_);
    for (int rank = 0; rank < size_; ++rank) counts[rank] = offsets[rank + 1] - offsets[rank];
    if (receivers == Receivers::all) {
        MPI_Allgatherv(mine.data(), counts[rank_], MPI_DOUBLE, all.data(), counts.data(),
                       offsets.data(), MPI_DOUBLE, handle_->comm);
    } else {
        MPI_Gatherv(mine.data(), counts[rank_], MPI_DOUBLE, all.data(), counts.data(),
                    offsets.data(), MPI_DOUBLE, 0, handle_->comm);
    }
}

void Communicator::send_during(std::span<const Outgoing> outgoing,
                               const std::function<void()>& work) const {
    std::vector<MPI_Request> requests;
    for (const Outgoing& message : outgoing) {
        if (!handle_->has_mpi() && !message.bytes.empty()) {
            handle_->to_itself.emplace_back(message.bytes.begin(), message.bytes.end());
            continue;
        }
        if (!message.bytes.empty() && message.to != rank_)
            handle_->count_message(message.bytes.size());
        in_panels(message.bytes, [&](const std::byte* panel, int count) {
            MPI_Isend(panel, count, MPI_BYTE, message.to, 0, handle_->comm,
                      &requests.emplace_back());
        });
    }
    work();
    wait_for_all(requests);
}

void Communicator::transfer(std::span<const Outgoing> outgoing,
                            std::span<const Incoming> incoming) const {
    if (!handle_->has_mpi()) {
        return send_during(outgoing, [&] {
            for (const Incoming& message : incoming) receive(message.bytes, message.from);
        });
    }
    std::vector<MPI_Request> requests;
    for (const Incoming& message : incoming) {
        in_panels(message.bytes, [&](std::byte* panel, int count) {
            MPI_Irecv(panel, count, MPI_BYTE, message.from, 0, handle_->comm,
                      &requests.emplace_back());
        });
    }
    send_during(outgoing, [&] { wait_for_all(requests); });
}

std::vector<Index> Communicator::exchange_counts(std::span<const Index> counts) const {
    if (size_ == 1) return {counts.front()};
    handle_->count_message(counts.size_bytes());
    std::vector<Index> received(size_);
    MPI_Alltoall(counts.data(), 1, MPI_INT64_T, received.data(), 1, MPI_INT64_T, handle_->comm);
    return received;
}

Bytes Communicator::pass_on(const Bytes& bytes) const {
    const int next = (rank_ + 1) % size_;
    const int before = (rank_ + size_ - 1) % size_;
    const auto pass = [&](std::span<const std::byte> out, std::span<std::byte> in) {
        transfer(std::array{Outgoing{next, out}}, std::array{Incoming{before, in}});
    };
    const Index count = std::ssize(bytes);
    Index coming = 0;
    pass(std::as_bytes(std::span(&count, 1)), std::as_writable_bytes(std::span(&coming, 1)));
    Bytes received(coming);
    pass(bytes, received);
    return received;
}

std::vector<Bytes> Communicator::exchange(const std::function<Bytes(int to)>& message_for) const {
    std::vector<Bytes> messages(size_);
    std::vector<Index> counts(size_);
    for (int to = 0; to < size_; ++to) counts[to] = std::ssize(messages[to] = message_for(to));
    counts = exchange_counts(counts);

    // Each rank begins with its own neighbour, so that all do not send to the same rank at once.
    std::vector<Bytes> received(size_);
    std::vector<Outgoing> outgoing;
    std::vector<Incoming> incoming;
    for (int step = 1; step < size_; ++step) {
        const int to = (rank_ + step) % size_;
        const int from = (rank_ + size_ - step) % size_;
        received[from].resize(counts[from]);
        outgoing.push_back({to, messages[to]});
        incoming.push_back({from, received[from]});
    }
    transfer(outgoing, incoming);
    received[rank_] = std::move(messages[rank_]);
    return received;
}

void Communicator::agree_on(const std::optional<Error>& failure) const {
    constexpr Index none = std::numeric_limits<Index>::max();
    const Index row = combined(failure ? failure->row() : none, Operation::min);
    if (row == none) return;
    const bool is_lowest = failure && failure->row() == row;
    const Index speaker = combined(is_lowest ? rank_ : size_, Operation::min);
    ErrorMessage message;
    if (failure) message = {failure->kind(), failure->status(), failure->what()};
    broadcast(message, static_cast<int>(speaker));
    throw Error(message.kind, message.status, message.text, row);
}

Vector Communicator::gather_values_to_root(Vector mine) const {
    for (int step = 1; step < size_; step *= 2) {
        if ((rank_ & step) != 0) {
            send_packed(pack(mine), rank_ - step);
            return {};
        }
        if (rank_ + step < size_)
            std::ranges::copy(unpack<Vector>(receive_packed(rank_ + step)),
                              std::back_inserter(mine));
    }
    return mine;
}

void Communicator::agree(const std::function<void()>& work) const {
    agree_on(failure_of(work));
}

void Communicator::require_same(const std::vector<std::string>& entries) const {
    if (size_ == 1) return;
    const auto hash = static_cast<Index>(hash_bytes(pack(entries)) >> 1);
    std::array extremes{hash, -hash};
    combine(extremes, Operation::min);
    if (extremes[0] == -extremes[1]) return;
    std::vector<std::string> roots = entries;
    broadcast(roots);
    agree([&] {
        const auto [own, other] = std::ranges::mismatch(entries, roots);
        if (own == entries.end() && other == roots.end()) return;
        throw input_error("all ranks must make the same call, but rank " + std::to_string(rank_) +
                          " has " + (own == entries.end() ? "nothing" : *own) +
                          " where rank 0 has " + (other == roots.end() ? "nothing" : *other));
    });
}

void Communicator::on_root(const std::function<void()>& work) const {
    agree_on(is_root() ? failure_of(work) : std::nullopt);
}

std::optional<Error> failure_of(const std::function<void()>& work) {
    try {
        work();
    } catch (const Error& error) {
        return error;
    } catch (const std::bad_alloc&) {
        return Error(Status::failed,
                     "a rank ran out of memory. Use more nodes, or give a smaller --memory so that "
                     "the table is streamed");
    }
    return std::nullopt;
}

}  // namespace shoal
