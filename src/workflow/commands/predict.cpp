#include <fmt/format.h>

#include "corpus/corpus.hpp"
#include "io/source/open_source.hpp"
#include "learn/labels.hpp"
#include "learn/row_sampler.hpp"
#include "run/resumable_pass.hpp"
#include "shoal/core/text.hpp"
#include "shoal/methods/learners.hpp"
#include "workflow/commands/data_command.hpp"
#include "workflow/commands/document_operands.hpp"

namespace shoal::workflow {
namespace {

bool holds_scores(const Communicator& world, const TableOperand& table) {
    const std::optional<StoredResult> result = table.as_result(world);
    return result && result->has_rows("/rows/scores");
}

class Predict final : public DataCommand {
public:
    Predict() {
        own_list()
            .text("text", text_column_,
                  "For a model of a corpus: the column of a table that holds the new documents")
            .called("COLUMN");
        own_list().flag("inverse", inverse_, "Take scores, and give the rows that they stand for");
    }

    void run(Job& job, Operands operands) override {
        job.begin_phase("read");
        const TableOperand rows = job.table_of(operands.subspan(1));
        Words inputs = rows.files();
        std::ranges::move(paths_among(operands.first(1)), std::back_inserter(inputs));
        job.require_output(inputs, Output::hdf5_or_csv);

        const std::shared_ptr<LoadedModel> loaded = job.load_model(operands.front());
        const StoredResult& stored = loaded->stored();
        const Model* const model = &loaded->model();
        const Traits traits = model->traits();
        if (!data().format.date_order && stored.run.contains("date_order"))
            format_list().set("date-order", stored.run.get<std::string>("date_order"));
        if (inverse_ && data().format.dataset.empty() && holds_scores(job.world(), rows))
            data().format.dataset = "/rows/scores";
        if (!inverse_ && data().missing == DataOptions::Missing::drop_columns)
            data().missing = DataOptions::Missing::error;  // the model has its columns
        Schema known = model->schema();
        if (!traits.needs_target) known.target.reset();  // only a step read it
        const std::optional<TargetedPredictor> targeted = targeted_predictor(job, *model, rows);
        if (targeted) known = targeted->schema;
        // The scores of a dropped row are NaN, and so is what they stand for.
        Input input = open(job, rows,
                           {.user = traits.name,
                            .takes_missing = traits.takes_missing || inverse_,
                            .takes_categories = traits.takes_categories,
                            .model = inverse_ ? nullptr : &known,
                            .blocks = traits.predicts_in,
                            .takes_sparse = traits.takes_sparse && !inverse_,
                            .refuses_new_levels = targeted.has_value(),
                            .source = inverse_ ? nullptr
                                               : new_documents(job, stored.model, known,
                                                               operands.subspan(1), rows)});
        const std::optional<MemoryPlan> plan = load(
            job, input, [&](const Table& table) { return loaded->footprint(table); }, true);
        if (!plan) return;

        const Table& table = *input.table;

        const Precision precision = table.schema().precision;
        RowMap map = inverse_
                         ? in_input_shape(model->inverse(precision, table.columns()), known.origin)
                     : targeted ? targeted->map
                                : loaded->predictor_for(table, plan->spare);
        if (inverse_ && known.origin.shape == Shape{known.width()} &&
            std::ranges::is_sorted(known.origin.positions))
            map.outputs.front().columns = known.names();
        const auto checkpoints =
            map.is_slow ? job.open_checkpoints(table, {{"the model", loaded->identity()}})
                        : nullptr;
        ResumablePass pass(checkpoints.get(), table, "rows");
        RowSampler sampler(table, Random(job.options().seed), false);
        std::optional<Scores> scores;
        if (table.schema().target) {
            naming_places(input, [&] {
                scores.emplace(table, map, ScoreOptions{.objective = traits.objective});
            });
        }
        map = sampler.watching(pass.around(std::move(map)));
        if (known.target)
            map = with_labels(std::move(map), *known.target, scores.has_value(),
                              scores ? &*scores : nullptr);
        if (scores && !is_csv_name(job.options().output))
            map = with_row_weights(std::move(map), table.schema());
        Record metrics;
        metrics.set("rows", table.rows());
        const auto finish_metrics = [&] {
            if (scores) scores->finish("test", metrics);
            if (known.target) metrics.set("classes", known.target->levels);
            return metrics;
        };
        naming_places(input, [&] {
            job.write_rows(ResultKind::prediction, "/rows", table,
                           with_carried(job, input, std::move(map)), finish_metrics,
                           [&] { return sampler.finish(&input); });
        });
        if (checkpoints) checkpoints->remove();

        Summary summary;
        summary.line(
            fmt::format("Applied {} to {}.", model->method(), counted(table.rows(), "row")));
        if (scores) summarize_scores(metrics, known.target->levels, summary);
        job.finish(summary, metrics);
    }

private:
    std::optional<TargetedPredictor> targeted_predictor(Job& job, const Model& model,
                                                        const TableOperand& rows) {
        if (!model.traits().takes_any_columns) return std::nullopt;
        FormatOptions format = data().format;
        format.only_sample = true;
        const std::unique_ptr<Source> outline = rows.open(job.team(), format);
        Words columns = outline->layout().others;
        for (const Field& field : outline->layout().fields) columns.push_back(field.name);
        return model.predictor_of_column(std::exchange(data().target, ""),
                                         columns);  // the new rows need not have it
    }

    /// Null unless the model is of a corpus, and the data are documents.
    std::shared_ptr<const Source> new_documents(Job& job, const Record& model, const Schema& schema,
                                                Operands operands, const TableOperand& rows) const {
        if (!model.contains_any("vocabulary")) {
            if (!text_column_.empty())
                throw input_error("--text needs a model that was fitted on a corpus");
            return nullptr;
        }
        const auto vocabulary = model.get<words::Vocabulary>("vocabulary");
        const auto own = rows.files().empty()
                             ? std::nullopt
                             : words::vocabulary_in(job.world(), rows.files().front());
        if (own == vocabulary) return nullptr;
        if (own)
            throw input_error(
                name_of(operands.front()) +
                " has another vocabulary than the model. Give predict the documents themselves");
        return words::as_corpus(open_documents(job, operands, text_column_, data().format),
                                vocabulary, schema);
    }

    std::string text_column_;
    bool inverse_ = false;
};

}  // namespace

CommandEntry predict_command() {
    return {
        {.name = "predict",
         .alias = "transform",
         .operands = "RESULT DATA... -o OUT",
         .purpose = "Applies a fitted model to rows",
         .examples = "mpirun -n 8 shoal predict clusters.h5 new.h5 -o labels.h5\n"
                     "shoal transform pca.h5 pca.h5 --dataset /rows/scores --inverse -o back.h5",
         .least_operands = 2},
        make_plain<Predict>};
}

}  // namespace shoal::workflow
