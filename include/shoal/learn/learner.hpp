#pragma once

#include <memory>

#include "shoal/core/options.hpp"
#include "shoal/learn/objective.hpp"
#include "shoal/learn/plots.hpp"
#include "shoal/learn/row_sample.hpp"
#include "shoal/learn/summary.hpp"
#include "shoal/released.hpp"
#include "shoal/run/context.hpp"
#include "shoal/table/row_map.hpp"

namespace shoal {

/// What the program and the shared tests know of a method.
struct Traits {
    std::string_view name;
    std::string_view purpose;  ///< One line, for the help
    std::string_view example;  ///< Options for a first try
    bool takes_missing = false;
    bool takes_categories = false;
    bool needs_target = false;
    Partition::Blocks predicts_in = Partition::Blocks::usual;
    bool always_regresses = false;
    /// What the `row_loss` of a method with no target is. Empty if it has none.
    std::string_view loss;

    /// Whether its first output can be the features of another method.
    enum class Step : std::uint8_t {
        no,
        learned,
        fixed  ///< It learns nothing from rows, so one fit may serve all folds
    };
    Step step = Step::no;
    bool fills_missing = false;
    bool makes_doubles = false;   ///< Also of single precision
    bool plots_features = false;  ///< Whether its report needs those of the sampled rows

    bool reads_target =
        false;  ///< Whether a step may learn from a target, though the whole predicts none
    Index most_columns = std::numeric_limits<Index>::max();

    bool takes_any_columns = false;  ///< Whether its model has `predictor_of_column`

    // These three may depend on the options.
    bool takes_sparse = false;
    bool keeps_sparse = false;  ///< As a step: whether zeros stay zeros
    Objective objective;        ///< Of a regression. It chooses the scores, and the usual loss

    bool heeds_only_predicts = false;  ///< Whether a fold's fit gets `Context::only_predicts`
};

/// Throws an `Error` past the traits' `most_columns`.
void require_few_columns(const Traits& traits, const Schema& schema);

/// What a fit needs on a rank besides the table.
struct Footprint {
    Index bytes = 0;
    Index passes =
        2;  ///< Over the table. With no more than one, keeping it in memory gains nothing
    std::string_view advice;    ///< What to do if `bytes` is too much
    Index cache_bytes = 0;      ///< What it takes besides, if it has the room
    bool holds_table = false;   ///< Whether it then also loads the table itself
    bool has_shortcut = false;  ///< Whether `cross_validate` serves for the usual loss and folds
    Index shortcut_bytes = 0;   ///< What that keeps of one repeat, besides `bytes`

    /// What the shortcut takes for so many folds and candidates, if it grows with them.
    std::function<Index(Index folds, Index candidates)> bytes_for_folds;
};

/// A number besides the loss by which people choose between candidates, such as the BIC.
struct Criterion {
    std::string name;
    double value = 0;
    bool decides = false;  ///< Whether the candidate with the highest is the best

    void serialize(Archive& archive) {
        archive("name", name);
        archive("value", value);
        archive("decides", decides);
    }
};

/// One candidate's cross-validation, from a method that has a shortcut for it.
struct Trial {
    Vector errors;        ///< The method's usual loss, on each fold
    std::string failure;  ///< If it could not be fitted
    RowMap out_of_fold;   ///< Predicts each row of the table from the first fold that tests it
};

/// Whether an error rules out one candidate only. A fault in reading the table, a damaged
/// checkpoint or a full disk ends the job.
bool is_fault_of_candidate(const Error& error);

/// How a model that can predict any of its columns does so for one table of new rows.
struct TargetedPredictor {
    Schema schema;  ///< The columns to read, and the target
    RowMap map;
};

/// A fit's whole answer, to pass through `in_one_step` or from the root.
template <class Fields>
struct WithMetrics {
    Fields model;
    Record metrics;

    void serialize(Archive& archive) {
        archive("model", model);
        archive("metrics", metrics);
    }
};

class Folds;

/// A fitted model of any method.
class Model {
public:
    Model(const Traits& traits, Schema schema) : traits_(traits), schema_(std::move(schema)) {}
    Model(const Model&) = delete;
    Model& operator=(const Model&) = delete;
    virtual ~Model() = default;

    /// With steps, those of the whole.
    const Traits& traits() const { return traits_; }
    std::string_view method() const { return traits_.name; }

    /// The columns that it was fitted on.
    const Schema& schema() const { return schema_; }

    /// The contents of `/model`. `load_model` takes it back.
    Record save() const;

    // The maps refer to the model, which must outlive them. Their real outputs have this precision.
    // A method that lacks one throws an `Error`.

    /// From rows with the model's columns to predictions, clusters or scores, within `memory`
    /// bytes. One rank can apply the map to any block by itself, unless the model is spread.
    virtual RowMap predictor(Precision precision, Index memory) const = 0;

    /// Collective. The same outputs, for one table's rows. The ranks may then share the model, so
    /// that none needs all of it, and the map may be collective too.
    virtual RowMap predictor_for(const Table& /*table*/, Precision precision, Index memory) const {
        return predictor(precision, memory);
    }

    /// The outputs for the table that it has just been fitted on: a forest's are out-of-bag.
    virtual RowMap training_predictor(Precision precision, Index memory) const = 0;

    /// For a model that can predict any of its columns from any others, such as a Bayesian network.
    /// `columns` are those of the new rows, and `target` may be empty.
    virtual std::optional<TargetedPredictor> predictor_of_column(
        const std::string& /*target*/, const std::vector<std::string>& /*columns*/) const {
        return std::nullopt;
    }

    /// The first release's name for that.
    std::optional<TargetedPredictor> aim_at(const std::string& target,
                                            const std::vector<std::string>& columns) const {
        return predictor_of_column(target, columns);
    }

    /// As a step: a map whose one output is the next method's features.
    virtual RowMap transformer(Precision precision) const { return predictor(precision, 0); }

    /// From scores back to the model's columns. `scores` is the number of columns that it is given.
    virtual RowMap inverse(Precision precision, Index scores) const = 0;

    /// From row numbers alone to rows `X` that are drawn from the model.
    virtual RowMap sampler(Precision precision, const Random& random) const = 0;

    /// For a method with no target: one double for each row, which `Traits::loss` names.
    virtual RowMap row_loss(Precision precision, Index memory) const = 0;

    /// Collective. Its criteria for a choice between candidates. `table` and `metrics` are those of
    /// its fit.
    virtual std::vector<Criterion> appraise(const Context& context, const Table& table,
                                            const Record& metrics) const = 0;
    /// As a step: the columns that its transformer makes.
    virtual std::vector<Column> step_columns() const = 0;

    virtual void summarize(const Record& metrics, Summary& summary) const = 0;

    /// What a report shows of it, besides the scores that all supervised methods share.
    virtual void plot(const Record& metrics, const RowSample& sample, Plots& plots) const = 0;
    /// All that `save` stores besides the method and the schema.
    virtual void save_fields(Archive& archive) const = 0;

private:
    Traits traits_;
    Schema schema_;
};

/// The columns of a model that `Model::save` has stored.
Schema saved_schema(const Record& saved);

/// A method with its options, behind one interface. `LearnerFor` makes one from a method's struct.
class Learner {
public:
    Learner() = default;
    Learner(const Learner&) = delete;
    Learner& operator=(const Learner&) = delete;
    virtual ~Learner() = default;

    /// Another with the same options.
    virtual std::unique_ptr<Learner> clone() const = 0;

    virtual Traits traits() const = 0;

    /// Bound to this learner: setting one changes its next fit.
    virtual const OptionList& options() const = 0;

    /// Checks the options against the table's shape, and reads none of its rows.
    virtual Footprint footprint(const Table& table) const = 0;

    /// Collective. Every rank gets the same model and metrics.
    virtual std::unique_ptr<Model> fit(Context& context, const Table& table,
                                       Record& metrics) const = 0;

    /// Collective. A trial for each candidate, which are clones of this learner with other
    /// options; or none, if fitting each on each fold is the only way.
    virtual std::vector<Trial> cross_validate(Context& context, const Table& table,
                                              const Folds& folds,
                                              std::span<const Learner* const> candidates) const = 0;

    /// As a step: the columns that it would make of these, or more where only a fit can tell.
    virtual std::vector<Column> step_columns(const Schema& schema) const = 0;

    virtual std::unique_ptr<Model> load(const Record& fields, Schema schema) const = 0;
};

/// Collective. The context for a learner's fit, with the least spare memory of any rank. Throws an
/// `Error` if the ranks differ in the method, its options, the seed or the table's shape.
Context agreed(Context context, const Learner& learner, const Table& table);

}  // namespace shoal
