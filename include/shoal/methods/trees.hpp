#pragma once

#include "shoal/learn/abilities.hpp"

namespace shoal {

/// What the trees see in the place of a category of many levels. Both arrays have an entry for each
/// level, and a last one for a missing value.
struct LevelEncoding {
    Index column = 0;

    /// Each frequent level has a group of its own, and the others share group 0. In the column's
    /// place, the trees get a category whose levels are the groups.
    std::vector<std::int32_t> groups;

    /// Target encoding: how far the level's mean target, or its share of a class, lies from that of
    /// all rows, rescaled and shrunk towards 0. Each column of this matrix is a numeric feature for
    /// the trees, after the table's own columns. The matrix is empty if the levels differ no more
    /// than by chance.
    Matrix means;

    void serialize(Archive& archive);
};

/// The model of every tree method: trees, and how their leaves add up.
struct TreeEnsemble {
    /// The arrays of a `Tree` by name, each concatenated over all trees. The `_starts` vectors give
    /// the offset of each tree in them, and then the total length.
    std::map<std::string, LongArray> arrays;
    std::vector<Index> node_starts{0};
    std::vector<Index> subset_starts{0};
    std::vector<Index> probability_starts{0};

    Index classes = 0;

    /// Boosting's initial scores, to which its trees are added in turn: one score for a regression
    /// or two classes, else one for each class. Empty if the trees are averaged.
    Vector start;

    /// For a single tree: the number of training rows in each node.
    std::vector<Index> node_rows;

    /// The predictions for the training rows, which are out-of-bag in a forest. Only a model that
    /// was just fitted has them; they are not serialized.
    std::optional<RowMap> training_predictor;

    std::vector<LevelEncoding> encodings;  ///< In the order of their columns

    /// Of a boosted regression. With the Poisson loss, the score is the logarithm of the
    /// prediction.
    Objective objective;

    Index trees() const { return std::ssize(node_starts) - 1; }
    void serialize(Archive& archive);
    bool fits(const Schema& schema) const;
};

/// What the four methods share.
struct TreeMethod {
    enum class Criterion : std::uint8_t { gini, entropy };
    enum class ClassWeight : std::uint8_t { none, balanced };

    enum class Cuts : std::uint8_t { adaptive, quantile };

    struct TreeOptions {
        std::optional<Index> max_depth;
        std::optional<Index> min_leaf;
        Index bins = 256;
        ClassWeight class_weight = ClassWeight::none;
        Cuts cuts = Cuts::adaptive;
        Index exact_levels = 16;
        Index min_split = 2;

        /// Declares these options. Returns `--min-leaf`, whose default differs between the methods.
        Option& describe_shape(OptionList& options, const std::string& default_min_leaf);
    };

    using Model = TreeEnsemble;

    /// A model larger than `memory` is applied in batches of trees.
    static RowMap predictor(const Model& model, const Schema& schema, Precision precision,
                            Index memory);

    /// Collective. Each rank holds a part of a large model, and the rows travel.
    static RowMap predictor_for(const Model& model, const Schema& schema, const Table& table,
                                Precision precision, Index memory);
};

struct DecisionTree : TreeMethod {
    struct Options : TreeOptions {
        Criterion criterion = Criterion::gini;
        std::optional<Index> max_leaves;
        std::optional<double> prune;
        bool prune_by_cv = false;
        std::string group;

        void describe(OptionList& options);
    };

    static Traits traits();
    static Footprint footprint(const Table& table, const Options& options);
    static Model fit(Context& context, const Table& table, const Options& options, Record& metrics);
    static void summarize(const Model& model, const Schema& schema, const Record& metrics,
                          Summary& summary);
    static void plot(const Model& model, const Schema& schema, const Record& metrics,
                     const RowSample& sample, Plots& plots);
};
static_assert(SharesModel<DecisionTree> && KeepsTrainingOutputs<DecisionTree> &&
              HasPlots<DecisionTree>);

struct Forest : TreeMethod {
    enum class Layout : std::uint8_t { automatic, replicated, sharded };
    enum class Importance : std::uint8_t { impurity, permutation };

    struct Options : TreeOptions {
        Index trees = 100;
        std::optional<Index> mtry;
        Criterion criterion = Criterion::gini;
        Layout layout = Layout::automatic;
        Importance importance = Importance::impurity;
        double min_weight = 0;

        void describe(OptionList& options);
    };

    static Traits traits();
    static Footprint footprint(const Table& table, const Options& options);
    static Model fit(Context& context, const Table& table, const Options& options, Record& metrics);
    static void summarize(const Model& model, const Schema& schema, const Record& metrics,
                          Summary& summary);
    static void plot(const Model& model, const Schema& schema, const Record& metrics,
                     const RowSample& sample, Plots& plots);
};
static_assert(SharesModel<Forest> && KeepsTrainingOutputs<Forest> && HasPlots<Forest>);

/// A forest that by default may split on any column.
struct Bagging : Forest {
    static Traits traits();
    static Model fit(Context& context, const Table& table, const Options& options, Record& metrics);
};

struct Boosting : TreeMethod {
    enum class Start : std::uint8_t { mean, zero };

    struct Options : TreeOptions {
        Index trees = 100;
        Index splits = 30;
        double rate = 0.1;
        Start start = Start::mean;
        std::optional<double> validation;
        Index patience = 10;
        std::string group;
        std::optional<double> ridge;
        std::optional<double> min_hessian;
        double subsample = 1;
        std::optional<Index> mtry;
        Objective objective;

        void describe(OptionList& options);
    };

    static Traits traits();
    static Traits traits(const Options& options);
    static Traits traits(const Model& model);
    static Footprint footprint(const Table& table, const Options& options);
    static Model fit(Context& context, const Table& table, const Options& options, Record& metrics);
    static void summarize(const Model& model, const Schema& schema, const Record& metrics,
                          Summary& summary);
    static void plot(const Model& model, const Schema& schema, const Record& metrics,
                     const RowSample& sample, Plots& plots);
};
static_assert(SharesModel<Boosting> && KeepsTrainingOutputs<Boosting> && HasPlots<Boosting> &&
              HasTraitsOf<Boosting, Boosting::Options> && HasTraitsOf<Boosting, Boosting::Model>);

}  // namespace shoal
