#include "parallel/node_memory.hpp"

#include <cstring>
#include <exception>
#include <filesystem>

#include "parallel/shares.hpp"
#include "shoal/core/buffer.hpp"
#include "shoal/parallel/mpi.hpp"

namespace shoal {

struct NodeMemory::State {
    Communicator all;
    Communicator node;
    Index bytes;
    RawBuffer own;  // for a rank alone on its node, which can then have huge pages
    MPI_Win window = MPI_WIN_NULL;
    void* data = nullptr;

    void synchronize() const {
        if (window != MPI_WIN_NULL) MPI_Win_fence(0, window);
    }
};

NodeMemory::NodeMemory(const Communicator& communicator, Index bytes, Contents contents)
    : state_(std::make_unique<State>(State{communicator, communicator.on_this_node(), bytes})) {
    State& state = *state_;
    if (state.node.size() > 1) {
        MPI_Win_allocate_shared(state.node.is_root() ? bytes : 0, 1, MPI_INFO_NULL,
                                native(state.node), static_cast<void*>(&state.data), &state.window);
        MPI_Aint size = 0;
        int unit = 0;
        MPI_Win_shared_query(state.window, 0, &size, &unit, static_cast<void*>(&state.data));
    }
    communicator.agree([&] {
        if (state.node.size() == 1) state.data = state.own.reserve(bytes);
    });
    if (contents == Contents::any) return;
    const Index share = ceil_div(bytes, state.node.size());
    const Index first = std::min(bytes, share * state.node.rank());
    std::memset(data() + first, 0, std::min(share, bytes - first));
    state.synchronize();
}

NodeMemory::~NodeMemory() {
    if (state_->window != MPI_WIN_NULL && std::uncaught_exceptions() == 0)
        MPI_Win_free(&state_->window);
}

Index NodeMemory::capacity(const Communicator& communicator, Index spare_bytes) {
    // The kernel charges shared memory in full to each rank that touches it, so it must fit one
    // rank's budget.
    Index bytes = spare_bytes;
    if (communicator.on_this_node().size() > 1) {
        std::error_code unknown;  // without /dev/shm, Open MPI uses another folder
        const std::filesystem::space_info room = std::filesystem::space("/dev/shm", unknown);
        if (!unknown) bytes = std::min(bytes, static_cast<Index>(room.available / 10 * 9));
    }
    return communicator.combined(bytes, Communicator::Operation::min);
}

std::byte* NodeMemory::data() const {
    return static_cast<std::byte*>(state_->data);
}

void NodeMemory::synchronize() const {
    state_->synchronize();
}

void NodeMemory::merge_nodes() const {
    const State& state = *state_;
    state.synchronize();
    // What a node has not written is zeros, so OR joins the parts, however ranks are placed on
    // nodes. The first ranks of each node take a stripe each.
    const Index stripes = state.all.combined(state.node.size(), Communicator::Operation::min);
    const Communicator peers = state.all.split(state.node.rank());
    if (state.node.rank() < stripes) {
        const Range words = even_share(state.node.rank(), stripes, state.bytes / 8);
        peers.combine(std::span(static_cast<Index*>(state.data) + words.begin, words.size()),
                      Communicator::Operation::bit_or);
    }
    state.synchronize();
}

}  // namespace shoal
