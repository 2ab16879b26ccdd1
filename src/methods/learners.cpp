#include "shoal/methods/learners.hpp"

#include <fmt/format.h>

#include <array>

#include "core/scikit_names.hpp"
#include "shoal/core/text.hpp"
#include "shoal/learn/contract.hpp"
#include "shoal/methods/ann.hpp"
#include "shoal/methods/bayesnet.hpp"
#include "shoal/methods/densities.hpp"
#include "shoal/methods/discriminants.hpp"
#include "shoal/methods/embeddings.hpp"
#include "shoal/methods/gmm.hpp"
#include "shoal/methods/hclust.hpp"
#include "shoal/methods/kmeans.hpp"
#include "shoal/methods/knn.hpp"
#include "shoal/methods/linear.hpp"
#include "shoal/methods/pca.hpp"
#include "shoal/methods/selection.hpp"
#include "shoal/methods/spline.hpp"
#include "shoal/methods/steps.hpp"
#include "shoal/methods/trees.hpp"

namespace shoal {
namespace {

template <Method M>
std::unique_ptr<Learner> learner_for() {
    return std::make_unique<LearnerFor<M>>();
}

/// The table of learners. The program, the manual's tables and the contract tests all read it.
constexpr std::array learner_table{
    learner_for<KMeans>,
    learner_for<GaussianMixture>,
    learner_for<Pca>,
    learner_for<DecisionTree>,
    learner_for<Bagging>,
    learner_for<Forest>,
    learner_for<Boosting>,
    learner_for<LinearRegression>,
    learner_for<LogisticRegression>,
    learner_for<NearestNeighbors>,
    learner_for<NeuralNetwork>,
    learner_for<SmoothingSpline>,
    learner_for<LinearDiscriminant>,
    learner_for<GaussianBayes>,
    learner_for<Rocchio>,
    learner_for<HierarchicalClustering>,
    learner_for<HistogramDensity>,
    learner_for<KernelDensity>,
    learner_for<KernelPca>,
    learner_for<ClassicalScaling>,
    learner_for<FactorAnalysis>,
    learner_for<BayesNet>,
    learner_for<Standardize>,
    learner_for<MinMax>,
    learner_for<DecimalScaling>,
    learner_for<Logarithm>,
    learner_for<Normalize>,
    learner_for<Center>,
    learner_for<Impute>,
    learner_for<Dummies>,
    learner_for<Polynomial>,
    learner_for<Discretize>,
    learner_for<Select>,
};

std::unique_ptr<Model> load_any(const Record& record, bool is_step) {
    Schema schema = saved_schema(record);
    const std::unique_ptr<Learner> learner = make_learner(record.get<std::string>("method"));
    if (is_step && (learner->traits().step == Traits::Step::no || has_steps(record)))
        throw input_error("one of its steps is no step");
    if (!has_steps(record)) return learner->load(record, std::move(schema));
    return load_pipeline(record, std::move(schema), *learner,
                         [](const Record& step) { return load_any(step, true); });
}

void set_step_key(Step& step, const std::string& setting) {
    OptionList keys;
    for (const Option& option : step.learner->options().all()) keys.include(option, option.key());
    keys.text("columns", step.columns, "");
    const std::size_t equals = setting.find('=');
    const std::string key = setting.substr(0, equals);
    const Option* option = keys.find(key);
    if (option == nullptr) {
        std::vector<std::string> known;
        for (const Option& other : keys.all()) known.push_back(other.key());
        throw input_error(
            fmt::format("there is no key '{}'.{} The keys are {}, and + joins columns", key,
                        suggested_option(key, known, ""), listed(known)));
    }
    if (equals == std::string::npos && option->arity() != Option::Arity::flag)
        throw input_error(fmt::format("write {}=VALUE", key));
    option->set(equals == std::string::npos ? "true" : setting.substr(equals + 1));
}

}  // namespace

std::vector<Traits> all_methods() {
    std::vector<Traits> methods;
    methods.reserve(learner_table.size());
    for (const auto make : learner_table) methods.push_back(make()->traits());
    return methods;
}

std::unique_ptr<Learner> make_learner(std::string_view method) {
    std::vector<std::string> names;
    for (const auto make : learner_table) {
        auto learner = make();
        if (learner->traits().name == method) return learner;
        names.emplace_back(learner->traits().name);
    }
    throw input_error(fmt::format("there is no method '{}'.{} The methods are {}", method,
                                  suggested_method(method, names), listed(names, 100)));
}

Step make_step(const std::string& text) {
    const std::size_t colon = text.find(':');
    const std::string name = text.substr(0, colon);
    std::vector<std::string> names;
    for (const Traits& traits : all_methods()) {
        if (traits.step != Traits::Step::no) names.emplace_back(traits.name);
    }
    if (std::ranges::count(names, name) == 0)
        throw input_error(fmt::format("there is no step '{}'.{} The steps are {}", name,
                                      suggested_method(name, names), listed(names, 100)));
    Step step{make_learner(name)};
    if (colon == std::string::npos) return step;
    try {
        for (const std::string& setting : split(text.substr(colon + 1), ','))
            set_step_key(step, setting);
    } catch (const Error& error) {
        throw input_error(fmt::format("--step {}: {}", text, error.what()));
    }
    return step;
}

std::unique_ptr<Model> load_model(const Record& record, const std::string& source) {
    if (!record.contains("method")) {
        throw input_error(source + " holds no model. Name a file that 'shoal fit' wrote");
    }
    try {
        return load_any(record, false);
    } catch (const Error& error) {
        throw input_error(fmt::format("the model in {} is damaged: {}", source, error.what()));
    }
}

}  // namespace shoal
