#include "statistics/total_weight.hpp"

#include <cmath>

namespace shoal {

double total_weight(const Table& table) {
    if (!table.schema().weighted) return static_cast<double>(table.rows());
    const double total = reduce(table, 1, [](const Block& block, Partial sum) {
                             for (const double weight : block.weights) sum[0] += weight;
                         }).front();
    if (total == 0) throw input_error("no row has a weight above zero");
    if (std::isinf(total)) throw input_error("the sum of the weights overflows. Rescale them");
    return total;
}

}  // namespace shoal
