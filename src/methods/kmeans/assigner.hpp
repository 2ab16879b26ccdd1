#pragma once

#include "kernels/distance/triangle_bounds.hpp"
#include "methods/kmeans/labelled_rows.hpp"
#include "shoal/table/table.hpp"

namespace shoal::kmeans {

/// Finds each row's nearest centre, round after round, remembering as much about the rows as memory
/// allows. What it remembers changes the time and never the answer.
class Assigner {
public:
    enum class Memory : std::uint8_t {
        nothing,       ///< Searches twice a round, for the old centre and the new
        labels,        ///< 4 bytes a row
        row_bounds,    ///< Hamerly: 12 bytes a row
        center_bounds  ///< Elkan: 4 k bytes a row, which pays where rows are long
    };

    /// The fastest choice that fits.
    static Memory choose(const Table& table, Index k, Index spare_bytes);
    /// The bytes that an assigner takes on a rank when memory is no constraint.
    static Index most_bytes(const Table& table, Index k);

    /// The rows that `pinned` labels keep their clusters.
    Assigner(const Table& table, Index k, Memory memory, const LabelledRows* pinned = nullptr);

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
    Buffer<std::int32_t> labels_;
    Buffer<float> upper_;
    Buffer<float> lower_;
};

}  // namespace shoal::kmeans
