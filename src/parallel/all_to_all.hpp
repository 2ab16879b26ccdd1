#pragma once

#include "shoal/core/buffer.hpp"
#include "shoal/parallel/communicator.hpp"

namespace shoal {

/// Like `Communicator::exchange`, for large exchanges that repeat. Messages are written and read in
/// place, and the buffers are reused, since page faults on new memory cost as much as the network.
class AllToAll {
public:
    explicit AllToAll(Communicator ranks) : ranks_(std::move(ranks)) {}

    /// Makes room for `sizes[r]` bytes to rank r. Every message is aligned to 8 bytes.
    void prepare(std::vector<Index> sizes);
    std::span<std::byte> outgoing(int to) const { return outgoing_.message(to); }

    /// Collective.
    void run();
    std::span<const std::byte> incoming(int from) const {
        return (from == ranks_.rank() ? outgoing_ : incoming_).message(from);
    }

private:
    class Messages {
    public:
        void lay_out(std::vector<Index> sizes);
        const std::vector<Index>& sizes() const { return sizes_; }
        std::span<std::byte> message(int rank) const {
            return {memory_.data() + starts_[rank], static_cast<std::size_t>(sizes_[rank])};
        }

    private:
        std::vector<Index> sizes_;
        std::vector<Index> starts_;
        Buffer<std::byte> memory_;
        Index capacity_ = 0;
    };

    Communicator ranks_;
    Messages outgoing_;
    Messages incoming_;
};

/// Takes `count` values off the front of a message, and the padding to the next multiple of 8.
template <class T, class Byte>
std::span<T> take_values(std::span<Byte>& message, Index count) {
    T* const first = reinterpret_cast<T*>(message.data());
    message = message.subspan(round_up(count * Index{sizeof(T)}, 8));
    return {first, static_cast<std::size_t>(count)};
}

}  // namespace shoal
