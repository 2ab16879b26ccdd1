#pragma once

#include <concepts>

#include "shoal/learn/learner.hpp"

namespace shoal {

/// What a method provides: a plain struct of static functions. `CONTRIBUTING.md` walks through one.
/// It may add `inverse` and `sampler`, with the parameters that they have in `Model` after its own
/// model.
template <class M>
concept Method = requires(typename M::Options& options, typename M::Model& model, OptionList& list,
                          Archive& archive, Context& context, const Table& table, Record& metrics,
                          const Schema& schema, Summary& summary) {
    options.describe(list);
    model.serialize(archive);
    { model.fits(schema) } -> std::same_as<bool>;  // whether a loaded one is sound
    { M::traits() } -> std::same_as<Traits>;
    { M::footprint(table, options) } -> std::same_as<Footprint>;
    { M::fit(context, table, options, metrics) } -> std::same_as<typename M::Model>;
    { M::predictor(model, Precision{}, Index{}) } -> std::same_as<RowMap>;
    M::summarize(model, schema, metrics, summary);
};

template <Method M>
class ModelFor final : public Model {
public:
    ModelFor(typename M::Model fields, Schema schema)
        : Model(M::traits().name, std::move(schema)), fields_(std::move(fields)) {}

    const typename M::Model& fields() const { return fields_; }

    RowMap predictor(Precision precision, Index memory) const override {
        return M::predictor(fields_, precision, memory);
    }

    RowMap training_predictor(Precision precision, Index memory) const override {
        if constexpr (requires { fields_.training_predictor; }) {
            if (fields_.training_predictor) return *fields_.training_predictor;
        }
        return predictor(precision, memory);
    }

    RowMap inverse(Precision precision, Index scores) const override {
        if constexpr (requires { M::inverse(fields_, precision, scores); }) {
            return M::inverse(fields_, precision, scores);
        } else {
            throw input_error("a model of " + std::string(method()) + " has no --inverse");
        }
    }

    RowMap sampler(Precision precision, const Random& random) const override {
        if constexpr (requires { M::sampler(fields_, precision, random); }) {
            return M::sampler(fields_, precision, random);
        } else {
            throw input_error("a model of " + std::string(method()) +
                              " is no density, so rows cannot be drawn from it. Fit gmm for that");
        }
    }

    void summarize(const Record& metrics, Summary& summary) const override {
        M::summarize(fields_, schema(), metrics, summary);
    }

private:
    void save_fields(Archive& archive) const override {
        const_cast<typename M::Model&>(fields_).serialize(archive);  // saving changes nothing
    }

    typename M::Model fields_;
};

template <Method M>
class LearnerFor final : public Learner {
public:
    LearnerFor() { options_.describe(list_); }

    Traits traits() const override { return M::traits(); }
    const OptionList& options() const override { return list_; }
    Footprint footprint(const Table& table) const override { return M::footprint(table, options_); }

    std::unique_ptr<Model> fit(Context& context, const Table& table,
                               Record& metrics) const override {
        footprint(table);
        return std::make_unique<ModelFor<M>>(M::fit(context, table, options_, metrics),
                                             table.schema());
    }

    std::unique_ptr<Model> load(const Record& fields, Schema schema) const override {
        typename M::Model model;
        Archive archive = Archive::loading_from(fields);
        model.serialize(archive);
        if (!model.fits(schema)) throw input_error("its arrays do not fit together");
        return std::make_unique<ModelFor<M>>(std::move(model), std::move(schema));
    }

private:
    typename M::Options options_;
    OptionList list_;
};

}  // namespace shoal
