#include "shoal/learn/pipeline.hpp"

#include <fmt/format.h>

#include <numeric>

#include "learn/columns.hpp"
#include "learn/pipeline_model.hpp"
#include "shoal/core/text.hpp"
#include "shoal/table/resident_table.hpp"
#include "table/views.hpp"

namespace shoal {
namespace {

/// The columns that a step names, in rising order. A category's name also stands for its dummies.
std::vector<Index> columns_for(const Step& step, const Schema& schema) {
    const std::vector<std::string> names = schema.names();
    std::vector<bool> is_chosen(names.size(), step.columns.empty());
    for (const std::string& name :
         step.columns.empty() ? std::vector<std::string>() : split(step.columns, '+')) {
        const bool is_exact = std::ranges::count(names, name) > 0;
        bool found = false;
        for (std::size_t j = 0; j < names.size(); ++j) {
            if (is_exact ? names[j] == name
                         : names[j].starts_with(name + '=') || names[j].starts_with(name + '['))
                is_chosen[j] = found = true;
        }
        if (found) continue;
        throw input_error(fmt::format("--step {}: there is no column '{}'.{} The columns are {}",
                                      step.learner->traits().name, name, suggestion(name, names),
                                      listed(names)));
    }
    std::vector<Index> chosen;
    for (Index j = 0; j < schema.width(); ++j) {
        if (is_chosen[j]) chosen.push_back(j);
    }
    return chosen;
}

void require_no_categories(const Traits& traits, const Schema& schema) {
    std::vector<std::string> categories;
    for (const Column& column : schema.features) {
        if (column.is_category()) categories.push_back(column.name);
    }
    if (traits.takes_categories || categories.empty()) return;
    throw input_error(
        fmt::format("{} takes only numbers, and gets categories: {}. Put --step dummies before it, "
                    "or leave them out with --drop",
                    traits.name, listed(categories)));
}

/// Collective. Keeps the output of some steps in memory, if its reader makes several passes and
/// there is room. The reader's own caches get at least as much room again, if they can use it.
std::unique_ptr<Table> cached_for(const Learner& reader, std::unique_ptr<Table> output,
                                  Context& context) {
    const Footprint footprint = reader.footprint(*output);
    const Index bytes = ResidentTable::bytes_for(*output);
    if (footprint.passes <= 1 ||
        bytes + std::min(bytes, footprint.cache_bytes) > context.spare_memory)
        return output;
    context.spare_memory -= bytes;
    return std::make_unique<ResidentTable>(*output);
}

class Pipeline final : public Learner {
public:
    Pipeline(std::vector<Step> steps, std::unique_ptr<Learner> method)
        : steps_(std::move(steps)), method_(std::move(method)) {
        std::map<std::string_view, Index> seen;
        for (Step& step : steps_) {
            const std::string_view name = step.learner->traits().name;
            const std::string prefix = ++seen[name] > 1 ? fmt::format("{}{}.", name, seen[name])
                                                        : fmt::format("{}.", name);
            for (const Option& option : step.learner->options().all())
                list_.include(option, prefix + option.key());
            list_.text(prefix + "columns", step.columns, "The columns that the step acts on");
        }
        step_options_ = list_.all().size();
        for (const Option& option : method_->options().all()) list_.include(option, option.key());
    }

    std::unique_ptr<Learner> clone() const override {
        std::vector<Step> steps;
        steps.reserve(steps_.size());
        for (const Step& step : steps_) steps.push_back({step.learner->clone(), step.columns});
        return std::make_unique<Pipeline>(std::move(steps), method_->clone());
    }

    Traits traits() const override { return traits_from(0); }
    const OptionList& options() const override { return list_; }

    Footprint footprint(const Table& table) const override {
        Schema schema = table.schema();
        Footprint whole{.passes = 0};
        Index row_bytes = 0;
        bool follows_pca = false;
        const auto add = [&](const Learner& learner, const Schema& input) {
            require_no_categories(learner.traits(), input);
            const TableOutline outline(table.team(), input, table.partition(), table.rows());
            Footprint own = learner.footprint(outline);
            const bool is_cached = own.passes > 1 && &learner != steps_.front().learner.get();
            if (follows_pca && own.advice.starts_with("--step pca"))
                own.advice = "Fewer components in the step pca need less";
            follows_pca = follows_pca || learner.traits().name == "pca";
            whole = {
                std::max(whole.bytes, own.bytes), whole.passes + own.passes,
                own.bytes >= whole.bytes ? own.advice : whole.advice,
                std::max(whole.cache_bytes,
                         own.cache_bytes + (is_cached ? ResidentTable::bytes_for(outline) : 0))};
            return own;
        };
        for (std::size_t i = 0; i < steps_.size(); ++i) {
            const Step& step = steps_[i];
            const std::vector<Index> chosen = columns_for(step, schema);
            add(*step.learner, chosen_schema(schema, chosen));
            const std::vector<Column> made =
                step.learner->step_columns(chosen_schema(schema, chosen));
            schema = schema.with_features(
                Splice(schema.width(), chosen, std::ssize(made)).columns(schema, made),
                step.learner->traits().makes_doubles ? Precision::float64 : schema.precision,
                step.learner->traits().keeps_sparse && traits_from(i + 1).takes_sparse);
            row_bytes += 16 * schema.stored_width();
        }
        const Footprint last = add(*method_, schema);
        whole.has_shortcut = last.has_shortcut && are_steps_fixed();
        whole.shortcut_bytes = last.shortcut_bytes;
        whole.bytes += table.team().threads() * table.partition().block_rows() * row_bytes;
        return whole;
    }

    std::unique_ptr<Model> fit(Context& outer, const Table& table, Record& metrics) const override {
        Context context = agreed(outer, *this, table);
        footprint(table);
        std::vector<Record> saved;  // lets a resumed job skip the steps already fitted
        const Loop loop(context, "steps", saved, 1);
        FittedSteps steps = fit_steps(context, table, saved);

        const auto input = cached_for(
            *method_,
            std::make_unique<MappedTable>(table, steps.transform(table.schema().precision),
                                          steps.output().features),
            context);
        return model_after_steps(std::move(steps), method_->fit(context, *input, metrics));
    }

    /// Steps that learn nothing cannot leak, so the method's shortcut may run behind them.
    std::vector<Trial> cross_validate(Context& context, const Table& table, const Folds& folds,
                                      std::span<const Learner* const> candidates) const override {
        if (!are_steps_fixed()) return {};
        std::map<std::vector<std::string>, std::vector<std::size_t>> alike;
        for (std::size_t i = 0; i < candidates.size(); ++i)
            alike[dynamic_cast<const Pipeline&>(*candidates[i]).step_settings()].push_back(i);

        std::vector<Trial> trials(candidates.size());
        for (const auto& entry : alike) {
            const std::vector<std::size_t>& members = entry.second;
            std::vector<const Learner*> methods;
            methods.reserve(members.size());
            for (const std::size_t i : members)
                methods.push_back(dynamic_cast<const Pipeline&>(*candidates[i]).method_.get());
            std::vector<Trial> own;
            const auto failure = failure_of([&] {
                own = dynamic_cast<const Pipeline&>(*candidates[members.front()])
                          .try_methods(context, table, folds, methods);
            });
            if (failure && !is_fault_of_candidate(*failure)) throw Error(*failure);
            if (!failure && own.empty()) return {};
            for (std::size_t at = 0; at < members.size(); ++at)
                trials[members[at]] = failure ? Trial{.failure = failure->what()} : own[at];
        }
        return trials;
    }

    std::vector<Column> step_columns(const Schema& /*schema*/) const override {
        throw input_error("steps do not nest. Give them one after another");
    }

    std::unique_ptr<Model> load(const Record& fields, Schema schema) const override {
        auto step = steps_.begin();
        return load_pipeline(fields, std::move(schema), *method_, [&](const Record& saved) {
            if (step == steps_.end()) throw input_error("the model has other steps");
            return (step++)->learner->load(saved, saved_schema(saved));
        });
    }

private:
    /// Those of the steps from `first` on, and the method, together.
    Traits traits_from(std::size_t first) const {
        Traits traits = method_->traits();
        for (std::size_t i = steps_.size(); i-- > first;)
            traits =
                with_step_before(traits, steps_[i].learner->traits(), steps_[i].columns.empty());
        return traits;
    }

    bool are_steps_fixed() const {
        return std::ranges::all_of(steps_, [](const Step& step) {
            return step.learner->traits().step == Traits::Step::fixed;
        });
    }

    std::vector<std::string> step_settings() const {
        std::vector<std::string> values(step_options_);
        for (std::size_t i = 0; i < step_options_; ++i) values[i] = list_.all()[i].value();
        return values;
    }

    /// Collective. `saved` has the models of any steps fitted already. The others are appended.
    FittedSteps fit_steps(Context& context, const Table& table, std::vector<Record>& saved) const {
        FittedSteps fitted(table.schema());
        const Precision precision = table.schema().precision;
        for (std::size_t i = 0; i < steps_.size(); ++i) {
            const Learner& learner = *steps_[i].learner;
            const std::vector<Index> chosen = columns_for(steps_[i], fitted.output());
            if (i == saved.size()) {
                RowMap map = pick_columns(chosen, fitted.output().precision);
                if (fitted.output().sparse_entries)
                    map.keep_sparse = [](const Block& block) {
                        return *block.sparse;
                    };  // all are chosen
                if (i > 0) map = chained(fitted.transform(precision), map);
                const Schema schema = chosen_schema(fitted.output(), chosen);
                const Traits traits = learner.traits();
                Context own = context;
                std::unique_ptr<Table> input =
                    std::make_unique<MappedTable>(table,
                                                  checked(map, schema.features, "the steps before",
                                                          traits.name, traits.takes_missing),
                                                  schema.features);
                if (i > 0) input = cached_for(learner, std::move(input), own);
                own.random = context.random.stream("step").stream(static_cast<Index>(i));
                Record metrics;
                saved.push_back(learner.fit(own, *input, metrics)->save());
            }
            // A later step checks its own columns for NaN, since it may take only some of them.
            const bool is_last = i + 1 == steps_.size();
            Traits next = is_last ? method_->traits() : steps_[i + 1].learner->traits();
            next.takes_missing = next.takes_missing || !is_last;
            next.takes_sparse = traits_from(i + 1).takes_sparse;
            fitted.add(learner.load(saved[i], saved_schema(saved[i])), chosen, next);
        }
        return fitted;
    }

    std::vector<Trial> try_methods(Context& context, const Table& table, const Folds& folds,
                                   std::span<const Learner* const> methods) const {
        footprint(table);
        std::vector<Record> saved;
        const FittedSteps steps = fit_steps(context, table, saved);
        const RowMap transform = steps.transform(table.schema().precision);
        std::vector<Trial> trials = method_->cross_validate(
            context, MappedTable(table, transform, steps.output().features), folds, methods);
        for (Trial& trial : trials)
            trial.out_of_fold = chained(transform, std::move(trial.out_of_fold));
        return trials;
    }

    std::vector<Step> steps_;
    std::unique_ptr<Learner> method_;
    OptionList list_;
    std::size_t step_options_ = 0;  // how many entries at the front of `list_` are the steps'
};

}  // namespace

std::unique_ptr<Learner> with_steps(std::vector<Step> steps, std::unique_ptr<Learner> method) {
    if (steps.empty()) return method;
    return std::make_unique<Pipeline>(std::move(steps), std::move(method));
}

}  // namespace shoal
