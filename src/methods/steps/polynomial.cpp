#include <fmt/format.h>

#include <cmath>

#include "learn/columns.hpp"
#include "methods/steps/step_parts.hpp"
#include "shoal/core/text.hpp"

namespace shoal {
namespace {

constexpr Index most_terms = Index{1} << 16;
constexpr Index highest_degree = 100;

/// An earlier column of the output times a column of the input.
struct Term {
    Index earlier;
    Index column;
};

/// The terms of degree 2 and up, which follow the input's columns, in scikit-learn's order.
std::vector<Term> higher_terms(const PolynomialSettings& settings, const Schema& schema) {
    const std::vector<Index> numbers = number_columns(schema);
    std::vector<Term> terms;
    std::vector<Term> latest;  // the last degree's terms: output place and last factor
    latest.reserve(numbers.size());
    for (const Index j : numbers) latest.push_back({j, j});
    for (Index degree = 2; degree <= settings.degree; ++degree) {
        for (const auto [place, last] : std::exchange(latest, {})) {
            for (auto j = std::ranges::lower_bound(numbers, last);
                 j != numbers.end() && (settings.interactions || *j == last); ++j) {
                latest.push_back({schema.width() + std::ssize(terms), *j});
                terms.push_back({place, *j});
            }
            if (std::ssize(terms) <= most_terms) continue;
            throw input_error(
                fmt::format("poly would add more than {} columns. Lower its degree, or limit it as "
                            "in poly:columns=a+b",
                            format_count(most_terms)));
        }
    }
    return terms;
}

}  // namespace

void PolynomialSettings::describe(OptionList& options) {
    options.integer("degree", degree, "The highest degree").at_least(1).at_most(highest_degree);
    options.flag("interactions", interactions,
                 "Add products of different columns too, and not only powers");
}

void PolynomialSettings::serialize(Archive& archive) {
    archive("degree", degree);
    archive("interactions", interactions);
}

bool PolynomialSettings::fits(const Schema& /*schema*/) const {
    return degree >= 1 && degree <= highest_degree;
}

Traits Polynomial::traits() {
    Traits traits =
        steps::step_traits("poly", "A step: adds powers of the columns, and perhaps their products",
                           "--degree 3", Traits::Step::fixed);
    traits.makes_doubles = true;  // since powers are nearly collinear
    return traits;
}

RowMap Polynomial::predictor(const Model& model, const Schema& schema, Precision /*precision*/,
                             Index /*memory*/) {
    const std::vector<Term> terms = higher_terms(model, schema);
    const Index width = schema.width() + std::ssize(terms);
    const auto expand = [=, &schema](const Block& block, const RowOutputs& out) {
        for (Index i = 0; i < block.rows(); ++i) {
            double* const row = out.get<double>(0) + i * width;
            block.features.copy_row(i, row);
            double* next = row + schema.width();
            for (const Term& term : terms) {
                if (!std::isinf(*next++ = row[term.earlier] * row[term.column])) continue;
                throw row_error(
                    block.global_row(i),
                    fmt::format(
                        "a power of column {} overflows. Put --step standardize before poly",
                        schema.features[term.column].name));
            }
        }
    };
    return {{features_output(width, Precision::float64)}, expand};
}

std::vector<Column> Polynomial::step_columns(const Model& model, const Schema& schema) {
    /// A name without its last factor, and that factor's column and power.
    struct Spelling {
        std::string front;
        Index column;
        Index power;
    };
    std::vector<Column> columns = schema.features;
    std::vector<Spelling> spellings(columns.size());
    for (Index j = 0; j < schema.width(); ++j) spellings[j] = {"", j, 1};
    for (const Term& term : higher_terms(model, schema)) {
        const Spelling earlier = spellings[term.earlier];
        const Spelling& own = spellings.emplace_back(
            earlier.column == term.column
                ? Spelling{earlier.front, term.column, earlier.power + 1}
                : Spelling{columns[term.earlier].name + '*', term.column, 1});
        columns.push_back({fmt::format("{}{}{}", own.front, schema.features[term.column].name,
                                       own.power > 1 ? fmt::format("^{}", own.power) : "")});
    }
    return columns;
}

void Polynomial::summarize(const Model& model, const Schema& schema, const Record& /*metrics*/,
                           Summary& summary) {
    const Schema made = schema.with_features(step_columns(model, schema), schema.precision);
    summary.line(fmt::format("{}: {}", counted(made.width(), "column"), listed(made.names())));
}

}  // namespace shoal
