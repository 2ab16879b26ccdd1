#include "io/gzip/inflater.hpp"

#include <fmt/format.h>

#include <array>

namespace shoal::gzip {
namespace {

// zlib's codes for a stream with and without gzip's header and trailer.
constexpr int with_header = 16 + MAX_WBITS;
constexpr int raw_deflate = -MAX_WBITS;
constexpr Index trailer_bytes = 8;

}  // namespace

void AccessPoint::serialize(Archive& archive) {
    archive("packed", packed);
    archive("bits", bits);
    archive("unpacked", unpacked);
    archive("window", window);
}

bool has_signature(const File& file) {
    return file.bytes_at(0, 3) == "\x1f\x8b\x08";
}

Inflater::Inflater(const std::string& path, const AccessPoint& start)
    : path_(path),
      file_(File::for_reading(path)),
      size_(file_.size()),
      input_(1 << 16),
      next_packed_(start.packed),
      unpacked_(start.unpacked),
      is_raw_(start.packed > 0) {
    const std::string before = is_raw_ ? file_.bytes_at(start.packed - 1, 1) : "";
    check(inflateInit2(&stream_, is_raw_ ? raw_deflate : with_header));
    if (before.empty()) return;
    const int bits = static_cast<int>(start.bits);
    inflatePrime(&stream_, bits, (before[0] & 0xff) >> (8 - bits));
    inflateSetDictionary(&stream_, start.window.data(), static_cast<uInt>(start.window.size()));
}

Inflater::~Inflater() {
    inflateEnd(&stream_);
}

Index Inflater::read(std::span<std::byte> out) {
    Index filled = 0;
    while (filled < std::ssize(out) && !at_end_) filled += read_in_block(out.subspan(filled));
    return filled;
}

Index Inflater::read_in_block(std::span<std::byte> out) {
    const bool has_more = has_input();
    stream_.next_out = reinterpret_cast<Bytef*>(out.data());
    stream_.avail_out = static_cast<uInt>(out.size());
    const int status = inflate(&stream_, Z_BLOCK);
    // zlib also reports no progress when it only moves from one block to the next.
    if (status == Z_BUF_ERROR && !has_more)
        throw input_error(path_ + " is cut short: its gzip stream has no end");
    if (status != Z_BUF_ERROR) check(status);
    const Index filled = std::ssize(out) - stream_.avail_out;
    unpacked_ += filled;
    if (status == Z_STREAM_END) end_member();
    return filled;
}

std::optional<AccessPoint> Inflater::access_point() {
    constexpr int between_blocks = 128;
    constexpr int after_last_block = 64;
    if ((stream_.data_type & (between_blocks | after_last_block)) != between_blocks)
        return std::nullopt;
    AccessPoint point{packed(), stream_.data_type & 7, unpacked_,
                      std::vector<std::uint8_t>(1 << MAX_WBITS)};
    uInt length = 0;
    check(inflateGetDictionary(&stream_, point.window.data(), &length));
    point.window.resize(length);
    return point;
}

bool Inflater::has_input() {
    if (stream_.avail_in > 0) return true;
    const Index count = std::clamp<Index>(size_ - next_packed_, 0, std::ssize(input_));
    file_.read_at(next_packed_, std::as_writable_bytes(std::span(input_).first(count)));
    next_packed_ += count;
    stream_.next_in = input_.data();
    stream_.avail_in = static_cast<uInt>(count);
    return count > 0;
}

void Inflater::end_member() {
    // Skip the trailer of a raw stream, and any zero padding from a tape or a block device.
    Index trailer = std::exchange(is_raw_, false) ? trailer_bytes : 0;
    for (; has_input() && (trailer-- > 0 || *stream_.next_in == 0); --stream_.avail_in)
        ++stream_.next_in;
    at_end_ = stream_.avail_in == 0;
    stream_.data_type = 0;
    check(inflateReset2(&stream_, with_header));
}

void Inflater::check(int status) const {
    if (status == Z_OK || status == Z_STREAM_END) return;
    if (status == Z_MEM_ERROR) throw std::bad_alloc();
    throw input_error(fmt::format("{} is a damaged gzip file: {}", path_,
                                  stream_.msg != nullptr ? stream_.msg : zError(status)));
}

}  // namespace shoal::gzip
