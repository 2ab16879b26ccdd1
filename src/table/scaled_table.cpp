#include "table/scaled_table.hpp"

namespace shoal {

ScaledTable::ScaledTable(const Table& source, Vector center, const Vector& scale)
    : Table(source.team(), source.schema(), source.partition(), source.rows()),
      source_(source),
      center_(std::move(center)) {
    for (const double value : scale) factor_.push_back(1 / value);
}

Block ScaledTable::read(Index number, const BlockSpace& space) const {
    Block block = source_.read(number, space);
    const Index p = columns();
    block.features.visit([&](const auto* x) {
        using T = Pointee<decltype(x)>;
        T* out = static_cast<T*>(space.features);  // may alias x
        for (Index i = 0; i < block.rows(); ++i, x += p, out += p) {
            for (Index j = 0; j < p; ++j) out[j] = static_cast<T>((x[j] - center_[j]) * factor_[j]);
        }
    });
    block.features = {space.features, schema().precision, block.rows(), p};
    return block;
}

}  // namespace shoal
