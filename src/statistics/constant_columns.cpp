#include "statistics/constant_columns.hpp"

#include <algorithm>
#include <cmath>

namespace shoal {

bool is_constant(double center, double spread, Precision precision) {
    return spread <= std::abs(center) * (precision == Precision::float32 ? 0x1p-22 : 0x1p-44);
}

double divisor_for(double center, double spread, Precision precision) {
    return is_constant(center, spread, precision) ? std::max(1.0, spread * 0x1p30) : spread;
}

}  // namespace shoal
