#pragma once

#include "learn/validation/fold_fit.hpp"
#include "learn/validation/grid.hpp"

namespace shoal {

/// Every candidate, to be fitted on every fold.
struct FoldTasks {
    const Grid& grid;
    const ValidationOptions& options;
    std::optional<LossFunction> loss;
    const Table& table;
    ResidentTable* resident;  ///< The same table, if it is in memory. Its rows move meanwhile.
    const Folds& folds;
    Random fold_random;
    std::string folder;  ///< For the predictions. Empty if there are no checkpoints.
    /// Without a folder: by task, the predictions that this rank has made.
    std::map<Index, Vector>* held = nullptr;

    /// Whether a candidate's loss is that of all its out-of-fold predictions together, since a fold
    /// is too small to have one.
    bool pools() const { return loss && needs_many_rows(*loss) && folds.leaves_one_out(); }

    /// Collective. Groups of ranks take the tasks as they become free. Returns the outcomes in the
    /// order of the tasks.
    std::vector<Outcome> run(Context& context) const;
};

/// What a rank takes beyond `candidates_footprint` for the groups that it would form, given room.
Index group_bytes(const Grid& grid, const Table& table, ValidationOptions::Layout layout,
                  Index tasks);

/// What the most demanding candidate needs, of those that can be fitted, if the table is dealt to
/// so many ranks. Throws the first one's `Error` if none can.
Footprint candidates_footprint(const Grid& grid, const Table& table, int ranks);

}  // namespace shoal
