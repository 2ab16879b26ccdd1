#include <algorithm>
#include <array>
#include <exception>
#include <limits>
#include <numeric>

#include "shoal/parallel/mpi.hpp"

namespace shoal {

struct Communicator::Handle {
    explicit Handle(MPI_Comm owned) : comm(owned) {}
    Handle(const Handle&) = delete;
    Handle& operator=(const Handle&) = delete;

    ~Handle() {
        // Freeing is collective, and a rank that unwinds may be alone in doing so.
        int finalized = 0;
        MPI_Finalized(&finalized);
        if (finalized == 0 && std::uncaught_exceptions() == 0) MPI_Comm_free(&comm);
    }

    MPI_Comm comm;
    Index bytes_sent = 0;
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

MPI_Op to_mpi(Communicator::Operation operation) {
    const std::array<MPI_Op, 4> operations{MPI_SUM, MPI_MIN, MPI_MAX, MPI_BOR};
    return operations.at(static_cast<std::size_t>(operation));
}

struct ErrorMessage {
    Status status = Status::failed;
    std::string text;

    void serialize(Archive& archive) {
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
    MPI_Comm_rank(handle_->comm, &rank_);
    MPI_Comm_size(handle_->comm, &size_);
}

Index Communicator::bytes_sent() const {
    return handle_->bytes_sent;
}

Communicator Communicator::on_this_node() const {
    MPI_Comm node = MPI_COMM_NULL;
    MPI_Comm_split_type(handle_->comm, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &node);
    return Communicator(std::make_shared<Handle>(node));
}

Communicator Communicator::split(int color) const {
    MPI_Comm part = MPI_COMM_NULL;
    MPI_Comm_split(handle_->comm, color, rank_, &part);
    return Communicator(std::make_shared<Handle>(part));
}

void Communicator::send(std::span<const std::byte> bytes, int to) const {
    handle_->bytes_sent += std::ssize(bytes);
    in_panels(bytes, [&](const std::byte* panel, int count) {
        MPI_Send(panel, count, MPI_BYTE, to, 0, handle_->comm);
    });
}

void Communicator::receive(std::span<std::byte> bytes, int from) const {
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
    if (rank_ == from) handle_->bytes_sent += std::ssize(bytes);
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
    handle_->bytes_sent += static_cast<Index>(values.size_bytes());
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
        handle_->bytes_sent += Index{sizeof(pair)};
        MPI_Allreduce(MPI_IN_PLACE, &pair, 1, MPI_DOUBLE_INT, MPI_MINLOC, handle_->comm);
    }
    return {pair.value, pair.number};
}

void Communicator::gather_equal(std::span<const double> mine, std::span<double> all, int to) const {
    if (rank_ != to) handle_->bytes_sent += static_cast<Index>(mine.size_bytes());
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
    handle_->bytes_sent += static_cast<Index>(values.size_bytes() - mine.size_bytes());
    const std::vector<int> counts(lengths.begin(), lengths.end());
    MPI_Reduce_scatter(values.data(), mine.data(), counts.data(), MPI_INT64_T, MPI_SUM,
                       handle_->comm);
}

void Communicator::sum_before(std::span<Index> values) const {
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
    const Index my_count = std::ssize(mine);
    std::vector<Index> counts(size_);
    MPI_Allgather(&my_count, 1, MPI_INT64_T, counts.data(), 1, MPI_INT64_T, handle_->comm);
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
        handle_->bytes_sent += my_count;
        MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_BYTE, all.data(), narrow_counts.data(),
                       narrow_offsets.data(), MPI_BYTE, handle_->comm);
    }
    return all;
}

std::vector<Bytes> Communicator::gather_packed(const Bytes& mine) const {
    std::vector<Index> sizes(size_);
    sizes[rank_] = std::ssize(mine);
    combine(sizes, Operation::sum);
    const Bytes all = concatenate(mine);
    std::vector<Bytes> parts;
    auto next = all.begin();
    for (const Index count : sizes) {
        parts.emplace_back(next, next + count);
        next += count;
    }
    return parts;
}

Bytes Communicator::shift(const Bytes& message, int step) const {
    const int to = (rank_ + step) % size_;
    const Index count = std::ssize(message);
    handle_->bytes_sent += count;
    std::vector<MPI_Request> sends(1);
    MPI_Isend(&count, sizeof(count), MPI_BYTE, to, 0, handle_->comm, sends.data());
    in_panels(std::span(message), [&](const std::byte* panel, int bytes) {
        MPI_Isend(panel, bytes, MPI_BYTE, to, 0, handle_->comm, &sends.emplace_back());
    });
    Bytes received = receive_packed((rank_ - step + size_) % size_);
    MPI_Waitall(static_cast<int>(sends.size()), sends.data(), MPI_STATUSES_IGNORE);
    return received;
}

std::vector<Bytes> Communicator::exchange(const std::function<Bytes(int to)>& message_for) const {
    std::vector<Bytes> received(size_);
    received[rank_] = message_for(rank_);
    for (int step = 1; step < size_; ++step)
        received[(rank_ - step + size_) % size_] = shift(message_for((rank_ + step) % size_), step);
    return received;
}

void Communicator::agree_on(const std::optional<Error>& failure) const {
    constexpr Index none = std::numeric_limits<Index>::max();
    const Index row = combined(failure ? failure->row() : none, Operation::min);
    if (row == none) return;
    const bool is_lowest = failure && failure->row() == row;
    const Index speaker = combined(is_lowest ? rank_ : size_, Operation::min);
    ErrorMessage message;
    if (failure) message = {failure->status(), failure->what()};
    broadcast(message, static_cast<int>(speaker));
    throw Error(message.status, message.text, row);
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
