#include "workflow/commands/fitting_command.hpp"

#include <fmt/format.h>

#include "corpus/corpus.hpp"
#include "learn/labels.hpp"
#include "learn/row_sampler.hpp"
#include "learn/scores.hpp"
#include "learn/top_terms.hpp"
#include "run/resumable_pass.hpp"
#include "shoal/methods/learners.hpp"
#include "workflow/commands/first_release.hpp"

namespace shoal::workflow {
namespace {

/// The options whose value is `FILE:/dataset`.
std::vector<std::pair<WordOrDataset*, DatasetName>> dataset_options(const Learner& learner) {
    std::vector<std::pair<WordOrDataset*, DatasetName>> found;
    for (const Option& option : learner.options().all()) {
        if (option.dataset() == nullptr) continue;
        if (const auto name = parse_dataset_name(option.value()))
            found.emplace_back(option.dataset(), *name);
    }
    return found;
}

using Identity = std::map<std::string, std::string>;

Identity identity_of_fit(const Learner& learner, const Words& steps, Index seed) {
    Identity identity;
    identity["the method"] = learner.traits().name;
    identity["--seed"] = std::to_string(seed);
    std::string& step_names = identity["--step"];
    for (const std::string& step : steps)
        step_names += (step_names.empty() ? "" : ", ") + step.substr(0, step.find(':'));
    for (const Option& option : learner.options().all()) {
        if (!option.changes_result()) continue;
        std::string value = option.value();
        if (option.dataset() != nullptr && !option.dataset()->values.empty())
            value = fmt::format("numbers with the hash {:x}",
                                hash_bytes(option.dataset()->values.view().bytes()));
        identity["--" + option.key()] = value;
    }
    return identity;
}

}  // namespace

FittingCommand::FittingCommand(const std::string& method)
    : method_(method.empty() ? nullptr : make_learner(method)) {
    step_list_
        .list("step", steps_,
              "A step before the method, such as impute:with=median. Any step takes columns=a+b. "
              "Repeatable")
        .called("NAME[:KEY=VALUE,...]");
}

std::vector<OptionGroup> FittingCommand::option_groups() const {
    std::vector<OptionGroup> groups = DataCommand::option_groups();
    const auto place =
        groups.insert(groups.begin() + (groups.front().title == OptionGroup::own ? 1 : 0),
                      {"Steps", &step_list_});
    if (method_ && !method_->options().all().empty())
        groups.insert(place,
                      {fmt::format("Options of {}", method_->traits().name), &method_->options()});
    return groups;
}

void FittingCommand::run(Job& job, Operands operands) {
    job.begin_phase("read");
    std::vector<Step> steps;
    steps.reserve(steps_.size());
    for (const std::string& text : steps_) steps.push_back(make_step(text));
    const std::unique_ptr<Learner> learner = wrap(with_steps(std::move(steps), method_->clone()));

    const TableOperand table = job.table_of(operands);
    Words inputs = table.files();
    for (const auto& [value, name] : dataset_options(*learner)) inputs.push_back(name.file);
    for (const Option& option : learner->options().all()) {
        if (option.is_file()) inputs.push_back(option.value());
    }
    job.require_output(inputs);
    for (const auto& [value, name] : dataset_options(*learner))
        value->values = read_matrix(job.team(), name, &value->shape);

    const Traits traits = learner->traits();
    if (traits.always_regresses && !data().task) data().task = DataOptions::Task::regression;
    const DataUse use{
        .user = traits.name,
        .takes_missing = traits.takes_missing,
        .takes_categories = traits.takes_categories,
        .needs_target = traits.needs_target || (traits.reads_target && !data().target.empty()),
        .keys = keys_named_by(learner->options()),
        .takes_sparse = traits.takes_sparse,
        .ignores_weightless = true};
    Input input = open(job, table, use);
    const FirstReleaseJob begun(job);
    if (const Words names = begun.former_categories(input); !names.empty()) {
        std::ranges::copy(names, std::back_inserter(data().categorical));
        input = open_quietly(job, table, data(), use);
    }
    Identity identity = identity_of_fit(*learner, steps_, job.options().seed);
    begun.adopt_defaults(*learner, input.table->schema(), identity);
    if (input.table->schema().has_terms)
        from_input_.set("vocabulary", words::vocabulary_in(job.world(), table.files().front()));
    naming_places(input, [&] { fit_and_write(job, *learner, input, std::move(identity)); });
}

void FittingCommand::fit_and_write(Job& job, const Learner& learner, Input& input,
                                   Identity identity) const {
    const bool writes_rows = !job.options().no_rows;
    const std::optional<MemoryPlan> plan = load(
        job, input, [&](const Table& table) { return learner.footprint(table); }, writes_rows);
    if (!plan) return;
    const Table& table = *input.table;
    if (plan->resident && (input.carried.empty() || !writes_rows)) job.files().end_watch();

    job.begin_phase("fit");
    const auto checkpoints = job.open_checkpoints(table, std::move(identity));
    Context context{.log = job.log(),
                    .random = Random(job.options().seed),
                    .spare_memory = plan->spare,
                    .checkpoints = checkpoints.get(),
                    .spreads_model = true,
                    .is_agreed = true};
    Record metrics;
    const std::unique_ptr<Model> model = learner.fit(context, table, metrics);

    job.begin_phase("write");
    ResultSink& writer = job.begin_result();
    writer.write("/model", model->save());
    writer.write("/model", from_input_);
    if (writes_rows) {
        const PassProgress progress(job.log(), job.team(), "writing rows");
        RowSampler sampler(table, context.random, model->traits().plots_features);
        ResumablePass pass(checkpoints.get(), table, "rows");
        const RowMap predictor = model->training_predictor(table.schema().precision, plan->spare);
        RowMap map = sampler.watching(pass.around(predictor));
        TermCounter terms(table);
        if (table.schema().has_terms && !metrics.contains("top_terms"))
            map = terms.watching(std::move(map));
        // A method whose predictions cost more than its fit leaves its scores to this pass.
        std::optional<Scores> scores;
        if (model->traits().needs_target) {
            if (!scored_on(metrics)) scores.emplace(table, predictor);
            map = with_labels(std::move(map), *table.schema().target, true,
                              scores ? &*scores : nullptr);
        }
        writer.write_rows("/rows", table, with_carried(input, std::move(map)));
        writer.write("/sample", sampler.finish());
        terms.finish(metrics);
        if (scores) scores->finish("training", metrics);
    }
    writer.write("/metrics", metrics);
    job.commit(kind());
    if (checkpoints) checkpoints->remove();

    Summary summary;
    model->summarize(metrics, summary);
    job.finish(summary, metrics);
    if (checkpoints) checkpoints->empty_folder();
}

}  // namespace shoal::workflow
