#pragma once

#include <array>
#include <memory>

#include "shoal/learn/folds.hpp"
#include "shoal/table/resident_table.hpp"

namespace shoal {

/// The training and the test rows of one fold at a time, with no copy of either.
///
/// A streamed table gets views that pick their rows at each read. A table in memory has the rows of
/// each block sorted in place, training rows first, so that a method's passes cost no more than on
/// a table of its own. Both give the same blocks.
class FoldTables {
public:
    /// Says that the folds are those of the rows that one of the `outer` folds trains on.
    struct Within {
        const Folds* outer;
        Index fold;
    };

    /// `resident` is `whole` if that is in memory, and otherwise null. Its rows are reordered in
    /// place, so nothing else may read it until `restore`.
    FoldTables(const Table& whole, ResidentTable* resident, const Folds& folds,
               std::optional<Within> within = {})
        : whole_(whole),
          folds_(folds),
          within_(within),
          sorted_(folds.is_bootstrap() || whole.schema().sparse_entries ? nullptr : resident) {}
    FoldTables(const Table& whole, const Folds& folds) : FoldTables(whole, nullptr, folds) {}
    FoldTables(ResidentTable& whole, const Folds& folds) : FoldTables(whole, &whole, folds) {}

    /// Collective. Switches to `fold`, which invalidates the previous `training` and `testing`.
    void turn_to(Index fold);
    void restore();

    const Table& training() const { return *training_; }
    const Table& testing() const { return *testing_; }
    /// The classes that the training rows lack.
    const std::vector<std::string>& absent_classes() const { return absent_classes_; }

private:
    /// A block's training rows, test rows and other rows, which lie in this order.
    using Parts = std::array<Block, 3>;
    class PartTable;

    void assign(Index fold, const Block& block, std::uint8_t* uses) const;
    Block unsorted(Index number, const BlockSpace& space) const;
    void sort_block(const Block& block, const std::uint8_t* uses);

    const Table& whole_;
    const Folds& folds_;
    std::optional<Within> within_;
    ResidentTable* sorted_;
    std::vector<Parts> parts_;
    Index fold_ = -1;
    std::unique_ptr<Table> training_;
    std::unique_ptr<Table> testing_;
    std::vector<std::string> absent_classes_;
};

}  // namespace shoal
