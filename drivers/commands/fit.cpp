#include <fmt/core.h>

#include "cli/command.hpp"
#include "core/text.hpp"
#include "learn/memory_plan.hpp"
#include "run/checkpoints.hpp"
#include "shoal/io/input.hpp"
#include "shoal/methods/learners.hpp"
#include "shoal/table/resident_table.hpp"

namespace shoal::cli {
namespace {

class Fit final : public Command {
public:
    explicit Fit(const std::string& method)
        : learner_(method.empty() ? nullptr : make_learner(method)) {
        data_.describe(data_list_);
    }

    std::vector<OptionGroup> option_groups() const override {
        std::vector<OptionGroup> groups;
        if (learner_) groups.push_back({own_options, &learner_->options()});
        groups.push_back({data_options, &data_list_});
        return groups;
    }

    void run(Job& job, const Words& files) override {
        Words inputs = files;
        for (const auto& [value, name] : dataset_options()) inputs.push_back(name.file);
        job.require_output(inputs);

        job.begin_phase("read");
        for (const auto& [value, name] : dataset_options())
            value->values = read_matrix(job.world(), name);
        std::unique_ptr<Table> table = open_table(job.team(), files, data_);
        const bool writes_rows = !job.options().no_rows;
        const MemoryPlan plan =
            plan_memory(*table, learner_->footprint(*table), writes_rows, job.memory());
        job.announce(table->partition().rows(), table->columns(), table->schema().precision);
        if (job.options().dry_run)
            return job.report_plan(*table, plan.working, plan.table, plan.resident);
        if (plan.resident) {
            const PassProgress progress(job.log(), job.team(), "reading");
            table = std::make_unique<ResidentTable>(*table);
        } else if (plan.table > plan.spare) {
            job.log().note(fmt::format("a rank's {} of rows do not fit in memory, and are streamed",
                                       format_size(plan.table)));
        }

        job.begin_phase("fit");
        Checkpoints checkpoints(*table, checkpoint_settings(job), job.log());
        Context context{job.log(), Random(job.options().seed), plan.spare, &checkpoints};
        Record metrics;
        const std::unique_ptr<Model> model = learner_->fit(context, *table, metrics);

        job.begin_phase("write");
        ResultWriter writer(job.world(), job.options().output);
        writer.write("/model", model->save());
        writer.write("/metrics", metrics);
        if (writes_rows) {
            const PassProgress progress(job.log(), job.team(), "writing rows");
            writer.write_rows("/rows", *table, model->predictor(table->schema().precision));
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
    DataOptions data_;
    OptionList data_list_;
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
