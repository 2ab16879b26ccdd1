#include "methods/linear/terms.hpp"

#include <fmt/format.h>

#include <cmath>

#include "algebra/distributions.hpp"
#include "learn/columns.hpp"
#include "shoal/core/text.hpp"
#include "table/views.hpp"

namespace shoal::linear {
namespace {

DummyCoding coding_for(bool no_intercept) {
    return no_intercept ? DummyCoding::one_category_whole : DummyCoding::without_first;
}

}  // namespace

std::vector<std::string> term_names(const Schema& schema, bool no_intercept) {
    std::vector<std::string> names;
    for (Column& column : dummy_columns(schema, coding_for(no_intercept)))
        names.push_back(std::move(column.name));
    if (names.empty())
        throw input_error("every column is a category with one level, so there is nothing to fit");
    return names;
}

std::string_view fewer_terms_advice(const Schema& schema) {
    return schema.has_categories()
               ? "Each level of a category is a term, so --drop a category with many levels"
               : "--step pca makes fewer terms";
}

TermTable::TermTable(const Table& table, bool no_intercept) : table_(table) {
    const Schema& schema = table.schema();
    if (schema.has_categories())
        coded_ = std::make_unique<MappedTable>(
            table, dummy_map(schema, coding_for(no_intercept), schema.precision),
            dummy_columns(schema, coding_for(no_intercept)));
}

RowMap on_columns(RowMap map, const Schema& schema, Precision precision, bool no_intercept) {
    return schema.has_categories()
               ? chained(dummy_map(schema, coding_for(no_intercept), precision), std::move(map))
               : map;
}

Index term_block_bytes(const Table& table, Index terms) {
    return table.team().threads() * 8 * terms *
           (128 + (table.schema().has_categories() ? table.partition().block_rows() : 0));
}

void report_dependent(const std::vector<std::string>& terms, const std::vector<Index>& kept,
                      Log& log, Record& metrics) {
    std::vector<std::string> dependent;
    for (Index j = 0; j < std::ssize(terms); ++j) {
        if (!std::ranges::binary_search(kept, j)) dependent.push_back(terms[j]);
    }
    metrics.set("dependent", dependent);
    if (dependent.empty()) return;
    log.warn(
        fmt::format("constant, or linearly dependent on earlier columns, and so given the "
                    "coefficient 0: {}. Drop such columns, or give --ridge",
                    listed(dependent)));
}

void serialize_no_intercept(Archive& archive, bool& no_intercept) {
    archive.optional("no_intercept", no_intercept);
}

void CoefficientTable::test_against_zero(double freedom) {
    for (std::size_t j = 0; j < estimates.size(); ++j)
        p_values.push_back(
            two_sided_p(statistics.emplace_back(estimates[j] / standard_errors[j]), freedom));
}

Listing CoefficientTable::listing(const std::vector<std::string>& terms,
                                  const std::string& statistic) const {
    const auto cell = [](double value, int digits) {
        return std::isnan(value) ? "" : fmt::format("{:.{}g}", value, digits);
    };
    const bool is_tested =
        statistics.size() == estimates.size() && p_values.size() == estimates.size();
    std::vector<Summary::Cells> rows{{"term", "coefficient", "standard error"}};
    if (is_tested) rows[0].insert(rows[0].end(), {statistic, "p"});
    for (std::size_t j = no_intercept ? 1 : 0; j < estimates.size(); ++j) {
        rows.push_back({j == 0 ? "(intercept)" : terms[j - 1], cell(estimates[j], 6),
                        cell(standard_errors[j], 4)});
        if (is_tested)
            rows.back().insert(
                rows.back().end(),
                {cell(statistics[j], 4), p_values[j] < 1e-16 ? "<1e-16" : cell(p_values[j], 3)});
    }
    return {rows};
}

void CoefficientTable::summarize(const std::vector<std::string>& terms,
                                 const std::string& statistic, Summary& summary) const {
    constexpr std::size_t most_shown = 2 * Summary::most_rows;
    std::vector<Summary::Cells> rows = listing(terms, statistic).rows;
    rows.resize(std::min(rows.size(), 1 + most_shown));
    summary.line();
    summary.table(rows);
    if (estimates.size() > most_shown)
        summary.line(fmt::format("  All {} are in /model/coefficients.",
                                 counted(std::ssize(terms), "term")));
}

}  // namespace shoal::linear
