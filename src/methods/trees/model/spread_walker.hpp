#pragma once

#include "methods/trees/model/spread_tree.hpp"
#include "methods/trees/model/walker.hpp"
#include "parallel/all_to_all.hpp"

namespace shoal::trees {

/// A row of the shard that is to go through a tree.
struct Probe {
    static constexpr std::int32_t no_column = -1;

    std::uint32_t row = 0;
    std::int32_t donor = 0;            ///< Its row among the donors, if there are any
    std::int32_t swapped = no_column;  ///< The column whose value it takes from that donor
};

/// Takes a group's coded rows through its trees. A row goes through the top on the rank that has
/// the row, and then travels to the rank that holds its branch.
class SpreadWalker {
public:
    /// `donors` has the codes of some rows, one row after another, and may be empty.
    SpreadWalker(const Team& team, const Shard& shard, const Rules& rules,
                 std::span<const SpreadTree> trees, std::span<const std::uint16_t> donors);

    /// The length of an answer, which is the leaf's prediction or its share of each class.
    /// `with_swaps` adds an entry for each column: the `verdict` that the row's branch gives when
    /// that column has the donor's value. Swaps that lead to another branch are left to
    /// `swaps_in_top`.
    Index answer_size(bool with_swaps) const {
        return width_ + (with_swaps ? rules_.columns() : 0);
    }

    /// The prediction or the likeliest class in an answer.
    double verdict(const double* answer) const;

    /// Collective. `probes` has a list for each tree, and `answers` gets one.
    void walk(std::span<const std::vector<Probe>> probes, bool with_swaps,
              std::vector<Vector>& answers);

    /// Local. The columns whose donor's value would take a probe to another branch.
    std::vector<std::int32_t> swaps_in_top(Index tree, const Probe& probe) const;

private:
    /// Some probes, and the frame that their `Probe::row` indexes.
    struct ProbeRun {
        std::span<const Probe> probes;
        Frame frame;
        double* answers = nullptr;
    };
    /// A tree's probes, sorted by the branch that they reach.
    struct Sorted {
        std::vector<Probe> probes;
        std::vector<Index> starts;          // where each branch's probes begin, and then the end
        std::vector<std::uint32_t> places;  // each probe's index before sorting
        Vector answers;
    };
    struct BranchOfTree {
        Index tree;
        Index number;
        int holder;
        std::optional<Walker> walker;  // only on a rank that holds the branch
    };

    double value(const Frame& frame, const Probe& probe, Index column, Index swapped) const;
    void find_leaves(const Walker& walker, const ProbeRun& run, std::int32_t* leaves) const;
    void for_each_swap(const Walker& walker, const Frame& frame, const Probe& probe,
                       const std::function<void(Index column, Index leaf)>& use) const;
    void find_compacted(const Walker& walker, const ProbeRun& run, std::int32_t* leaves) const;
    void answer(const Walker& walker, const ProbeRun& run, bool with_swaps) const;

    void sort_by_branch(Index tree, std::span<const Probe> probes, Index answer_size);
    std::span<const Probe> probes_of(const BranchOfTree& branch) const;
    double* answers_of(const BranchOfTree& branch, Index answer_size);
    void send_probes();
    std::vector<std::vector<ProbeRun>> receive_probes(Index answer_size);
    void take_answers(Index answer_size);

    const Team& team_;
    const Frame& frame_;
    Index traveling_bytes_;  // the codes sent with a probe: 0 bytes if the frame is shared
    const Rules& rules_;
    std::span<const SpreadTree> trees_;
    std::span<const std::uint16_t> donors_;
    Index width_;
    StandIns stand_ins_;
    std::vector<Walker> tops_;
    std::vector<BranchOfTree> held_;
    std::vector<BranchOfTree> elsewhere_;
    std::vector<Sorted> sorted_;
    AllToAll requests_;
    AllToAll replies_;
};

}  // namespace shoal::trees
