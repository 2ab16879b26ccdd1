#include "support/world.hpp"

#include <cmath>
#include <limits>

namespace shoal::test {

double largest_difference(std::span<const double> a, std::span<const double> b) {
    constexpr double unlike = std::numeric_limits<double>::infinity();
    if (a.size() != b.size()) return unlike;
    double largest = 0;
    for (std::size_t i = 0; i < a.size(); ++i) {
        if (std::isnan(a[i]) != std::isnan(b[i])) return unlike;
        if (!std::isnan(a[i]) && a[i] != b[i]) largest = std::max(largest, std::abs(a[i] - b[i]));
    }
    return largest;
}

std::vector<std::string> differences(const Record& a, const Record& b) {
    std::vector<std::string> paths;
    for (const auto& [path, array] : a.entries()) {
        if (!b.contains(path) || !(b.at(path) == array)) paths.push_back(path);
    }
    for (const auto& [path, array] : b.entries()) {
        if (!a.contains(path)) paths.push_back(path);
    }
    return paths;
}

}  // namespace shoal::test
