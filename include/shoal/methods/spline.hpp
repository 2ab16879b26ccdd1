#pragma once

#include "shoal/learn/abilities.hpp"

namespace shoal {

/// The curve of one column that minimises the RSS plus a penalty times its integrated squared
/// second derivative.
struct SmoothingSpline {
    struct Options {
        std::optional<double> penalty;
        std::optional<double> df;

        void describe(OptionList& options);
    };

    /// Cubic between the knots, and straight beyond them.
    struct Model {
        Vector knots;
        Vector values;
        Vector slopes;

        double at(double x) const;
        void serialize(Archive& archive);
        bool fits(const Schema& schema) const;
    };

    static Traits traits();
    static Footprint footprint(const Table& table, const Options& options);
    static Model fit(Context& context, const Table& table, const Options& options, Record& metrics);
    static RowMap predictor(const Model& model, const Schema& schema, Precision precision,
                            Index memory);
    static void summarize(const Model& model, const Schema& schema, const Record& metrics,
                          Summary& summary);
    static void plot(const Model& model, const Schema& schema, const Record& metrics,
                     const RowSample& sample, Plots& plots);
};
static_assert(HasPlots<SmoothingSpline>);

}  // namespace shoal
