#pragma once

#include "kernels/distance/group_bounds.hpp"
#include "kernels/distance/triangle_bounds.hpp"
#include "methods/kmeans/labelled_rows.hpp"
#include "methods/kmeans/screening_axes.hpp"
#include "shoal/table/table.hpp"

namespace shoal::kmeans {

/// Finds each row's nearest centre, round after round, remembering as much about the rows as memory
/// allows. What it remembers changes the time and never the answer.
class Assigner {
public:
    enum class Memory : std::uint8_t {
        nothing,        ///< Searches twice a round, for the old centre and the new
        labels,         ///< 4 bytes a row
        row_bounds,     ///< Hamerly: 12 bytes a row
        neighborhoods,  ///< The same, for short rows: a row looks at the centres near its own
        group_bounds,   ///< Yinyang, for many centres: a bound for each group of them
        center_bounds   ///< Elkan, for long rows: a bound for each centre
    };

    struct Plan {
        Memory memory;
        Index lower_bounds = 0;  ///< For each row
    };

    /// The fastest choice that fits. Past 16, a row never has more bounds than values.
    static Plan choose(const Table& table, Index k, Index spare_bytes);
    /// The bytes that an assigner takes on a rank when memory is no constraint.
    static Index most_bytes(const Table& table, Index k);

    /// The rows that `pinned` labels keep their clusters.
    Assigner(const Table& table, Plan plan, const LabelledRows* pinned = nullptr);

    /// Starts a round, in which `assign` must see each of this rank's blocks once.
    void move_to(const Matrix& centers);

    /// `before` is null in the first round.
    using Use = std::function<void(const std::int32_t* before, const std::int32_t* now)>;

    /// Calls `use` with the labels of the block's rows in the last round and in this one.
    void assign(const Block& block, const Use& use) const;

private:
    void assign_nearest(const Block& block, const Use& use) const;

    const Table& table_;
    const LabelledRows* pinned_;
    Memory memory_;
    Index lower_bounds_;  // for each row
    Index round_ = 0;
    kernels::CenterPanel previous_;
    kernels::CenterPanel current_;
    kernels::Drift drift_;
    std::optional<kernels::Neighborhoods> neighborhoods_;
    std::optional<kernels::CenterGroups> groups_;
    std::optional<ScreeningAxes> axes_;
    Buffer<std::int32_t> labels_;
    Buffer<float> upper_;
    Buffer<float> lower_;
};

}  // namespace shoal::kmeans
