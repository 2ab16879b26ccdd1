#include "shoal/learn/cross_validation.hpp"

#include <fmt/format.h>

#include "learn/scores.hpp"
#include "learn/validation/candidate_results.hpp"
#include "learn/validation/group_plan.hpp"
#include "learn/validation/nested.hpp"
#include "shoal/core/text.hpp"

namespace shoal {
namespace {

constexpr Index most_fold_errors = Index{1} << 24;

/// The best candidate's model, which also knows the folds of the rows that it was fitted on.
class ChosenModel final : public Model {
public:
    ChosenModel(std::unique_ptr<Model> model, std::shared_ptr<const Folds> folds,
                std::optional<RowMap> out_of_fold)
        : Model(model->traits(), model->schema()),
          model_(std::move(model)),
          folds_(std::move(folds)),
          out_of_fold_(std::move(out_of_fold)) {}

    RowMap training_predictor(Precision precision, Index memory) const override {
        RowMap map = out_of_fold_ ? *out_of_fold_ : model_->training_predictor(precision, memory);
        map.apply = [folds = folds_, output = std::ssize(map.outputs),
                     apply = std::move(map.apply)](const Block& block, const RowOutputs& out) {
            apply(block, out);
            folds->find_first_folds(block, out.get<std::int32_t>(output));
        };
        map.outputs.push_back({"fold", Type::i32});
        return map;
    }

    void summarize(const Record& metrics, Summary& summary) const override {
        summarize_validation(*model_, metrics, summary);
    }

    void plot(const Record& metrics, const RowSample& sample, Plots& plots) const override {
        plot_validation(*model_, metrics, sample, plots);
    }

    RowMap predictor(Precision precision, Index memory) const override {
        return model_->predictor(precision, memory);
    }
    RowMap predictor_for(const Table& table, Precision precision, Index memory) const override {
        return model_->predictor_for(table, precision, memory);
    }
    RowMap inverse(Precision precision, Index scores) const override {
        return model_->inverse(precision, scores);
    }
    RowMap sampler(Precision precision, const Random& random) const override {
        return model_->sampler(precision, random);
    }
    RowMap row_loss(Precision precision, Index memory) const override {
        return model_->row_loss(precision, memory);
    }
    std::vector<Column> step_columns() const override { return model_->step_columns(); }
    void save_fields(Archive& archive) const override { model_->save_fields(archive); }
    std::vector<Criterion> appraise(const Context& context, const Table& table,
                                    const Record& metrics) const override {
        return model_->appraise(context, table, metrics.group("fit"));
    }

private:
    std::unique_ptr<Model> model_;
    std::shared_ptr<const Folds> folds_;
    std::optional<RowMap> out_of_fold_;
};

/// Collective. The outcomes of each candidate on each fold, a candidate at a time.
std::vector<Outcome> fit_each(const Context& context, const Validation& validation,
                              const Folds& folds, TaskStore& store) {
    TaskList list{.noun = "fit", .make_runner = [&](const Table& table, ResidentTable* resident) {
                      return std::make_unique<FoldFitter>(
                          validation, table, resident,
                          &table == &validation.table
                              ? folds
                              : Folds(table, validation.options.folds, validation.fold_random));
                  }};
    const Index candidates = validation.grid.size();
    require_few_fits(candidates * folds.count(),
                     fmt::format("{} for each of {}", counted(folds.count(), "fold"),
                                 counted(candidates, "candidate")));
    list.add_grid(0, candidates, folds.count(), folds.shown());
    return list.run(context, validation, store);
}

/// The traits that depend on options, as they must be to suit every candidate.
struct GridTraits {
    bool takes_sparse = true;
    bool always_regresses = false;
    std::optional<Objective> objective;  ///< If the grid gives all the same one of its own
};

GridTraits traits_of_grid(const Learner& learner, const ParameterGrid& grid,
                          std::optional<Loss> loss) {
    GridTraits traits;
    const Objective given = learner.traits().objective;
    const Objective first = grid.learner(0).traits().objective;
    bool shares_objective = true;
    for (Index i = 0; i < grid.size(); ++i) {
        const Traits own = grid.learner(i).traits();
        traits.takes_sparse = traits.takes_sparse && own.takes_sparse;
        traits.always_regresses = traits.always_regresses || own.always_regresses;
        shares_objective = shares_objective && own.objective == first;
    }
    if (shares_objective && first != given) traits.objective = first;
    if (loss == Loss::pinball && !shares_objective && given.kind != Objective::Kind::quantile)
        throw input_error(
            "--loss pinball needs one quantile, and the candidates differ in their objective. Name "
            "the quantile to score them by with --objective quantile:Q");
    return traits;
}

class CrossValidation final : public Learner {
public:
    CrossValidation(std::unique_ptr<Learner> learner, ValidationOptions options)
        : learner_(std::move(learner)), options_(std::move(options)) {
        options_.describe(list_);
        if (options_.layout == ValidationOptions::Layout::sharded &&
            learner_->options().find("layout") != nullptr)
            learner_->options().set("layout", "sharded");
        // A method that sets rows aside within its fit must keep the same groups together.
        if (!options_.folds.group.empty() && learner_->options().find("group") != nullptr)
            learner_->options().set("group", options_.folds.group);
        for (const Option& option : learner_->options().all())
            list_.include(option, list_.find(option.key()) == nullptr
                                      ? option.key()
                                      : fmt::format("{}.{}", traits().name, option.key()));
        // A bad grid is refused here, before any data is read.
        of_grid_ =
            traits_of_grid(*learner_, ParameterGrid(options_.grid, *learner_), options_.loss);
    }

    std::unique_ptr<Learner> clone() const override {
        return std::make_unique<CrossValidation>(learner_->clone(), options_);
    }
    Traits traits() const override {
        Traits traits = learner_->traits();
        traits.takes_sparse = of_grid_.takes_sparse;
        traits.always_regresses = traits.always_regresses || of_grid_.always_regresses;
        traits.objective = of_grid_.objective.value_or(traits.objective);
        return traits;
    }
    const OptionList& options() const override { return list_; }

    Footprint footprint(const Table& table) const override {
        const ParameterGrid grid(options_.grid, *learner_);
        loss_for(traits(), table.schema(), options_.loss);
        const Index folds = options_.folds.count_for(table);
        if (folds > most_fold_errors / grid.size()) {
            throw input_error(
                fmt::format("{} for each of {} are more than {} errors to keep. Use fewer folds",
                            counted(folds, "fold"), counted(grid.size(), "candidate"),
                            format_count(most_fold_errors)));
        }
        Footprint footprint = candidates_footprint(grid, table, table.partition().ranks());
        footprint.bytes += 32 * folds * grid.size();
        footprint.passes = 0;
        footprint.holds_table = true;  // to sort its rows by fold
        const bool uses_shortcut = expects_shortcut(grid, table, options_);
        Index for_groups = 0;
        if (uses_shortcut) {
            footprint.bytes += bytes_for_shortcut(footprint, grid, table, options_.folds);
        } else {
            for_groups = group_bytes(grid, table, options_, {folds * grid.size(), grid.size()});
        }
        if (options_.nested) {
            const Footprint nested = nested_footprint(grid, table, options_);
            footprint.bytes += nested.bytes;
            for_groups = std::max(for_groups, nested.cache_bytes);
        }
        footprint.cache_bytes += for_groups;
        return footprint;
    }

    std::unique_ptr<Model> fit(Context& outer, const Table& source,
                               Record& metrics) const override {
        Context context = agreed(outer, *this, source);
        footprint(source);
        std::optional<ResidentTable> resident;
        if (const Index bytes = ResidentTable::bytes_for(source); bytes <= context.spare_memory) {
            const PassProgress progress(context.log, source.team(), "reading");
            resident.emplace(source);
            context.spare_memory -= bytes;
        }
        const Table& table = resident ? *resident : source;
        const ParameterGrid grid(options_.grid, *learner_);
        const Random fold_random = context.random.stream("folds");
        const auto folds = std::make_shared<const Folds>(table, options_.folds, fold_random);
        const std::optional<LossFunction> loss = loss_for(traits(), table.schema(), options_.loss);
        const Validation validation{
            grid, options_, loss, table, resident ? &*resident : nullptr, fold_random};

        // This comes first, so that its memory is free again for what the result must keep.
        std::optional<NestedValidation> nested;
        if (options_.nested) nested.emplace(context, validation, grid.size() * folds->count());

        std::vector<Outcome> fits;  // all of them, or none
        const Loop loop(context, "cross-validation", fits, 1);
        std::optional<TaskStore> store;
        std::optional<CandidateResults> results =
            CandidateResults::by_shortcut(context, validation, table, *folds);
        if (!results) {
            store.emplace(context);
            if (fits.empty()) fits = fit_each(context, validation, *folds, *store);
            results =
                CandidateResults::of_fits(fits, *store, validation, table, *folds, context.log);
        }
        const Index best =
            rank_candidates(grid, results->candidate_scores, folds->weights_of_single_rows(table),
                            options_.rule, context.log, metrics);
        warn_of_grid_edges(grid, metrics, context.log);
        if (nested) nested->report(metrics, context.log);
        metrics.set("folds", folds->name());
        metrics.set("loss",
                    loss ? std::string(name_of(*loss)) : fmt::format("mean {}", traits().loss));

        Record own;
        std::unique_ptr<Model> model = grid.learner(best).fit(context, table, own);
        metrics.put_group("fit", own);
        std::optional<RowMap> out_of_fold;
        if (loss) out_of_fold = results->out_of_fold(best);
        if (out_of_fold)
            score_table(table, *out_of_fold, "out-of-fold", metrics,
                        {.objective = model->traits().objective});
        return std::make_unique<ChosenModel>(std::move(model), folds, std::move(out_of_fold));
    }

    std::vector<Trial> cross_validate(
        Context& /*context*/, const Table& /*table*/, const Folds& /*folds*/,
        std::span<const Learner* const> /*candidates*/) const override {
        return {};
    }
    std::vector<Column> step_columns(const Schema& schema) const override {
        return learner_->step_columns(schema);
    }
    std::unique_ptr<Model> load(const Record& fields, Schema schema) const override {
        return learner_->load(fields, std::move(schema));
    }

private:
    std::unique_ptr<Learner> learner_;
    ValidationOptions options_;
    OptionList list_;
    GridTraits of_grid_;
};

}  // namespace

void ValidationOptions::describe(OptionList& options) {
    folds.describe(options);
    options
        .list("grid", grid,
              "Values to try for an option, such as k=2..10 or poly.degree=1,2,3. Repeatable")
        .called("KEY=A,B");
    describe_loss(options, loss,
                  "What to minimise; for a score such as auc, 1 minus the score. Default: error "
                  "for classes, and else "
                  "mse or the loss of --objective");
    options.choice("rule", rule, {"best", "one-se"},
                   "With one-se, the first candidate within one standard error of the best wins");
    options
        .integer("nested", nested,
                 "Also repeat the whole choice inside this many outer folds, for an error that the "
                 "choice does not flatter")
        .at_least(2)
        .at_most(1e4)
        .called("K");
    options
        .choice("layout", layout, {"auto", "replicated", "sharded"},
                "Whether groups of ranks each take a copy of the table and some of the fits, or "
                "all ranks take each fit in turn")
        .changes_no_result();
}

std::unique_ptr<Learner> cross_validated(std::unique_ptr<Learner> learner,
                                         ValidationOptions options) {
    return std::make_unique<CrossValidation>(std::move(learner), std::move(options));
}

}  // namespace shoal
