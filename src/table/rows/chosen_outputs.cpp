#include "table/rows/chosen_outputs.hpp"

#include <map>
#include <mutex>
#include <utility>

namespace shoal {
namespace {

/// Applies a map to a caller that has arrays for only some of its outputs.
class OutputChoice {
public:
    OutputChoice(RowMap whole, std::vector<bool> is_chosen)
        : whole_(std::move(whole)), is_chosen_(std::move(is_chosen)) {}

    /// What a row takes of the outputs that are computed and then dropped.
    Index hidden_bytes() const {
        Index bytes = 0;
        for (std::size_t at = 0; at < is_chosen_.size(); ++at) bytes += hidden_bytes(at);
        return bytes;
    }

    void apply(const Block& block, const RowOutputs& out) {
        const Index bytes = 1 + block.rows() * hidden_bytes();
        if (whole_.sweeps == 1 || !out.is_in_pass()) {
            const Scratch<std::byte> hidden(bytes);
            return apply_with(hidden.data(), block, out);
        }
        // Each sweep goes on from the outputs that the one before has left.
        std::unique_lock lock(mutex_);
        std::byte* const hidden = between_sweeps_[block.number].reserve(bytes);
        lock.unlock();
        apply_with(hidden, block, out);
        lock.lock();
        if (out.sweep() + 1 == whole_.sweeps) between_sweeps_.erase(block.number);
    }

private:
    /// In whole doubles, so that the next array is aligned for any type.
    Index hidden_bytes(std::size_t at) const {
        const RowOutput& output = whole_.outputs[at];
        return is_chosen_[at] || output.is_optional ? 0 : round_up(output.row_bytes(), 8);
    }

    void apply_with(std::byte* hidden, const Block& block, const RowOutputs& out) const {
        std::vector<void*> arrays(is_chosen_.size());
        Index given = 0;
        for (std::size_t at = 0; at < arrays.size(); ++at) {
            if (is_chosen_[at]) {
                arrays[at] = out.get(given++);
            } else if (!whole_.outputs[at].is_optional) {
                arrays[at] = std::exchange(hidden, hidden + block.rows() * hidden_bytes(at));
            }
        }
        whole_.apply(block, out.with_arrays(arrays));
    }

    RowMap whole_;
    std::vector<bool> is_chosen_;
    std::mutex mutex_;
    std::map<Index, Buffer<std::byte>> between_sweeps_;  // the hidden outputs, by block
};

}  // namespace

RowMap with_outputs(RowMap map, std::span<const std::string> names) {
    const auto is_named = [&](const RowOutput& output) {
        return std::ranges::count(names, output.name) > 0;
    };
    if (std::ranges::all_of(map.outputs, is_named)) return map;
    std::vector<bool> is_chosen(map.outputs.size());
    std::transform(map.outputs.begin(), map.outputs.end(), is_chosen.begin(), is_named);
    const auto choice = std::make_shared<OutputChoice>(map, std::move(is_chosen));
    std::erase_if(map.outputs, std::not_fn(is_named));
    if (map.sweeps > 1) map.held_bytes += choice->hidden_bytes();
    map.apply = [choice](const Block& block, const RowOutputs& out) { choice->apply(block, out); };
    return map;
}

}  // namespace shoal
