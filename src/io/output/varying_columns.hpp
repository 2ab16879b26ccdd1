#pragma once

#include "io/hdf5/handle.hpp"
#include "table/rows/row_pieces.hpp"

namespace shoal {

/// Those of a pass's datasets that hold text of varying length. It lies in a heap that only HDF5
/// can write, so the ranks send it to the root, which takes one rank's piece at a time.
class VaryingColumns {
public:
    /// Collective. `paths` has the dataset of each output.
    VaryingColumns(Communicator ranks, const std::string& file,
                   const std::vector<RowOutput>& outputs, const std::vector<std::string>& paths,
                   const h5::Checker& check);

    bool empty() const { return columns_.empty(); }

    // These two are collective, and return this rank's failure for the caller to agree on.
    [[nodiscard]] std::optional<Error> write(const RowPiece& piece) const;
    [[nodiscard]] std::optional<Error> close();

private:
    struct TextColumn {
        std::size_t number;  // among the outputs
        RowOutput output;
        h5::Id dataset;  // on the root
    };

    Communicator ranks_;
    const h5::Checker& check_;
    h5::Id file_;
    std::vector<TextColumn> columns_;
};

}  // namespace shoal
