#include "run/spool.hpp"

#include "core/files.hpp"
#include "run/checkpoints.hpp"

namespace shoal {

Spool::Spool(const Context& context, Communicator communicator, Index most_bytes)
    : communicator_(std::move(communicator)),
      path_(context.checkpoints == nullptr ? "" : context.checkpoints->spool_path()),
      most_bytes_(most_bytes) {}

void Spool::write_new_entries() {
    if (written_ == size()) return;
    const File file = File::for_writing(path_);
    for (; written_ < size(); ++written_) {
        Entry& entry = entries_[written_];
        file.write_at(entry.offset, entry.bytes);
    }
    file.sync();
}

void Spool::append(Bytes bytes) {
    const Index offset = entries_.empty() ? 0 : entries_.back().offset + entries_.back().size;
    held_bytes_ += std::ssize(bytes);
    entries_.push_back({offset, std::ssize(bytes), hash_bytes(bytes), std::move(bytes)});
    if (held_bytes_ <= most_bytes_ || path_.empty()) return;
    communicator_.on_root([&] { write_new_entries(); });
    for (Entry& entry : entries_) entry.bytes = Bytes();
    held_bytes_ = 0;
}

Bytes Spool::read(Index i) const {
    const Entry& entry = entries_[i];
    if (!entry.bytes.empty()) return entry.bytes;
    Bytes bytes(entry.size);
    if (failure_of([&] { File::for_reading(path_).read_at(entry.offset, bytes); }) ||
        hash_bytes(bytes) != entry.checksum) {
        throw damaged_part(path_);
    }
    return bytes;
}

void Spool::serialize(Archive& archive) {
    if (!archive.loading()) write_new_entries();
    std::vector<Index> sizes;
    std::vector<std::uint64_t> checksums;
    for (const Entry& entry : entries_) {
        sizes.push_back(entry.size);
        checksums.push_back(entry.checksum);
    }
    archive("sizes", sizes);
    archive("checksums", checksums);
    if (!archive.loading()) return;
    for (Index offset = 0; size() < std::ssize(sizes); offset += entries_.back().size) {
        entries_.push_back({offset, sizes[size()], checksums[size()], {}});
    }
    written_ = size();
}

}  // namespace shoal
