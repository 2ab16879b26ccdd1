#pragma once

#include "io/hdf5/row_store.hpp"

namespace shoal::h5 {

/// Columns of one coding that lie side by side in the rows of a store.
struct Part {
    std::string path;
    std::shared_ptr<const RowStore> store;  ///< None, if reading is refused with the field's doubt
    Coding coding;
    Index offset = 0;                      ///< In bytes, within a row
    Shape row_shape;                       ///< No axes, for one column
    std::shared_ptr<const RowStore> mask;  ///< A byte for each row: whether its value is missing

    Index columns() const { return element_count(row_shape); }
};

/// The table of one file: its fields, and where each lies.
class Shard {
public:
    Shard(const std::string& file, Index threads) : file_(file, threads) {}

    const InputFile& file() const { return file_; }
    SourceLayout& layout() { return layout_; }
    const SourceLayout& layout() const { return layout_; }
    const Part& part_of(Index field) const { return parts_[places_[field].part]; }

    /// Returns the part's number. It must have the table's rows.
    Index add_part(Part part);

    /// Makes a field of a part's column.
    Field& add_field(std::string name, Index part, Index column = 0);

    /// Makes fields of all its columns: NAME, or NAME[0], NAME[1] and so on.
    void add_member(const std::string& name, Part part, Field::Role role = Field::Role::value);

    /// Rows count from this file's first. Single fields go to `singles`, from the position `at`, in
    /// the types that those arrays have.
    void read(const ReadRequest& request, std::span<Array> singles, Index at) const;

    Index cache_bytes() const;

    /// Whether the last field is an index of pandas', which is no label if it only counts the rows.
    bool ends_with_index = false;

private:
    struct Place {
        Index part;
        Index column;
    };

    /// Neighbouring columns of a part, which go to neighbouring places.
    struct Run {
        const Part* part;
        Index column;
        Index count;
        Index slot;  ///< The first column in the matrix, or the number of the single field
        bool single;
    };

    std::vector<Run> runs_for(const ReadRequest& request) const;
    void read_store(std::span<const Run> runs, const ReadRequest& request, std::span<Array> singles,
                    Index at) const;

    InputFile file_;
    SourceLayout layout_;
    std::vector<Part> parts_;
    std::vector<Place> places_;
};

}  // namespace shoal::h5
