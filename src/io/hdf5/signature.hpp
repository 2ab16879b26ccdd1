#pragma once

#include <algorithm>
#include <optional>

#include "core/files.hpp"

namespace shoal::h5 {

constexpr std::string_view signature = "\x89HDF\r\n\x1a\n";

/// Where the signature stands: at the start, or after a user block of any power of two.
inline std::optional<Index> find_superblock(const File& file) {
    for (Index offset = 0; offset < file.size(); offset = std::max<Index>(512, 2 * offset)) {
        if (file.bytes_at(offset, std::ssize(signature)) == signature) return offset;
    }
    return std::nullopt;
}

}  // namespace shoal::h5
