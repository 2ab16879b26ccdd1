#pragma once

#include <memory>
#include <optional>
#include <span>

#include "shoal/core/sparse_rows.hpp"
#include "shoal/parallel/team.hpp"

namespace shoal {

// Past these an input is refused at once.
constexpr Index most_columns = Index{1} << 21;
constexpr Index most_rows = Index{1} << 44;
constexpr Index longest_text = Index{1} << 20;

/// One column of an input, as its files have it.
struct Field {
    enum class Role : std::uint8_t {
        value,  ///< A feature, unless the options say otherwise
        label,  ///< The rows' names. At most one field has this role
        side    ///< A dataset beside the table, which `SourceOptions::wanted` asked for
    };

    std::string name;
    std::string bundle;  ///< For the column `position[0]` of an N-by-3 member: "position"
    Role role = Role::value;

    /// The type that holds its values without loss. Numbers that may be missing or are scaled have
    /// a real type. Coded categories (enums, AnnData's) are the text that the codes stand for.
    Type type = Type::f64;

    /// Whether it can be read as numbers. With `Type::text`, these are numbers that only their text
    /// keeps whole, such as 007, or 64-bit identifiers with gaps.
    bool numeric = true;
    bool boolean = false;  ///< Numbers 0 and 1 that stand for false and true

    /// Whether single precision is its default: stored as float32, float16, or 8 or 16 bits.
    bool narrow = false;

    /// The bytes of its longest text, or 0 if the source does not know without reading it.
    Index text_width = 0;

    /// Why it should not be used unasked, as a whole error message with the place and the way out:
    /// a stray word among numbers, say. Such a field is text, which `--categorical` accepts as it
    /// is.
    std::string doubt;

    bool operator==(const Field&) const = default;
};

/// The same on every rank.
struct SourceLayout {
    std::string name;  ///< For messages: "data.csv", "data.h5:/X", "part-0.h5:/X and 11 more files"
    Index rows = 0;
    std::vector<Field> fields;  ///< With distinct names
    bool named =
        false;  ///< Whether the names of the values came from the files, or are x0, x1, ...

    /// The further axes of a table that is one array, before they were flattened. Otherwise empty.
    Shape row_shape;

    /// Other datasets with an entry for each row, which `wanted` could have named. For messages.
    std::vector<std::string> others;

    /// What the reader has decided or left out, for the log: "skipped 2 lines above the header".
    std::vector<std::string> notes;
    std::string warning;  ///< Of something that it may have misread

    /// If its values are one matrix of sparse rows, which come first among the fields: its entries.
    std::optional<Index> sparse_entries;
    bool has_terms = false;  ///< Whether it is a corpus

    /// If `rows` is only an estimate: how many of them can be read.
    std::optional<Index> readable_rows;

    /// Packs the fields as a few arrays, so that a million of them travel quickly.
    void serialize(Archive& archive);
};

/// The name of a term's column in a corpus where something else about the documents has its name.
inline std::string quoted_term(const std::string& term) {
    return '"' + term + '"';
}

struct SourceOptions {
    /// Names that the user has given for a target, weights, a filter or a carried column. One that
    /// is no column of the table, but a dataset in the same file, becomes a `side` field of exactly
    /// that name. One that names nothing is ignored here.
    std::vector<std::string> wanted;

    /// Columns of a text table to keep as they are spelled, with 1.10 apart from 1.1. Entries may
    /// be "a,b".
    std::vector<std::string> verbatim;

    // HDF5
    std::string dataset;
    std::optional<bool> transpose;

    // Text. Empty or unset: whatever the file shows.
    std::string delimiter;
    std::string decimal;
    std::optional<bool> header;
    std::optional<Index> skip;
    std::string encoding;
    std::vector<std::string> missing;  ///< Further cells that mean "missing"
    bool only_start = false;           ///< Reads a few megabytes, and estimates the rows from those
};

struct ReadRequest {
    Range rows;

    /// Numeric fields, in any order, for the columns of `matrix`. A missing value becomes NaN.
    std::span<const Index> matrix_fields;
    Precision precision = Precision::float64;
    void* matrix = nullptr;  ///< Row-major, with no padding

    /// Fields to return one by one, each in its own `type`. A missing value is NaN or empty text.
    std::span<const Index> single_fields;

    /// Of a sparse source: gets the rows appended, with all their columns.
    SparseRows* sparse = nullptr;
};

/// The rows of one or more files of one format, as one table. It knows formats, and nothing of
/// features, targets or filters. Opening it is collective; afterwards any rank may read any rows.
class Source {
public:
    explicit Source(SourceLayout layout) : layout_(std::move(layout)) {}
    Source(const Source&) = delete;
    Source& operator=(const Source&) = delete;
    virtual ~Source() = default;

    const SourceLayout& layout() const { return layout_; }

    /// Local, and called by many threads at once. Each thread mostly asks for a run of consecutive
    /// blocks of some thousand rows, pass after pass. An `Error` carries the row at fault.
    virtual std::vector<Array> read(const ReadRequest& request) const = 0;

    /// Where a user finds a row: "part-3.h5:/X, row 17" (from 0) or "data.csv, line 19" (from 1).
    virtual std::string place(Index row) const = 0;

    /// The most memory that its caches take on a rank, when all fields are read.
    virtual Index cache_bytes() const = 0;

private:
    SourceLayout layout_;
};

// Collective. The files are shards of one table, in order. A table with no rows is an `Error`.
std::unique_ptr<Source> open_hdf5_source(Team& team, const std::vector<std::string>& files,
                                         const SourceOptions& options);
std::unique_ptr<Source> open_text_source(Team& team, const std::vector<std::string>& files,
                                         const SourceOptions& options);

}  // namespace shoal
