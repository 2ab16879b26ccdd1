#include "methods/densities/kernel_sums.hpp"

#include <cmath>
#include <numbers>

#include "kernels/distance/distances.hpp"

namespace shoal::densities {
namespace {

/// A double then holds the sum of 2^29 digits exactly.
constexpr int digit_bits = 24;
constexpr double log_of_place = digit_bits * std::numbers::ln2;
constexpr double place_value = 1 << digit_bits;

/// Adds the kernels of one chunk of training rows to a query's sums, one for each bandwidth.
/// `distances` are the reduced distances from the query to those rows.
void add_chunk(KernelDensity::Kernel kernel, const Vector& bandwidths,
               std::span<const double> distances, const double* weights, double* sums) {
    const Index count = std::ssize(distances);
    const double least = kernels::least_of(distances.data(), count);
    for (const double bandwidth : bandwidths) {
        if (kernel == KernelDensity::Kernel::gaussian) {
            // Factor out the nearest row's term, so that a far query's terms do not all underflow.
            const double factor = -0.5 / bandwidth / bandwidth;
            if (std::isfinite(least))
                OrderlessSum::add(
                    factor * least + std::log(kernels::sum_of_exponentials(
                                         distances.data(), weights, count, least, factor)),
                    sums);
        } else if (least <= bandwidth / 2) {
            double inside = 0;
            for (Index i = 0; i < count; ++i)
                inside += distances[i] > bandwidth / 2 ? 0 : weights == nullptr ? 1 : weights[i];
            OrderlessSum::add(std::log(inside), sums);
        }
        sums += OrderlessSum::size;
    }
}

}  // namespace

void OrderlessSum::clear(double* sum) {
    sum[0] = -HUGE_VAL;
    std::fill_n(sum + 1, digits, 0.0);
}

void OrderlessSum::add(double log_term, double* sum) {
    if (!std::isfinite(log_term)) return;
    const double place = std::floor(log_term / log_of_place);
    if (place > sum[0]) {
        const auto shift = static_cast<Index>(std::min<double>(place - sum[0], digits));
        std::copy_backward(sum + 1, sum + size - shift, sum + size);
        std::fill_n(sum + 1, shift, 0.0);
        sum[0] = place;
    }
    double rest = std::exp(std::clamp(log_term - place * log_of_place, 0.0, log_of_place));
    for (auto digit = static_cast<Index>(std::min<double>(sum[0] - place, digits)); digit < digits;
         ++digit) {
        const double whole = std::floor(rest);
        sum[1 + digit] += whole;
        rest = (rest - whole) * place_value;
    }
}

double OrderlessSum::log_of(const double* sum) {
    double value = 0;
    for (Index digit = digits; digit > 0; --digit) value = sum[digit] + value / place_value;
    return sum[0] * log_of_place + std::log(value);
}

QueryTask kernel_sums(KernelDensity::Kernel kernel, const Vector& bandwidths) {
    constexpr Index batch = 256;
    const Index size = 1 + std::ssize(bandwidths) * OrderlessSum::size;
    const Metric metric{kernel == KernelDensity::Kernel::box ? Metric::Kind::chebyshev
                                                             : Metric::Kind::euclidean};
    QueryTask task{.state_size = size};
    task.begin = [size](const Block& block, double* states) {
        for (double* state = states; state < states + block.rows() * size; state += size) {
            state[0] = NAN;
            for (Index at = 1; at < size; at += OrderlessSum::size) OrderlessSum::clear(state + at);
        }
    };
    task.visit = [=](const Team& team, const RowShare& share, const Queries& queries) {
        team.run_all(ceil_div(queries.features.rows(), batch), [&](Index number) {
            const Scratch<double> point(share.features.columns() + 1);
            for (Index first = 0; first < share.features.rows(); first += share.chunk) {
                const Index count = std::min(share.chunk, share.features.rows() - first);
                const kernels::PointPanel panel(metric, share.features.slice(first, count));
                const Scratch<double> distances(panel.room());
                for (Index query = number * batch;
                     query < std::min((number + 1) * batch, queries.features.rows()); ++query) {
                    double* state = &queries.states[query * size];
                    panel.prepare(queries.features, query, point.data());
                    panel.distances(point.data(), distances.data());
                    for (Index i = 0; i < count && !std::isnan(state[0]); ++i) {
                        if (share.tags[first + i] == state[0]) distances[i] = HUGE_VAL;
                    }
                    add_chunk(kernel, bandwidths, distances.first(count),
                              share.weights.empty() ? nullptr : &share.weights[first], state + 1);
                }
            }
        });
    };
    return task;
}

double log_volume(KernelDensity::Kernel kernel, double bandwidth, Index columns) {
    const double side = kernel == KernelDensity::Kernel::box ? 1 : std::sqrt(2 * std::numbers::pi);
    return static_cast<double>(columns) * std::log(side * bandwidth);
}

}  // namespace shoal::densities
