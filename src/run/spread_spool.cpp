#include "run/spread_spool.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "core/files.hpp"
#include "run/checkpoints.hpp"

namespace shoal {
namespace {

/// A chunk is read and checked whole, so this is the most that a short read can waste.
constexpr Index most_chunk_bytes = Index{1} << 20;

}  // namespace

SpreadSpool::SpreadSpool(const Context& context, Communicator ranks, Index most_bytes)
    : ranks_(std::move(ranks)),
      folder_(context.checkpoints == nullptr ? "" : context.checkpoints->folder()),
      most_bytes_(most_bytes),
      files_{{.rank = ranks_.rank()}} {}

std::uint64_t SpreadSpool::checksum_of(const Header& header, std::span<const std::byte> bytes) {
    return hash_bytes(bytes, mix(header.vector + mix(header.first)));
}

std::string SpreadSpool::path_of(const SpoolFile& file) const {
    return fmt::format("{}/model-{}-{}", folder_, file.run, file.rank);
}

void SpreadSpool::add(Index vector, Index first, std::span<const std::byte> bytes) {
    held_bytes_ += std::ssize(bytes);
    while (!bytes.empty()) {
        const auto is_open = [&](const Chunk& chunk) {
            return chunk.file < 0 && chunk.header.vector == vector &&
                   chunk.header.first + chunk.header.size == first &&
                   chunk.header.size < most_chunk_bytes / 16;
        };
        auto place = chunks_.lower_bound({vector, first});
        if (place == chunks_.begin() || !is_open((--place)->second))
            place = chunks_.emplace(std::pair(vector, first), Chunk{{vector, first}}).first;
        Chunk& chunk = place->second;
        const Index count = std::min(std::ssize(bytes), most_chunk_bytes - chunk.header.size);
        chunk.bytes.insert(chunk.bytes.end(), bytes.begin(), bytes.begin() + count);
        chunk.header.size += count;
        first += count;
        bytes = bytes.subspan(count);
    }
    if (held_bytes_ <= most_bytes_ || folder_.empty()) return;
    write_new_chunks();
    for (auto& [key, chunk] : chunks_) chunk.bytes = Bytes();
    held_bytes_ = 0;
}

void SpreadSpool::write_new_chunks() {
    SpoolFile& own = files_.front();
    std::optional<File> file;
    for (auto& [key, chunk] : chunks_) {
        if (chunk.file >= 0) continue;
        if (!file) {
            std::error_code shows_on_opening;
            std::filesystem::create_directory(folder_, shows_on_opening);
            file.emplace(File::for_writing(path_of(own)));
        }
        chunk.header.checksum = checksum_of(chunk.header, chunk.bytes);
        chunk.offset = own.size + Index{sizeof(Header)};
        file->write_at(own.size, std::as_bytes(std::span(&chunk.header, 1)));
        file->write_at(chunk.offset, chunk.bytes);
        chunk.file = 0;
        own.size = chunk.offset + chunk.header.size;
    }
}

Bytes SpreadSpool::read_chunk(const Chunk& chunk) const {
    const std::string path = path_of(files_[chunk.file]);
    Bytes bytes(chunk.header.size);
    if (failure_of([&] { File::for_reading(path).read_at(chunk.offset, bytes); }) ||
        checksum_of(chunk.header, bytes) != chunk.header.checksum)
        throw damaged_part(path);
    return bytes;
}

void SpreadSpool::read(Index vector, Index first, std::span<std::byte> bytes) const {
    while (!bytes.empty()) {
        auto place = chunks_.upper_bound({vector, first});
        if (place == chunks_.begin() || (--place)->first.first != vector ||
            first >= place->second.header.first + place->second.header.size)
            throw std::logic_error("a part of a model was asked of a rank that lacks it");
        const Chunk& chunk = place->second;
        const Bytes stored = chunk.bytes.empty() ? read_chunk(chunk) : Bytes();
        const auto rest = std::span(chunk.bytes.empty() ? stored : chunk.bytes)
                              .subspan(first - chunk.header.first);
        const std::size_t count = std::min(bytes.size(), rest.size());
        std::ranges::copy(rest.first(count), bytes.begin());
        first += static_cast<Index>(count);
        bytes = bytes.subspan(count);
    }
}

std::vector<Range> SpreadSpool::runs(Index vector) const {
    std::vector<Range> runs;
    for (const auto& [key, chunk] : chunks_) {
        const Header& header = chunk.header;
        if (header.vector != vector) continue;
        if (runs.empty() || runs.back().end != header.first)
            runs.push_back({header.first, header.first});
        runs.back().end += header.size;
    }
    return runs;
}

void SpreadSpool::prepare_to_save() {
    ranks_.agree([&] {
        write_new_chunks();
        if (files_.front().size == 0) return;
        File::for_writing(path_of(files_.front())).sync();
        File::for_reading(folder_).sync();  // makes the file's directory entry durable
    });
    std::vector<Index> own;
    for (const SpoolFile& file : files_) {
        if (file.size > 0) own.insert(own.end(), {file.run, file.rank, file.size});
    }
    saved_files_ = ranks_.concatenate_values(own);
}

void SpreadSpool::list_chunks(const SpoolFile& stored) {
    files_.push_back(stored);
    for (Index offset = 0; offset < stored.size;) {
        Chunk chunk{.file = std::ssize(files_) - 1, .offset = offset + Index{sizeof(Header)}};
        const auto failure = failure_of([&] {
            File::for_reading(path_of(stored))
                .read_at(offset, std::as_writable_bytes(std::span(&chunk.header, 1)));
        });
        if (failure || chunk.header.size <= 0 || chunk.header.size > most_chunk_bytes)
            throw damaged_part(path_of(stored));
        read_chunk(chunk);  // damage shows now, and not after hours of further work
        offset = chunk.offset + chunk.header.size;
        chunks_.emplace(std::pair(chunk.header.vector, chunk.header.first), chunk);
    }
}

void SpreadSpool::take_over_files() {
    if (saved_files_.empty()) return;
    ranks_.agree([&] {
        for (Index at = 0; at < std::ssize(saved_files_); at += 3) {
            const SpoolFile file{saved_files_[at], saved_files_[at + 1], saved_files_[at + 2]};
            files_.front().run = std::max(files_.front().run, file.run + 1);
            if (at / 3 % ranks_.size() == ranks_.rank()) list_chunks(file);
        }
    });
}

}  // namespace shoal
