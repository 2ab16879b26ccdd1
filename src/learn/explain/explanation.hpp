#pragma once

#include "shoal/core/record.hpp"
#include "shoal/learn/plots.hpp"
#include "shoal/learn/summary.hpp"

// The metrics of `explain`, for a person. All have `by`, `method`, `target`, `rows`, the names of
// the `columns` that were explained, those of them that are `dates`, and any `classes`.

namespace shoal {

/// Such as "Permutation importance of forest for y".
std::string title_of_explanation(const Record& metrics);

/// The header of `/rows/contribution` in CSV. A regression has no `classes`.
std::vector<std::string> contribution_names(const std::vector<std::string>& columns,
                                            const std::vector<std::string>& classes);

void summarize_explanation(const Record& metrics, Summary& summary);

/// `sample` is that of a `ContributionDigest`, or is empty.
void plot_explanation(const Record& metrics, const Record& sample, Plots& plots);

/// The metrics as checked arrays. Each throws an `Error` if they do not fit together.
struct Explanation {
    enum class By : std::uint8_t { permutation, dependence, shap };
    static std::vector<std::string> words() { return {"permutation", "dependence", "shap"}; }

    explicit Explanation(const Record& stored);

    /// A column's partial dependence.
    struct Curve {
        Vector grid;                      ///< 0, 1, 2 ... for a category
        std::vector<std::string> labels;  ///< The grid as text
        bool is_category = false;
        Matrix means;  ///< Grid x classes, or one column for a regression
    };
    Curve curve(const std::string& column) const;

    /// Columns x scores.
    Matrix mean_contributions() const;

    bool is_date(const std::string& column) const { return std::ranges::count(dates, column) > 0; }

    /// What the SHAP values of one score add up to, such as "the log-odds of class yes".
    std::string score_name(Index score) const;

    const Record& metrics;
    By by;
    std::string target;
    std::vector<std::string> columns;
    std::vector<std::string> dates;
    std::vector<std::string> classes;
};

}  // namespace shoal
