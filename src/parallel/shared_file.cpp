#include "parallel/shared_file.hpp"

#include <cstring>
#include <utility>

namespace shoal {
namespace {

/// In a message, this stands before each part's bytes.
struct PartHeader {
    Index offset;
    Index size;
};

}  // namespace

SharedFile::SharedFile(Communicator ranks, const std::string& path, Owners owners)
    : ranks_(std::move(ranks)), owners_(owners) {
    ranks_.agree([&] { file_.emplace(File::for_writing(path)); });
}

void SharedFile::write(Index offset, std::span<const std::byte> bytes) {
    while (!bytes.empty()) {
        const Index room = shared_page_bytes - offset % shared_page_bytes;
        Index count = std::ssize(bytes);
        if (ranks_.size() == 1 || (room == shared_page_bytes && count >= room)) {
            if (ranks_.size() > 1) count -= count % shared_page_bytes;
            has_written_ = true;
            file_->write_at(offset, bytes.first(count));
            if (count >= 16 * shared_page_bytes) file_->start_sync(offset, count);
        } else {
            count = std::min(count, room);
            Bytes part;
            if (room < shared_page_bytes && held_.contains(offset))
                part = std::move(held_.extract(offset).mapped());
            part.insert(part.end(), bytes.begin(), bytes.begin() + count);
            held_bytes_ += count;
            if (std::ssize(part) < shared_page_bytes) {
                held_[offset + count] = std::move(part);
            } else {
                held_bytes_ -= shared_page_bytes;
                write(offset + count - shared_page_bytes, part);
            }
        }
        offset += count;
        bytes = bytes.subspan(count);
    }
}

std::optional<Error> SharedFile::hand_over() {
    std::map<int, Bytes> messages;
    for (auto& [end, part] : std::exchange(held_, {})) {
        const PartHeader header{end - std::ssize(part), std::ssize(part)};
        const Index owner =
            owners_ == Owners::root ? 0 : header.offset / shared_page_bytes % ranks_.size();
        Bytes& message = messages[static_cast<int>(owner)];
        std::ranges::copy(std::as_bytes(std::span(&header, 1)), std::back_inserter(message));
        message.insert(message.end(), part.begin(), part.end());
        part = Bytes();
    }
    held_bytes_ = 0;
    const std::vector<Bytes> arrived = ranks_.exchange(
        [&](int to) { return messages.contains(to) ? std::move(messages[to]) : Bytes(); });
    return failure_of([&] {
        for (std::span<const std::byte> rest : arrived) {
            while (!rest.empty()) {
                PartHeader header{};
                std::memcpy(&header, rest.data(), sizeof header);
                has_written_ = true;
                file_->write_at(header.offset, rest.subspan(sizeof header, header.size));
                rest = rest.subspan(sizeof header + header.size);
            }
        }
    });
}

std::optional<Error> SharedFile::relieve() {
    constexpr Index much = Index{1} << 20;
    if (ranks_.combined(held_bytes_, Communicator::Operation::max) < much) return std::nullopt;
    return hand_over();
}

std::optional<Error> SharedFile::finish() {
    std::optional<Error> failure = ranks_.size() > 1 ? hand_over() : std::nullopt;
    // The root's sync before the rename does not reach what other nodes have in their caches.
    if (!failure && has_written_ && !ranks_.is_root()) failure = failure_of([&] { file_->sync(); });
    file_.reset();
    return failure;
}

}  // namespace shoal
