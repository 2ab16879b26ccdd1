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

void RawBuffer::Free::operator()(void* memory) const {
    std::byte* const block = static_cast<std::byte*>(memory) - skipped;
    if (mapped == 0) return std::free(block);
    munmap(block, mapped);
}

void* RawBuffer::reserve(Index bytes) {
    if (bytes <= capacity_) return data();
    const Index alignment = bytes >= huge_page ? huge_page : cache_line;
    const Index capacity = round_up(bytes, alignment);
    memory_.reset();
    capacity_ = 0;
    // A job that makes and frees buffers must not make the heap grow. It would with aligned_alloc,
    // which glibc cannot serve from a freed buffer of the same size, and with large buffers, whose
    // holes small objects split.
    const Index mapped = alignment == huge_page ? capacity + alignment : 0;
    auto* const block =
        static_cast<std::byte*>(mapped == 0 ? std::malloc(capacity + alignment)
                                            : mmap(nullptr, mapped, PROT_READ | PROT_WRITE,
                                                   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    if (block == nullptr || block == MAP_FAILED) throw std::bad_alloc();
    const auto address = static_cast<Index>(reinterpret_cast<std::uintptr_t>(block));
    const Index skipped = round_up(address, alignment) - address;
    memory_ = {block + skipped, Free{skipped, mapped}};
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
