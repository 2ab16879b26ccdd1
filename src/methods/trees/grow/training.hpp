#pragma once

#include "methods/trees/grow/growing.hpp"
#include "methods/trees/model/ensemble.hpp"
#include "run/spool.hpp"

// What the fits of all tree methods share.

namespace shoal::trees {

/// The largest shape that a table can have once its categories are encoded. It serves the memory
/// plan, and cannot be read.
class EncodedOutline final : public Table {
public:
    EncodedOutline(const Table& source, const TreeMethod::TreeOptions& options)
        : Table(source.team(), EncodedTable::widest_schema(source.schema(), options.exact_levels),
                source.partition(), source.rows()),
          level_sums_bytes_(EncodedTable::sums_bytes(source, options.exact_levels)) {}

    Index level_sums_bytes() const { return level_sums_bytes_; }
    Block read(Index /*number*/, const BlockSpace& /*space*/) const override {
        throw std::logic_error("an outline of a table was read");
    }

private:
    Index level_sums_bytes_;
};

/// Checks the options. `row_bytes` is what the method keeps for each row besides its codes.
Footprint tree_footprint(const EncodedOutline& table, const TreeMethod::TreeOptions& options,
                         Index row_bytes);

/// Throws an `Error` if `--mtry` is more than the table has.
void require_columns_to_draw(const Table& table, std::optional<Index> mtry);

/// Collective.
std::unique_ptr<CodedTable> code_table(Context& context, const Table& table,
                                       const TreeMethod::TreeOptions& options, const RowUse& use);

/// Collective. Rules for trees that try all columns at each split, and draw no bootstrap sample.
Rules rules_for(const CodedTable& coded, const TreeMethod::TreeOptions& options,
                Index default_min_leaf);

/// The trees that boosting has grown so far. Every rank has them, and they are part of the
/// checkpoint.
class GrownTrees {
public:
    GrownTrees(const Context& context, const Table& table, Index memory)
        : communicator_(table.communicator()),
          spool_(std::make_shared<Spool>(context, communicator_, memory)) {}

    Index size() const { return spool_->size(); }

    /// Collective, and so is `at`.
    void append(const GrownTree& grown) { spool_->append(pack(grown)); }
    GrownTree at(Index number) const;

    /// Makes the ensemble's arrays read from these trees. `count_tree` must have been called for
    /// each tree that the ensemble keeps.
    void serve(TreeEnsemble& ensemble) const;

    void serialize(Archive& archive) { spool_->serialize(archive); }

private:
    Communicator communicator_;
    std::shared_ptr<Spool> spool_;
};

/// Takes this rank's coded rows through a tree. Each code is replaced by a value from
/// `StandIns`, which reaches the same leaf as the row's own value.
class CodedRows {
public:
    explicit CodedRows(const CodedTable& coded);

    void find_leaves(const Walker& walker, std::span<const std::uint32_t> rows,
                     std::int32_t* leaves) const;

private:
    const Frame& frame_;
    StandIns stand_ins_;
};

/// Collective. Scores the predictions for this rank's rows, and keeps them for the result's /rows.
void keep_predictions(const CodedTable& coded, Vector predictions, const std::string& kind,
                      TreeEnsemble& ensemble, Record& metrics);

/// Collective. Calls `keep_predictions` with the model's predictions for its training rows.
/// `on_codes` gives them cheaply from the fit. If levels are encoded, the fit saw out-of-fold means
/// that the model does not have, so the model is applied to the table instead.
void keep_training_predictions(const Context& context, const CodedTable& coded,
                               const std::function<Vector()>& on_codes, TreeEnsemble& ensemble,
                               Record& metrics);

/// The values divided by their sum, or zeros if the sum is not above 0.
Vector normalized(Vector values);

/// Of the loss that a boosted model has minimised, such as "MSE".
std::string boosting_loss_name(const TreeEnsemble& ensemble);

void summarize_importance(const Record& metrics, const Schema& schema, const std::string& heading,
                          Summary& summary);

}  // namespace shoal::trees
