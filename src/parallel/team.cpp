#include "shoal/parallel/team.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <mutex>
#include <thread>
#include <utility>

#include "parallel/merge_ranks.hpp"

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

}  // namespace

void add_partials(Partial earlier, std::span<const double> later) {
    for (std::size_t i = 0; i < earlier.size(); ++i) earlier[i] += later[i];
}

PanelMerge PanelMerge::sum() {
    return {[](Index, Partial earlier, std::span<const double> later) {
        add_partials(earlier, later);
    }};
}

Team Team::split(int color) const {
    Team part(communicator_.split(color), threads_);
    part.is_part_ = is_part_ || communicator_.size() > 1;
    part.poll_ = poll_;
    part.interruption_ = interruption_;
    return part;
}

std::optional<Error> Team::for_each(Range range, const std::function<void(Index)>& work) const {
    LowestFailure failure;
    const auto caller = std::this_thread::get_id();
    const std::function<void(Index)> task = [&](Index i) {
        work(i);
        if (std::this_thread::get_id() != caller) return;
        if (poll_) poll_();
        if (const auto cause = interruption_ ? interruption_() : std::nullopt) throw Error(*cause);
        if (observer_)
            observer_(static_cast<double>(i + 1 - range.begin) / static_cast<double>(range.size()));
    };
    const auto threads = static_cast<int>(threads_);
#pragma omp parallel for schedule(dynamic) num_threads(threads) if (threads > 1 && range.size() > 1)
    for (Index i = range.begin; i < range.end; ++i) failure.run(i, task);
    return failure.result();
}

void Team::run_all(Index count, const std::function<void(Index)>& work) const {
    if (poll_) poll_();
    // Only a job of one rank can give up here, where it cannot tell any other.
    if (interruption_ && communicator_.size() == 1 && !is_part_) {
        if (const auto cause = interruption_()) throw Error(*cause);
    }
    if (threads_ == 1 || count == 1) {
        for (Index i = 0; i < count; ++i) work(i);
    } else if (const auto failure = Team(communicator_, threads_).for_each({0, count}, work)) {
        throw Error(*failure);
    }
}

Vector Team::reduce(Range my_leaves, Index size, const std::function<void(Index, Partial)>& leaf,
                    const Merge& merge) {
    return reduce(my_leaves, size, leaf, merge, Receivers::root);
}

Vector Team::reduce(Range my_leaves, Index size, const std::function<void(Index, Partial)>& leaf,
                    const Merge& merge, Receivers receivers) {
    return reduce_with(my_leaves, size, leaf, merge, nullptr, receivers);
}

Vector Team::reduce(Range my_leaves, Index size, const std::function<void(Index, Partial)>& leaf,
                    const PanelMerge& merge, Receivers receivers) {
    const Merge whole = [&](Partial earlier, std::span<const double> later) {
        merge.merge(merge.header, earlier, later);
    };
    const bool is_cut = is_worth_panels(size, communicator_.size());
    return reduce_with(my_leaves, size, leaf, whole, is_cut ? &merge : nullptr, receivers);
}

Vector Team::reduce_with(Range my_leaves, Index size,
                         const std::function<void(Index, Partial)>& leaf, const Merge& merge,
                         const PanelMerge* panels, Receivers receivers) {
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

    const RankStates states =
        gather_states(communicator_, my_leaves, my_signals() | (failure ? failure_signal : 0));
    if ((states.signals & failure_signal) != 0) communicator_.agree_on(failure);
    signals_ = states.signals;
    if (panels == nullptr)
        return merge_whole(communicator_, states.leaves, tree.take_nodes(), pool, merge, receivers);
    return merge_in_panels(communicator_, states.leaves, tree.take_nodes(), pool, *panels,
                           receivers);
}

Index Team::partials_held(Index leaves, Index threads) {
    const auto depth = [](Index count) -> Index {
        return std::bit_width(static_cast<std::uint64_t>(count));
    };
    // The rank's tree holds up to two subtrees on each level, and each thread one on each level of
    // its task.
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
