#pragma once

#include <concepts>

#include "shoal/learn/abilities.hpp"
#include "shoal/learn/weighted_rows.hpp"

namespace shoal {

/// What a method provides: a plain struct of static functions. `CONTRIBUTING.md` walks through one.
/// `abilities.hpp` lists what it may add.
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
    { M::predictor(model, schema, Precision{}, Index{}) } -> std::same_as<RowMap>;
    M::summarize(model, schema, metrics, summary);
    requires HasSoundAbilities<M>;
};

template <Method M, class Settings>
Traits traits_with([[maybe_unused]] const Settings& settings) {
    if constexpr (HasTraitsOf<M, Settings>) {
        return M::traits(settings);
    } else {
        return M::traits();
    }
}

template <Method M>
class ModelFor final : public Model {
public:
    ModelFor(typename M::Model fields, Schema schema)
        : Model(traits_with<M>(fields), std::move(schema)), fields_(std::move(fields)) {}

    const typename M::Model& fields() const { return fields_; }

    RowMap predictor(Precision precision, Index memory) const override {
        RowMap map = M::predictor(fields_, schema(), precision, memory);
        if (map.outputs.front().name != "features") return map;
        for (Column& column : step_columns())
            map.outputs.front().columns.push_back(std::move(column.name));
        return map;
    }

    RowMap predictor_for([[maybe_unused]] const Table& table, Precision precision,
                         Index memory) const override {
        if constexpr (SharesModel<M>) {
            return M::predictor_for(fields_, schema(), table, precision, memory);
        } else {
            return predictor(precision, memory);
        }
    }

    RowMap training_predictor(Precision precision, Index memory) const override {
        if constexpr (KeepsTrainingOutputs<M>) {
            if (fields_.training_predictor) return *fields_.training_predictor;
        }
        return predictor(precision, memory);
    }

    /// Collective. A fit may have kept its predictions for its own rows, as a forest does. This
    /// adds those for the rows of weight 0, which it never saw.
    void predict_unseen_rows([[maybe_unused]] const WeightedRows& rows,
                             [[maybe_unused]] Index memory) {
        if constexpr (KeepsTrainingOutputs<M>) {
            std::optional<RowMap>& own = fields_.training_predictor;
            if (!own || !traits().needs_target || rows.others() == nullptr) return;
            own = rows.on_all_rows(*own, predictor_for(*rows.others(), schema().precision, memory));
        }
    }

    std::optional<TargetedPredictor> predictor_of_column(
        [[maybe_unused]] const std::string& target,
        [[maybe_unused]] const std::vector<std::string>& columns) const override {
        if constexpr (PredictsAnyColumn<M>) {
            return M::predictor_of_column(fields_, schema(), target, columns);
        } else if constexpr (HasAimAt<M>) {
            return M::aim_at(fields_, schema(), target, columns);
        } else {
            return std::nullopt;
        }
    }

    RowMap transformer(Precision precision) const override {
        if constexpr (HasTransformer<M>) {
            return M::transformer(fields_, precision);
        } else {
            return predictor(precision, 0);
        }
    }

    RowMap inverse(Precision precision, Index scores) const override {
        if constexpr (Invertible<M>) {
            return M::inverse(fields_, schema(), precision, scores);
        } else {
            throw input_error(
                std::string(method()) +
                " has no inverse, so the model cannot give rows in the input's columns");
        }
    }

    RowMap sampler(Precision precision, const Random& random) const override {
        if constexpr (Density<M>) {
            return M::sampler(fields_, precision, random);
        } else {
            throw input_error(
                "a model of " + std::string(method()) +
                " is no density, so rows cannot be drawn from it. Fit gmm or kde for that");
        }
    }

    RowMap row_loss(Precision precision, Index /*memory*/) const override {
        if constexpr (HasRowLossOfModel<M>) {
            return M::row_loss(fields_, precision);
        } else if constexpr (HasRowLossOfSchema<M>) {
            return M::row_loss(fields_, schema(), precision);
        } else {
            throw input_error("a model of " + std::string(method()) + " has no loss");
        }
    }

    std::vector<Criterion> appraise([[maybe_unused]] const Context& context,
                                    [[maybe_unused]] const Table& table,
                                    [[maybe_unused]] const Record& metrics) const override {
        if constexpr (HasCriteria<M>) {
            return M::appraise(fields_, context, table, metrics);
        } else {
            return {};
        }
    }

    std::vector<Column> step_columns() const override {
        if constexpr (NamesColumns<M>) {
            return M::step_columns(fields_, schema());
        } else {
            return schema().features;
        }
    }

    void summarize(const Record& metrics, Summary& summary) const override {
        M::summarize(fields_, schema(), metrics, summary);
    }

    void plot([[maybe_unused]] const Record& metrics, [[maybe_unused]] const RowSample& sample,
              [[maybe_unused]] Plots& plots) const override {
        if constexpr (HasPlots<M>) M::plot(fields_, schema(), metrics, sample, plots);
    }

    void save_fields(Archive& archive) const override {
        const_cast<typename M::Model&>(fields_).serialize(archive);  // saving changes nothing
    }

private:
    typename M::Model fields_;
};

template <Method M>
class LearnerFor final : public Learner {
public:
    LearnerFor() { options_.describe(list_); }

    std::unique_ptr<Learner> clone() const override {
        auto other = std::make_unique<LearnerFor>();
        other->options_ = options_;
        return other;
    }

    Traits traits() const override { return traits_with<M>(options_); }
    const OptionList& options() const override { return list_; }
    Footprint footprint(const Table& table) const override {
        require_few_columns(M::traits(), table.schema());
        return M::footprint(table, options_);
    }

    std::unique_ptr<Model> fit(Context& given, const Table& table, Record& metrics) const override {
        Context context = agreed(given, *this, table);
        const auto fit_on = [&](const Table& rows) {
            footprint(rows);
            return std::make_unique<ModelFor<M>>(M::fit(context, rows, options_, metrics),
                                                 rows.schema());
        };
        if (traits().step == Traits::Step::fixed) return fit_on(table);
        const WeightedRows rows(table);
        auto model = fit_on(*rows);
        model->predict_unseen_rows(rows, context.spare_memory / 2);
        return model;
    }

    std::vector<Trial> cross_validate(
        [[maybe_unused]] Context& context, [[maybe_unused]] const Table& table,
        [[maybe_unused]] const Folds& folds,
        [[maybe_unused]] std::span<const Learner* const> candidates) const override {
        if constexpr (HasValidationShortcut<M>) {
            std::vector<typename M::Options> all;
            all.reserve(candidates.size());
            for (const Learner* candidate : candidates)
                all.push_back(dynamic_cast<const LearnerFor&>(*candidate).options_);
            return M::cross_validate(all, context, table, folds);
        } else {
            return {};
        }
    }

    std::vector<Column> step_columns(const Schema& schema) const override {
        if constexpr (ForeseesColumns<M>) {
            return M::step_columns(options_, schema);
        } else {
            return schema.features;
        }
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
