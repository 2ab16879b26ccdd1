#pragma once

#include <concepts>

#include "shoal/learn/learner.hpp"

// What a method may be able to do beyond `Method`. Each ability is one static function, which the
// function of the same name in `Model` or `Learner` documents. A method declares its abilities
// below its struct:
//
//     static_assert(Invertible<Pca> && HasRowLoss<Pca> && HasPlots<Pca>);

namespace shoal {

/// Gives the rows that scores stand for, as PCA does.
template <class M>
concept Invertible = requires(const typename M::Model& model, const Schema& schema) {
    { M::inverse(model, schema, Precision{}, Index{}) } -> std::same_as<RowMap>;
};

/// Draws rows from its model.
template <class M>
concept Density = requires(const typename M::Model& model, const Random& random) {
    { M::sampler(model, Precision{}, random) } -> std::same_as<RowMap>;
};

/// Lets the ranks share a large model while they apply it to one table.
template <class M>
concept SharesModel = requires(const typename M::Model& model, const Schema& schema,
                               const Table& table) {
    { M::predictor_for(model, schema, table, Precision{}, Index{}) } -> std::same_as<RowMap>;
};

/// As a step, gives other outputs than its predictor does, as LDA does.
template <class M>
concept HasTransformer = requires(const typename M::Model& model) {
    { M::transformer(model, Precision{}) } -> std::same_as<RowMap>;
};

/// Predicts any of its columns from any others, as a Bayesian network does.
template <class M>
concept PredictsAnyColumn = requires(const typename M::Model& model, const Schema& schema,
                                     const std::string& name,
                                     const std::vector<std::string>& names) {
    {
        M::predictor_of_column(model, schema, name, names)
        } -> std::same_as<std::optional<TargetedPredictor>>;
};

/// Gives criteria besides the loss by which to choose between candidates, such as the BIC.
template <class M>
concept HasCriteria = requires(const typename M::Model& model, const Context& context,
                               const Table& table, const Record& metrics) {
    { M::appraise(model, context, table, metrics) } -> std::same_as<std::vector<Criterion>>;
};

/// Says what its report shows.
template <class M>
concept HasPlots = requires(const typename M::Model& model, const Schema& schema,
                            const Record& metrics, const RowSample& sample, Plots& plots) {
    { M::plot(model, schema, metrics, sample, plots) } -> std::same_as<void>;
};

/// Cross-validates all candidates for less than a fit of each on each fold.
template <class M>
concept HasValidationShortcut = requires(std::span<const typename M::Options> candidates,
                                         Context& context, const Table& table, const Folds& folds) {
    { M::cross_validate(candidates, context, table, folds) } -> std::same_as<std::vector<Trial>>;
};

/// The first form of `HasRowLoss`.
template <class M>
concept HasRowLossOfModel = requires(const typename M::Model& model) {
    { M::row_loss(model, Precision{}) } -> std::same_as<RowMap>;
};

/// The second, for a method that needs the columns too.
template <class M>
concept HasRowLossOfSchema = requires(const typename M::Model& model, const Schema& schema) {
    { M::row_loss(model, schema, Precision{}) } -> std::same_as<RowMap>;
};

/// Has a loss for each row although it has no target, and so can be cross-validated.
template <class M>
concept HasRowLoss = HasRowLossOfModel<M> || HasRowLossOfSchema<M>;

/// Names the columns that its model makes.
template <class M>
concept NamesColumns = requires(const typename M::Model& model, const Schema& schema) {
    { M::step_columns(model, schema) } -> std::same_as<std::vector<Column>>;
};

/// Names them before it is fitted, from its options.
template <class M>
concept ForeseesColumns = requires(const typename M::Options& options, const Schema& schema) {
    { M::step_columns(options, schema) } -> std::same_as<std::vector<Column>>;
};

/// A step that makes other columns than it is given.
template <class M>
concept ChangesColumns = NamesColumns<M> && ForeseesColumns<M>;

/// Has traits that depend on `Settings`, which are its options or its model.
template <class M, class Settings>
concept HasTraitsOf = requires(const Settings& settings) {
    { M::traits(settings) } -> std::same_as<Traits>;
};

/// Keeps, in its model, the outputs that its fit has computed for the training rows.
template <class M>
concept KeepsTrainingOutputs = requires(typename M::Model& model) {
    { model.training_predictor } -> std::same_as<std::optional<RowMap>&>;
};

namespace detail {

/// A name that both bases of `NameProbe` have is ambiguous in it, whatever the signatures are.
struct AbilityNames {
    static void inverse();
    static void sampler();
    static void predictor_for();
    static void transformer();
    static void predictor_of_column();
    static void appraise();
    static void plot();
    static void cross_validate();
    static void row_loss();
    static void step_columns();
};

template <class M>
struct NameProbe : M, AbilityNames {};

template <class M>
using ProbeOf = std::conditional_t<std::is_final_v<M>, AbilityNames, NameProbe<M>>;

}  // namespace detail

/// Whether each function that has the name of an ability also has its signature. A method that
/// fails this does not compile, where it would otherwise lack the ability without a word.
template <class M, class Probe = detail::ProbeOf<M>>
concept HasSoundAbilities = (Invertible<M> || requires { &Probe::inverse; }) &&
                            (Density<M> || requires { &Probe::sampler; }) &&
                            (SharesModel<M> || requires { &Probe::predictor_for; }) &&
                            (HasTransformer<M> || requires { &Probe::transformer; }) &&
                            (PredictsAnyColumn<M> || requires { &Probe::predictor_of_column; }) &&
                            (HasCriteria<M> || requires { &Probe::appraise; }) &&
                            (HasPlots<M> || requires { &Probe::plot; }) &&
                            (HasValidationShortcut<M> || requires { &Probe::cross_validate; }) &&
                            (HasRowLoss<M> || requires { &Probe::row_loss; }) &&
                            (NamesColumns<M> || requires { &Probe::step_columns; });

}  // namespace shoal
