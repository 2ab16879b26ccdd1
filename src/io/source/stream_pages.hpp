#pragma once

#include <algorithm>
#include <deque>
#include <functional>
#include <mutex>

#include "shoal/core/types.hpp"

namespace shoal {

/// Random access to data that can only be decoded in order, from a few starting points: a gzip
/// stream, or a column of a Parquet row group. It keeps a decoder going for each thread, with the
/// last pages that it gave. Threads that work on neighbouring pages share one decoder.
template <class Page>
class StreamPages {
public:
    /// Each call gives the next page.
    using Decoder = std::function<Page()>;

    struct Request {
        Index stream;
        Index page;
        Index start;  ///< The nearest page before it at which a decoder can begin
    };

    explicit StreamPages(Index threads) : slots_(threads), window_(window_for(threads)) {}

    /// The pages that are kept with each decoder.
    static Index window_for(Index threads) { return std::min<Index>(threads, 8) + 3; }

    /// `open` makes a decoder at the request's `start`. Threads may call this at the same time.
    Page at(const Request& request, const std::function<Decoder()>& open) const {
        Slot& slot = slot_for(request);
        const std::lock_guard lock(slot.mutex);
        if (!slot.decoder || !can_serve(slot.reached, request, std::ssize(slot.pages))) {
            slot.decoder = nullptr;
            slot.pages.clear();
            slot.decoder = open();
            slot.reached = {request.stream, request.start};
        }
        // Taken out of the slot, so that a decoder that has failed is not asked again.
        Decoder decoder = std::exchange(slot.decoder, nullptr);
        for (; slot.reached.next_page <= request.page; ++slot.reached.next_page) {
            if (std::ssize(slot.pages) == window_) slot.pages.pop_front();
            slot.pages.push_back(decoder());
        }
        slot.decoder = std::move(decoder);
        return slot.pages.end()[request.page - slot.reached.next_page];
    }

private:
    struct Position {
        Index stream = -1;
        Index next_page = 0;
    };

    struct Slot {
        // `mutex_` guards `planned` and `last_use`. The slot's own `mutex` guards the rest.
        Position planned;  // where the decoder will be once waiting threads are served
        Index last_use = 0;

        std::mutex mutex;
        Position reached;
        Decoder decoder;
        std::deque<Page> pages;
    };

    /// Whether the page is still kept, or decoding on to it costs no more than a new start.
    static bool can_serve(Position position, const Request& request, Index kept) {
        return position.stream == request.stream && position.next_page >= request.start &&
               position.next_page - kept <= request.page;
    }

    /// Picks the decoder nearest to the page. If none is near, it takes the least recently used,
    /// since the thread that left a distant decoder is likely to come back to it.
    Slot& slot_for(const Request& request) const {
        const std::lock_guard lock(mutex_);
        Slot* best = nullptr;
        for (Slot& slot : slots_) {
            if (can_serve(slot.planned, request, window_) &&
                request.page - slot.planned.next_page < window_ &&
                (best == nullptr || slot.planned.next_page > best->planned.next_page))
                best = &slot;
        }
        if (best == nullptr) {
            best = &*std::ranges::min_element(slots_, {}, &Slot::last_use);
            best->planned = {request.stream};
        }
        best->planned.next_page = std::max(best->planned.next_page, request.page + 1);
        best->last_use = ++uses_;
        return *best;
    }

    mutable std::mutex mutex_;
    mutable std::deque<Slot> slots_;
    mutable Index uses_ = 0;
    Index window_;
};

}  // namespace shoal
