#pragma once

#include <functional>
#include <span>

#include "shoal/parallel/communicator.hpp"

namespace shoal {

/// A partial result: a fixed number of doubles, which start as zeros.
using Partial = std::span<double>;

/// Folds the partial of later rows into that of the rows just before them.
using Merge = std::function<void(Partial earlier, std::span<const double> later)>;

void add_partials(Partial earlier, std::span<const double> later);

/// A merge that can be done a panel at a time, so that many ranks share the merging of a large
/// partial. A panel is the partial's header, and then some run of its other entries.
struct PanelMerge {
    /// `first` is the place in the whole partial of the entry that follows the header.
    std::function<void(Index first, Partial earlier, std::span<const double> later)> merge;
    Index header = 0;

    /// The last place, up to the given one, at which a run may begin. Empty: any place.
    std::function<Index(Index)> start_before;

    /// For partials that add up.
    static PanelMerge sum();
};

/// The ranks and threads that work on one task.
class Team {
public:
    Team(Communicator communicator, Index threads)
        : communicator_(std::move(communicator)), threads_(threads) {}

    const Communicator& communicator() const { return communicator_; }
    Index threads() const { return threads_; }

    /// Collective. The ranks that give the same colour, with this team's thread count, poll and
    /// interruption.
    Team split(int color) const;

    /// Calls `work(i)` for every i in the range, on this rank's threads. It does not communicate,
    /// and returns the error of the lowest i.
    [[nodiscard]] std::optional<Error> for_each(Range range,
                                                const std::function<void(Index)>& work) const;

    /// Like `for_each` over [0, count), for short tasks that bad input cannot fail. An error is
    /// thrown on this rank only.
    void run_all(Index count, const std::function<void(Index)>& work) const;

    /// Collective. Merges the partials of all ranks' leaves along one fixed binary tree over the
    /// leaf numbers, so the bits do not depend on who computed which leaf. The ranks hold
    /// consecutive runs of the leaves 0, 1, 2 ... in rank order. Errors are agreed on. Only the
    /// root gets the total.
    Vector reduce(Range my_leaves, Index size, const std::function<void(Index, Partial)>& leaf,
                  const Merge& merge);

    using Receivers = Communicator::Receivers;

    /// Collective. The same, with the same bits, for a choice of who gets the total.
    Vector reduce(Range my_leaves, Index size, const std::function<void(Index, Partial)>& leaf,
                  const Merge& merge, Receivers receivers);
    Vector reduce(Range my_leaves, Index size, const std::function<void(Index, Partial)>& leaf,
                  const PanelMerge& merge, Receivers receivers);

    /// How many partials `reduce` may hold at once on a rank.
    static Index partials_held(Index leaves, Index threads);

    /// Bits that any rank can raise and all ranks then see. They travel with each `reduce`, so that
    /// agreeing on a stop costs no message of its own.
    using SignalSource = std::function<Index()>;
    SignalSource exchange_signal_source(SignalSource source);

    /// Collective. The signals of the last `reduce`, or fresh ones if those were taken already.
    Index take_signals();

    /// Told, on the calling thread, what share of this rank's part of a pass is done.
    using Observer = std::function<void(double share)>;
    Observer exchange_observer(Observer observer);

    /// The calling thread runs `poll` between tasks, for example to answer messages.
    void set_poll(std::function<void()> poll) { poll_ = std::move(poll); }

    /// `for_each` asks it between tasks, on the calling thread. An error that it gives ends the
    /// pass as a task's own would. It lets a job give up in the middle of a long step.
    using Interruption = std::function<std::optional<Error>()>;
    void set_interruption(Interruption interruption) { interruption_ = std::move(interruption); }

private:
    Index my_signals() const { return signal_source_ ? signal_source_() : 0; }
    /// With no `panels`, partials travel whole.
    Vector reduce_with(Range my_leaves, Index size, const std::function<void(Index, Partial)>& leaf,
                       const Merge& merge, const PanelMerge* panels, Receivers receivers);

    Communicator communicator_;
    Index threads_;
    bool is_part_ = false;  // of a team of more ranks
    SignalSource signal_source_;
    std::optional<Index> signals_;
    Observer observer_;
    std::function<void()> poll_;
    Interruption interruption_;
};

}  // namespace shoal
