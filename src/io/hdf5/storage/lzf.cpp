#include "io/hdf5/storage/lzf.hpp"

#include <cstring>

namespace shoal::h5 {
namespace {

/// A stream is a series of these, each led by a control byte:
///
///     000LLLLL                       L + 1 bytes follow as they are
///     LLLDDDDD DDDDDDDD              L + 2 bytes repeat from D + 1 bytes back
///     111DDDDD LLLLLLLL DDDDDDDD     L + 9 bytes do
///
/// Calls `literal(at, bytes)` and `repeat(at, length, distance)`, and returns the decoded length.
template <class Literal, class Repeat>
std::optional<std::size_t> walk_lzf(std::span<const std::uint8_t> stream, Literal literal,
                                    Repeat repeat) {
    std::size_t at = 0;
    while (!stream.empty()) {
        const std::size_t kind = stream[0] >> 5U;
        const std::size_t low = stream[0] & 31U;
        if (kind == 0) {
            if (stream.size() < low + 2) return std::nullopt;
            literal(at, stream.subspan(1, low + 1));
            at += low + 1;
            stream = stream.subspan(low + 2);
            continue;
        }
        const std::size_t header = kind == 7 ? 3 : 2;
        if (stream.size() < header) return std::nullopt;
        const std::size_t length = kind + 2 + (kind == 7 ? stream[1] : 0);
        const std::size_t distance = (low << 8U) + stream[header - 1] + 1;
        if (distance > at) return std::nullopt;
        repeat(at, length, distance);
        at += length;
        stream = stream.subspan(header);
    }
    return at;
}

}  // namespace

std::optional<std::size_t> lzf_length(std::span<const std::uint8_t> stream) {
    const auto skip = [](auto...) {};
    return walk_lzf(stream, skip, skip);
}

void lzf_decode(std::span<const std::uint8_t> stream, std::uint8_t* out) {
    const auto literal = [out](std::size_t at, std::span<const std::uint8_t> bytes) {
        std::memcpy(out + at, bytes.data(), bytes.size());
    };
    // Byte by byte, since a repeat may overlap what it writes.
    const auto repeat = [out](std::size_t at, std::size_t length, std::size_t distance) {
        for (std::size_t i = at; i < at + length; ++i) out[i] = out[i - distance];
    };
    walk_lzf(stream, literal, repeat);
}

}  // namespace shoal::h5
