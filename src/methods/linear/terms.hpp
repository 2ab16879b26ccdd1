#pragma once

#include "shoal/learn/learner.hpp"
#include "shoal/learn/plots.hpp"

// From a table's columns to a linear model's terms, and the table of their coefficients.

namespace shoal::linear {

// Without an intercept, the first category has a term for each of its levels, as in R. Its first
// level would otherwise be forced through the origin, and the others not.

std::vector<std::string> term_names(const Schema& schema, bool no_intercept = false);

/// For a footprint.
std::string_view fewer_terms_advice(const Schema& schema);

/// A view of a table with its categories coded as dummies. The table must outlive the view.
class TermTable {
public:
    explicit TermTable(const Table& table, bool no_intercept = false);

    const Table& operator*() const { return coded_ ? *coded_ : table_; }
    const Table* operator->() const { return &**this; }

private:
    const Table& table_;
    std::unique_ptr<Table> coded_;
};

/// Wraps a map that takes terms, so that it takes the schema's columns and codes the dummies first.
RowMap on_columns(RowMap map, const Schema& schema, Precision precision, bool no_intercept = false);

/// The bytes that a rank's threads need for blocks of terms.
Index term_block_bytes(const Table& table, Index terms);

/// Warns of the terms that are not `kept`, and lists them as `dependent`.
void report_dependent(const std::vector<std::string>& terms, const std::vector<Index>& kept,
                      Log& log, Record& metrics);

/// Stores the flag only where it is set.
void serialize_no_intercept(Archive& archive, bool& no_intercept);

/// Each vector has the intercept's entry first. `statistics` and `p_values` are empty for a ridge
/// fit, whose coefficients are biased on purpose.
struct CoefficientTable {
    Vector estimates;
    Vector standard_errors;
    Vector statistics;
    Vector p_values;
    bool no_intercept = false;  ///< If set, the intercept's entry is not shown

    /// Fills `statistics` and `p_values`, by t-tests with `freedom` degrees of freedom.
    void test_against_zero(double freedom);
    /// `statistic` is "t" or "z".
    void summarize(const std::vector<std::string>& terms, const std::string& statistic,
                   Summary& summary) const;
    Listing listing(const std::vector<std::string>& terms, const std::string& statistic) const;
};

}  // namespace shoal::linear
