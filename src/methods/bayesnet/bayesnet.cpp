#include "shoal/methods/bayesnet.hpp"

#include <fmt/format.h>

#include <cmath>
#include <mutex>
#include <numeric>

#include "corpus/documents.hpp"
#include "io/source/open_source.hpp"
#include "learn/memory_plan.hpp"
#include "learn/scores.hpp"
#include "methods/bayesnet/bif.hpp"
#include "methods/bayesnet/inference.hpp"
#include "methods/bayesnet/observations.hpp"
#include "shoal/core/text.hpp"

namespace shoal {
namespace {

using bayesnet::Observations;

BeliefNetwork graph_of(const BayesNet::Options& options, const Schema& schema) {
    if (options.network.empty())
        throw input_error(
            "bayesnet needs --network, a BIF file with the variables and their parents");
    if (is_hdf5(options.network))
        throw input_error("--network needs a BIF file. 'shoal export' makes one of a result");
    BeliefNetwork network =
        bayesnet::parse_bif(words::whole_text(options.network, ""), options.network);
    if (const Observations observations(network, schema); !observations.absent().empty())
        throw input_error(
            fmt::format("the table has no column for these variables of {}: {}. Its columns are {}",
                        options.network, listed(observations.absent()), listed(schema.names())));
    return network;
}

std::vector<Index> table_starts(const BeliefNetwork& network) {
    std::vector<Index> starts{0};
    for (const BeliefNetwork::Variable& variable : network.variables)
        starts.push_back(starts.back() + std::ssize(variable.table.values()));
    return starts;
}

/// Builds the cluster tree on first use. Rows without missing values never need it, and for a large
/// graph it may be too big to build.
class LazyInference {
public:
    explicit LazyInference(const BeliefNetwork& network) : network_(network) {}

    const bayesnet::Inference& get() {
        const std::lock_guard lock(mutex_);
        if (!inference_) inference_.emplace(network_);
        return *inference_;
    }

private:
    const BeliefNetwork& network_;
    std::mutex mutex_;
    std::optional<bayesnet::Inference> inference_;
};

/// The log-probability of the values of `variables` given their parents' values. Nothing if any of
/// those values is unobserved.
std::optional<double> log_product(const BeliefNetwork& network, std::span<const Index> variables,
                                  std::span<const Index> values) {
    double sum = 0;
    for (const Index v : variables) {
        const Index row = network.row_of(v, values);
        if (row < 0 || values[v] < 0) return std::nullopt;
        sum += std::log(network.variables[v].table(row, values[v]));
    }
    return sum;
}

RowMap log_probabilities(const BeliefNetwork& network, const Schema& schema, const char* name,
                         double sign) {
    const auto inference = std::make_shared<LazyInference>(network);
    return {{{name}},
            [=, &network, observations = Observations(network, schema),
             all = network.causal_order()](const Block& block, const RowOutputs& out) {
                std::vector<Index> values(network.size());
                for (Index i = 0; i < block.rows(); ++i) {
                    observations.read(block, i, values);
                    const auto known = log_product(network, all, values);
                    out.get<double>(0)[i] =
                        sign * (known ? *known : inference->get().log_probability(values));
                }
            }};
}

/// The posterior of the variable `families[0]`, whose children are the rest of `families`. Needs no
/// inference if its Markov blanket is observed. NaN if the row has probability 0.
Vector belief_of(const BeliefNetwork& network, std::span<const Index> families,
                 std::span<Index> values, LazyInference& inference) {
    const Index target = families.front();
    Vector logs;
    for (values[target] = 0; values[target] < network.values_of(target); ++values[target]) {
        const auto known = log_product(network, families, values);
        if (known) {
            logs.push_back(*known);
            continue;
        }
        values[target] = -1;
        const std::vector<Vector> all = inference.get().beliefs(values);
        return all.empty() ? Vector(network.values_of(target), NAN) : all[target];
    }
    softmax(logs.data(), std::ssize(logs));
    return logs;
}

}  // namespace

void BayesNet::Options::describe(OptionList& options) {
    options.text("network", network, "A BIF file with the graph. Its probabilities are not used")
        .called("FILE")
        .names_a_file();
    options.real("prior", prior, "What to add to each count").at_least(0).at_most(1e15);
}

Traits BayesNet::traits() {
    return {.name = "bayesnet",
            .purpose = "The tables of a Bayesian network, by counting",
            .example = "--network alarm.bif --prior 1",
            .takes_missing = true,
            .takes_categories = true,
            .loss = "negative log-probability",
            .reads_target = true,
            .takes_any_columns = true};
}

Footprint BayesNet::footprint(const Table& table, const Options& options) {
    const Index size = table_starts(graph_of(options, table.schema())).back();
    return {reduction_bytes(table, size) + 40 * size, 1};
}

BayesNet::Model BayesNet::fit(Context& context, const Table& table, const Options& options,
                              Record& metrics) {
    BeliefNetwork network =
        table.communicator().from_root([&] { return graph_of(options, table.schema()); });
    const Observations observations(network, table.schema());
    const std::vector<Index> starts = table_starts(network);
    const Vector counts = reduce(table, starts.back(), [&](const Block& block, Partial partial) {
        std::vector<Index> values(network.size());
        for (Index i = 0; i < block.rows(); ++i) {
            observations.read(block, i, values);
            for (Index v = 0; v < network.size(); ++v) {
                const Index row = network.row_of(v, values);
                if (row >= 0 && values[v] >= 0)
                    partial[starts[v] + row * network.values_of(v) + values[v]] += block.weight(i);
            }
        }
    });
    if (std::ranges::max(counts) == 0)
        throw input_error("no row has a weight above zero and a value of any variable");

    for (const BeliefNetwork::Variable& variable : network.variables) {
        for (const char* mark : {"NA", "NaN", "?"}) {
            if (std::ranges::count(variable.values, mark) > 0)
                context.log.warn(
                    fmt::format("in a text table, the value {} of {} is read as missing. Rename it",
                                mark, variable.name));
        }
    }
    double log_likelihood = 0;
    std::vector<std::string> unseen;
    const double* own = counts.data();
    for (Index v = 0; v < network.size(); ++v) {
        Matrix& shares = network.variables[v].table;
        const auto values = static_cast<double>(shares.columns());
        for (Index row = 0; row < shares.rows(); ++row, own += shares.columns()) {
            const double total =
                std::accumulate(own, own + shares.columns(), values * options.prior);
            if (total == 0)
                unseen.push_back(network.variables[v].name + ' ' +
                                 bayesnet::setting_of(network, v, row));
            for (Index value = 0; value < shares.columns(); ++value) {
                shares(row, value) =
                    total > 0 ? std::min(1.0, (own[value] + options.prior) / total) : 1 / values;
                log_likelihood += own[value] > 0 ? own[value] * std::log(shares(row, value)) : 0;
            }
        }
    }
    if (!unseen.empty())
        context.log.warn(
            fmt::format("no row has these values of the parents, so all values count as equally "
                        "likely there: {}",
                        listed(unseen, 5)));
    metrics.set("log_likelihood", log_likelihood);
    metrics.set("unseen_settings", std::ssize(unseen));
    return {std::move(network)};
}

RowMap BayesNet::predictor(const Model& model, const Schema& schema, Precision /*precision*/,
                           Index /*memory*/) {
    return log_probabilities(model.network, schema, "log_density", 1);
}

RowMap BayesNet::row_loss(const Model& model, const Schema& schema, Precision /*precision*/) {
    return log_probabilities(model.network, schema, "loss", -1);
}

std::optional<TargetedPredictor> BayesNet::predictor_of_column(
    const Model& model, const Schema& schema, const std::string& target,
    const std::vector<std::string>& columns) {
    const BeliefNetwork& network = model.network;
    const std::string name = target.empty() && schema.target ? schema.target->name : target;
    TargetedPredictor targeted{.schema = {.named = true}};
    for (const BeliefNetwork::Variable& variable : network.variables) {
        if (variable.name == name || std::ranges::count(columns, variable.name) == 0) continue;
        const auto fitted = std::ranges::find(schema.features, variable.name, &Column::name);
        Column& column = targeted.schema.features.emplace_back(Column{variable.name});
        if (fitted != schema.features.end() && !fitted->is_category()) continue;
        column.levels = variable.values;
        for (const std::string& value : variable.values) column.levels.push_back('\'' + value);
    }
    if (targeted.schema.features.empty())
        throw input_error(fmt::format("the table has no column for any variable of the network{}",
                                      name.empty() ? "" : " but the target"));
    if (name.empty()) {
        targeted.map = log_probabilities(network, targeted.schema, "log_density", 1);
        return targeted;
    }
    std::vector<Index> families{network.find(name)};
    for (Index v = 0; v < network.size(); ++v) {
        if (std::ranges::count(network.variables[v].parents, families[0]) > 0)
            families.push_back(v);
    }
    const std::vector<std::string>& values = network.variables[families[0]].values;
    std::vector<Index> order(values.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, in_natural_order,
                      [&](Index value) -> const std::string& { return values[value]; });
    targeted.map = {{raw_prediction(std::ssize(order))},
                    [=, &network, observations = Observations(network, targeted.schema),
                     inference = std::make_shared<LazyInference>(network)](const Block& block,
                                                                           const RowOutputs& out) {
                        std::vector<Index> known(network.size());
                        double* next = out.get<double>(0);
                        for (Index i = 0; i < block.rows(); ++i) {
                            observations.read(block, i, known);
                            const Vector belief = belief_of(network, families, known, *inference);
                            for (const Index value : order) *next++ = belief[value];
                        }
                    }};
    targeted.schema.target = {{name, {}}};
    for (const Index value : order) targeted.schema.target->levels.push_back(values[value]);
    return targeted;
}

RowMap BayesNet::sampler(const Model& model, Precision /*precision*/, const Random& random) {
    const BeliefNetwork& network = model.network;
    RowMap map;
    for (const BeliefNetwork::Variable& variable : network.variables)
        map.outputs.push_back({variable.name,
                               Type::text,
                               {},
                               std::max<Index>(1, std::ssize(std::ranges::max(
                                                      variable.values, {}, &std::string::size)))});
    map.apply = [=, &network, outputs = map.outputs, order = network.causal_order()](
                    const Block& block, const RowOutputs& out) {
        std::vector<Index> values(network.size());
        Vector cumulative;
        for (Index i = 0; i < block.rows(); ++i) {
            const Random row = random.stream(block.global_row(i));
            for (const Index v : order) {
                const auto shares = network.variables[v].table.row(network.row_of(v, values));
                cumulative.resize(shares.size());
                std::partial_sum(shares.begin(), shares.end(), cumulative.begin());
                values[v] = row.weighted(cumulative, v);
                store_text(network.variables[v].values[values[v]], outputs[v].text_width,
                           out.get(v), i);
            }
        }
    };
    return map;
}

}  // namespace shoal
