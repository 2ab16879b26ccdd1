#pragma once

#include <stdexcept>
#include <string>

#include "shoal/core/types.hpp"

namespace shoal {

/// The program's exit status.
enum class Status : std::uint8_t { done = 0, failed = 1, bad_input = 2, stopped = 75 };

/// A failure with a message for the user.
///
/// A collective function throws it on all ranks or on none. Work that may fail on one rank alone
/// therefore runs inside `agree`, which keeps the error of the lowest `row`.
class Error : public std::runtime_error {
public:
    Error(Status status, const std::string& message, Index row = -1)
        : std::runtime_error(message), status_(status), row_(row) {}

    Status status() const { return status_; }

    /// The table row at fault, or -1.
    Index row() const { return row_; }

private:
    Status status_;
    Index row_;
};

/// Something that the user can put right: an option, a file, a value.
inline Error input_error(const std::string& message, Index row = -1) {
    return {Status::bad_input, message, row};
}

/// A fault of one row, found where its file is not known. The program replaces the row's number by
/// its place.
inline Error row_error(Index row, const std::string& fault) {
    return input_error("row " + std::to_string(row) + ": " + fault, row);
}

/// A failure of the system, with the text of `errno` appended.
Error system_error(const std::string& what, Status status = Status::failed);

}  // namespace shoal
