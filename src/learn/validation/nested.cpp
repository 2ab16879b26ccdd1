#include "learn/validation/nested.hpp"

#include <fmt/format.h>

#include "learn/validation/candidate_results.hpp"
#include "learn/validation/group_plan.hpp"
#include "learn/validation/outer_folds.hpp"
#include "shoal/core/text.hpp"

namespace shoal {
namespace {

Error fault_of_outer_fold(Index fold, std::string_view fault) {
    return input_error(fmt::format("inside outer fold {} of --nested, {}", fold, fault));
}

InnerFolds inner_folds_of(const Validation& validation, const Table& table, const Folds& outer,
                          Index fold) {
    return {table, outer, fold, validation.options.folds, validation.fold_random};
}

/// Collective. One outer fold's choice, with the error that the inner folds give it. `compare`
/// scores the candidates on those folds, or gives nothing, and none is then chosen.
Outcome choose_inside(
    const Validation& validation, const Table& table, const Folds& outer, Index fold, Log& log,
    const std::function<std::optional<CandidateResults>(const InnerFolds&)>& compare) {
    Outcome choice;
    const auto failure = failure_of([&] {
        const HeldWarnings held(log, choice.warnings);
        const InnerFolds inner = inner_folds_of(validation, table, outer, fold);
        const std::optional<CandidateResults> results = compare(inner);
        if (!results) return;
        Record metrics;
        choice.chosen = rank_candidates(validation.grid, results->candidate_scores,
                                        inner.folds().weights_of_single_rows(inner.rows()),
                                        validation.options.rule, log, metrics);
        choice.error = metrics.get<double>("best_error");
    });
    if (failure && !is_fault_of_candidate(*failure)) throw Error(*failure);
    if (failure) choice.failure = failure->what();
    return choice;
}

/// A task is one outer fold's whole choice, by the method's shortcut.
class ShortcutChooser final : public TaskRunner {
public:
    ShortcutChooser(const Validation& validation, const Table& table)
        : validation_(validation),
          table_(table),
          outer_(outer_folds(table, validation.options, validation.fold_random)) {}

    Outcome run(Context context, const FoldTask& task, PredictionSink /*sink*/) override {
        return choose_inside(validation_, table_, outer_, task.outer_fold, context.log,
                             [&](const InnerFolds& inner) {
                                 return CandidateResults::by_shortcut(context, validation_,
                                                                      inner.rows(), inner.folds());
                             });
    }
    void restore() override {}

private:
    const Validation& validation_;
    const Table& table_;
    Folds outer_;
};

/// A task is the fit of one candidate on one inner fold.
class InnerFitter final : public TaskRunner {
public:
    InnerFitter(const Validation& validation, const Table& table, ResidentTable* resident)
        : validation_(validation),
          table_(table),
          resident_(resident),
          outer_(outer_folds(table, validation.options, validation.fold_random)) {}

    Outcome run(Context context, const FoldTask& task, PredictionSink sink) override {
        if (task.outer_fold != outer_fold_) enter(task.outer_fold);
        context.random =
            context.random.stream("inner fold").stream(task.outer_fold).stream(task.fold);
        tables_.value().turn_to(task.fold);
        return fit_fold(context, validation_.grid.learner(task.candidate), tables_.value(),
                        validation_.loss, sink);
    }

    void restore() override {
        if (tables_) tables_->restore();
        tables_.reset();
    }

private:
    void enter(Index fold) {
        restore();
        inner_.emplace(table_, outer_, fold, validation_.options.folds, validation_.fold_random);
        tables_.emplace(table_, resident_, inner_->folds(), FoldTables::Within{&outer_, fold});
        outer_fold_ = fold;
    }

    const Validation& validation_;
    const Table& table_;
    ResidentTable* resident_;
    Folds outer_;
    Index outer_fold_ = -1;  // that of the next two
    std::optional<InnerFolds> inner_;
    std::optional<FoldTables> tables_;
};

}  // namespace

Footprint nested_footprint(const ParameterGrid& grid, const Table& table,
                           const ValidationOptions& options) {
    require_room_to_nest(options, table, grid.size());
    const Index outer = options.nested.value();
    Workload work{.tasks = outer};
    if (grid.size() > 1) {
        work.uses_shortcut = expects_shortcut(grid, table, options);
        if (!work.uses_shortcut)
            work = {outer * options.folds.count_for(table) * grid.size(), grid.size()};
    }
    // An outcome is held as such, and packed on its way to the other ranks or to the disk.
    constexpr Index bytes_of_task = 1024;
    return {.bytes = 2 * inner_folds_bytes(table, options.folds) +
                     bytes_of_task * std::min(work.tasks, most_fits),
            .cache_bytes = group_bytes(grid, table, options, work)};
}

NestedValidation::NestedValidation(Context& context, const Validation& validation, Index first_task)
    : validation_(validation),
      outer_(outer_folds(validation.table, validation.options, validation.fold_random)),
      loop_(context, "nested", state_, 1) {
    const Index folds = outer_.count();
    if (state_.choices.empty()) state_.choices = choose_by_shortcut(context, first_task);
    require_choices();
    choose_by_fitting(context, first_task + 2 * folds);
    require_choices();
    if (state_.tests.empty()) state_.tests = test_choices(context, first_task + folds);
    for (Index fold = 0; fold < folds; ++fold) {
        if (state_.tests[fold].failure.empty()) continue;
        throw fault_of_outer_fold(
            fold, fmt::format("{} cannot be fitted: {}",
                              validation.grid.name(state_.choices[fold].chosen.value()),
                              state_.tests[fold].failure));
    }
}

void NestedValidation::require_choices() const {
    const auto failed = std::ranges::find_if(
        state_.choices, [](const Outcome& choice) { return !choice.failure.empty(); });
    if (failed != state_.choices.end())
        throw fault_of_outer_fold(failed - state_.choices.begin(), failed->failure);
}

std::vector<Outcome> NestedValidation::choose_by_shortcut(const Context& context,
                                                          Index first_task) const {
    if (validation_.grid.size() == 1) return std::vector(outer_.count(), Outcome{.chosen = 0});
    if (!expects_shortcut(validation_.grid, validation_.table, validation_.options))
        return std::vector<Outcome>(outer_.count());
    TaskList list{.noun = "outer fold",
                  .uses_shortcut = true,
                  .make_runner = [this](const Table& table, ResidentTable* /*resident*/) {
                      return std::make_unique<ShortcutChooser>(validation_, table);
                  }};
    for (Index fold = 0; fold < outer_.count(); ++fold)
        list.tasks.push_back({.number = first_task + fold, .outer_fold = fold});
    TaskStore store(context);
    return list.run(context, validation_, store);
}

void NestedValidation::choose_by_fitting(const Context& context, Index first_task) {
    const Table& table = validation_.table;
    const Index candidates = validation_.grid.size();
    TaskList list{.noun = "inner fit",
                  .make_runner = [this](const Table& own, ResidentTable* resident) {
                      return std::make_unique<InnerFitter>(validation_, own, resident);
                  }};
    // Where each outer fold's tasks lie in the list. The folds may differ in their inner folds.
    std::map<Index, Range> places;
    for (Index fold = 0; fold < outer_.count(); ++fold) {
        if (state_.choices[fold].chosen) continue;
        std::optional<InnerFolds> inner;
        const auto failure = failure_of([&] {
            inner.emplace(table, outer_, fold, validation_.options.folds, validation_.fold_random);
        });
        if (failure)
            throw is_fault_of_candidate(*failure) ? fault_of_outer_fold(fold, failure->what())
                                                  : *failure;
        const Folds& folds = inner.value().folds();
        const Index begin = std::ssize(list.tasks);
        places[fold] = {begin, begin + candidates * folds.count()};
        require_few_fits(
            places[fold].end,
            fmt::format("{} for each of {} in each of {}", counted(folds.count(), "fold"),
                        counted(candidates, "candidate"), counted(outer_.count(), "outer fold")));
        list.add_grid(first_task + begin, candidates, folds.count(),
                      validation_.pools(folds) ? folds.shown() : 0, fold);
    }
    if (places.empty()) return;

    TaskStore store(context);
    const std::vector<Outcome> all = list.run(context, validation_, store);
    for (const auto& [fold, place] : places) {
        const auto fits = std::span(all).subspan(place.begin, place.size());
        state_.choices[fold] = choose_inside(
            validation_, table, outer_, fold, context.log, [&](const InnerFolds& inner) {
                return CandidateResults::of_fits(fits, store, validation_, inner.rows(),
                                                 inner.folds(), context.log);
            });
    }
}

std::vector<Outcome> NestedValidation::test_choices(const Context& context,
                                                    Index first_task) const {
    TaskList list{.noun = "outer fit",
                  .make_runner = [this](const Table& table, ResidentTable* resident) {
                      return std::make_unique<FoldFitter>(
                          validation_, table, resident,
                          outer_folds(table, validation_.options, validation_.fold_random));
                  }};
    for (Index fold = 0; fold < outer_.count(); ++fold) {
        list.tasks.push_back({.number = first_task + fold,
                              .candidate = state_.choices[fold].chosen.value(),
                              .fold = fold});
    }
    TaskStore store(context);
    return list.run(context, validation_, store);
}

void NestedValidation::report(Record& metrics, Log& log) const {
    log_warnings_of(state_.choices, "outer fold", log);
    log_warnings_of(state_.tests, "outer fit", log);
    Vector errors;
    Vector inner_errors;
    std::vector<Index> chosen;
    std::vector<std::string> names;
    for (Index fold = 0; fold < outer_.count(); ++fold) {
        errors.push_back(state_.tests[fold].error);
        inner_errors.push_back(state_.choices[fold].error);
        chosen.push_back(state_.choices[fold].chosen.value());
        names.push_back(validation_.grid.name(chosen.back()));
    }
    const Vector weights = outer_.weights_of_single_rows(validation_.table);
    warn_of_blank_folds(errors, weights, "outer fold", log);
    const FoldMean mean(errors, weights);
    metrics.set("nested_error", mean.mean);
    metrics.set("nested_standard_error", mean.standard_error);
    metrics.set("nested_fold_error", errors);
    metrics.set("nested_inner_error", inner_errors);
    metrics.set("nested_best", chosen);
    metrics.set("nested_best_candidate", names);
    metrics.set("nested_folds",
                validation_.options.folds.fold_column.empty()
                    ? outer_.name()
                    : fmt::format("{} of whole given folds", counted(outer_.count(), "run")));
}

}  // namespace shoal
