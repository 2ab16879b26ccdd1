#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <thread>

#include "shoal/core/types.hpp"

namespace shoal {

/// A value for each thread that asks for one. It is for counts and sets, whose total does not
/// depend on which thread saw what. Sums of real numbers go through `reduce`.
template <class T>
class PerThread {
public:
    explicit PerThread(T initial) : initial_(std::move(initial)) {}

    T& mine() {
        const std::lock_guard lock(mutex_);
        return values_.try_emplace(std::this_thread::get_id(), initial_).first->second;
    }

    /// Combines the threads' values. Call it only after the threads have finished.
    T total(const std::function<void(T&, const T&)>& add) && {
        if (values_.empty()) return std::move(initial_);
        T sum = std::move(values_.extract(values_.begin()).mapped());
        for (const auto& [thread, value] : values_) add(sum, value);
        return sum;
    }

private:
    T initial_;
    std::mutex mutex_;
    std::map<std::thread::id, T> values_;
};

inline void add_counts(std::vector<Index>& sums, const std::vector<Index>& more) {
    for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += more[i];
}

}  // namespace shoal
