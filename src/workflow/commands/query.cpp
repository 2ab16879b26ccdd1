#include <fmt/format.h>

#include <cmath>

#include "methods/bayesnet/inference.hpp"
#include "shoal/core/text.hpp"
#include "workflow/command.hpp"
#include "workflow/commands/network_file.hpp"

namespace shoal::workflow {
namespace {

class Query final : public Command {
public:
    Query() {
        list_.list("given", given_, "The value of a variable. Repeatable").called("NAME=VALUE");
    }

    std::vector<OptionGroup> option_groups() const override { return {{OptionGroup::own, &list_}}; }

    void run(Job& job, Operands operands) override {
        if (!job.options().output.empty())
            throw input_error("query writes no file. Leave -o out, and see --json");
        job.require_output(paths_among(operands), Output::optional);
        const BeliefNetwork network = read_network(job.world(), operands.front());
        const std::vector<Index> evidence = evidence_for(network);
        std::vector<Vector> beliefs(network.size());
        Record metrics;
        job.world().on_root([&] {
            const bayesnet::Inference inference(network);
            beliefs = inference.beliefs(evidence);
            if (beliefs.empty())
                throw input_error(fmt::format(
                    "the evidence is impossible: in this network, {} has the probability 0",
                    join(given_, " with ")));
            metrics.set("log_evidence", inference.log_probability(evidence));
            metrics.set("polytree", inference.is_polytree());
        });

        Summary summary;
        std::vector<Summary::Cells> rows{{"variable", "value", "belief"}};
        for (Index v = 0; v < network.size(); ++v) {
            for (Index value = 0; value < std::ssize(beliefs[v]); ++value) {
                if (evidence[v] >= 0 && evidence[v] != value) continue;
                rows.push_back({value == 0 || evidence[v] >= 0 ? network.variables[v].name : "",
                                network.variables[v].values[value],
                                evidence[v] >= 0 ? "given" : format_real(beliefs[v][value])});
            }
        }
        summary.table(rows, "<");
        if (!given_.empty() && job.world().is_root())
            summary.line("The evidence has the log-probability " +
                         format_real(metrics.get<double>("log_evidence")));
        job.set_kind(ResultKind::beliefs);
        job.finish(summary, metrics, record_of(network, beliefs));
    }

private:
    /// An entry for each value of each variable.
    static Record record_of(const BeliefNetwork& network, const std::vector<Vector>& beliefs) {
        Words variables;
        Words values;
        Vector probabilities;
        for (Index v = 0; v < network.size(); ++v) {
            for (std::size_t value = 0; value < beliefs[v].size(); ++value) {
                variables.push_back(network.variables[v].name);
                values.push_back(network.variables[v].values[value]);
                probabilities.push_back(beliefs[v][value]);
            }
        }
        Record record;
        record.set("beliefs/variable", variables);
        record.set("beliefs/value", values);
        record.set("beliefs/probability", probabilities);
        return record;
    }

    std::vector<Index> evidence_for(const BeliefNetwork& network) const {
        std::vector<Index> evidence(network.size(), -1);
        for (const std::string& text : given_) {
            const std::size_t equals = text.find('=');
            if (equals == std::string::npos)
                throw input_error(fmt::format("--given is '{}', and must be NAME=VALUE", text));
            const Index v = network.find(text.substr(0, equals));
            const BeliefNetwork::Variable& variable = network.variables[v];
            const std::string name = text.substr(equals + 1);
            const Index value = std::ranges::find(variable.values, name) - variable.values.begin();
            if (value == network.values_of(v))
                throw input_error(fmt::format("--given: {} has no value '{}'. Its values are {}",
                                              variable.name, name, listed(variable.values)));
            if (evidence[v] >= 0 && evidence[v] != value)
                throw input_error(fmt::format("the evidence is impossible: {} is given two values",
                                              variable.name));
            evidence[v] = value;
        }
        return evidence;
    }

    Words given_;
    OptionList list_;
};

}  // namespace

CommandEntry query_command() {
    return {
        {.name = "query",
         .operands = "NETWORK",
         .purpose = "Gives the exact beliefs of a Bayesian network, from a BIF file or a result",
         .examples = "shoal query alarm.bif --given JohnCalls=True --given MaryCalls=True",
         .most_operands = 1},
        make_plain<Query>};
}

}  // namespace shoal::workflow
