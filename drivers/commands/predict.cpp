#include <fmt/core.h>

#include "cli/command.hpp"
#include "core/text.hpp"
#include "learn/memory_plan.hpp"
#include "shoal/io/input.hpp"
#include "shoal/methods/learners.hpp"

namespace shoal::cli {
namespace {

class Predict final : public Command {
public:
    Predict() {
        own_list_.flag("inverse", inverse_, "Take scores, and give the rows that they stand for");
        data_.describe(data_list_);
    }

    std::vector<OptionGroup> option_groups() const override {
        return {{own_options, &own_list_}, {data_options, &data_list_}};
    }

    void run(Job& job, const Words& operands) override {
        job.require_output(operands);
        job.begin_phase("read");
        const std::string& source = operands.front();
        const std::unique_ptr<Model> model =
            load_model(read_result(job.world(), source).model, source);
        const std::unique_ptr<Table> table =
            open_table(job.team(), {operands.begin() + 1, operands.end()}, data_);
        const Precision precision = table->schema().precision;
        if (!inverse_ && table->columns() != model->schema().width()) {
            throw input_error(fmt::format("{} has {}, but the model in {} was fitted on {}",
                                          operands[1], counted(table->columns(), "column"), source,
                                          model->schema().width()));
        }
        const RowMap map =
            inverse_ ? model->inverse(precision, table->columns()) : model->predictor(precision);
        const MemoryPlan plan = plan_memory(*table, {}, true, job.memory());
        job.announce(table->partition().rows(), table->columns(), precision);
        if (job.options().dry_run) return job.report_plan(*table, plan.working, plan.table, false);

        job.begin_phase("write");
        Record metrics;
        metrics.set("rows", table->partition().rows());
        ResultWriter writer(job.world(), job.options().output);
        writer.write("/metrics", metrics);
        if (!job.options().no_rows) {
            const PassProgress progress(job.log(), job.team(), "predicting");
            writer.write_rows("/rows", *table, map);
        }
        job.commit(writer);

        Summary summary;
        summary.line(fmt::format("Applied {} to {}.", model->method(),
                                 counted(table->partition().rows(), "row")));
        job.report(summary, metrics);
    }

private:
    bool inverse_ = false;
    DataOptions data_;
    OptionList own_list_;
    OptionList data_list_;
};

}  // namespace

CommandInfo predict_command() {
    return {.name = "predict",
            .alias = "transform",
            .operands = "RESULT DATA... -o OUT",
            .purpose = "Applies a fitted model to rows",
            .examples =
                "mpirun -n 8 shoal predict clusters.h5 new.h5 -o labels.h5\n"
                "shoal transform pca.h5 pca.h5 --dataset /rows/scores --inverse -o back.h5",
            .least_operands = 2,
            .make = make_plain<Predict>};
}

}  // namespace shoal::cli
