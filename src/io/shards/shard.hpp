#pragma once

#include <functional>

#include "io/source/source.hpp"

namespace shoal {

/// A dimension or a coordinate of the grid that a table's columns lie on.
struct Coordinate {
    std::string name;
    std::string units;
    Vector values;  ///< Empty for a dimension that has none. Texts are hashed

    void serialize(Archive& archive) {
        archive("name", name);
        archive("units", units);
        archive("values", values);
    }
};

/// The table of one file, in a format that can be read from any row on. It is opened by one rank
/// alone, and threads may read it at the same time.
class Shard {
public:
    Shard() = default;
    Shard(const Shard&) = delete;
    Shard& operator=(const Shard&) = delete;
    virtual ~Shard() = default;

    SourceLayout& layout() { return layout_; }
    const SourceLayout& layout() const { return layout_; }

    /// Rows count from this file's first. Single fields go to `singles`, from the position `at`, in
    /// the types that those arrays have. A text in the matrix becomes what `number_in` makes of it.
    virtual void read(const ReadRequest& request, std::span<Array> singles, Index at) const = 0;

    virtual Index cache_bytes() const { return 0; }
    virtual std::set<std::string> linked_files() const { return {}; }
    virtual std::vector<Coordinate> grid() const { return {}; }

    /// The layout for a table of `files` shards, of which this is the first with rows. It may be
    /// slower than `layout`, and may omit the last field, a pandas index that only counts the rows.
    virtual SourceLayout table_layout(Index /*files*/) const { return layout_; }

    /// Whether the file says which of its texts are dates or Booleans, and which are only text.
    virtual bool states_kinds() const { return false; }

    /// Frees what it can of its layout's fields, once a source has its own copy of them.
    virtual void forget_fields() {}

    /// Whether another program is still adding rows.
    virtual bool may_grow() const { return false; }

private:
    SourceLayout layout_;
};

using OpenShard = std::function<std::shared_ptr<Shard>(const std::string& file)>;

/// How many files of a table a rank keeps open.
inline Index most_open_shards(const Team& team, Index files) {
    return std::min(files, 2 * team.threads());
}

/// Collective. The files as one table. Each rank inspects a share of them. `suffix` follows a
/// file's name in messages, as ":/X" does.
std::unique_ptr<Source> join_shards(Team& team, const std::vector<std::string>& files,
                                    const std::string& suffix, const SourceOptions& options,
                                    OpenShard open);

/// A repeated name gets -1, -2 and so on, as AnnData gives it.
void number_repeated_names(SourceLayout& layout);

/// Adds a warning that these columns or members are left out, and why.
void warn_left_out(SourceLayout& layout, const std::vector<std::string>& names,
                   std::string_view why);

}  // namespace shoal
