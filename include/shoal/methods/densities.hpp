#pragma once

#include "shoal/learn/abilities.hpp"
#include "shoal/learn/stored_rows.hpp"

namespace shoal {

/// A density of one or two columns that is constant on each bin of an equally spaced grid.
struct HistogramDensity {
    struct Options {
        std::optional<Index> bins;

        void describe(OptionList& options);
    };
    struct Model {
        Matrix edges;    // p x (bins + 1); stored as a vector for one column
        Matrix density;  // 1 x bins (stored as a vector), or bins x bins
        /// The density that the loss uses in an empty bin or outside the grid, so that it stays
        /// finite: that of half a row spread over all bins.
        double floor = 0;

        void serialize(Archive& archive);
        bool fits(const Schema& schema) const;
    };

    static Traits traits();
    static Footprint footprint(const Table& table, const Options& options);
    static Model fit(Context& context, const Table& table, const Options& options, Record& metrics);
    static RowMap predictor(const Model& model, const Schema& schema, Precision precision,
                            Index memory);
    static RowMap row_loss(const Model& model, Precision precision);
    static RowMap sampler(const Model& model, Precision precision, const Random& random);
    static void summarize(const Model& model, const Schema& schema, const Record& metrics,
                          Summary& summary);
    static void plot(const Model& model, const Schema& schema, const Record& metrics,
                     const RowSample& sample, Plots& plots);
};
static_assert(HasRowLoss<HistogramDensity> && Density<HistogramDensity> &&
              HasPlots<HistogramDensity>);

/// The mean of a kernel around each training row. Its predictor is collective.
struct KernelDensity {
    enum class Kernel : std::uint8_t { gaussian, box };

    struct Options {
        Kernel kernel = Kernel::gaussian;
        std::optional<double> bandwidth;
        bool bandwidth_by_cv = false;

        void describe(OptionList& options);
    };
    struct Model {
        Kernel kernel = Kernel::gaussian;
        double bandwidth = 1;
        double weight = 0;  // the total weight of the training rows
        double largest_weight = 1;
        /// The log-density that the loss uses where a box kernel holds no training row, so that it
        /// stays finite: that of half a row spread over the extent of the data.
        double log_floor = 0;
        StoredRows rows;

        void serialize(Archive& archive);
        bool fits(const Schema& schema) const;
    };

    static Traits traits();
    static Footprint footprint(const Table& table, const Options& options);
    static Model fit(Context& context, const Table& table, const Options& options, Record& metrics);
    static RowMap predictor(const Model& model, const Schema& schema, Precision precision,
                            Index memory);
    static RowMap row_loss(const Model& model, Precision precision);
    /// Needs all training rows on this rank: the model was loaded from a file, or fitted on one
    /// rank.
    static RowMap sampler(const Model& model, Precision precision, const Random& random);
    static void summarize(const Model& model, const Schema& schema, const Record& metrics,
                          Summary& summary);
    static void plot(const Model& model, const Schema& schema, const Record& metrics,
                     const RowSample& sample, Plots& plots);
};
static_assert(HasRowLoss<KernelDensity> && Density<KernelDensity> && HasPlots<KernelDensity>);

}  // namespace shoal
