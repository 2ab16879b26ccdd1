#include "shoal/methods/learners.hpp"

#include <fmt/core.h>

#include <array>

#include "core/text.hpp"
#include "shoal/learn/contract.hpp"
#include "shoal/methods/gmm.hpp"
#include "shoal/methods/kmeans.hpp"
#include "shoal/methods/pca.hpp"
#include "shoal/methods/trees.hpp"

namespace shoal {
namespace {

template <Method M>
std::unique_ptr<Learner> learner_for() {
    return std::make_unique<LearnerFor<M>>();
}

/// The table of learners. The program, the manual's tables and the contract tests all read it.
constexpr std::array learner_table{
    learner_for<KMeans>,       learner_for<GaussianMixture>, learner_for<Pca>,
    learner_for<DecisionTree>, learner_for<Bagging>,         learner_for<Forest>,
    learner_for<Boosting>,
};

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
                                  suggestion(method, names), listed(names, 100)));
}

std::unique_ptr<Model> load_model(const Record& record, const std::string& source) {
    if (!record.contains("method")) {
        throw input_error(source + " holds no model. Name a file that 'shoal fit' wrote");
    }
    try {
        Schema schema;
        Archive archive = Archive::loading_from(record);
        schema.serialize(archive);
        return make_learner(record.get<std::string>("method"))->load(record, std::move(schema));
    } catch (const Error& error) {
        throw input_error(fmt::format("the model in {} is damaged: {}", source, error.what()));
    }
}

}  // namespace shoal
