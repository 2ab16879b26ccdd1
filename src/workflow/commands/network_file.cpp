#include "workflow/commands/network_file.hpp"

#include <fmt/format.h>

#include "corpus/documents.hpp"
#include "io/source/open_source.hpp"
#include "methods/bayesnet/bif.hpp"
#include "shoal/io/result_file.hpp"
#include "shoal/methods/learners.hpp"

namespace shoal::workflow {

BeliefNetwork read_network(const Communicator& ranks, const Data& operand) {
    const std::string path = name_of(operand);
    if (operand.paths() != nullptr && !ranks.from_root([&] { return is_hdf5(path); }))
        return ranks.from_root(
            [&] { return bayesnet::parse_bif(words::whole_text(path, ""), path); });
    const Record saved = read_operand(ranks, operand).model;
    if (const std::unique_ptr<Model> model = load_model(saved, path);
        model->method() != BayesNet::traits().name)
        throw input_error(
            fmt::format("{} holds a model of {}, and no Bayesian network", path, model->method()));
    return {saved.get<std::vector<BeliefNetwork::Variable>>("variables")};
}

bool is_bif_name(const std::string& path) {
    return path.ends_with(".bif") || path.ends_with(".BIF");
}

}  // namespace shoal::workflow
