#pragma once

#include "methods/trees/data/level_encoding.hpp"
#include "methods/trees/data/level_sums.hpp"

namespace shoal::trees {

/// A table as the trees train on it, with its categories of many levels encoded.
///
/// The best subset of many levels gains much on pure noise, since each level's own rows decide its
/// side. Both forms of a `LevelEncoding` keep a row's target from vouching for itself:
///
/// - A row of a small level gets that level's mean from the other folds, as in CatBoost's and
///   scikit-learn's target encoders. That serves levels of very few rows, by their effect over the
///   whole table.
/// - The frequent levels stay a category, so that their effect may differ from node to node. A row
///   of the second half gets its group plus ½. Each group thus has two bins, whose difference tells
///   the split finder how much is noise.
class EncodedTable final : public Table {
public:
    /// Collective. Null if no category has rows of more than `exact_levels` levels.
    static std::unique_ptr<EncodedTable> of(const Table& source, Index exact_levels,
                                            const RowDealer& dealer);

    /// An upper bound on the columns and levels that `of` can produce, for the memory plan.
    static Schema widest_schema(const Schema& schema, Index exact_levels);
    /// The size of one copy of the sums over all levels.
    static Index sums_bytes(const Table& source, Index exact_levels);

    /// The encodings for the model, and for each of them the out-of-fold means for training:
    /// `fold_means[encoding][fold]` is computed without that fold, for the levels that need it.
    struct Learned {
        std::vector<LevelEncoding> encodings;
        std::vector<std::vector<Matrix>> fold_means;
    };
    EncodedTable(const Table& source, const RowDealer& dealer, Learned learned);

    const std::vector<LevelEncoding>& encodings() const { return learned_.encodings; }
    Block read(Index number, const BlockSpace& space) const override;

private:
    const Table& source_;
    RowDealer dealer_;
    Learned learned_;
};

}  // namespace shoal::trees
