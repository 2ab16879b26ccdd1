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
    // Not aligned_alloc: glibc cannot serve it from a freed buffer of the same size, so the heap
    // of a job that makes and frees such buffers would keep growing.
    auto* const block = static_cast<std::byte*>(std::malloc(capacity + alignment));
    if (block == nullptr) throw std::bad_alloc();
    const auto address = static_cast<Index>(reinterpret_cast<std::uintptr_t>(block));
    const Index skipped = round_up(address, alignment) - address;
    memory_ = {block + skipped, Free{skipped}};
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
