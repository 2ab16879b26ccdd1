#pragma once

#include "shoal/learn/abilities.hpp"

// Steps that may look at the target.

namespace shoal {

/// Replaces each number by the index of its bin.
struct Discretize {
    enum class By : std::uint8_t { width, frequency, entropy };

    struct Options {
        By by = By::width;
        Index bins = 5;

        void describe(OptionList& options);
    };

    /// A value's bin is the count of its column's cuts that are at or below it.
    struct Model {
        Vector cuts;
        std::vector<Index> starts{0};  // offsets into `cuts`: one a column, and then the end

        std::span<const double> cuts_of(Index column) const {
            return std::span(cuts).subspan(starts[column], starts[column + 1] - starts[column]);
        }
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
static_assert(HasPlots<Discretize>);

/// Keeps some of the columns, in their order.
struct Select {
    enum class By : std::uint8_t {
        variance,
        correlation,
        information,
        forward,
        forest,
        dispersion
    };

    struct Options {
        By by = By::variance;
        std::optional<Index> keep;
        std::string with;

        void describe(OptionList& options);
    };
    struct Model {
        std::vector<std::int8_t> kept;  // 1 or 0 for each column

        std::vector<Index> columns() const;
        void serialize(Archive& archive) { archive("kept", kept); }
        bool fits(const Schema& schema) const;
    };

    static Traits traits();
    static Traits traits(const Options& options);
    static Footprint footprint(const Table& table, const Options& options);
    static Model fit(Context& context, const Table& table, const Options& options, Record& metrics);
    static RowMap predictor(const Model& model, const Schema& schema, Precision precision,
                            Index memory);
    static std::vector<Column> step_columns(const Options& options, const Schema& schema);
    static std::vector<Column> step_columns(const Model& model, const Schema& schema);
    static void summarize(const Model& model, const Schema& schema, const Record& metrics,
                          Summary& summary);
    static void plot(const Model& model, const Schema& schema, const Record& metrics,
                     const RowSample& sample, Plots& plots);
};
static_assert(ChangesColumns<Select> && HasTraitsOf<Select, Select::Options> && HasPlots<Select>);

}  // namespace shoal
