#pragma once

#include "methods/trees/model/ensemble.hpp"

namespace shoal::trees {

/// How leaves add to a row's sums.
struct Voting {
    double share = 1;

    /// If set, says whether a tree votes on a row, as for out-of-bag votes. `first_row` then gives
    /// the number of a block's first row.
    std::function<bool(Index tree, Index row)> counts;
    std::function<Index(const Block&)> first_row;
};

/// An ensemble that is to be applied to rows of one precision. The ensemble must outlive it.
struct Application {
    const TreeEnsemble& ensemble;
    std::shared_ptr<const Schema> schema;  ///< The columns after encoding, as the trees see them
    Precision precision;
    Voting voting;

    /// How many sums a row has.
    Index width() const { return std::max<Index>(ensemble.classes, 1); }

    /// A row's state begins with its sums. These extra entries follow them if a tree may be cut
    /// into slices, or if `Voting::counts` is set.
    enum Extra : std::uint8_t {
        next_node,  ///< Where the row's walk resumes in a sliced tree, or -1 after its leaf
        row_number,
        extras
    };

    /// Sets the states of a block's rows before the first tree.
    void begin(const Block& block, double* states, Index state_size) const;
};

/// Some consecutive nodes of an ensemble, loaded for prediction. Rows that go through all parts in
/// order get the same bits however the ensemble is cut. A child is always stored after its parent,
/// so even a single tree can be cut anywhere.
class ModelPart {
public:
    explicit ModelPart(Application application) : application_(std::move(application)) {}

    /// The memory for one node, including the temporary copies that loading makes.
    static Index node_bytes(const TreeEnsemble& ensemble);

    /// Replaces the loaded nodes with those of `run`. It is collective over `ranks` only if the
    /// ensemble's arrays are spread. Throws an `Error` if the nodes are damaged.
    void load(const NodeRun& run, const Communicator* ranks = nullptr);

    void apply(const Rows& rows, double* states, Index state_size) const;

private:
    void take(Tree nodes, const NodeRun& run);
    void apply_slice(const Rows& rows, double* states, Index state_size) const;
    double* sums_for(Index tree, double* state) const;

    Application application_;
    NodeRun run_;
    std::vector<Walker> walkers_;
    std::optional<Tree> slice_;
};

}  // namespace shoal::trees
