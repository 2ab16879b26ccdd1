#pragma once

#include "shoal/core/random.hpp"
#include "shoal/table/row_map.hpp"

namespace shoal {

/// Rows with no columns, for a map that makes its outputs from row numbers alone. Its blocks are
/// those of a table of `width` columns.
class RowNumbers final : public Table {
public:
    RowNumbers(Team& team, Index rows, Index width)
        : Table(team, {}, partition_for(team, rows, width)) {}

    Block read(Index block, const BlockSpace& space) const override;
};

struct Synthetic {
    enum class Kind : std::uint8_t {
        blobs,      ///< Unit normal clouds around random centres; y is the cloud
        classes,    ///< Normal rows; y is the largest of a few noisy, partly nonlinear scores
        regression  ///< Normal rows; y is one such score
    };

    Kind kind = Kind::blobs;
    Index features = 10;
    Index k = 8;
    double spread = 3;
    double noise = 1;
    Precision precision = Precision::float32;
};

/// Makes `X` and `y`. A row depends on the seed and its number alone.
RowMap synthetic_rows(const Synthetic& recipe, const Random& random);

}  // namespace shoal
