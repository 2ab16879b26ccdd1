#pragma once

#include "shoal/learn/abilities.hpp"

// Both methods code a category as dummies, without its first level. A term is a number column or
// a dummy.

namespace shoal {

struct LinearRegression {
    struct Options {
        double ridge = 0;
        bool no_intercept = false;

        void describe(OptionList& options);
    };

    struct Model {
        double intercept = 0;
        Vector coefficients;     ///< 0 for a term that is linearly dependent on earlier terms
        Vector standard_errors;  ///< The intercept's comes first. NaN for a dependent term.
        std::vector<std::string> terms;
        bool no_intercept = false;  ///< Then `intercept` is 0, and has no standard error

        void serialize(Archive& archive);
        bool fits(const Schema& schema) const;
    };

    static Traits traits();
    static Footprint footprint(const Table& table, const Options& options);
    static Model fit(Context& context, const Table& table, const Options& options, Record& metrics);
    static RowMap predictor(const Model& model, const Schema& schema, Precision precision,
                            Index memory);
    static std::vector<Trial> cross_validate(std::span<const Options> candidates, Context& context,
                                             const Table& table, const Folds& folds);
    static void summarize(const Model& model, const Schema& schema, const Record& metrics,
                          Summary& summary);
    static void plot(const Model& model, const Schema& schema, const Record& metrics,
                     const RowSample& sample, Plots& plots);
};
static_assert(HasValidationShortcut<LinearRegression> && HasPlots<LinearRegression>);

struct LogisticRegression {
    struct Options {
        double ridge = 0;
        Index max_iter = 200;
        double tol = 1e-8;
        bool no_intercept = false;

        void describe(OptionList& options);
    };

    /// Each class has a linear score, except that the first may be a reference class, whose score
    /// is 0 and is not stored. If there is only one score, a result file has its intercept as a
    /// number and its two matrices as vectors.
    struct Model {
        Vector intercepts;       // scores
        Matrix coefficients;     // scores x terms
        Matrix standard_errors;  // scores x (1 + terms)
        std::vector<std::string> terms;
        /// For each class, whether any training row had it. The others have probability 0.
        std::vector<std::int8_t> seen;
        bool no_intercept = false;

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
static_assert(HasPlots<LogisticRegression>);

}  // namespace shoal
