#include "shoal/learn/cross_validation.hpp"

#include <fmt/format.h>

#include "learn/scores.hpp"
#include "learn/validation/fold_tasks.hpp"
#include "learn/validation/ranking.hpp"
#include "run/checkpoints.hpp"
#include "shoal/core/text.hpp"

namespace shoal {
namespace {

constexpr Index most_fold_errors = Index{1} << 24;
constexpr Index most_fits = 200'000;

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

/// The scores of all candidates, and the out-of-fold predictions of any one.
struct CandidateResults {
    std::vector<CandidateScore> candidate_scores;
    std::function<std::optional<RowMap>(Index candidate)> out_of_fold;
};

/// Shortcuts know no other loss for a fold.
bool is_usual(std::optional<LossFunction> loss, const Traits& traits, const Schema& schema) {
    return loss == loss_for(traits, schema, std::nullopt);
}

std::optional<CandidateResults> by_shortcut(Context& context, const FoldTasks& work) {
    if (!work.pools() && !is_usual(work.loss, work.grid.learner(0).traits(), work.table.schema()))
        return std::nullopt;
    std::vector<const Learner*> candidates(work.grid.size());
    for (Index i = 0; i < work.grid.size(); ++i) candidates[i] = &work.grid.learner(i);
    std::vector<Trial> trials =
        candidates.front()->cross_validate(context, work.table, work.folds, candidates);
    if (trials.empty()) return std::nullopt;
    CandidateResults results;
    for (Trial& trial : trials) {
        if (work.pools()) trial.errors.clear();
        trial.errors.resize(work.folds.count(), NAN);
        results.candidate_scores.push_back({std::move(trial.errors), trial.failure});
    }
    results.out_of_fold = [trials = std::move(trials)](Index candidate) {
        return trials[candidate].out_of_fold;
    };
    return results;
}

/// `outcomes` is the state of the caller's loop, and is whole or empty.
CandidateResults by_fitting_each(Context& context, FoldTasks work, std::vector<Outcome>& outcomes) {
    const Index folds = work.folds.count();
    if (work.grid.size() * folds > most_fits) {
        throw input_error(fmt::format(
            "{} for each of {} are more than {} fits. Use fewer folds", counted(folds, "fold"),
            counted(work.grid.size(), "candidate"), format_count(most_fits)));
    }
    const auto held = std::make_shared<std::map<Index, Vector>>();
    if (context.checkpoints != nullptr) {
        work.folder = context.checkpoints->open_folder();
    } else {
        work.held = held.get();
    }
    if (outcomes.empty()) outcomes = work.run(context);

    const auto out_of_fold = [work, folds, held, &outcomes,
                              &context](Index candidate) -> std::optional<RowMap> {
        const RowOutput output = raw_prediction(work.table.schema().classes());
        const Range tasks{candidate * folds, candidate * folds + work.folds.shown()};
        if (work.held != nullptr) {
            std::vector<const Vector*> lists;
            for (Index task = tasks.begin; task < tasks.end; ++task)
                lists.push_back(&(*held)[task]);
            return held_predictions(work.table, lists, output);
        }
        std::vector<PredictionRun> runs;
        for (Index task = tasks.begin; task < tasks.end; ++task)
            std::ranges::copy(outcomes[task].predictions.runs, std::back_inserter(runs));
        if (context.checkpoints->resumed())
            check_predictions(work.table.communicator(), work.folder, runs);
        return stored_predictions(work.table, work.folder, runs, output);
    };
    return {score_candidates(outcomes, folds, context.log), out_of_fold};
}

/// Collective.
void pool_losses(const FoldTasks& work, LossFunction loss, CandidateResults& results) {
    for (Index candidate = 0; candidate < work.grid.size(); ++candidate) {
        CandidateScore& candidate_score = results.candidate_scores[candidate];
        if (!candidate_score.failure.empty()) continue;
        Record scores;
        score_table(work.table, results.out_of_fold(candidate).value(), "out-of-fold", scores,
                    score_options_for(loss));
        candidate_score.pooled = loss_in(scores, loss);
    }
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
        const Grid grid(options_.grid, *learner_);  // a bad one is refused before any data is read
        for (Index i = 0; i < grid.size(); ++i)
            takes_sparse_ = takes_sparse_ && grid.learner(i).traits().takes_sparse;
    }

    std::unique_ptr<Learner> clone() const override {
        return std::make_unique<CrossValidation>(learner_->clone(), options_);
    }
    Traits traits() const override {
        Traits traits = learner_->traits();
        traits.takes_sparse = takes_sparse_;
        return traits;
    }
    const OptionList& options() const override { return list_; }

    Footprint footprint(const Table& table) const override {
        const Grid grid(options_.grid, *learner_);
        const std::optional<LossFunction> loss = loss_for(traits(), table.schema(), options_.loss);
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
        const bool is_pooled = loss && needs_many_rows(*loss) && options_.folds.leave_one_out;
        if (!footprint.has_shortcut || options_.folds.bootstrap ||
            !(is_pooled || is_usual(loss, traits(), table.schema()))) {
            footprint.cache_bytes += group_bytes(grid, table, options_.layout, folds * grid.size());
        } else {  // the first repeat is kept, for the out-of-fold predictions
            footprint.bytes +=
                footprint.shortcut_bytes * std::min<Index>(options_.folds.repeats, 2);
            const bool tests_single_rows =
                options_.folds.leave_one_out && options_.folds.group.empty();
            if (footprint.bytes_for_folds && !tests_single_rows)
                footprint.bytes +=
                    footprint.bytes_for_folds(folds / options_.folds.repeats, grid.size());
        }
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
        const Grid grid(options_.grid, *learner_);
        const Random fold_random = context.random.stream("folds");
        const auto folds = std::make_shared<const Folds>(table, options_.folds, fold_random);
        const std::optional<LossFunction> loss = loss_for(traits(), table.schema(), options_.loss);
        const FoldTasks work{grid,   options_,   loss, table, resident ? &*resident : nullptr,
                             *folds, fold_random};

        std::vector<Outcome> outcomes;
        const Loop loop(context, "cross-validation", outcomes, 1);
        std::optional<CandidateResults> results = by_shortcut(context, work);
        if (!results) results = by_fitting_each(context, work, outcomes);
        if (loss && work.pools()) pool_losses(work, *loss, *results);
        const Index best =
            rank_candidates(grid, results->candidate_scores, folds->weights_of_single_rows(table),
                            options_.rule, context.log, metrics);
        metrics.set("folds", folds->name());
        metrics.set("loss",
                    loss ? std::string(name_of(*loss)) : fmt::format("mean {}", traits().loss));

        Record own;
        std::unique_ptr<Model> model = grid.learner(best).fit(context, table, own);
        metrics.put_group("fit", own);
        std::optional<RowMap> out_of_fold = loss ? results->out_of_fold(best) : std::nullopt;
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
    bool takes_sparse_ = true;
};

}  // namespace

void ValidationOptions::describe(OptionList& options) {
    folds.describe(options);
    options
        .list("grid", grid,
              "Values to try for an option, such as k=2..10 or poly.degree=1,2,3. Repeatable")
        .called("KEY=A,B");
    describe_loss(options, loss,
                  "What to minimise; for a score, 1 less it. Default: error for classes, and else "
                  "mse or the loss of --objective");
    options.choice("rule", rule, {"best", "one-se"},
                   "With one-se, the first candidate within one standard error of the best wins");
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
