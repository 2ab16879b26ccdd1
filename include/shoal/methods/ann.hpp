#pragma once

#include "shoal/learn/abilities.hpp"

namespace shoal {

/// A neural network with one hidden layer of sigmoid units.
struct NeuralNetwork {
    enum class Loss : std::uint8_t { deviance, brier };

    struct Options {
        Index hidden = 20;
        std::optional<double> decay;
        Index epochs = 200;
        Index restarts = 1;
        Loss loss = Loss::deviance;
        std::optional<double> rate;
        std::optional<double> validation;
        Index patience = 20;
        std::string group;

        void describe(OptionList& options);
    };

    /// outputs = (σ(z A + a) - ½) B + b, where z = (terms - center) / scale. For classes a softmax
    /// follows.
    struct Model {
        Vector center;
        Vector scale;
        Matrix hidden_weights;  // (terms + 1) x hidden: A, and then a
        Matrix output_weights;  // (hidden + 1) x outputs: B, and then b

        void serialize(Archive& archive);
        bool fits(const Schema& schema) const;
    };

    static Traits traits();
    static Footprint footprint(const Table& table, const Options& options);
    static Model fit(Context& context, const Table& table, const Options& options, Record& metrics);
    static RowMap predictor(const Model& model, const Schema& schema, Precision precision,
                            Index memory);
    static void summarize(const Model& model, const Schema& schema, const Record& metrics,
                          Summary& summary);
    static void plot(const Model& model, const Schema& schema, const Record& metrics,
                     const RowSample& sample, Plots& plots);
};
static_assert(HasPlots<NeuralNetwork>);

}  // namespace shoal
