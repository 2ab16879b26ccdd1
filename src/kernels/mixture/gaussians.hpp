#pragma once

#include <optional>

#include "shoal/core/record.hpp"

namespace shoal::kernels {

/// Weighted normal densities: log f(x) = log_scale - |W (x - mean)|² / 2.
struct Gaussians {
    Matrix means;  // k x p

    /// Each W is the inverse of a Cholesky factor, as a packed lower triangle; or its diagonal
    /// alone. One row serves all components if they share it.
    Matrix whiteners;
    bool diagonal = false;
    Vector log_scales;

    /// Whether every W is well enough conditioned for the E step to run in float.
    bool float_is_enough = false;

    void serialize(Archive& archive) {
        archive("means", means);
        archive("whiteners", whiteners);
        archive("diagonal", diagonal);
        archive("log_scales", log_scales);
        archive("float_is_enough", float_is_enough);
    }
};

/// Columns that the triangular product and the second moments take at a time.
constexpr int column_group = 4;

/// The densities as the kernels read them in one precision, with p rounded up to `column_group`.
template <class T>
struct GaussianPanel {
    explicit GaussianPanel(const Gaussians& gaussians);

    const T* factors_of(Index component) const { return &factors[component * factor_stride]; }

    Index k;
    Index width;
    bool diagonal;
    std::vector<T> centers;  // k x width: the means, rounded to T
    std::vector<T> offsets;  // k x width: W (center - mean), to correct that rounding
    std::vector<T> log_scales;

    /// The whiteners W. A triangular W is stored in groups of `column_group` rows, and by columns
    /// within a group.
    std::vector<T> factors;
    Index factor_stride = 0;

    /// If the components share a triangular W, rows are whitened once, about the first centre.
    /// These are the means after the same, k x width. Otherwise empty.
    std::vector<T> whitened_means;
};

struct MixturePanel {
    MixturePanel(const Gaussians& gaussians, Precision precision);

    Matrix means;
    GaussianPanel<double> exact;
    std::optional<GaussianPanel<float>> quick;

    /// The components that lie within 32 deviations of one origin. Summing their moments about it,
    /// and not about each one's mean, costs at most ten bits of their present covariances.
    std::vector<Index> central;
    Vector origin;
};

}  // namespace shoal::kernels
