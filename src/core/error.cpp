#include "shoal/core/error.hpp"

#include <cerrno>
#include <system_error>

namespace shoal {

Error system_error(const std::string& what, Status status) {
    return {ErrorKind::file, status, what + ": " + std::generic_category().message(errno)};
}

std::string fault_of_row(const Error& error) {
    return error.what() + std::string_view(row_error(error.row(), "").what()).size();
}

}  // namespace shoal
