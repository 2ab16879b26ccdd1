#pragma once

#include <functional>

#include "io/source/source.hpp"
#include "shoal/core/buffer.hpp"

namespace shoal {

/// One read from a source that adds fields after those of an inner source. It passes on the part
/// of the request that the inner source can serve, and fits the added fields in.
class WidenedRead {
public:
    WidenedRead(const Source& inner, const ReadRequest& request);

    /// The added fields that the request names. Some may repeat.
    const std::vector<Index>& added() const { return added_; }

    // Before `read`: asks for a further inner field. Each returns its place.
    Index add_to_matrix(Index field);
    Index add_single(Index field);

    void read();

    // After `read`: the inner fields.
    /// Writes the matrix's columns at these places one after another.
    void copy_columns(std::span<const Index> places, double* numbers) const;
    const Array& single(Index place) const { return singles_[place]; }

    /// The answer to the request. The functions give an added field as numbers, and in its type.
    std::vector<Array> finish(const std::function<void(Index field, double* numbers)>& numbers_of,
                              const std::function<Array(Index field)>& cells_of);

private:
    template <class T>
    void fill_matrix(const std::function<void(Index, double*)>& numbers_of) const;

    const Source& inner_;
    const ReadRequest& request_;
    Index first_added_;
    std::vector<Index> added_;
    std::vector<Index> matrix_fields_;
    std::vector<Index> single_fields_;
    Scratch<std::byte> room_;
    Rows matrix_;
    std::vector<Array> singles_;
};

/// `inner.matrix_in_place`, unless a field is an added one.
const void* inner_matrix_in_place(const Source& inner, Range rows, std::span<const Index> fields,
                                  Precision precision);

}  // namespace shoal
