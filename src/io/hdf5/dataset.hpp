#pragma once

#include <set>

#include "core/files.hpp"
#include "io/hdf5/objects.hpp"

// An input file and the objects in it. Paths are absolute, and callers hold `lock()`.

namespace shoal::h5 {

/// The threads, ranks and memory that a file is read with.
struct ReadingResources {
    Index threads = 1;
    Index ranks = 1;         ///< How many ranks share the file's rows
    Index cache_budget = 0;  ///< Bytes on each rank
};

struct InputFile {
    InputFile(const std::string& file_path, ReadingResources given);

    /// "data.h5:/X"
    std::string name_of(const std::string& object) const { return path + ':' + object; }

    /// Why the object cannot be opened, if a link to it exists but is dangling or damaged.
    std::optional<std::string> obstacle_at(const std::string& object) const;

    /// Throws the message of `obstacle_at`, if there is one, as an `Error`.
    void require_no_obstacle(const std::string& object) const;

    bool has_dataset(const std::string& object) const;
    bool has_group(const std::string& object) const;
    bool has_attribute(const std::string& object, const std::string& name) const;
    std::optional<Array> attribute(const std::string& object, const std::string& name) const;

    /// An attribute of one value as text, or else nothing.
    std::string text(const std::string& object, const std::string& name) const;

    /// A group's names, in the order of creation if that is tracked, else in natural order.
    std::vector<std::string> members(const std::string& group) const;

    std::string path;
    Id id;
    File raw;
    ReadingResources resources;
    bool from_matlab = false;
    bool from_shoal = false;
    bool from_netcdf = false;
    mutable std::set<std::string>
        linked_files;  ///< Other files in which its readers have found values
    mutable std::map<std::string, Index> record_counts;  ///< A cache of `records_along`

    /// The runs of places that `slices` keep, by the path of each netCDF dimension that they cut.
    std::map<std::string, std::vector<Range>> cuts;
    std::vector<std::string> slices;
};

std::string child_path(const std::string& group, const std::string& name);
std::string parent_path(const std::string& path);
std::string last_name(const std::string& path);

struct Dataset {
    Dataset(const InputFile& input, std::string object);

    std::string name() const { return file.name_of(path); }

    /// Whether it is not a scalar, and all its axes but at most one have length 1.
    bool is_vector() const;

    /// Whether it is a vector that runs along its last axis, as a column of MATLAB's does.
    bool lies_flat() const { return is_vector() && shape.size() > 1 && shape.back() != 1; }

    /// Whether it is netCDF's placeholder for a dimension that has no coordinate variable.
    bool is_bare_dimension() const;

    /// The shape with the rows first. Transposing reverses all axes.
    Shape table_shape(bool transposed) const;

    /// Refuses a shape that the file cannot hold, or `lengths` past the limits: those of the part
    /// that is read, with the rows first.
    void check_size(const Shape& lengths) const;

    const InputFile& file;
    std::string path;
    Id id;
    Id type;
    Shape shape;
};

/// A box within a dataset.
struct Box {
    Shape start;
    Shape lengths;
};

/// The file that holds an object, which a link may have led to.
std::string file_of(hid_t object);

}  // namespace shoal::h5
