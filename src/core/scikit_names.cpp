#include "core/scikit_names.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/unicode.hpp"
#include "shoal/core/text.hpp"

namespace shoal {
namespace {

struct Counterpart {
    std::string_view theirs;
    std::string_view ours;
    std::string_view difference = {};
};

// A name with several meanings is listed for each. The first one on offer wins.
constexpr std::array parameter_counterparts = std::to_array<Counterpart>({
    {"n_estimators", "trees"},
    {"n_clusters", "k"},
    {"n_neighbors", "k"},
    {"n_components", "components"},
    {"n_components", "k"},
    {"n_init", "restarts"},
    {"n_jobs", "threads"},
    {"n_bins", "bins"},
    {"n_splits", "folds"},
    {"n_repeats", "repeats"},
    {"n_samples", "rows"},
    {"n_features", "features"},
    {"n_iter_no_change", "patience"},
    {"random_state", "seed"},
    {"sample_weight", "weights"},
    {"y", "target"},
    {"cv", "folds"},
    {"groups", "group"},
    {"scoring", "loss"},
    {"param_grid", "grid", ", once for each option, as in --grid k=2,4,8"},
    {"test_size", "holdout"},
    {"max_features", "mtry", ", a number of columns"},
    {"max_leaf_nodes", "max-leaves"},
    {"max_leaf_nodes", "splits", ", which is one less"},
    {"max_bins", "bins"},
    {"max_iter", "max-iter"},
    {"max_iter", "epochs"},
    {"max_iter", "trees"},
    {"min_samples_leaf", "min-leaf"},
    {"min_samples_split", "min-split"},
    {"min_weight_fraction_leaf", "min-weight"},
    {"ccp_alpha", "prune", ", on another scale"},
    {"learning_rate", "rate"},
    {"l2_regularization", "ridge"},
    {"validation_fraction", "validation"},
    {"early_stopping", "validation", ", with the share of the rows to hold out"},
    {"loss", "objective"},
    {"quantile", "objective", ", as in quantile:0.9"},
    {"alpha", "objective", ", as in quantile:0.9"},
    {"alpha", "decay", ", on another scale"},
    {"alpha", "ridge"},
    {"C", "ridge", ", which is 1 / C"},
    {"fit_intercept", "no-intercept", ", which says the opposite"},
    {"hidden_layer_sizes", "hidden", ", for one layer"},
    {"covariance_type", "covariance"},
    {"reg_covar", "ridge"},
    {"distance_threshold", "height"},
    {"strategy", "with"},
    {"strategy", "by"},
});

// Without "Classifier" or "Regressor" at the end.
constexpr std::array class_counterparts = std::to_array<Counterpart>({
    {"KMeans", "kmeans"},
    {"MiniBatchKMeans", "kmeans"},
    {"GaussianMixture", "gmm"},
    {"AgglomerativeClustering", "hclust"},
    {"PCA", "pca"},
    {"IncrementalPCA", "pca"},
    {"KernelPCA", "kpca"},
    {"FactorAnalysis", "factor"},
    {"KernelDensity", "kde"},
    {"DecisionTree", "tree"},
    {"Bagging", "bagging"},
    {"RandomForest", "forest"},
    {"GradientBoosting", "boosting"},
    {"HistGradientBoosting", "boosting"},
    {"LinearRegression", "linear"},
    {"Ridge", "linear", ", with --ridge"},
    {"LogisticRegression", "logistic"},
    {"KNeighbors", "knn"},
    {"MLP", "ann"},
    {"LinearDiscriminantAnalysis", "lda"},
    {"QuadraticDiscriminantAnalysis", "bayes"},
    {"GaussianNB", "bayes", ", with --covariance diag"},
    {"StandardScaler", "standardize"},
    {"MinMaxScaler", "minmax"},
    {"SimpleImputer", "impute"},
    {"OneHotEncoder", "dummies"},
    {"PolynomialFeatures", "poly", ", with its option 'interactions'"},
    {"KBinsDiscretizer", "discretize"},
    {"SelectKBest", "select"},
});

/// So that RandomForest, random_forest and random-forest are one name.
std::string bare_letters(std::string_view name) {
    std::string letters = case_folded(name);
    std::erase_if(letters, [](char letter) { return letter == '_' || letter == '-'; });
    return letters;
}

/// Empty if the table has no counterpart of `letters` among the names on offer.
std::string counterpart_in(std::span<const Counterpart> table, std::string_view letters,
                           std::span<const std::string> names, std::string_view prefix) {
    for (const Counterpart& entry : table) {
        if (bare_letters(entry.theirs) == letters && std::ranges::count(names, entry.ours) > 0)
            return fmt::format(" For scikit-learn's {}, use '{}{}'{}.", entry.theirs, prefix,
                               entry.ours, entry.difference);
    }
    return "";
}

}  // namespace

std::string suggested_option(std::string_view typed, std::span<const std::string> keys,
                             std::string_view prefix) {
    const std::string advice =
        counterpart_in(parameter_counterparts, bare_letters(typed), keys, prefix);
    return advice.empty() ? suggestion(typed, keys, prefix) : advice;
}

std::string suggested_method(std::string_view typed, std::span<const std::string> names) {
    std::string letters = bare_letters(typed);
    for (const std::string_view ending : {"classifier", "regressor"}) {
        if (letters.ends_with(ending)) letters.resize(letters.size() - ending.size());
    }
    const std::string advice = counterpart_in(class_counterparts, letters, names, "");
    return advice.empty() ? suggestion(typed, names) : advice;
}

}  // namespace shoal
