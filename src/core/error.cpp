#include "shoal/core/error.hpp"

#include <cerrno>
#include <system_error>

namespace shoal {

Error system_error(const std::string& what, Status status) {
    return {status, what + ": " + std::generic_category().message(errno)};
}

}  // namespace shoal
