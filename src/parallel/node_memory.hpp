#pragma once

#include <memory>

#include "shoal/parallel/communicator.hpp"

namespace shoal {

/// Memory of which each node has one copy, shared by its ranks. All calls are collective,
/// and so is the destructor, except during unwinding.
class NodeMemory {
public:
    enum class Contents : std::uint8_t { zeros, any };

    /// `bytes` is a multiple of 8.
    NodeMemory(const Communicator& communicator, Index bytes, Contents contents = Contents::zeros);
    NodeMemory(const NodeMemory&) = delete;
    NodeMemory& operator=(const NodeMemory&) = delete;
    ~NodeMemory();

    /// The largest size that fits on every node, if each rank can spare `spare_bytes`.
    static Index capacity(const Communicator& communicator, Index spare_bytes);

    std::byte* data() const;

    /// Waits for the node's ranks, each of which then sees what the others have written.
    void synchronize() const;

    /// Gives every node's copy what all ranks have written. The memory must have started as zeros,
    /// and the ranks must have written disjoint parts.
    void merge_nodes() const;

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace shoal
