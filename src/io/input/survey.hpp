#pragma once

#include "io/input/row_reader.hpp"
#include "statistics/text_counts.hpp"

namespace shoal {

constexpr Index most_levels = Index{1} << 18;

/// An integer target with more distinct values than this is a regression target by default.
constexpr Index most_implied_classes = 20;

/// What only a pass over the rows can tell. A row that fails a filter, or lacks a needed target,
/// adds nothing to the levels or gaps.
struct Survey {
    std::vector<TextCounts> levels;  ///< For each category among the features
    std::vector<TextCounts> key_levels;
    TextCounts target_values;
    std::vector<Index> gaps;  ///< For each feature: its missing values, if they were looked for

    std::vector<Index> matches;  ///< For each filter: above 0 if some text equals its value

    Index filtered = 0;
    Index without_target = 0;
    Index incomplete = 0;             ///< Rows that `--missing drop` takes out
    std::optional<Index> weightless;  ///< Rows of weight 0, if they were counted
    bool is_sample = false;           ///< Only some rows were seen, so none counts as dropped

    /// The memory that the levels take in a job on a table of so many rows.
    Index level_bytes(Index rows) const;
};

/// Collective. Makes no pass if there are no levels, filters, target, weights or gaps to examine.
Survey survey_rows(const Team& team, const RowReader& reader, Precision precision,
                   const DataOptions& options, const DataUse& use);

/// Collective. The features of text or wide integers that hardly repeat among the first rows.
std::vector<std::string> likely_identifiers(const Communicator& communicator, const Source& source,
                                            const Selection& selection);

}  // namespace shoal
