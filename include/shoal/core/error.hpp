#pragma once

#include <stdexcept>
#include <string>

#include "shoal/core/types.hpp"

namespace shoal {

/// The program's exit status.
enum class Status : std::uint8_t { done = 0, failed = 1, bad_input = 2, stopped = 75 };

/// What an error is about. Code decides by this, and never by the message.
enum class ErrorKind : std::uint8_t {
    request,     ///< The options, or what they ask of this data. Other options might do
    row,         ///< The same for one row, as `row_error` makes it
    table,       ///< The table's rows cannot be read, or hold a value that no method takes
    file,        ///< A file cannot be opened, read or written
    checkpoint,  ///< A checkpoint is damaged, or belongs to another job
    system,      ///< Memory has run out, or a computation has broken down
    stop         ///< The job has saved a checkpoint and stopped
};

/// A failure with a message for the user.
///
/// A collective function throws it on all ranks or on none. Work that may fail on one rank alone
/// therefore runs inside `agree`, which keeps the error of the lowest `row`.
class Error : public std::runtime_error {
public:
    /// Of the usual kind for its status.
    Error(Status status, const std::string& message, Index row = -1)
        : Error(status == Status::bad_input ? ErrorKind::request
                : status == Status::stopped ? ErrorKind::stop
                                            : ErrorKind::system,
                status, message, row) {}
    Error(ErrorKind kind, Status status, const std::string& message, Index row = -1)
        : std::runtime_error(message), kind_(kind), status_(status), row_(row) {}

    ErrorKind kind() const { return kind_; }
    Status status() const { return status_; }

    /// The same error, with another kind or another row.
    Error as(ErrorKind kind) const { return {kind, status_, what(), row_}; }
    Error at_row(Index row) const { return {kind_, status_, what(), row}; }

    /// The table row at fault, or -1.
    Index row() const { return row_; }

private:
    ErrorKind kind_;
    Status status_;
    Index row_;
};

/// Something that the user can put right: an option, a file, a value.
inline Error input_error(const std::string& message, Index row = -1) {
    return {Status::bad_input, message, row};
}

/// A fault of one row, found where its file is not known. The workflow replaces the row's number by
/// its place.
inline Error row_error(Index row, const std::string& fault) {
    return {ErrorKind::row, Status::bad_input, "row " + std::to_string(row) + ": " + fault, row};
}

/// The `fault` that `row_error` was given.
std::string fault_of_row(const Error& error);

/// A failed system call on a file, with the text of `errno` appended.
Error system_error(const std::string& what, Status status = Status::failed);

}  // namespace shoal
