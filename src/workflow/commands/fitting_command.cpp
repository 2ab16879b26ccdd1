#include "workflow/commands/fitting_command.hpp"

#include <fmt/format.h>

#include "corpus/corpus.hpp"
#include "learn/labels.hpp"
#include "learn/row_sampler.hpp"
#include "learn/row_tags.hpp"
#include "learn/scores.hpp"
#include "learn/top_terms.hpp"
#include "methods/row_outputs.hpp"
#include "run/resumable_pass.hpp"
#include "shoal/methods/learners.hpp"
#include "table/rows/chosen_outputs.hpp"
#include "table/rows/row_pieces.hpp"
#include "workflow/commands/first_release.hpp"
#include "workflow/label_counter.hpp"
#include "workflow/output_choice.hpp"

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

/// Collective. Gives the rows of `/sample` the labels of a carried category, if there is one.
void label_by_carried_column(const Input& input, Record& sample) {
    std::vector<Index> rows = sampled_rows(input.table->communicator(), sample);
    const Range mine = input.table->partition().my_rows();
    std::erase_if(rows, [&](Index row) { return row < mine.begin || row >= mine.end; });
    const std::optional<KnownLabel> label = label_of_rows(input, rows);
    if (sample.contains("rows")) sample.set("label", label);
}

/// For a job that makes sparse rows dense. Only a PCA of a fixed size reads them as they are.
std::string_view how_to_stay_sparse(std::string_view method, const Words& steps) {
    const auto pca = std::ranges::find_if(
        steps, [](const std::string& step) { return step.substr(0, step.find(':')) == "pca"; });
    if (pca == steps.end() && method != "pca")
        return "--step pca:components=50, as the first step, makes them short";
    const bool is_first = pca == steps.begin();  // or there are no steps
    return is_first ? "pca keeps them sparse if it gets all columns and a number of components"
                    : "pca keeps them sparse if it comes first, with a number of components";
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
        .ignores_weightless = true,
        .sparse_advice = how_to_stay_sparse(traits.name, steps_)};
    Input input = open(job, table, use);
    const FirstReleaseJob begun(job);
    if (const Words names = begun.former_categories(input); !names.empty()) {
        std::ranges::copy(names, std::back_inserter(data().categorical));
        input = open_quietly(job, table, data(), use);
    }
    if (Words offered = row_output_names(traits, input.table->schema()); !offered.empty()) {
        if (kind() == ResultKind::cross_validation) offered.emplace_back("fold");
        require_known_outputs(job.options(), offered);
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
    LabelCounter* const labels = job.label_counter();
    if (plan->resident && (input.carried.empty() || !writes_rows) && labels == nullptr)
        job.files().end_watch();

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
        context.spare_memory = plan->spare;  // the fit's caches are gone
        write_training_rows(job, context, input, *model, writer, metrics);
    } else if (labels != nullptr) {
        const PassProgress progress(job.log(), job.team(), "reading labels");
        const RowMap clusters = with_outputs(
            labels->watching(model->training_predictor(table.schema().precision, plan->spare)), {});
        job.world().agree_on(
            for_each_piece(table, {clusters}, output_buffer_bytes(job.memory()),
                           [](const RowPiece&) { return std::optional<Error>(); }));
        add_agreement(labels->finish(table, job.log()), metrics);
    }
    writer.write("/metrics", metrics);
    job.commit(kind());
    if (checkpoints) checkpoints->remove();

    Summary summary;
    model->summarize(metrics, summary);
    job.finish(summary, metrics);
    if (checkpoints) checkpoints->empty_folder();
}

void FittingCommand::write_training_rows(Job& job, const Context& context, const Input& input,
                                         const Model& model, ResultSink& writer,
                                         Record& metrics) const {
    const Table& table = *input.table;
    const PassProgress progress(job.log(), job.team(), "writing rows");
    RowSampler sampler(table, context.random, model.traits().plots_features);
    ResumablePass pass(context.checkpoints, table, "rows");
    const RowMap predictor =
        model.training_predictor(table.schema().precision, context.spare_memory);
    RowMap map = sampler.watching(pass.around(predictor));
    TermCounter terms(table);
    if (table.schema().has_terms && !metrics.contains("top_terms"))
        map = terms.watching(std::move(map));
    LabelCounter* const labels = job.label_counter();
    if (labels != nullptr) map = labels->watching(std::move(map));
    // A method whose predictions cost more than its fit leaves its scores to this pass.
    std::optional<Scores> scores;
    if (model.traits().needs_target) {
        if (!has_all_scores(metrics)) scores.emplace(table, predictor);
        map =
            with_labels(std::move(map), *table.schema().target, true, scores ? &*scores : nullptr);
        map = with_row_weights(std::move(map), table.schema());
    }
    std::vector<RowMap> maps = with_carried(job, input, std::move(map));
    maps.front() = chosen_outputs(job.options(), std::move(maps.front()));
    writer.write_rows("/rows", table, maps);

    Record sample = sampler.finish(&input);
    if (labels != nullptr) {
        add_agreement(labels->finish(table, job.log()), metrics);
        labels->label_sample(table, sample);
    } else if (makes_clusters(model.method()) && !input.carried.empty()) {
        label_by_carried_column(input, sample);
    }
    writer.write("/sample", sample);
    terms.finish(metrics);
    if (scores) scores->complete("training", metrics);
}

void FittingCommand::add_agreement(const Record& agreement, Record& metrics) const {
    metrics.put_group("", agreement);
    // The clusters of a cross-validation are those of the saved model's own fit.
    if (kind() == ResultKind::cross_validation) metrics.put_group("fit", agreement);
}

}  // namespace shoal::workflow
