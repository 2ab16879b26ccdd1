#pragma once

#include <cstdint>
#include <optional>
#include <span>

namespace shoal::h5 {

/// The length that an LZF stream decodes to, or nothing if it is damaged.
std::optional<std::size_t> lzf_length(std::span<const std::uint8_t> stream);

/// Decodes a stream that `lzf_length` has accepted, into that many bytes.
void lzf_decode(std::span<const std::uint8_t> stream, std::uint8_t* out);

}  // namespace shoal::h5
