#include "shoal/core/buffer.hpp"

#include <sys/mman.h>

#include <deque>
#include <new>

namespace shoal {
namespace {

constexpr Index cache_line = 64;
constexpr Index huge_page = Index{2} << 20;

/// Scratch objects nest like the scopes that hold them, so the pool is a stack.
struct ScratchPool {
    std::deque<RawBuffer> buffers;
    std::size_t in_use = 0;
};

ScratchPool& scratch_pool() {
    thread_local ScratchPool pool;
    return pool;
}

}  // namespace

void* RawBuffer::reserve(Index bytes) {
    if (bytes <= capacity_) return data();
    const Index alignment = bytes >= huge_page ? huge_page : cache_line;
    const Index capacity = round_up(bytes, alignment);
    memory_.reset();
    capacity_ = 0;
    memory_.reset(std::aligned_alloc(alignment, capacity));
    if (!memory_) throw std::bad_alloc();
    capacity_ = capacity;
    if (alignment == huge_page) madvise(data(), capacity, MADV_HUGEPAGE);
    return data();
}

RawScratch::RawScratch() {
    ScratchPool& pool = scratch_pool();
    if (pool.in_use == pool.buffers.size()) pool.buffers.emplace_back();
    buffer_ = &pool.buffers[pool.in_use++];
}

RawScratch::~RawScratch() {
    --scratch_pool().in_use;
}

}  // namespace shoal
