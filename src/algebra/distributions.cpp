#include "algebra/distributions.hpp"

#include <boost/math/special_functions/beta.hpp>
#include <cmath>
#include <numbers>

namespace shoal {

double two_sided_p(double t, double freedom) {
    if (std::isnan(t) || !(freedom > 0)) return NAN;
    if (std::isinf(freedom) || std::abs(t) > 1e150)
        return std::erfc(std::abs(t) / std::numbers::sqrt2);
    return boost::math::ibeta(freedom / 2, 0.5, freedom / (freedom + t * t));
}

double critical_t(double p, double freedom) {
    double rest = 0;
    const double share = boost::math::ibeta_inv(freedom / 2, 0.5, p, &rest);
    return std::sqrt(freedom * rest / share);
}

double chance_of_at_most(Index heads, Index tosses) {
    if (heads >= tosses) return 1;
    return boost::math::ibeta(static_cast<double>(tosses - heads), static_cast<double>(heads + 1),
                              0.5);
}

}  // namespace shoal
