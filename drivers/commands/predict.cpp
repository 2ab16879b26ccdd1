#include <fmt/core.h>

#include "commands/data_command.hpp"
#include "core/text.hpp"
#include "learn/labels.hpp"
#include "learn/row_sampler.hpp"
#include "learn/traveling_queries.hpp"
#include "shoal/methods/learners.hpp"

namespace shoal::cli {
namespace {

bool holds_scores(const Communicator& world, const std::string& path) {
    StoredResult result;
    failure_of([&] { result = read_result(world, path); });  // it need not be a result
    return std::ranges::any_of(result.row_outputs, [](const std::string& entry) {
        return entry.starts_with("/rows/scores (");
    });
}

class Predict final : public DataCommand {
public:
    Predict() {
        own_list().flag("inverse", inverse_, "Take scores, and give the rows that they stand for");
    }

    void run(Job& job, const Words& operands) override {
        job.begin_phase("read");
        const std::string& source = operands.front();
        const Words files = find_files(job.world(), {operands.begin() + 1, operands.end()});
        Words inputs = files;
        inputs.push_back(source);
        job.require_output(inputs, Job::Output::any);

        const std::unique_ptr<Model> model =
            load_model(read_result(job.world(), source).model, source);
        const Traits traits = model->traits();
        if (inverse_ && data().format.dataset.empty() && holds_scores(job.world(), files.front()))
            data().format.dataset = "/rows/scores";
        if (!inverse_ && data().missing == DataOptions::Missing::drop_columns)
            data().missing = DataOptions::Missing::error;  // the model has its columns
        Schema known = model->schema();
        if (!traits.needs_target) known.target.reset();  // only a step read it
        // The scores of a dropped row are NaN, and so is what they stand for.
        Input input = open(job, files,
                           {.user = traits.name,
                            .takes_missing = traits.takes_missing || inverse_,
                            .takes_categories = traits.takes_categories,
                            .model = inverse_ ? nullptr : &known,
                            .blocks = traits.predicts_in});
        const auto footprint = [&](const Table& table) {
            // The model as it is stored and as it is applied, and the counts for its scores.
            Footprint own{.bytes = table.schema().classes() > 0 ? table.team().threads() << 21 : 0,
                          .passes = 0};
            const Record saved = model->save();
            for (const auto& [path, array] : saved.entries())
                own.bytes += 3 * std::ssize(array.bytes());
            for (const auto& [path, array] : saved.long_entries()) {
                const Index bytes =
                    element_count(array.shape_of(array.size)) * bytes_of(array.type);
                if (path.starts_with(
                        "training/")) {  // each rank loads its share, and queries travel
                    own.bytes += ceil_div(bytes, table.partition().ranks()) +
                                 (array.columns > 0 ? traveling_bytes(table, 0) : 0);
                } else {
                    own.cache_bytes += 5 * bytes / 2;
                }
            }
            return own;
        };
        const std::optional<MemoryPlan> plan = load(job, input, footprint, true);
        if (!plan) return;

        const Table& table = *input.table;

        const Precision precision = table.schema().precision;
        RowMap map = inverse_
                         ? in_input_shape(model->inverse(precision, table.columns()), known.origin)
                         : model->predictor(precision, plan->spare);
        if (inverse_ && known.origin.shape == Shape{known.width()} &&
            std::ranges::is_sorted(known.origin.positions))
            map.outputs.front().columns = known.names();
        RowSampler sampler(table, Random(job.options().seed), false);
        map = sampler.watching(std::move(map));
        std::optional<Scores> scores;
        if (table.schema().target) scores.emplace(table);
        if (known.target)
            map = with_labels(std::move(map), *known.target, scores.has_value(),
                              scores ? &*scores : nullptr);
        Record metrics;
        metrics.set("rows", table.rows());
        const auto finish_metrics = [&] {
            if (scores) scores->finish("test", metrics);
            if (scores) metrics.set("classes", known.target->levels);
            return metrics;
        };
        naming_places(input, [&] {
            job.write_rows("/rows", table, with_carried(input, std::move(map)), finish_metrics,
                           [&] { return sampler.finish(); });
        });

        Summary summary;
        summary.line(
            fmt::format("Applied {} to {}.", model->method(), counted(table.rows(), "row")));
        if (scores) summarize_scores(metrics, known.target->levels, summary);
        job.report(summary, metrics);
    }

private:
    bool inverse_ = false;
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
