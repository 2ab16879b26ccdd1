#pragma once

#include "methods/trees/grow/growing.hpp"
#include "methods/trees/model/ensemble.hpp"
#include "run/spool.hpp"

// What the fits of all tree methods share.

namespace shoal::trees {

/// For planning: the most that the trees can get of a table, whose levels they may encode.
class EncodedOutline final : public Table {
public:
    EncodedOutline(const Table& source, const TreeMethod::TreeOptions& options)
        : Table(source.team(), EncodedTable::widest_schema(source.schema(), options.exact_levels),
                source.partition(), source.rows()),
          encoding_bytes_(EncodedTable::bytes_for(source, options.exact_levels)) {}

    Index encoding_bytes() const { return encoding_bytes_; }
    Block read(Index /*number*/, const BlockSpace& /*space*/) const override {
        throw std::logic_error("an outline of a table was read");
    }

private:
    Index encoding_bytes_;
};

/// Checks the options. `row_bytes` is what the method keeps for each row besides its codes.
Footprint tree_footprint(const EncodedOutline& table, const TreeMethod::TreeOptions& options,
                         Index row_bytes);

/// Throws an `Error` if `--mtry` is more than the table has.
void require_columns_to_draw(const Table& table, std::optional<Index> mtry);

/// Collective.
std::unique_ptr<CodedTable> code_table(Context& context, const Table& table,
                                       const TreeMethod::TreeOptions& options, const RowUse& use);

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

/// Collective. The same for what the model predicts for its training rows, which `on_codes` has
/// from the fit. That does not serve where levels are encoded, since the fit then saw other values.
void keep_training_predictions(const Context& context, const CodedTable& coded,
                               const std::function<Vector()>& on_codes, TreeEnsemble& ensemble,
                               Record& metrics);

/// Shares that add up to 1, or zeros.
Vector normalized(Vector values);

void summarize_importance(const Record& metrics, const Schema& schema, const std::string& heading,
                          Summary& summary);

}  // namespace shoal::trees
