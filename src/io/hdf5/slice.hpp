#pragma once

#include "io/hdf5/shard.hpp"

namespace shoal::h5 {

/// Decodes a range of rows and columns of a part.
class Slice {
public:
    /// `stored` points to the bytes of `rows`, as read from the part's store.
    Slice(const InputFile& file, const Part& part, Range rows, Range columns,
          const std::byte* stored);

    /// `T` is float or double, and the rows of `out` lie `stride` values apart.
    template <class T>
    void to_reals(T* out, Index stride) const;

    /// Decodes a one-column slice into `out`, starting at the position `at`.
    void to_array(Array& out, Index at) const;

private:
    bool is_masked(Index i, Index j) const;
    const std::byte* cell(Index i, Index j) const {
        return cells_.first + i * cells_.row_bytes + j * part_.coding.size;
    }
    double number_at(Index i, Index j) const;

    /// Calls `use(i, j)` for each cell, and adds the dataset and the row to any `Error`.
    template <class Use>
    void for_each_cell(Use use) const;

    const InputFile& file_;
    const Part& part_;
    Range rows_;
    Range columns_;
    Cells cells_;
    std::vector<std::byte> mask_;
};

}  // namespace shoal::h5
