#pragma once

#include "io/hdf5/shard.hpp"

namespace shoal::h5 {

/// Some rows of some neighbouring columns of a part, which it decodes.
class Slice {
public:
    /// `stored` are those rows of the part's store.
    Slice(const InputFile& file, const Part& part, Range rows, Range columns,
          const std::byte* stored);

    /// `T` is float or double, and the rows of `out` lie `stride` values apart.
    template <class T>
    void to_reals(T* out, Index stride) const;

    /// Of one column, into `out` from the position `at` on.
    void to_array(Array& out, Index at) const;

private:
    bool is_masked(Index i, Index j) const;
    const std::byte* cell(Index i, Index j) const {
        return cells_.first + i * cells_.row_bytes + j * part_.coding.size;
    }
    double number_at(Index i, Index j) const;

    /// Calls `use(i, j)` for each cell. Its errors get their place.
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
