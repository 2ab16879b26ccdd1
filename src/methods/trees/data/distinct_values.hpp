#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <utility>

#include "shoal/core/record.hpp"

namespace shoal::trees {

/// Collects a column's distinct values in a hash set, and gives up once there are more than `most`.
class DistinctValues {
public:
    explicit DistinctValues(Index most = 0) : most_(most), slots_(16, vacant) {}

    /// Makes room for so many values, in a set that is still empty.
    void reserve(Index count) {
        const std::size_t slots = std::bit_ceil<std::size_t>(3 * std::min(count, most_) + 16);
        slots_.assign(slots, vacant);
        shift_ = 64 - std::countr_zero(slots);
    }

    void add(double value) {
        // Counts and pixels are small whole numbers, which need no hashing after their first time.
        const auto small =
            static_cast<std::size_t>(value >= 0 && value < 256 ? static_cast<int>(value) : 0);
        if (static_cast<double>(small) != value || !std::exchange(seen_small_[small], true))
            insert(value);
    }

    template <class T>
    void add_column(const T* x, Index stride, Index count) {
        for (Index i = 0; i < count && !overflowed; ++i) add(x[i * stride]);
        if (!overflowed) return;
        // From here on, only the range matters, and whether a value is missing.
        T low = std::numeric_limits<T>::infinity();
        T high = -low;
        bool any_missing = false;
        for (Index i = 0; i < count; ++i, x += stride) {
            any_missing |= std::isnan(*x);
            low = std::min(low, *x);
            high = std::max(high, *x);
        }
        has_missing = has_missing || any_missing;
        widen(low, high);
    }

    void add(const DistinctValues& more) {
        widen(more.least, more.largest);
        has_missing = has_missing || more.has_missing;
        if (more.overflowed) give_up();
        for (const double value : more.values()) add(value);
    }

    Vector values() const {
        Vector all;
        for (const std::uint64_t bits : slots_) {
            if (bits != vacant) all.push_back(std::bit_cast<double>(bits));
        }
        return all;
    }

    void serialize(Archive& archive) {
        archive("most", most_);
        archive("count", count_);
        archive("shift", shift_);
        archive("slots", slots_);
        archive("has_missing", has_missing);
        archive("overflowed", overflowed);
        archive("least", least);
        archive("largest", largest);
    }

    bool has_missing = false;
    bool overflowed = false;
    double least = HUGE_VAL;
    double largest = -HUGE_VAL;

private:
    static constexpr std::uint64_t vacant = ~std::uint64_t{0};  // a NaN

    void insert(double value) {
        if (std::isnan(value)) {
            has_missing = true;
            return;
        }
        const auto bits = std::bit_cast<std::uint64_t>(value + 0.0);
        std::size_t at = (bits * 0x9e3779b97f4a7c15) >> shift_;
        for (; slots_[at] != vacant; at = (at + 1) & (slots_.size() - 1)) {
            if (slots_[at] == bits) return;
        }
        widen(value, value);
        if (overflowed) return;
        slots_[at] = bits;
        if (++count_ > most_) {
            give_up();
        } else if (3 * count_ > std::ssize(slots_)) {
            grow();
        }
    }

    void widen(double low, double high) {
        least = std::min(least, low + 0.0);
        largest = std::max(largest, high + 0.0);
    }

    void give_up() {
        overflowed = true;
        slots_ = {vacant, vacant};
        shift_ = 63;
    }

    void grow() {
        const Vector all = values();
        slots_.assign(2 * slots_.size(), vacant);
        --shift_;
        count_ = 0;
        for (const double value : all) insert(value);
    }

    Index most_;
    Index count_ = 0;
    int shift_ = 60;
    std::array<bool, 256> seen_small_{};
    std::vector<std::uint64_t> slots_;
};

}  // namespace shoal::trees
