#pragma once

#include <hdf5.h>

#include <mutex>
#include <string>
#include <string_view>
#include <utility>

#include "core/files.hpp"
#include "shoal/core/array.hpp"
#include "shoal/core/error.hpp"

namespace shoal::h5 {

/// HDF5 is not thread-safe, so all calls to it are made under this lock, which may nest. While it
/// is held, HDF5 prints no errors, since they are thrown. A host program then gets its own handler
/// back.
class Lock {
public:
    Lock();
    Lock(const Lock&) = delete;
    Lock& operator=(const Lock&) = delete;
    ~Lock();

private:
    std::lock_guard<std::recursive_mutex> guard_;
    H5E_auto2_t host_handler_ = nullptr;
    void* host_data_ = nullptr;
};

[[nodiscard]] inline Lock lock() {
    return {};
}

/// Owns any HDF5 identifier.
class Id {
public:
    Id() = default;
    explicit Id(hid_t id) : id_(id) {}
    Id(Id&& other) noexcept : id_(other.release()) {}
    Id& operator=(Id&& other) noexcept {
        std::swap(id_, other.id_);
        return *this;
    }
    Id(const Id&) = delete;
    Id& operator=(const Id&) = delete;
    ~Id();

    operator hid_t() const { return id_; }
    bool valid() const { return id_ >= 0; }
    hid_t release() { return std::exchange(id_, H5I_INVALID_HID); }

private:
    hid_t id_ = H5I_INVALID_HID;
};

/// Why the last call failed: the innermost entry of HDF5's error stack, which names the cause.
std::string last_reason();

/// Turns failed calls into errors that say what was being done, and HDF5's own reason.
class Checker {
public:
    Checker(std::string doing, Status status) : doing_(std::move(doing)), status_(status) {}

    template <class Result>
    Result operator()(Result result) const {
        if (result < 0) fail();
        return result;
    }
    Id own(hid_t id) const { return Id((*this)(id)); }
    [[noreturn]] void fail() const;

private:
    std::string doing_;
    Status status_;
};

Checker reading(std::string_view what);
Checker writing(std::string_view what);

/// File access that takes no lock: inputs are often held open by others, and some cluster file
/// systems have no locks at all.
Id file_access();

/// Opens a file for this rank alone, with an error for each usual reason why that fails.
Id open_file(const std::string& path);

/// Whether it was opened beside a writer in HDF5's mode for one writer and many readers (SWMR).
bool is_being_written(hid_t file);

/// For the datasets of a table.
Id dataset_access();

/// From a dataset's creation properties. Empty, if it has no chunks.
Shape chunk_shape(hid_t creation);

hid_t native_type(Type type);

/// Fixed-length UTF-8, which any rank can write at a place that it computes.
Id text_type(Index bytes);

/// UTF-8 of any length, which only HDF5 can write, and so only one rank.
Id varying_text_type();

Id make_space(const Shape& shape);
Shape shape_of_space(hid_t space);

/// Selects rows, and all of the further axes.
void select_rows(hid_t space, Range rows);
void select_runs(hid_t space, std::span<const Range> runs);

}  // namespace shoal::h5
