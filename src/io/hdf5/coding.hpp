#pragma once

#include <limits>
#include <map>

#include "io/hdf5/dataset.hpp"
#include "io/source/source.hpp"
#include "io/source/time_units.hpp"

namespace shoal::h5 {

/// A block of stored values, one after another within a row.
struct Cells {
    const std::byte* first = nullptr;
    Index rows = 0;
    Index row_bytes = 0;
    Index columns = 1;
};

/// What a stored value's bytes mean. Decoding needs no call to HDF5, so threads do it side by side.
struct Coding {
    Type stored = Type::f64;  ///< `f32` with a size of 2 is float16
    Index size = 8;
    bool swapped = false;
    bool boolean = false;
    bool narrow = false;
    bool variable = false;  ///< Text behind a pointer
    bool space_padded = false;
    bool masked = false;  ///< Another dataset says which values are missing

    std::vector<Index> missing_integers;
    Vector missing_reals;
    std::string missing_text;
    /// Stored numbers beyond these are missing.
    double least_valid = -std::numeric_limits<double>::infinity();
    double most_valid = std::numeric_limits<double>::infinity();
    double scale = 1;
    double offset = 0;

    std::string units;
    std::optional<TimeUnits> time;  ///< If the numbers are dates

    /// Set for a categorical column: the level that each integer code stands for.
    std::optional<std::map<Index, std::string>> levels;

    /// A `Field` that describes these values. Its name is empty.
    Field field() const;

    /// Whether the stored bytes can be used as values of `type` with no decoding.
    bool is_native(Type type) const;

    /// For numbers. `T` is float or double, and the rows of `out` lie `stride` values apart.
    template <class T>
    void decode_reals(const Cells& cells, T* out, Index stride) const;

    /// The stored integer, unscaled. An unsigned one past 2^63 wraps around.
    Index integer_at(const std::byte* cell) const;

    /// The date in a cell, or nothing if it is missing.
    std::optional<Instant> instant_at(const std::byte* cell) const;

    /// A cell of any type as text. A missing value is empty.
    std::string text_at(const std::byte* cell) const;

    bool is_scaled() const { return scale != 1 || offset != 0; }

private:
    bool has_gaps() const;
    bool is_missing_integer(Index value) const;
};

/// The memory type in which to read numbers, text or arrays of them: the stored type itself, unless
/// `Coding` cannot decode that. The `Id` is invalid if such values cannot be columns.
Id readable_type(hid_t stored);

/// Whether values of a type lie in the file just as they do in memory.
bool has_fixed_size(hid_t type);

/// `type` comes from `readable_type`, and is not an array type.
Coding coding_of(hid_t type);

/// Adds what a dataset's attributes say by the conventions of netCDF, pandas, MATLAB and rhdf5.
void apply_attributes(const Dataset& dataset, Coding& coding);

/// Marks 64-bit integers as dates or durations, if `type` is NumPy's datetime64 or timedelta64.
void apply_numpy_type(const std::string& type, Coding& coding);

}  // namespace shoal::h5
