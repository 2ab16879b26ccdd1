#pragma once

#include "shoal/table/row_map.hpp"

namespace shoal {

/// Splits a model's score for each row of one table into a baseline, which is the mean score of
/// the table's rows, and a SHAP value for each input column. It must not outlive the table or the
/// model.
struct Explainer {
    /// Has the one output `contribution`: columns x scores for each row. It may be collective.
    RowMap map;

    /// For each score. It is known once the map has made a pass over the table.
    std::function<Vector()> baseline;

    /// What the scores are, such as "log-odds".
    std::string unit;

    /// Keeps alive a view of the table that the map reads.
    std::shared_ptr<const Table> view;
};

/// A regression has one score. So have two classes, for the second of them.
inline Index score_count(Index classes) {
    return classes > 2 ? classes : 1;
}

inline RowOutput contribution_output(Index columns, Index scores) {
    return {"contribution", Type::f64, scores > 1 ? Shape{columns, scores} : Shape{columns}};
}

/// The columns that a method gets from its steps, and the input column that each is a function of.
struct Players {
    Index count = 0;  ///< Of the input's columns
    std::vector<Index> of_column;
};

/// The unit of scores whose logistic function, or softmax, is the probabilities.
inline std::string unit_of_class_scores(Index classes) {
    return classes > 2 ? "softmax score" : "log-odds";
}

}  // namespace shoal
