#pragma once

#include <cstdlib>
#include <memory>
#include <span>

#include "shoal/core/types.hpp"

namespace shoal {

/// Uninitialised memory, aligned to a cache line. Large buffers ask for huge pages, since faulting
/// in small pages costs more than reading the file.
class RawBuffer {
public:
    RawBuffer() = default;
    explicit RawBuffer(Index bytes) { reserve(bytes); }

    /// Makes room for `bytes`. Growing loses the contents.
    void* reserve(Index bytes);
    void* data() const { return memory_.get(); }

private:
    struct Free {
        Index skipped;  // to align the memory
        Index mapped;   // the bytes that came straight from the system, or 0
        void operator()(void* memory) const;
    };
    std::unique_ptr<void, Free> memory_{nullptr, Free{0, 0}};
    Index capacity_ = 0;
};

template <class T>
class Buffer {
public:
    Buffer() = default;
    explicit Buffer(Index count) { reserve(count); }
    Buffer(Index count, T value) { std::uninitialized_fill_n(reserve(count), count, value); }

    T* reserve(Index count) { return static_cast<T*>(raw_.reserve(count * Index{sizeof(T)})); }
    T* data() const { return static_cast<T*>(raw_.data()); }
    T& operator[](Index i) const { return data()[i]; }

private:
    RawBuffer raw_;
};

/// Memory borrowed from the calling thread's pool until the end of the scope, so that the work on
/// a block allocates nothing and finds its scratch space in the cache.
class RawScratch {
public:
    RawScratch();
    ~RawScratch();
    RawScratch(const RawScratch&) = delete;
    RawScratch& operator=(const RawScratch&) = delete;

    void* reserve(Index bytes) { return buffer_->reserve(bytes); }
    void* data() const { return buffer_->data(); }

private:
    RawBuffer* buffer_;
};

template <class T>
class Scratch {
public:
    Scratch() = default;
    explicit Scratch(Index count) { reserve(count); }
    Scratch(Index count, T value) { std::uninitialized_fill_n(reserve(count), count, value); }

    T* reserve(Index count) {
        data_ = static_cast<T*>(raw_.reserve(count * Index{sizeof(T)}));
        return data_;
    }
    T* data() const { return data_; }
    T& operator[](Index i) const { return data_[i]; }
    std::span<T> first(Index count) const { return {data_, static_cast<std::size_t>(count)}; }

private:
    RawScratch raw_;
    T* data_ = nullptr;
};

}  // namespace shoal
