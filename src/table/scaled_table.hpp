#pragma once

#include "shoal/table/table.hpp"

namespace shoal {

/// A view of another table, with (x - center) / scale in place of each x.
class ScaledTable final : public Table {
public:
    ScaledTable(const Table& source, Vector center, const Vector& scale);

    Block read(Index number, const BlockSpace& space) const override;

private:
    const Table& source_;
    Vector center_;
    Vector factor_;
};

}  // namespace shoal
