#include "io/gzip/gzip_files.hpp"

namespace shoal::gzip {
namespace {

constexpr Index page_bytes = Index{1} << 18;

}  // namespace

void FileIndex::serialize(Archive& archive) {
    archive("path", path);
    archive("size", size);
    archive("points", points);
}

FileIndex index_file(const std::string& path, Index spacing, std::optional<Index> enough) {
    FileIndex index{.path = path, .points = {AccessPoint()}};
    Inflater inflater(path);
    Bytes discarded(page_bytes);
    while (!inflater.at_end() && (!enough || inflater.unpacked() < *enough)) {
        inflater.read_in_block(discarded);
        if (inflater.packed() - index.points.back().packed < spacing) continue;
        if (auto point = inflater.access_point()) index.points.push_back(std::move(*point));
    }
    index.size = inflater.unpacked();
    if (inflater.at_end()) return index;
    const double share_read = static_cast<double>(inflater.packed()) /
                              static_cast<double>(File::for_reading(path).size());
    index.size = static_cast<Index>(static_cast<double>(index.size) / share_read);
    return index;
}

GzipFiles::GzipFiles(std::vector<FileIndex> indexes, Index threads)
    : indexes_(std::move(indexes)), threads_(threads), pages_(threads) {
    for (Index i = 0; i < std::ssize(indexes_); ++i) numbers_[indexes_[i].path] = i;
}

std::optional<Index> GzipFiles::number_of(const std::string& path) const {
    const auto found = numbers_.find(path);
    return found == numbers_.end() ? std::nullopt : std::optional(found->second);
}

void GzipFiles::read_at(Index file, Index offset, std::span<std::byte> bytes) const {
    while (!bytes.empty()) {
        const Page page = page_of(file, offset / page_bytes);
        const Index skipped = offset % page_bytes;
        const Index count = std::min(std::ssize(*page) - skipped, std::ssize(bytes));
        if (count <= 0) throw input_error(indexes_[file].path + " changed while it was read");
        std::copy_n(page->begin() + skipped, count, bytes.begin());
        offset += count;
        bytes = bytes.subspan(count);
    }
}

GzipFiles::Page GzipFiles::page_of(Index file, Index page) const {
    const FileIndex& index = indexes_[file];
    const AccessPoint& point =
        std::ranges::upper_bound(index.points, page * page_bytes, {}, &AccessPoint::unpacked)[-1];
    const Index start = ceil_div(point.unpacked, page_bytes);
    return pages_.at({file, page, start}, [&]() -> StreamPages<Page>::Decoder {
        const auto inflater = std::make_shared<Inflater>(index.path, point);
        Bytes before_start(start * page_bytes - point.unpacked);
        inflater->read(before_start);
        return [inflater] {
            Bytes bytes(page_bytes);
            bytes.resize(inflater->read(bytes));
            return std::make_shared<const Bytes>(std::move(bytes));
        };
    });
}

Index GzipFiles::cache_bytes() const {
    if (indexes_.empty()) return 0;
    // The extra page allows for a decoder's own buffers.
    Index bytes = threads_ * (StreamPages<Page>::window_for(threads_) + 1) * page_bytes;
    for (const FileIndex& index : indexes_) {
        for (const AccessPoint& point : index.points) bytes += std::ssize(point.window);
    }
    return bytes;
}

}  // namespace shoal::gzip
