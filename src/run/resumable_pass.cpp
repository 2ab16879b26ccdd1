#include "run/resumable_pass.hpp"

#include "parallel/shared_file.hpp"
#include "shoal/core/random.hpp"

namespace shoal {
namespace {

/// A block's outputs, one after another.
Bytes joined_outputs(const std::vector<RowOutput>& outputs, const RowOutputs& out, Index rows) {
    Bytes bytes;
    for (Index i = 0; i < std::ssize(outputs); ++i)
        bytes.insert(bytes.end(), out.get<std::byte>(i),
                     out.get<std::byte>(i) + rows * outputs[i].row_bytes());
    return bytes;
}

void restore_outputs(const Bytes& bytes, const std::vector<RowOutput>& outputs,
                     const RowOutputs& out, Index rows) {
    const std::byte* next = bytes.data();
    for (Index i = 0; i < std::ssize(outputs); ++i) {
        std::copy_n(next, rows * outputs[i].row_bytes(), out.get<std::byte>(i));
        next += rows * outputs[i].row_bytes();
    }
}

/// Never 0, so that a hole in the file cannot pass for a stored block.
std::uint64_t block_checksum(Index block, const Bytes& bytes) {
    return hash_bytes(bytes, block) | 1;
}

}  // namespace

RowMap ResumablePass::around(RowMap map) {
    if (checkpoints_ == nullptr || !map.is_slow) return map;
    for (const RowOutput& output : map.outputs) row_bytes_ += output.row_bytes();
    map.apply = [this, outputs = map.outputs, apply = std::move(map.apply)](const Block& block,
                                                                            const RowOutputs& out) {
        if (out.sweep() == 0) {
            if (!recall(block, block.rows() * row_bytes_)) apply(block, out);
            return;
        }
        if (const Bytes earlier = take_recalled(block.number); !earlier.empty())
            return restore_outputs(earlier, outputs, out, block.rows());
        apply(block, out);
        const std::lock_guard lock(mutex_);
        finished_[block.number] = joined_outputs(outputs, out, block.rows());
    };
    map.exchange = [this, exchange = std::move(map.exchange)](const Team& team) {
        // After a stop, the pass still visits its remaining pieces. Rethrowing skips their work.
        if (!stop_) stop_ = failure_of([&] { step(); });
        if (stop_) throw Error(*stop_);
        exchange(team);
    };
    return map;
}

void ResumablePass::step() {
    const Communicator& ranks = table_.communicator();
    if (ranks.combined(std::ssize(finished_), Communicator::Operation::max) == 0) return;
    checkpoints_->open_folder();
    ranks.agree([&] {
        if (finished_.empty()) return;
        const File file = File::for_writing(path());
        for (const auto& [block, bytes] : std::exchange(finished_, {})) {
            const std::uint64_t checksum = block_checksum(block, bytes);
            file.write_at(place_of(block), std::as_bytes(std::span(&checksum, 1)));
            file.write_at(place_of(block) + Index{sizeof checksum}, bytes);
        }
        file.sync();
    });
    checkpoints_->step();
}

Index ResumablePass::place_of(Index block) const {
    return block * round_up(stored_block_bytes(), shared_page_bytes);
}

Index ResumablePass::stored_block_bytes() const {
    return Index{sizeof(std::uint64_t)} + table_.partition().block_rows() * row_bytes_;
}

bool ResumablePass::recall(const Block& block, Index bytes) {
    {
        const std::lock_guard lock(mutex_);
        if (const auto held = finished_.find(block.number); held != finished_.end()) {
            recalled_[block.number] = held->second;
            return true;
        }
    }
    Bytes stored(bytes);
    const auto is_at = [&](const std::string& file_path, Index place) {
        std::uint64_t checksum = 0;
        const auto absent = failure_of([&] {
            const File file = File::for_reading(file_path);
            file.read_at(place, std::as_writable_bytes(std::span(&checksum, 1)));
            file.read_at(place + Index{sizeof checksum}, stored);
        });
        return !absent && checksum == block_checksum(block.number, stored);
    };
    // The first release kept the blocks side by side, in a file without the ending.
    if (!is_at(path(), place_of(block.number)) &&
        !is_at(checkpoints_->folder() + '/' + name_, block.number * stored_block_bytes()))
        return false;
    const std::lock_guard lock(mutex_);
    recalled_[block.number] = std::move(stored);
    return true;
}

Bytes ResumablePass::take_recalled(Index block) {
    const std::lock_guard lock(mutex_);
    auto entry = recalled_.extract(block);
    return entry ? std::move(entry.mapped()) : Bytes();
}

}  // namespace shoal
