#include "learn/calibration.hpp"

namespace shoal {
namespace {

/// What a bin holds. All but the first are in the fixed point of the weights.
enum CalibrationSum : std::uint8_t {
    rows_in_bin,
    weight_in_bin,
    expected_in_bin,
    observed_in_bin,
    calibration_sums
};

constexpr Index calibration_bins = std::ssize(CalibrationCounter::edges) - 1;

/// As in scikit-learn, a bin includes its upper edge.
Index calibration_bin_of(double probability) {
    Index bin = 0;
    for (Index edge = 1; edge < calibration_bins; ++edge)
        bin += probability > CalibrationCounter::edges[edge] ? 1 : 0;
    return bin;
}

}  // namespace

CalibrationCounter::CalibrationCounter(Index classes, Index curves, WeightUnit unit)
    : classes_(classes),
      curves_(curves),
      unit_(unit),
      sums_(std::vector<Index>(curves * calibration_bins * calibration_sums)) {}

void CalibrationCounter::add(const Block& block, const double* probabilities) {
    if (curves_ == 0) return;
    std::vector<Index>& sums = sums_.mine();
    for (Index i = 0; i < std::ssize(block.target); ++i, probabilities += classes_) {
        const double weight = block.weight(i);
        if (std::isnan(block.target[i]) || std::isnan(*probabilities) || weight == 0) continue;
        const Index fixed = unit_.fixed(weight);
        for (Index curve = 0; curve < curves_; ++curve) {
            const Index c = classes_ - curves_ + curve;
            Index* const bin =
                &sums[(curve * calibration_bins + calibration_bin_of(probabilities[c])) *
                      calibration_sums];
            bin[rows_in_bin] += 1;
            bin[weight_in_bin] += fixed;
            bin[expected_in_bin] +=
                static_cast<Index>(static_cast<double>(fixed) * probabilities[c]);
            bin[observed_in_bin] += c == static_cast<Index>(block.target[i]) ? fixed : 0;
        }
    }
}

void CalibrationCounter::finish(const Communicator& ranks, Record& metrics) {
    if (curves_ == 0) return;
    std::vector<Index> sums = std::move(sums_).total(add_counts);
    ranks.combine(sums, Communicator::Operation::sum);
    std::vector<Index> rows;
    Vector predicted;
    Vector observed;
    for (std::size_t at = 0; at < sums.size(); at += calibration_sums) {
        const Index* const bin = &sums[at];
        const double weight =
            bin[weight_in_bin] > 0 ? static_cast<double>(bin[weight_in_bin]) : NAN;
        rows.push_back(bin[rows_in_bin]);
        predicted.push_back(static_cast<double>(bin[expected_in_bin]) / weight);
        observed.push_back(static_cast<double>(bin[observed_in_bin]) / weight);
    }
    metrics.set("calibration/edges", Vector(edges.begin(), edges.end()));
    metrics.set("calibration/rows",
                Array(std::span<const Index>(rows), {curves_, calibration_bins}));
    metrics.set("calibration/predicted", Matrix(curves_, calibration_bins, std::move(predicted)));
    metrics.set("calibration/observed", Matrix(curves_, calibration_bins, std::move(observed)));
}

}  // namespace shoal
