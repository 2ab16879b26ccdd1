#pragma once

#include "shoal/learn/abilities.hpp"

// Preprocessing steps, which make new features from the old. A step passes categories and missing
// values through unchanged, unless handling them is its purpose (dummies, impute).

namespace shoal {

/// The range of each column that is constant but for rounding error, and 0 for the other columns. A
/// step must turn such a column into exact zeros: once centred, its rounding error would look like
/// data.
struct Rounding {
    Vector reach;  ///< Empty if there is no such column

    /// `offset` is a value minus its column's centre. Returns 0 if it is only rounding error.
    double without(Index column, double offset) const {
        return !reach.empty() && offset >= -reach[column] && offset <= reach[column] ? 0 : offset;
    }
    void serialize(Archive& archive);
    bool fits(const Schema& schema) const {
        return reach.empty() || std::ssize(reach) == schema.width();
    }
};

/// What the three scaling steps share: x becomes (x - center) / scale.
struct Scaling {
    struct Options {
        void describe(OptionList& /*options*/) {}
    };
    struct Model {
        Vector center;
        Vector scale;
        Rounding rounding;

        void serialize(Archive& archive);
        bool fits(const Schema& schema) const;
    };

    static Footprint footprint(const Table& table, const Options& options);
    static RowMap predictor(const Model& model, const Schema& schema, Precision precision,
                            Index memory);
    static RowMap inverse(const Model& model, const Schema& schema, Precision precision,
                          Index columns);
    static void summarize(const Model& model, const Schema& schema, const Record& metrics,
                          Summary& summary);
};
static_assert(Invertible<Scaling>);

struct Standardize : Scaling {
    static Traits traits();
    static Model fit(Context& context, const Table& table, const Options& options, Record& metrics);
};

struct MinMax : Scaling {
    static Traits traits();
    static Model fit(Context& context, const Table& table, const Options& options, Record& metrics);
};

struct DecimalScaling : Scaling {
    static Traits traits();
    static Model fit(Context& context, const Table& table, const Options& options, Record& metrics);
};

/// What the steps that learn nothing share: their options are their model.
template <class Settings>
struct FixedStep {
    using Options = Settings;
    using Model = Settings;

    static Footprint footprint(const Table& /*table*/, const Options& /*options*/) {
        return {.passes = 0};
    }
    static Model fit(Context& /*context*/, const Table& /*table*/, const Options& options,
                     Record& /*metrics*/) {
        return options;
    }
};

struct LogarithmSettings {
    double offset = 0;

    void describe(OptionList& options);
    void serialize(Archive& archive) { archive("offset", offset); }
    bool fits(const Schema& schema) const;
};

struct Logarithm : FixedStep<LogarithmSettings> {
    static Traits traits(const Options& options);
    static Traits traits();
    static RowMap predictor(const Model& model, const Schema& schema, Precision precision,
                            Index memory);
    static RowMap inverse(const Model& model, const Schema& schema, Precision precision,
                          Index columns);
    static void summarize(const Model& model, const Schema& schema, const Record& metrics,
                          Summary& summary);
};
static_assert(Invertible<Logarithm> && HasTraitsOf<Logarithm, Logarithm::Options>);

struct NormalizeSettings {
    double total = 1;

    void describe(OptionList& options);
    void serialize(Archive& archive) { archive("total", total); }
    bool fits(const Schema& schema) const;
};

struct Normalize : FixedStep<NormalizeSettings> {
    static Traits traits();
    static RowMap predictor(const Model& model, const Schema& schema, Precision precision,
                            Index memory);
    static void summarize(const Model& model, const Schema& schema, const Record& metrics,
                          Summary& summary);
};

struct DummiesSettings {
    bool drop_first = false;

    void describe(OptionList& options);
    void serialize(Archive& archive) { archive("drop_first", drop_first); }
    bool fits(const Schema& schema) const;
};

struct Dummies : FixedStep<DummiesSettings> {
    static Traits traits();
    static RowMap predictor(const Model& model, const Schema& schema, Precision precision,
                            Index memory);
    static std::vector<Column> step_columns(const Model& model, const Schema& schema);
    static void summarize(const Model& model, const Schema& schema, const Record& metrics,
                          Summary& summary);
};
static_assert(ChangesColumns<Dummies>);

struct PolynomialSettings {
    Index degree = 2;
    bool interactions = false;

    void describe(OptionList& options);
    void serialize(Archive& archive);
    bool fits(const Schema& schema) const;
};

struct Polynomial : FixedStep<PolynomialSettings> {
    static Traits traits();
    static RowMap predictor(const Model& model, const Schema& schema, Precision precision,
                            Index memory);
    static std::vector<Column> step_columns(const Model& model, const Schema& schema);
    static void summarize(const Model& model, const Schema& schema, const Record& metrics,
                          Summary& summary);
};
static_assert(ChangesColumns<Polynomial>);

/// A value for each column, and perhaps one for each column and group of rows.
struct GroupValues {
    Vector overall;
    Index key = -1;   ///< The index of the grouping column in the schema's keys, or -1
    Matrix by_group;  ///< A group with no value of its own has the overall one

    /// The value for the group of row i. A row whose group is missing or unseen gets `overall`.
    double at(const Block& block, Index i, Index column) const;

    void serialize(Archive& archive);
    bool fits(const Schema& schema) const;
};

struct Center {
    struct Options {
        std::string by;

        void describe(OptionList& options);
    };
    struct Model : GroupValues {
        Rounding rounding;

        void serialize(Archive& archive) {
            GroupValues::serialize(archive);
            rounding.serialize(archive);
        }
        bool fits(const Schema& schema) const {
            return GroupValues::fits(schema) && rounding.fits(schema);
        }
    };

    static Traits traits();
    static Footprint footprint(const Table& table, const Options& options);
    static Model fit(Context& context, const Table& table, const Options& options, Record& metrics);
    static RowMap predictor(const Model& model, const Schema& schema, Precision precision,
                            Index memory);
    static RowMap inverse(const Model& model, const Schema& schema, Precision precision,
                          Index columns);
    static void summarize(const Model& model, const Schema& schema, const Record& metrics,
                          Summary& summary);
};
static_assert(Invertible<Center>);

struct Impute {
    enum class With : std::uint8_t { mean, median, mode, regression };

    struct Options {
        With with = With::mean;
        std::string by;

        void describe(OptionList& options);
    };
    struct Model {
        GroupValues values;
        /// Only for imputing by regression: the inverse of the number columns' correlation matrix,
        /// and their standard deviations. Their means are in `values`.
        Matrix concentration;
        Vector deviations;

        void serialize(Archive& archive);
        bool fits(const Schema& schema) const;
    };

    static Traits traits();
    static Footprint footprint(const Table& table, const Options& options);
    static Model fit(Context& context, const Table& table, const Options& options, Record& metrics);
    static RowMap predictor(const Model& model, const Schema& schema, Precision precision,
                            Index memory);
    static RowMap inverse(const Model& model, const Schema& schema, Precision precision,
                          Index columns);
    static void summarize(const Model& model, const Schema& schema, const Record& metrics,
                          Summary& summary);
};
static_assert(Invertible<Impute>);

}  // namespace shoal
