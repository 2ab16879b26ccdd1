#pragma once

#include "shoal/table/table.hpp"

namespace shoal {

/// One per-row output, such as `cluster` or `scores`.
struct RowOutput {
    std::string name;
    Type type = Type::f64;
    Shape shape;  ///< Of one row's entry. Empty for a single number.

    Index row_bytes() const { return element_count(shape) * bytes_of(type); }
};

/// Where a block's outputs go: one dense array for each `RowOutput`, in their order.
class RowOutputs {
public:
    explicit RowOutputs(std::span<void* const> arrays) : arrays_(arrays) {}

    template <class T = void>
    T* get(Index output) const {
        return static_cast<T*>(arrays_[output]);
    }

private:
    std::span<void* const> arrays_;
};

/// A function from blocks to per-row outputs. It is local, and runs on many threads at once.
struct RowMap {
    std::vector<RowOutput> outputs;
    std::function<void(const Block&, const RowOutputs&)> apply;
};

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
