#include "methods/row_outputs.hpp"

namespace shoal {
namespace {

/// The outputs besides the predictions of a supervised method, and the `features` of a plain step.
std::vector<std::string> special_outputs(std::string_view method) {
    static const std::map<std::string_view, std::vector<std::string>> outputs{
        {"kmeans", {"cluster", "distance"}},
        {"gmm", {"cluster", "probability", "log_density"}},
        {"hclust", {"cluster"}},
        {"pca", {"scores"}},
        {"kpca", {"scores"}},
        {"mds", {"scores"}},
        {"factor", {"scores"}},
        {"lda", {"scores"}},
        {"histogram", {"log_density"}},
        {"kde", {"log_density"}},
        {"bayesnet", {"log_density"}}};
    const auto found = outputs.find(method);
    return found == outputs.end() ? std::vector<std::string>() : found->second;
}

}  // namespace

std::vector<std::string> row_output_names(const Traits& traits, const Schema& schema) {
    std::vector<std::string> names = special_outputs(traits.name);
    if (traits.needs_target) {
        if (schema.classes() > 0) names.insert(names.begin(), "probability");
        names.insert(names.end(), {"prediction", "target"});
        if (schema.weighted) names.emplace_back("row_weight");
    } else if (names.empty() && traits.step != Traits::Step::no) {
        names.emplace_back("features");
    }
    return names;
}

bool makes_clusters(std::string_view method) {
    return std::ranges::count(special_outputs(method), "cluster") > 0;
}

}  // namespace shoal
