#pragma once

#include "shoal/learn/abilities.hpp"

namespace shoal {

/// Discrete variables, each with a table of its probabilities given its parents.
struct BeliefNetwork {
    struct Variable {
        std::string name;
        std::vector<std::string> values;
        std::vector<Index> parents;
        Matrix table;  ///< A row for each setting of the parents, with the last varying fastest

        void serialize(Archive& archive);
    };

    std::vector<Variable> variables;

    Index size() const { return std::ssize(variables); }
    Index values_of(Index variable) const { return std::ssize(variables[variable].values); }
    /// The index of the variable with this name. If there is none, throws an `Error` that lists the
    /// known names.
    Index find(const std::string& name) const;

    /// The row of a variable's table that its parents' `values` select, or -1 if a parent is
    /// unobserved (has the value -1).
    Index row_of(Index variable, std::span<const Index> values) const;

    /// Parents before their children. Variables on or below a cycle are left out.
    std::vector<Index> causal_order() const;
    bool is_sound() const;

    void serialize(Archive& archive) { archive("variables", variables); }
};

/// Learns the tables of a given graph by counting.
struct BayesNet {
    struct Options {
        std::string network;
        double prior = 0;

        void describe(OptionList& options);
    };
    struct Model {
        BeliefNetwork network;

        void serialize(Archive& archive) { network.serialize(archive); }
        bool fits(const Schema& /*schema*/) const { return network.is_sound(); }
    };

    static Traits traits();
    static Footprint footprint(const Table& table, const Options& options);
    static Model fit(Context& context, const Table& table, const Options& options, Record& metrics);
    /// The log-probability of each row's known values.
    static RowMap predictor(const Model& model, const Schema& schema, Precision precision,
                            Index memory);
    static std::optional<TargetedPredictor> predictor_of_column(
        const Model& model, const Schema& schema, const std::string& target,
        const std::vector<std::string>& columns);
    static constexpr auto aim_at = &predictor_of_column;  ///< Its name in the first release
    static RowMap row_loss(const Model& model, const Schema& schema, Precision precision);
    static RowMap sampler(const Model& model, Precision precision, const Random& random);
    static void summarize(const Model& model, const Schema& schema, const Record& metrics,
                          Summary& summary);
    static void plot(const Model& model, const Schema& schema, const Record& metrics,
                     const RowSample& sample, Plots& plots);
};
static_assert(PredictsAnyColumn<BayesNet> && HasRowLoss<BayesNet> && Density<BayesNet> &&
              HasPlots<BayesNet>);

}  // namespace shoal
