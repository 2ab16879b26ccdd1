#pragma once

#include <bit>
#include <string_view>
#include <vector>

#include "shoal/core/random.hpp"

namespace shoal {

inline std::uint64_t hash_of_key(std::string_view key) {
    return mix(std::hash<std::string_view>()(key));
}

/// Numbers distinct keys from 0, by open addressing. The keys' bytes must outlive it.
class KeySet {
public:
    /// The most that a key costs, apart from its own bytes.
    static constexpr Index bytes_for_key = 48;

    explicit KeySet(Index most) : slots_(std::bit_ceil(static_cast<std::size_t>(2 * most + 1))) {
        keys_.reserve(most);
    }

    Index size() const { return std::ssize(keys_); }

    /// The key's number, and whether it is new.
    std::pair<Index, bool> insert(std::string_view key, std::uint64_t hash) {
        Slot& slot = slots_[slot_of(key, hash)];
        if (slot.number >= 0) return {slot.number, false};
        slot = {tag_of(hash), static_cast<std::int32_t>(keys_.size())};
        keys_.push_back(key);
        return {slot.number, true};
    }

    /// -1, if it is not there.
    Index find(std::string_view key, std::uint64_t hash) const {
        return slots_[slot_of(key, hash)].number;
    }

private:
    struct Slot {
        std::uint32_t tag = 0;  ///< Spares most looks at a key that differs
        std::int32_t number = -1;
    };

    static std::uint32_t tag_of(std::uint64_t hash) {
        return static_cast<std::uint32_t>(hash >> 32);
    }

    /// The keys of one rank and bucket have alike hashes, so the hash is mixed once more.
    std::size_t slot_of(std::string_view key, std::uint64_t hash) const {
        const std::size_t mask = slots_.size() - 1;
        std::size_t at = mix(hash) & mask;
        while (slots_[at].number >= 0 &&
               (slots_[at].tag != tag_of(hash) || keys_[slots_[at].number] != key))
            at = (at + 1) & mask;
        return at;
    }

    std::vector<Slot> slots_;
    std::vector<std::string_view> keys_;
};

}  // namespace shoal
