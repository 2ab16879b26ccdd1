#pragma once

#include <functional>
#include <span>

#include "shoal/core/buffer.hpp"
#include "shoal/core/rows.hpp"
#include "shoal/core/sparse_rows.hpp"
#include "shoal/parallel/team.hpp"
#include "shoal/table/partition.hpp"
#include "shoal/table/schema.hpp"

namespace shoal {

/// Some consecutive rows of a table. A view that leaves rows out hands over the rest, compacted.
struct Block {
    Index number = 0;
    Index first_row = 0;
    Rows features;
    std::span<const double> weights;  ///< Empty: all ones

    /// A number, or a class's position among the levels. Empty if the schema has no target.
    std::span<const double> target;

    /// Each row's distance from `first_row`. Empty: 0, 1, 2 ...
    std::span<const std::int32_t> offsets;
    Rows keys;  ///< Doubles, with a column for each of the schema's keys. NaN is a missing one.

    /// Only for a method whose traits say `takes_sparse`. `features` then has no columns.
    std::shared_ptr<const SparseRows> sparse;

    Index rows() const { return features.rows(); }
    void copy_row(Index i, double* dense) const {
        sparse ? sparse->copy_row(i, dense) : features.copy_row(i, dense);
    }
    std::shared_ptr<const SparseRows> as_sparse() const {
        return sparse ? sparse : std::make_shared<const SparseRows>(SparseRows::of(features));
    }
    double weight(Index i) const { return weights.empty() ? 1 : weights[i]; }

    /// The place of row `i` in the whole input: the key for its random numbers and ties.
    Index global_row(Index i) const { return first_row + (offsets.empty() ? i : offsets[i]); }
};

/// Room for one whole block, for a table that has to produce it.
struct BlockSpace {
    void* features = nullptr;
    double* weights = nullptr;
    double* target = nullptr;
    std::int32_t* offsets = nullptr;
    double* keys = nullptr;

    /// The space that remains after the first `rows` rows.
    BlockSpace after(Index rows, const Schema& schema) const;
};

/// Copies some rows of a block, in the order given. `space` may be where the block lies, if the
/// rows are in rising order.
Block copy_rows(const Block& block, std::span<const std::int32_t> rows, const BlockSpace& space);

/// A sequence of blocks, dealt to the ranks of a team. A method cannot tell whether they lie in
/// memory, come from a file or are computed from another table.
class Table {
public:
    /// `rows` is the number of rows in the blocks. Give it if they leave some of the partition's
    /// out.
    Table(Team& team, Schema schema, const Partition& partition, std::optional<Index> rows = {})
        : team_(team),
          schema_(std::move(schema)),
          partition_(partition),
          rows_(rows.value_or(partition.rows())) {}
    virtual ~Table() = default;
    Table(const Table&) = delete;
    Table& operator=(const Table&) = delete;

    Team& team() const { return team_; }
    const Communicator& communicator() const { return team_.communicator(); }
    const Schema& schema() const { return schema_; }
    const Partition& partition() const { return partition_; }
    Index columns() const { return schema_.width(); }

    /// How many rows the blocks of all ranks hold.
    Index rows() const { return rows_; }

    /// One of this rank's blocks. It may point into `space`. Threads call this at the same time.
    virtual Block read(Index block, const BlockSpace& space) const = 0;

    /// Calls `use` with one of this rank's blocks, read into scratch space if need be.
    void with_block(Index block, const std::function<void(const Block&)>& use) const;

private:
    Team& team_;
    Schema schema_;
    Partition partition_;
    Index rows_;
};

/// Room for a block of a table, from the calling thread's scratch space.
class ScratchBlock {
public:
    explicit ScratchBlock(const Table& table);

    BlockSpace space() const {
        return {features_.data(), weights_.data(), target_.data(), offsets_.data(), keys_.data()};
    }

private:
    Scratch<std::byte> features_;
    Scratch<double> weights_;
    Scratch<double> target_;
    Scratch<std::int32_t> offsets_;
    Scratch<double> keys_;
};

/// The partition of a table of this shape over a team.
Partition partition_for(const Team& team, Index rows, Index columns,
                        Partition::Blocks size = Partition::Blocks::usual);

/// Adds a block to the partial of its leaf. It runs on many threads, and may throw an `Error`.
using Accumulate = std::function<void(const Block&, Partial)>;

/// Collective. One pass over the table, with a result of `size` numbers whose bits depend on the
/// table alone. Every rank gets it. With no other merge, partials add up.
Vector reduce(const Table& table, Index size, const Accumulate& accumulate, const Merge& merge);
Vector reduce(const Table& table, Index size, const Accumulate& accumulate,
              const PanelMerge& merge = PanelMerge::sum());

/// Collective. The same, but only the root gets the result: for a total that one rank solves.
Vector reduce_to_root(const Table& table, Index size, const Accumulate& accumulate,
                      const Merge& merge);
Vector reduce_to_root(const Table& table, Index size, const Accumulate& accumulate,
                      const PanelMerge& merge = PanelMerge::sum());

/// Collective. Like `reduce`, for partials that are already computed: `partials` has a row for each
/// of this rank's blocks.
Vector reduce_block_partials(const Table& table, const Matrix& partials,
                             const Merge& merge = add_partials);

/// Collective. One pass that adds to `size` integer counters, so the order of the blocks does not
/// matter. Every rank gets the totals.
std::vector<Index> count_over(const Table& table, Index size,
                              const std::function<void(const Block&, std::span<Index>)>& count);

/// Collective. Visits this rank's blocks on its threads, and agrees on errors.
void for_each_block(const Table& table, const std::function<void(const Block&)>& visit);

}  // namespace shoal
