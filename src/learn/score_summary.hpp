#pragma once

#include "shoal/core/record.hpp"

// The scores in words, for both the terminal and the report.

namespace shoal {

struct NamedScore {
    std::string name;
    std::string value;
    std::string meaning;
};

/// The single numbers among the metrics of `Scores`, with the model's own loss first.
std::vector<NamedScore> named_scores(const Record& metrics);

/// Such as "3,000 out-of-bag rows, each predicted by the trees that did not draw it".
std::string scored_rows_in_words(const Record& metrics);

}  // namespace shoal
