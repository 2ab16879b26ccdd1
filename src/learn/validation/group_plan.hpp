#pragma once

#include "learn/validation/parameter_grid.hpp"
#include "shoal/learn/cross_validation.hpp"

// How many groups of ranks share a cross-validation's tasks, and what memory that takes.

namespace shoal {

struct Workload {
    Index tasks = 0;
    Index candidates = 1;        ///< How many the tasks are of, which differ in cost
    bool uses_shortcut = false;  ///< Whether a task is a whole cross-validation by the shortcut
};

/// None of it changes a result.
struct GroupPlan {
    Index groups = 1;
    Index spare_memory = 0;  ///< What the groups' copies of the table leave

    void serialize(Archive& archive) {
        archive("groups", groups);
        archive("spare_memory", spare_memory);
    }
};

/// The quickest plan that fits. Throws an `Error` if the options ask for groups, and none fit.
GroupPlan plan_groups(const ParameterGrid& grid, const Table& table,
                      const ValidationOptions& options, const Workload& work, Index spare_memory);

/// What a rank takes beyond `candidates_footprint` for the groups that it would form, given room.
Index group_bytes(const ParameterGrid& grid, const Table& table, const ValidationOptions& options,
                  const Workload& work);

/// What the most demanding candidate needs, of those that can be fitted, if the table is dealt to
/// so many ranks. Throws the first one's `Error` if none can.
Footprint candidates_footprint(const ParameterGrid& grid, const Table& table, int ranks);

/// What the shortcut of candidates with this footprint takes besides its `bytes`.
Index bytes_for_shortcut(const Footprint& footprint, const ParameterGrid& grid, const Table& table,
                         const FoldOptions& options);

}  // namespace shoal
