#pragma once

#include <memory>

#include "shoal/parallel/communicator.hpp"

namespace shoal {

/// Zeroed memory of which each node has one copy, shared by its ranks. All calls are collective,
/// and so is the destructor, except during unwinding.
class NodeMemory {
public:
    /// `bytes` is a multiple of 8.
    NodeMemory(const Communicator& communicator, Index bytes);
    NodeMemory(const NodeMemory&) = delete;
    NodeMemory& operator=(const NodeMemory&) = delete;
    ~NodeMemory();

    /// The most that every node has room for, if each rank can spare this much.
    static Index capacity(const Communicator& communicator, Index spare_bytes);

    std::byte* data() const;

    /// Once every rank has written a part of its own, gives each node all the parts.
    void merge_nodes() const;

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace shoal
