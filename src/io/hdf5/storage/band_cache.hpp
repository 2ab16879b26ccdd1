#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "shoal/core/types.hpp"

namespace shoal::h5 {

/// Keeps the last few bands of decoded rows. Threads decode different bands at the same time, and
/// wait for each other only if they need the same one.
template <class Band>
class BandCache {
public:
    /// The band for `rows`, decoded unless it is cached. `served` is how many of its rows the
    /// caller uses, and `capacity` is the most bands to keep.
    std::shared_ptr<const Band> at(Range rows, Index served, Index capacity,
                                   const std::function<std::shared_ptr<const Band>()>& decode) {
        const std::shared_ptr<Entry> entry = entry_for(rows, served, capacity);
        const std::lock_guard lock(entry->mutex);
        if (!entry->band) entry->band = decode();
        return entry->band;
    }

private:
    struct Entry {
        Range rows;
        Index rows_served = 0;
        std::mutex mutex;
        std::shared_ptr<const Band> band;

        /// Whether all of the band's rows have been served in this pass.
        bool used_up() const { return rows_served % rows.size() == 0; }
    };

    std::shared_ptr<Entry> entry_for(Range rows, Index served, Index capacity) {
        const std::lock_guard lock(mutex_);
        if (const auto found = std::ranges::find(entries_, rows, &Entry::rows);
            found != entries_.end()) {
            std::rotate(found, found + 1, entries_.end());
        } else {
            if (std::ssize(entries_) >= capacity) {
                // Prefer a used-up band: plain LRU would let a fast thread evict a slow thread's
                // band.
                const auto done = std::ranges::find_if(entries_, &Entry::used_up);
                entries_.erase(done == entries_.end() ? entries_.begin() : done);
            }
            entries_.push_back(std::make_shared<Entry>());
            entries_.back()->rows = rows;
        }
        entries_.back()->rows_served += served;
        return entries_.back();
    }

    std::mutex mutex_;
    std::vector<std::shared_ptr<Entry>> entries_;  // most recently used last
};

}  // namespace shoal::h5
