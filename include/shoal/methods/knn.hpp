#pragma once

#include "shoal/core/metric.hpp"
#include "shoal/learn/abilities.hpp"
#include "shoal/learn/stored_rows.hpp"

namespace shoal {

/// Predicts by the k nearest training rows, exactly. Its predictor is collective.
struct NearestNeighbors {
    struct Options {
        Index k = 5;
        std::optional<Metric> metric;

        void describe(OptionList& options);
        /// The default for documents is the cosine, because in the Euclidean metric an empty
        /// document is nearer to a query than most others are.
        Metric metric_for(const Schema& schema) const {
            return metric.value_or(
                Metric{schema.has_terms ? Metric::Kind::cosine : Metric::Kind::euclidean});
        }
    };
    struct Model {
        Index k = 1;
        Metric metric;
        StoredRows rows;

        void serialize(Archive& archive);
        bool fits(const Schema& schema) const;
    };

    static Traits traits();
    static Traits traits(const Options& options);
    static Traits traits(const Model& model);
    static Footprint footprint(const Table& table, const Options& options);
    static Model fit(Context& context, const Table& table, const Options& options, Record& metrics);
    static RowMap predictor(const Model& model, const Schema& schema, Precision precision,
                            Index memory);
    static std::vector<Trial> cross_validate(std::span<const Options> candidates, Context& context,
                                             const Table& table, const Folds& folds);
    static void summarize(const Model& model, const Schema& schema, const Record& metrics,
                          Summary& summary);
};
static_assert(HasValidationShortcut<NearestNeighbors> &&
              HasTraitsOf<NearestNeighbors, NearestNeighbors::Options> &&
              HasTraitsOf<NearestNeighbors, NearestNeighbors::Model>);

}  // namespace shoal
