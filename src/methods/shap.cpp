#include "methods/shap.hpp"

#include <fmt/format.h>

#include <numeric>

#include "learn/columns.hpp"
#include "learn/memory_plan.hpp"
#include "methods/linear/additive_scores.hpp"
#include "methods/trees/explain/tree_explainer.hpp"
#include "shoal/learn/contract.hpp"
#include "shoal/methods/discriminants.hpp"
#include "shoal/methods/embeddings.hpp"
#include "shoal/methods/pca.hpp"
#include "shoal/methods/selection.hpp"
#include "shoal/methods/steps.hpp"
#include "table/views.hpp"

namespace shoal {
namespace {

/// The fields of a model of one of these methods, which share their type of model. Otherwise null.
template <class M, class... Others>
const typename M::Model* fields_if(const Model& model) {
    if (const auto* own = dynamic_cast<const ModelFor<M>*>(&model)) return &own->fields();
    if constexpr (sizeof...(Others) > 0) {
        return fields_if<Others...>(model);
    } else {
        return nullptr;
    }
}

template <class... Methods>
bool is_one_of(const Model& model) {
    return ((fields_if<Methods>(model) != nullptr) || ...);
}

const TreeEnsemble* ensemble_of(const Model& model) {
    return fields_if<DecisionTree, Bagging, Forest, Boosting>(model);
}

/// Whether a step goes by groups that are also a column of the input, and so mixes that one in.
bool groups_by_feature(const GroupValues& values, const Schema& input) {
    return values.key >= 0 &&
           std::ranges::count(input.features, input.keys[values.key].name, &Column::name) > 0;
}

/// For each column that a step makes, the one of its own columns that it is a function of. Nothing,
/// if it mixes columns or is not known here. `input` is the schema before all steps.
std::optional<std::vector<Index>> step_sources(const Model& step, const Schema& input) {
    const Schema& schema = step.schema();
    std::vector<Index> sources(schema.width());
    std::iota(sources.begin(), sources.end(), 0);
    if (is_one_of<Standardize, MinMax, DecimalScaling, Logarithm, Discretize>(step)) return sources;
    if (const auto* select = fields_if<Select>(step)) return select->columns();
    if (const auto* center = fields_if<Center>(step);
        center != nullptr && !groups_by_feature(*center, input))
        return sources;
    if (const auto* impute = fields_if<Impute>(step); impute != nullptr &&
                                                      impute->concentration.empty() &&
                                                      !groups_by_feature(impute->values, input))
        return sources;
    if (const auto* dummies = fields_if<Dummies>(step)) {
        sources.clear();
        for (Index j = 0; j < schema.width(); ++j) {
            const Index levels = std::ssize(schema.features[j].levels);
            sources.insert(sources.end(), levels > 0 ? levels - (dummies->drop_first ? 1 : 0) : 1,
                           j);
        }
        return sources;
    }
    if (const auto* poly = fields_if<Polynomial>(step)) {
        const std::vector<Index> numbers = number_columns(schema);
        if (poly->interactions && poly->degree > 1 && numbers.size() > 1) return std::nullopt;
        for (Index degree = 2; degree <= poly->degree; ++degree)
            sources.insert(sources.end(), numbers.begin(), numbers.end());
        return sources;
    }
    return std::nullopt;
}

/// Whether a step's outputs are affine in its numbers and in the dummies of its categories.
bool is_affine_step(const Model& step) {
    if (const auto* center = fields_if<Center>(step)) return center->key < 0;
    return is_one_of<Standardize, MinMax, DecimalScaling, Select, Dummies, Pca, LinearDiscriminant,
                     FactorAnalysis>(step);
}

Error no_exact_shap(const std::string& reason) {
    return input_error(
        fmt::format("--by shap: {}. --by permutation and --by dependence take any model", reason));
}

}  // namespace

Shap::Shap(const Model& model) : parts_(parts_of(model)), players_{model.schema().width()} {
    const bool is_linear = is_one_of<LinearRegression, LogisticRegression>(parts_.method);
    if (!is_linear && ensemble_of(parts_.method) == nullptr)
        throw no_exact_shap(
            fmt::format("{} has no exact SHAP values. tree, bagging, forest, boosting, linear and "
                        "logistic have",
                        model.method()));

    players_.of_column.resize(players_.count);
    std::iota(players_.of_column.begin(), players_.of_column.end(), 0);
    const auto stages = parts_.steps.stages();
    for (const FittedSteps::Stage& stage : stages) {
        const auto sources = step_sources(*stage.model, model.schema());
        if (!sources) break;
        std::vector<Index> made =
            Splice(stage.input_width, stage.chosen, std::ssize(*sources)).origins(*sources);
        for (Index& column : made) column = players_.of_column[column];
        players_.of_column = std::move(made);
        ++columnwise_steps_;
    }

    for (const FittedSteps::Stage& stage : stages.subspan(columnwise_steps_)) {
        if (is_linear && is_affine_step(*stage.model)) continue;
        const FittedSteps::Stage& mixing = stages[columnwise_steps_];
        throw no_exact_shap(fmt::format(
            "the step {} makes a column out of several{}, so this model has no exact SHAP values "
            "for the input's columns",
            mixing.model->method(),
            &stage == &mixing
                ? ""
                : fmt::format(", and the step {} after it is not linear", stage.model->method())));
    }
}

Footprint Shap::footprint(const Table& table) const {
    const Schema schema =
        table.schema().with_features(parts_.steps.output().features, Precision::float64);
    const TableOutline made(table.team(), schema, table.partition(), table.rows());
    Footprint own;
    if (const TreeEnsemble* ensemble = ensemble_of(parts_.method)) {
        own = trees::explaining_footprint(*ensemble, made);
    } else {
        const Index terms = std::ssize(dummy_columns(schema, DummyCoding::all_levels)) +
                            std::ssize(players_.of_column);
        own.bytes = reduction_bytes(made, terms) + 32 * terms * score_count(schema.classes());
    }
    own.bytes += table.team().threads() * table.partition().block_rows() * 16 * made.columns();
    return own;
}

Explainer Shap::explainer(const Table& table, Index memory) const {
    const Model& method = parts_.method;
    const FittedSteps& steps = parts_.steps;
    const auto explain_made = [&](const Table& made) {
        if (const TreeEnsemble* ensemble = ensemble_of(method))
            return trees::tree_explainer(*ensemble, made, players_, memory);
        const auto* regression = fields_if<LinearRegression>(method);
        auto scores =
            regression != nullptr
                ? linear::AdditiveScores(*regression, method.schema())
                : linear::AdditiveScores(*fields_if<LogisticRegression>(method), method.schema());
        if (columnwise_steps_ < steps.size()) {
            const RowMap mixing =
                steps.transform({columnwise_steps_, steps.size()}, Precision::float64);
            table.communicator().agree([&] { scores = scores.before(mixing, made.schema()); });
        }
        return scores.explainer(made, players_);
    };
    if (columnwise_steps_ == 0) return explain_made(table);

    const std::vector<Column>& columns = steps.stages()[columnwise_steps_ - 1].output;
    RowMap transform = steps.transform({0, columnwise_steps_}, table.schema().precision);
    if (columnwise_steps_ < steps.size())  // or else the last step has made this check
        transform = checked(transform, columns, "the steps", method.method(), false);
    const auto made = std::make_shared<const MappedTable>(table, transform, columns);
    Explainer own = explain_made(*made);
    own.map = chained(transform, std::move(own.map));
    own.view = made;
    return own;
}

}  // namespace shoal
