#include "shoal/parallel/team.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <mutex>
#include <thread>
#include <utility>

#include "parallel/merge_tree.hpp"

namespace shoal {
namespace {

/// Keeps the exception of the lowest task, so that the one reported does not depend on timing.
class LowestFailure {
public:
    /// Whether the task is still worth running: none before it has failed.
    bool allows(Index task) const { return task < task_; }

    void run(Index task, const std::function<void(Index)>& work) {
        if (!allows(task)) return;
        try {
            work(task);
        } catch (...) {
            const std::lock_guard lock(mutex_);
            if (!allows(task)) return;
            task_ = task;
            exception_ = std::current_exception();
        }
    }

    std::optional<Error> result() const {
        if (!exception_) return std::nullopt;
        return failure_of([this] { std::rethrow_exception(exception_); });
    }

private:
    std::mutex mutex_;
    std::atomic<Index> task_ = std::numeric_limits<Index>::max();
    std::exception_ptr exception_;
};

/// Cuts the leaves into whole subtrees, enough of them to keep the threads evenly busy.
std::vector<Range> cut_into_subtrees(Range leaves, Index threads) {
    const auto longest = static_cast<Index>(std::bit_floor(
        static_cast<std::uint64_t>(std::max<Index>(1, leaves.size() / 32 / threads))));
    std::vector<Range> subtrees;
    for (Index first = leaves.begin; first < leaves.end; first = subtrees.back().end) {
        Index length = longest;
        while (first % length != 0 || first + length > leaves.end) length /= 2;
        subtrees.push_back({first, first + length});
    }
    return subtrees;
}

/// Set in the signals of a rank whose part of a reduction failed.
constexpr Index failure_bit = Index{1} << 62;

struct Header {
    Index signals = 0;
    Index nodes = 0;
};

template <class T>
std::span<std::byte> bytes_of_value(T& value) {
    return std::as_writable_bytes(std::span(&value, 1));
}

void send_nodes(const Communicator& communicator, int to, MergeTree& tree, Index signals) {
    std::vector<MergeTree::Node> nodes = tree.take_nodes();
    Header header{signals, std::ssize(nodes)};
    communicator.send(bytes_of_value(header), to);
    for (MergeTree::Node& node : nodes) {
        communicator.send(bytes_of_value(node.leaves), to);
        communicator.send(std::as_bytes(std::span(node.partial)), to);
    }
}

/// Returns the signals of both ranks.
Index receive_nodes(const Communicator& communicator, int from, MergeTree& tree, Index signals) {
    Header header;
    communicator.receive(bytes_of_value(header), from);
    signals |= header.signals;
    for (Index i = 0; i < header.nodes; ++i) {
        MergeTree::Node node{{}, tree.new_partial()};
        communicator.receive(bytes_of_value(node.leaves), from);
        communicator.receive(std::as_writable_bytes(std::span(node.partial)), from);
        if ((signals & failure_bit) == 0) tree.append(std::move(node));
    }
    return signals;
}

/// Brings all ranks' subtrees to the root in log P steps. Neighbours join first, so a rank always
/// holds a run of consecutive leaves, and that run collapses to a few subtrees.
Index merge_towards_root(const Communicator& communicator, MergeTree& tree, Index signals) {
    const int rank = communicator.rank();
    for (int step = 1; step < communicator.size(); step *= 2) {
        if ((rank & step) != 0) {
            send_nodes(communicator, rank - step, tree, signals);
            break;
        }
        if (rank + step < communicator.size()) {
            signals = receive_nodes(communicator, rank + step, tree, signals);
        }
    }
    communicator.broadcast_bytes(bytes_of_value(signals));
    return signals;
}

}  // namespace

void add_partials(Partial earlier, std::span<const double> later) {
    for (std::size_t i = 0; i < earlier.size(); ++i) earlier[i] += later[i];
}

std::optional<Error> Team::for_each(Range range, const std::function<void(Index)>& work) const {
    LowestFailure failure;
    const auto caller = std::this_thread::get_id();
    const std::function<void(Index)> task = [&](Index i) {
        work(i);
        if (std::this_thread::get_id() != caller) return;
        if (chore_) chore_();
        if (observer_)
            observer_(static_cast<double>(i + 1 - range.begin) / static_cast<double>(range.size()));
    };
    const auto threads = static_cast<int>(threads_);
#pragma omp parallel for schedule(dynamic) num_threads(threads) if (threads > 1 && range.size() > 1)
    for (Index i = range.begin; i < range.end; ++i) failure.run(i, task);
    return failure.result();
}

void Team::run_all(Index count, const std::function<void(Index)>& work) const {
    if (chore_) chore_();
    if (threads_ == 1 || count == 1) {
        for (Index i = 0; i < count; ++i) work(i);
    } else if (const auto failure = Team(communicator_, threads_).for_each({0, count}, work)) {
        throw Error(*failure);
    }
}

Vector Team::reduce(Range my_leaves, Index size, const std::function<void(Index, Partial)>& leaf,
                    const Merge& merge) {
    PartialPool pool(size);
    MergeTree tree(pool, merge);
    std::mutex tree_mutex;
    const std::vector<Range> subtrees = cut_into_subtrees(my_leaves, threads_);
    const auto failure = for_each({0, std::ssize(subtrees)}, [&](Index task) {
        MergeTree subtree(pool, merge);
        for (Index number = subtrees[task].begin; number < subtrees[task].end; ++number) {
            MergeTree::Node node{{number, number + 1}, subtree.new_partial()};
            leaf(number, node.partial);
            subtree.append(std::move(node));
        }
        MergeTree::Node node{subtrees[task], subtree.total()};
        const std::lock_guard lock(tree_mutex);
        tree.append(std::move(node));
    });

    const Index signals =
        merge_towards_root(communicator_, tree, my_signals() | (failure ? failure_bit : 0));
    if ((signals & failure_bit) != 0) communicator_.agree_on(failure);
    signals_ = signals;
    return communicator_.is_root() ? tree.total() : Vector{};
}

Index Team::partials_held(Index leaves, Index threads) {
    const auto depth = [](Index count) -> Index {
        return std::bit_width(static_cast<std::uint64_t>(count));
    };
    // The rank's own run has a subtree a level at either end; each thread has one a level of its
    // task.
    return std::min(leaves + 1, 2 * depth(leaves) + threads * (2 + depth(leaves / 32 / threads)));
}

Index Team::take_signals() {
    if (const auto signals = std::exchange(signals_, std::nullopt)) return *signals;
    return communicator_.combined(my_signals(), Communicator::Operation::bit_or);
}

Team::SignalSource Team::exchange_signal_source(SignalSource source) {
    signals_.reset();
    return std::exchange(signal_source_, std::move(source));
}

Team::Observer Team::exchange_observer(Observer observer) {
    return std::exchange(observer_, std::move(observer));
}

}  // namespace shoal
