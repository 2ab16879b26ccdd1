#pragma once

#include <map>
#include <memory>

#include "io/gzip/inflater.hpp"
#include "io/source/stream_pages.hpp"

namespace shoal::gzip {

/// What one pass through a gzip file has found.
struct FileIndex {
    std::string path;
    Index size = 0;                   ///< Unpacked
    std::vector<AccessPoint> points;  ///< The first is the start of the file

    void serialize(Archive& archive);
};

/// Unpacks the file and notes an access point about every `spacing` packed bytes. Once it has
/// unpacked `enough`, it stops and estimates the size.
FileIndex index_file(const std::string& path, Index spacing, std::optional<Index> enough = {});

/// Gzip files whose unpacked bytes can be read in any order, by many threads at once.
class GzipFiles {
public:
    GzipFiles(std::vector<FileIndex> indexes, Index threads);

    /// Nothing, if the file is not among them.
    std::optional<Index> number_of(const std::string& path) const;

    Index size(Index file) const { return indexes_[file].size; }
    void read_at(Index file, Index offset, std::span<std::byte> bytes) const;

    Index cache_bytes() const;

private:
    using Page = std::shared_ptr<const Bytes>;

    Page page_of(Index file, Index page) const;

    std::vector<FileIndex> indexes_;
    std::map<std::string, Index> numbers_;
    Index threads_;
    StreamPages<Page> pages_;
};

}  // namespace shoal::gzip
