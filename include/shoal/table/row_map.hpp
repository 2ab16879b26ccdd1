#pragma once

#include "shoal/table/table.hpp"

namespace shoal {

/// One per-row output, such as `cluster` or `scores`.
struct RowOutput {
    std::string name;
    Type type = Type::f64;
    Shape shape;                       ///< Of one row's entry. Empty for a single number.
    Index text_width = 0;              ///< Text has this many bytes, padded with zeros
    std::vector<std::string> columns;  ///< Names for its entries in CSV, if they have any

    /// For text whose lengths differ too much to be padded. An entry is then a `std::string_view`,
    /// and `text_width` is the most bytes that the rows of a block have on average.
    bool is_varying = false;

    /// Whether a caller may give no array for it. The map then spares itself the work.
    bool is_optional = false;

    /// For an output that numbers groups of rows from 0, as `cluster` does: how many there are.
    Index groups = 0;

    Index row_bytes() const {
        if (is_varying) return element_count(shape) * Index{sizeof(std::string_view)};
        return element_count(shape) * (type == Type::text ? text_width : bytes_of(type));
    }
};

/// The output of a clustering: each row's cluster, from 0.
inline RowOutput cluster_output(Index clusters) {
    return {.name = "cluster", .type = Type::i32, .groups = clusters};
}

/// Where a block's outputs go: one dense array for each `RowOutput`, in their order.
class RowOutputs {
public:
    /// For a call that should give a block's final outputs.
    explicit RowOutputs(std::span<void* const> arrays) : arrays_(arrays) {}

    /// For one of the sweeps of a pass over a table. See `RowMap::sweeps`.
    using Keeper = std::function<void(std::shared_ptr<const void>)>;
    RowOutputs(std::span<void* const> arrays, Index sweep, const Keeper* keeper = nullptr)
        : arrays_(arrays), sweep_(sweep), keeper_(keeper) {}

    bool is_in_pass() const { return sweep_.has_value(); }
    Index sweep() const { return sweep_.value_or(0); }
    RowOutputs for_sweep(Index sweep) const { return {arrays_, sweep, keeper_}; }
    RowOutputs with_arrays(std::span<void* const> arrays) const {
        RowOutputs other = *this;
        other.arrays_ = arrays;
        return other;
    }

    /// In a pass: keeps what varying text refers to, until the outputs have been used.
    void keep(std::shared_ptr<const void> owner) const { (*keeper_)(std::move(owner)); }

    /// Null for an optional output whose array is null, or past the end of the caller's list.
    template <class T = void>
    T* get(Index output) const {
        return output < std::ssize(arrays_) ? static_cast<T*>(arrays_[output]) : nullptr;
    }

private:
    std::span<void* const> arrays_;
    std::optional<Index> sweep_;
    const Keeper* keeper_ = nullptr;
};

/// A function from blocks to per-row outputs. `apply` is local, and may run on many threads at
/// once. Most maps have only that and `outputs`. The other members let a pass over a table serve a
/// model that is too large for one rank's memory.
struct RowMap {
    std::vector<RowOutput> outputs;
    std::function<void(const Block&, const RowOutputs&)> apply;

    /// If set, it gets blocks with no columns and all rows, also those that the table leaves out.
    bool sees_dropped_rows = false;

    /// A model too large for memory goes over the same rows several times, a part of it each time,
    /// and finds the outputs as the last sweep left them. `begin_sweep` is called before each, on
    /// one thread.
    Index sweeps = 1;
    std::function<void(Index sweep)> begin_sweep;

    /// A model that is spread over the ranks keeps so many bytes of each row in its first sweep.
    /// All ranks then call `exchange` together, and the second sweep gives the outputs.
    Index held_bytes = 0;
    std::function<void(const Team&)> exchange;

    /// For a step that keeps a sparse block sparse. It then serves in the place of `apply`.
    std::function<SparseRows(const Block&)> keep_sparse;

    /// Memory that a spread model has set aside for the rows that it holds. More rows then share
    /// one exchange.
    Index holding_memory = 0;

    /// Whether its exchanges take so long that their outputs are worth keeping with a checkpoint.
    bool is_slow = false;
};

std::vector<RowOutput> outputs_of(const std::vector<RowMap>& maps);

/// `second`, applied to the rows that the one real output of `first` makes.
RowMap chained(RowMap first, RowMap second);

/// The same map, which calls `then` for each block once its outputs are final.
RowMap followed_by(RowMap map, std::function<void(const Block&, const RowOutputs&)> then);

/// The precision of a map's one real output.
inline Precision precision_of(const RowMap& map) {
    return map.outputs.front().type == Type::f32 ? Precision::float32 : Precision::float64;
}

/// Puts the columns of a map's one real output back where the features lay in the input, with NaN
/// for the columns that were left out.
RowMap in_input_shape(RowMap map, const Origin& origin);

/// Lets a map of several sweeps be applied to one block outside a pass. It then makes all its
/// sweeps for that block, on this rank and for one thread at a time, which is right but slow.
RowMap applicable_alone(RowMap map);

/// Lets a map that needs dense rows take a sparse block, a few rows at a time.
RowMap on_dense_rows(RowMap map);

/// Applies a map with one real output, and returns the block with that as its features.
Block map_features(const RowMap& map, Block block, void* features);

/// Stores a text as entry `row` of an array of this width, padded with zeros.
inline void store_text(const std::string& text, Index width, void* array, Index row) {
    char* entry = static_cast<char*>(array) + row * width;
    std::fill(entry + text.copy(entry, width), entry + width, '\0');
}

/// Stores doubles into an array of the given precision, from position `first` on.
inline void store_reals(std::span<const double> values, Precision precision, void* array,
                        Index first) {
    if (precision == Precision::float64) {
        std::ranges::copy(values, static_cast<double*>(array) + first);
    } else {
        std::ranges::transform(values, static_cast<float*>(array) + first,
                               [](double value) { return static_cast<float>(value); });
    }
}

}  // namespace shoal
