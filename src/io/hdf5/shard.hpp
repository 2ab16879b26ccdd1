#pragma once

#include "io/hdf5/storage/row_store.hpp"
#include "io/shards/shard.hpp"

namespace shoal::h5 {

/// Columns of one coding that lie side by side in the rows of a store.
struct Part {
    std::string path;
    std::shared_ptr<const RowStore> store;  ///< Null if unreadable; `Field::doubt` says why
    Coding coding;
    Index offset = 0;                  ///< In bytes, within a row
    Shape row_shape;                   ///< No axes, for one column
    std::shared_ptr<const Part> mask;  ///< A byte for each value: whether it is missing

    Index columns() const { return element_count(row_shape); }
};

/// All of a part's values as text, row after row. It reads the whole part into memory.
std::vector<std::string> texts_of(const Part& part);

/// The table of one file: its fields, and where each lies.
class Hdf5Shard final : public Shard {
public:
    Hdf5Shard(const std::string& file, const ReadingResources& resources)
        : file_(file, resources), is_being_written_(is_being_written(file_.id)) {}

    const InputFile& file() const { return file_; }
    InputFile& file() { return file_; }
    const Part& part_of(Index field) const { return parts_[places_[field].part]; }
    Index column_of(Index field) const { return places_[field].column; }  ///< Within its part

    /// Returns the part's number. Throws an `Error` unless it has as many rows as the table.
    Index add_part(Part part);

    /// Adds a part for columns that cannot be read. The caller must set their `Field::doubt`.
    Index add_unreadable_part(const std::string& path, Index columns);

    /// Makes a field of a part's column.
    Field& add_field(std::string name, Index part, Index column = 0);

    /// Adds the part, and a field for each of its columns: NAME, or NAME[0], NAME[1] and so on.
    void add_member(const std::string& name, Part part, Field::Role role = Field::Role::value);

    /// Keeps pandas' index, to be added as the last field.
    void set_index(std::optional<Part> index) { index_ = std::move(index); }
    std::optional<Part> take_index() { return std::exchange(index_, std::nullopt); }

    /// Makes a date field yield the numbers in the file instead of decoded dates.
    void use_stored_numbers(Index field);

    void read(const ReadRequest& request, std::span<Array> singles, Index at) const override;
    Index cache_bytes() const override;
    std::set<std::string> linked_files() const override { return file_.linked_files; }
    std::vector<Coordinate> grid() const override;
    SourceLayout table_layout(Index files) const override;
    bool states_kinds() const override { return is_import_with_kinds; }
    void forget_fields() override;
    bool may_grow() const override { return is_being_written_; }

    std::string table;          ///< The table's path in the file
    std::string row_dimension;  ///< In netCDF, the path of the dimension along its rows
    bool is_transposed = false;
    bool is_import_with_kinds = false;

    /// Whether the last field is a pandas index, which is dropped if it is just 0, 1, 2 ...
    bool ends_with_index = false;

private:
    struct Place {
        Index part;
        Index column;
    };

    /// Consecutive columns of a part that go to consecutive columns of the output.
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
    bool is_being_written_;
    std::optional<Part> index_;
    std::vector<Part> parts_;
    std::vector<Place> places_;
};

}  // namespace shoal::h5
