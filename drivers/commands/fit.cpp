#include <fmt/core.h>

#include "commands/data_command.hpp"
#include "learn/scores.hpp"
#include "run/checkpoints.hpp"
#include "shoal/methods/learners.hpp"

namespace shoal::cli {
namespace {

class Fit final : public DataCommand {
public:
    explicit Fit(const std::string& method)
        : learner_(method.empty() ? nullptr : make_learner(method)) {}

    std::vector<OptionGroup> option_groups() const override {
        std::vector<OptionGroup> groups = DataCommand::option_groups();
        if (learner_) groups.insert(groups.begin(), {own_options, &learner_->options()});
        return groups;
    }

    void run(Job& job, const Words& operands) override {
        job.begin_phase("read");
        const Words files = find_files(job.world(), operands);
        Words inputs = files;
        for (const auto& [value, name] : dataset_options()) inputs.push_back(name.file);
        job.require_output(inputs);

        for (const auto& [value, name] : dataset_options())
            value->values = read_matrix(job.team(), name);
        const Traits traits = learner_->traits();
        Input input =
            open(job, files,
                 {traits.name, traits.takes_missing, traits.takes_categories, traits.needs_target});
        const bool writes_rows = !job.options().no_rows;
        const std::optional<MemoryPlan> plan =
            load(job, input, learner_->footprint(*input.table), writes_rows);
        if (!plan) return;
        const Table& table = *input.table;

        job.begin_phase("fit");
        Checkpoints checkpoints(table, checkpoint_settings(job), job.log());
        Context context{job.log(), Random(job.options().seed), plan->spare, &checkpoints};
        Record metrics;
        const std::unique_ptr<Model> model = learner_->fit(context, table, metrics);

        job.begin_phase("write");
        ResultWriter writer(job.world(), job.options().output);
        writer.write("/model", model->save());
        writer.write("/metrics", metrics);
        if (writes_rows) {
            const PassProgress progress(job.log(), job.team(), "writing rows");
            RowMap map = model->training_predictor(table.schema().precision, plan->spare);
            if (table.schema().target)
                map = with_labels(std::move(map), *table.schema().target, true, nullptr);
            writer.write_rows("/rows", table, with_carried(input, std::move(map)));
        }
        job.commit(writer, checkpoints.resumed());
        checkpoints.remove();

        Summary summary;
        model->summarize(metrics, summary);
        job.report(summary, metrics);
    }

private:
    /// The options whose value is `FILE:/dataset`.
    std::vector<std::pair<WordOrDataset*, DatasetName>> dataset_options() const {
        std::vector<std::pair<WordOrDataset*, DatasetName>> found;
        for (const Option& option : learner_->options().all()) {
            if (option.dataset() == nullptr) continue;
            if (const auto name = parse_dataset_name(option.value()))
                found.emplace_back(option.dataset(), *name);
        }
        return found;
    }

    Checkpoints::Settings checkpoint_settings(const Job& job) const {
        Checkpoints::Settings settings{job.options().output + ".checkpoint",
                                       *job.options().checkpoint_every, job.options().time_limit,
                                       job.start()};
        settings.identity["the method"] = learner_->traits().name;
        settings.identity["--seed"] = std::to_string(job.options().seed);
        for (const Option& option : learner_->options().all()) {
            if (!option.changes_result()) continue;
            std::string value = option.value();
            if (option.dataset() != nullptr && !option.dataset()->values.empty()) {
                value = fmt::format("numbers with the hash {:x}",
                                    hash_bytes(option.dataset()->values.view().bytes()));
            }
            settings.identity["--" + option.key()] = value;
        }
        return settings;
    }

    std::unique_ptr<Learner> learner_;
};

}  // namespace

CommandInfo fit_command() {
    return {.name = "fit",
            .operands = "METHOD DATA... -o RESULT",
            .purpose = "Fits a method, and prints a summary",
            .examples =
                "mpirun -n 8 shoal fit kmeans data.h5 --k 10 -o clusters.h5\n"
                "shoal fit pca data.h5 --dataset /spectra --components 5 -o pca.h5",
            .takes_method = true,
            .make = [](const std::string& method) -> std::unique_ptr<Command> {
                return std::make_unique<Fit>(method);
            }};
}

}  // namespace shoal::cli
