#pragma once

#include "methods/trees/model/ensemble.hpp"

namespace shoal::trees {

/// How leaves add to a row's sums.
struct Voting {
    double share = 1;

    /// If set, only some trees count for a row. `first_row` numbers the rows of a block for it.
    std::function<bool(Index tree, Index row)> counts;
    std::function<Index(const Block&)> first_row;
};

/// An ensemble that is to be applied to rows of one precision. It refers to the ensemble.
struct Application {
    const TreeEnsemble& ensemble;
    std::shared_ptr<const Schema> schema;  ///< Of the columns that its trees see
    Precision precision;
    Voting voting;

    /// The sums of a row.
    Index width() const { return std::max<Index>(ensemble.classes, 1); }

    /// A row's state is its sums. Where it may meet a slice of a tree, or `Voting::counts`, these
    /// follow them.
    enum Extra : std::uint8_t {
        next_node,  ///< In the tree that it is on its way through, or -1 if it has found its leaf
        row_number,
        extras
    };

    /// Sets the states of a block's rows before the first tree.
    void begin(const Block& block, double* states, Index state_size) const;
};

/// Some consecutive nodes of an ensemble, ready for rows. Rows that go through all parts in order
/// get the same bits however the ensemble is cut. A walk only moves on in the stored order of the
/// nodes, so even a tree can be cut anywhere.
class ModelPart {
public:
    explicit ModelPart(Application application) : application_(std::move(application)) {}

    /// What a node takes while it is loaded and after.
    static Index node_bytes(const TreeEnsemble& ensemble);

    /// Takes the place of what it had. It is collective only if the ensemble's arrays are spread.
    /// Throws an `Error` if the nodes do not hold together.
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
