#include "learn/class_weights.hpp"

#include <numeric>

namespace shoal {

ClassUnits::ClassUnits(const Table& table)
    : own(table.schema().classes() + 1),
      rest(table.schema().classes() + 1),
      all(static_cast<double>(table.rows())) {
    if (!table.schema().weighted || table.schema().classes() == 0) return;
    const Vector totals = reduce(table, std::ssize(own), [](const Block& block, Partial sums) {
        for (Index i = 0; i < std::ssize(block.target); ++i) {
            if (!std::isnan(block.target[i]))
                sums[static_cast<Index>(block.target[i])] += block.weight(i);
        }
    });
    Vector before(totals.size());
    Vector after(totals.size());
    std::exclusive_scan(totals.begin(), totals.end(), before.begin(), 0.0);
    std::exclusive_scan(totals.rbegin(), totals.rend(), after.rbegin(), 0.0);
    all = WeightUnit(before.back() + totals.back());
    for (std::size_t c = 0; c < totals.size(); ++c) {
        own[c] = WeightUnit(totals[c]);
        rest[c] = WeightUnit(before[c] + after[c]);
    }
}

}  // namespace shoal
