#pragma once

#include <zlib.h>

#include "core/files.hpp"

namespace shoal::gzip {

/// All that a decoder needs to begin in the middle of a stream, between two of deflate's blocks.
/// The default is the start of the file.
struct AccessPoint {
    Index packed = 0;                  ///< The next byte of the file
    Index bits = 0;                    ///< How many bits of the byte before it are still unread
    Index unpacked = 0;                ///< The offset in the unpacked data
    std::vector<std::uint8_t> window;  ///< The 32 KiB of unpacked data before that offset

    void serialize(Archive& archive);
};

bool has_signature(const File& file);

/// Unpacks a gzip file, which may have several members, as those of bgzip or of `cat` do. It checks
/// the checksum of each member that it reads from its start.
class Inflater {
public:
    explicit Inflater(const std::string& path, const AccessPoint& start = {});
    Inflater(const Inflater&) = delete;
    Inflater& operator=(const Inflater&) = delete;
    ~Inflater();

    /// Returns how many bytes it has filled in. That is fewer than all only at the end.
    Index read(std::span<std::byte> out);

    /// Like `read`, but also stops at the end of a deflate block, where `access_point` may succeed.
    Index read_in_block(std::span<std::byte> out);
    std::optional<AccessPoint> access_point();

    bool at_end() const { return at_end_; }
    Index packed() const { return next_packed_ - stream_.avail_in; }
    Index unpacked() const { return unpacked_; }

private:
    bool has_input();
    void end_member();
    void check(int status) const;

    std::string path_;
    File file_;
    Index size_;
    z_stream stream_{};
    std::vector<Bytef> input_;
    Index next_packed_;
    Index unpacked_;
    bool is_raw_;  // begun past its member's header, so that zlib expects no trailer
    bool at_end_ = false;
};

}  // namespace shoal::gzip
