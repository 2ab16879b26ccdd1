#pragma once

#include <memory>

#include "shoal/core/options.hpp"
#include "shoal/learn/summary.hpp"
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
};

/// What a fit needs on a rank besides the table and any optional caches.
struct Footprint {
    Index bytes = 0;
    Index passes =
        2;  ///< Over the table. With no more than one, keeping it in memory gains nothing
    std::string_view advice;  ///< What to do if `bytes` is too much
};

/// A fitted model of any method.
class Model {
public:
    Model(std::string_view method, Schema schema) : method_(method), schema_(std::move(schema)) {}
    Model(const Model&) = delete;
    Model& operator=(const Model&) = delete;
    virtual ~Model() = default;

    std::string_view method() const { return method_; }

    /// The columns that it was fitted on.
    const Schema& schema() const { return schema_; }

    /// The contents of `/model`. `load_model` takes it back.
    Record save() const;

    // The maps refer to the model, which must outlive them. Their real outputs have this precision.
    // A method that lacks one throws an `Error`.

    /// From rows with the model's columns to predictions, clusters or scores, within `memory`
    /// bytes.
    virtual RowMap predictor(Precision precision, Index memory) const = 0;

    /// The outputs for the table that it has just been fitted on: a forest's are out-of-bag.
    virtual RowMap training_predictor(Precision precision, Index memory) const = 0;

    /// From scores back to the model's columns. `scores` is the number of columns that it is given.
    virtual RowMap inverse(Precision precision, Index scores) const = 0;

    /// From row numbers alone to rows `X` that are drawn from the model.
    virtual RowMap sampler(Precision precision, const Random& random) const = 0;

    virtual void summarize(const Record& metrics, Summary& summary) const = 0;

private:
    virtual void save_fields(Archive& archive) const = 0;

    std::string_view method_;
    Schema schema_;
};

/// A method with its options, behind one interface. `LearnerFor` makes one from a method's struct.
class Learner {
public:
    Learner() = default;
    Learner(const Learner&) = delete;
    Learner& operator=(const Learner&) = delete;
    virtual ~Learner() = default;

    virtual Traits traits() const = 0;

    /// Bound to this learner: setting one changes its next fit.
    virtual const OptionList& options() const = 0;

    /// Checks the options against the table's shape, and reads none of its rows.
    virtual Footprint footprint(const Table& table) const = 0;

    /// Collective. Every rank gets the same model and metrics.
    virtual std::unique_ptr<Model> fit(Context& context, const Table& table,
                                       Record& metrics) const = 0;

    virtual std::unique_ptr<Model> load(const Record& fields, Schema schema) const = 0;
};

}  // namespace shoal
