#pragma once

#include "methods/trees/ensemble.hpp"
#include "methods/trees/growing.hpp"
#include "run/spool.hpp"

// What the fits of all tree methods share.

namespace shoal::trees {

/// Checks the options. `row_bytes` is what the method keeps for each row besides its codes.
Footprint tree_footprint(const Table& table, const TreeMethod::TreeOptions& options,
                         Index row_bytes);

/// Collective.
std::unique_ptr<CodedTable> code_table(Context& context, const Table& table,
                                       const TreeMethod::TreeOptions& options);

/// Collective. With all columns at each split, and no bootstrap.
Rules rules_for(const CodedTable& coded, const TreeMethod::TreeOptions& options,
                Index default_min_leaf);

/// The small trees of boosting so far, which every rank has: the state of its loop.
class GrownTrees {
public:
    GrownTrees(const Context& context, const Table& table, Index memory)
        : communicator_(table.communicator()),
          spool_(std::make_shared<Spool>(context, communicator_, memory)) {}

    Index size() const { return spool_->size(); }

    /// Collective, like the rest.
    void append(const GrownTree& grown) { spool_->append(pack(grown)); }
    GrownTree at(Index number) const;

    /// Gives the ensemble its trees, which `count_tree` has counted.
    void serve(TreeEnsemble& ensemble) const;

    void serialize(Archive& archive) { spool_->serialize(archive); }

private:
    Communicator communicator_;
    std::shared_ptr<Spool> spool_;
};

/// This rank's coded rows, with values that take them through a tree as their own would.
class CodedRows {
public:
    explicit CodedRows(const CodedTable& coded);

    void find_leaves(const Walker& walker, std::span<const std::uint32_t> rows,
                     std::int32_t* leaves) const;

private:
    const Frame& frame_;
    std::vector<Vector> stand_ins_;
};

/// Collective. Scores the predictions for this rank's rows, and keeps them for the result's /rows.
void keep_predictions(const CodedTable& coded, Vector predictions, const std::string& kind,
                      TreeEnsemble& ensemble, Record& metrics);

/// Shares that add up to 1, or zeros.
Vector normalized(Vector values);

void summarize_importance(const Record& metrics, const Schema& schema, const std::string& heading,
                          Summary& summary);

}  // namespace shoal::trees
