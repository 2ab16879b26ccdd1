#pragma once

#include <memory>
#include <optional>
#include <set>
#include <span>

#include "core/date_text.hpp"
#include "core/rare_text.hpp"
#include "shoal/core/sparse_rows.hpp"
#include "shoal/parallel/team.hpp"

namespace shoal {

struct Grid;

// An input beyond these limits is refused.
constexpr Index most_columns = Index{1} << 21;
constexpr Index most_rows = Index{1} << 44;
constexpr Index longest_text = Index{1} << 20;

/// One column of an input, as its files have it.
struct Field {
    enum class Role : std::uint8_t {
        value,   ///< A feature, unless the options say otherwise
        label,   ///< The rows' names. At most one field has this role
        side,    ///< A dataset beside the table, which `SourceOptions::wanted` asked for
        joined,  ///< Like a value, but from the table of --join
        derived  ///< Like a value, but computed from other fields
    };

    std::string name;
    RareText bundle;  ///< For the column `position[0]` of an N-by-3 member: "position"
    Role role = Role::value;

    /// The type that holds its values without loss. Numbers that may be missing or are scaled have
    /// a real type. Coded categories (enums, AnnData's) are the text that the codes stand for.
    Type type = Type::f64;

    /// Whether it can be read as numbers. A numeric field of `Type::text` holds dates, `true` and
    /// `false`, or numbers that no numeric type keeps intact, such as 007 or 64-bit identifiers
    /// with gaps.
    bool numeric = true;
    bool boolean = false;  ///< Numbers 0 and 1 that stand for false and true
    bool is_void = false;  ///< It has no values in this shard, and so takes the others' kind
    bool date = false;     ///< ISO text, whose number is the days since 1970-01-01

    /// Whether single precision is its default: stored as float32, float16, or 8 or 16 bits.
    bool narrow = false;

    /// The bytes of its longest text, or 0 if the source does not know without reading it.
    Index text_width = 0;

    /// If not empty, the error to raise when the field is used: a full message with the place and
    /// the remedy, such as for a stray word among numbers. Such a field is text, which
    /// `--categorical` accepts as it is.
    RareText doubt;

    /// The units that the file states. Shards must agree on them.
    RareText units;

    /// The integer type that the field had before `allow_gaps` widened it. `Type::text` means none.
    Type whole_type = Type::text;

    /// What the reader's caches take on a rank if this field is read.
    Index cache_bytes = 0;

    bool is_added() const { return role == Role::joined || role == Role::derived; }

    /// Changes the type of integers into one that can also hold a missing value.
    void allow_gaps();

    /// Makes it a column of dates.
    void make_date();

    bool operator==(const Field&) const = default;
};

/// The fields and shape of a source. It is the same on every rank.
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

    /// What the reader has decided, for the log: "skipped 2 lines above the header".
    std::vector<std::string> notes;
    std::vector<std::string> warnings;  ///< Of what it has left out, or may have misread

    /// Files besides the given ones that hold some of its values, as those of a virtual dataset do.
    std::vector<std::string> linked_files;

    /// Files to which a writer is adding rows, in a way that leaves the earlier ones sound.
    std::vector<std::string> growing_files;

    /// Of a text table with dates such as 01/02/2024: the order in which they were read.
    std::optional<DateOrder> date_order;

    /// The entry count, if the values are one sparse matrix whose columns are the first fields.
    std::optional<Index> sparse_entries;
    bool has_terms = false;  ///< Whether it is a corpus

    /// If `rows` is only an estimate: how many of them can be read.
    std::optional<Index> readable_rows;

    /// Set if some fields are the cells of a netCDF grid. Its columns are the first `fields`, in
    /// their order.
    std::shared_ptr<const Grid> grid;

    /// In netCDF, the names of the first field's dimensions, in the file's order.
    std::vector<std::string> dimensions;

    /// Packs the fields as a few arrays, so that a million of them travel quickly.
    void serialize(Archive& archive);
};

/// The number that the text of a numeric field stands for: a number, an ISO date or a Boolean.
std::optional<double> number_in(std::string_view text);

/// "a.csv", or "a.csv and 11 more files".
std::string name_of_shards(const std::string& first, Index count);

/// The column name for a term that clashes with the name of one of the documents' own fields.
inline std::string quoted_term(const std::string& term) {
    return '"' + term + '"';
}

struct SourceOptions {
    /// Names that the user has given for a target, weights, a filter or a carried column. One that
    /// is no column of the table, but a dataset in the same file, becomes a `side` field of exactly
    /// that name. One that names nothing is ignored here.
    std::vector<std::string> wanted;

    /// Columns to keep as they are spelled, with 1.10 apart from 1.1, and dates as text. Entries
    /// may be "a,b".
    std::vector<std::string> verbatim;

    /// Columns whose times, if an HDF5 file stores them as numbers, are wanted as those numbers.
    std::vector<std::string> raw_times;

    /// Bytes that a reader may use on a rank for optional caches.
    Index cache_budget = Index{1} << 30;

    // HDF5 and FITS
    std::string dataset;
    std::optional<bool> transpose;

    // netCDF
    std::vector<std::string> slices;
    /// A model's grid. Its variable and its slices apply where the options name no others.
    std::shared_ptr<const Grid> fitted_grid;
    bool wants_time = false;  ///< Whether the rows' dates become a `side` field unasked

    // Text. Empty or unset: whatever the file shows.
    std::string delimiter;
    std::string decimal;
    std::optional<DateOrder> date_order;
    std::optional<bool> header;
    std::optional<Index> skip;
    std::string encoding;
    std::vector<std::string> missing;  ///< Further cells that mean "missing"
    bool only_start = false;           ///< Reads a few megabytes, and estimates the rows from those

    /// The names in `verbatim`.
    std::set<std::string> verbatim_names() const;
};

struct ReadRequest {
    Range rows;

    /// Numeric fields, in any order, for the columns of `matrix`. A missing value becomes NaN.
    std::span<const Index> matrix_fields;
    Precision precision = Precision::float64;
    void* matrix = nullptr;  ///< Row-major, with no padding

    /// Fields to return one by one, each in its own `type`. A missing value is NaN or empty text.
    std::span<const Index> single_fields;

    /// For a sparse source: if set, the rows are appended here, with all their columns.
    SparseRows* sparse = nullptr;

    /// The request for some of these rows. `some` is relative to `rows.begin`.
    ReadRequest part(Range some) const;
};

/// The rows of one or more files of one format, as one table. It knows formats, and nothing of
/// features, targets or filters. Opening it is collective; afterwards any rank may read any rows
/// that it has fetched.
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

    /// Where these fields of these rows lie already as a row-major matrix in this precision, for as
    /// long as the source lives. Null, if they do not.
    virtual const void* matrix_in_place(Range /*rows*/, std::span<const Index> /*fields*/,
                                        Precision /*precision*/) const {
        return nullptr;
    }

    /// Collective, before a pass: until the next call, this rank reads only these rows. A source
    /// whose rows lie in the ranks' memory brings them here. Files need nothing.
    virtual void fetch(const Communicator& /*ranks*/, Range /*rows*/) const {}

    /// The same, before the root alone looks at the first few rows.
    void fetch_start(const Communicator& ranks, Index rows) const {
        fetch(ranks, {0, ranks.is_root() ? std::min(rows, layout_.rows) : 0});
    }

    /// Where a user finds a row: "part-3.h5:/X, row 17" (from 0) or "data.csv, line 19" (from 1).
    virtual std::string place(Index row) const = 0;

    /// The most memory that the source's caches take on a rank, apart from `Field::cache_bytes`.
    virtual Index cache_bytes() const = 0;

    /// `cache_bytes()` plus the caches of these fields, and the descriptions of all.
    Index cache_bytes_for(std::span<const Index> fields) const;

protected:
    /// For a source that learns more about its fields by reading them, while it is opened.
    std::vector<Field>& own_fields() { return layout_.fields; }

private:
    SourceLayout layout_;
};

/// Whether this build has Arrow. Without it, `open_parquet_source` throws build instructions.
bool reads_parquet();

// Collective. The files are shards of one table, in order. A table with no rows is an `Error`.
std::unique_ptr<Source> open_hdf5_source(Team& team, const std::vector<std::string>& files,
                                         const SourceOptions& options);
std::unique_ptr<Source> open_fits_source(Team& team, const std::vector<std::string>& files,
                                         const SourceOptions& options);
std::unique_ptr<Source> open_parquet_source(Team& team, const std::vector<std::string>& files,
                                            const SourceOptions& options);
std::unique_ptr<Source> open_text_source(Team& team, const std::vector<std::string>& files,
                                         const SourceOptions& options);

}  // namespace shoal
