#include <fmt/format.h>

#include <numeric>

#include "corpus/corpus.hpp"
#include "io/input/derive/definitions.hpp"
#include "learn/explain/contribution_digest.hpp"
#include "learn/explain/explanation.hpp"
#include "learn/explain/partial_dependence.hpp"
#include "learn/explain/permutation_importance.hpp"
#include "learn/validation/losses.hpp"
#include "methods/shap.hpp"
#include "run/resumable_pass.hpp"
#include "shoal/core/text.hpp"
#include "workflow/commands/data_command.hpp"

namespace shoal::workflow {
namespace {

/// The metrics that all explanations share.
Record subject_of_explanation(const Model& model, const std::vector<Index>& columns, Index rows) {
    const Schema& schema = model.schema();
    const Schema explained = chosen_schema(schema, columns);
    Record metrics;
    metrics.set("method", std::string(model.method()));
    metrics.set("target", schema.target->name);
    metrics.set("rows", rows);
    metrics.set("columns", explained.names());
    if (const Words dates = explained.dates(); !dates.empty()) metrics.set("dates", dates);
    if (schema.classes() > 0) metrics.set("classes", schema.target->levels);
    return metrics;
}

/// The methods change one of the model's columns at a time, after all have been derived.
void warn_of_derived_columns(const Schema& schema, const std::vector<Index>& columns, Log& log) {
    const std::vector<Definition> definitions = parse_definitions({}, &schema);
    for (const Index j : columns) {
        const std::string& name = schema.features[j].name;
        const Words derived = features_derived_from(name, schema, definitions);
        if (derived.empty()) continue;
        return log.warn(fmt::format(
            "{0} also enters the model through {1}. A derived column is explained on its own, and "
            "keeps its values while {0} changes",
            name, listed(derived)));
    }
}

Error unknown_column(const std::string& name, const Schema& schema) {
    if (const Words derived = features_derived_from(name, schema, parse_definitions({}, &schema));
        !derived.empty())
        return input_error(fmt::format("--of: {} enters the model only through {}. Name those",
                                       name, listed(derived)));
    const Words names = schema.names();
    return input_error(fmt::format("--of: the model has no column '{}'.{} Its columns are {}", name,
                                   suggestion(name, names), listed(names)));
}

class Explain final : public DataCommand {
public:
    Explain() {
        OptionList& options = own_list();
        options.choice(
            "by", by_, Explanation::words(),
            "The rise in the loss when a column is shuffled, the mean prediction along a column, "
            "or each column's part in each row's prediction");
        options
            .list("of", of_,
                  "For permutation and dependence: the columns to explain. Default: all of them")
            .called("A,B");
        describe_loss(options, loss_,
                      "For permutation: the loss; for a score such as auc, 1 minus the score. "
                      "Default: error for classes, and else mse or the loss of --objective");
        options
            .integer("repeats", repeats_,
                     fmt::format("For permutation: how often each column is permuted. Default: {}",
                                 PermutationSettings().repeats))
            .at_least(1)
            .at_most(1e6);
        options
            .integer("points", points_,
                     fmt::format("For dependence: the most values of a number column. Default: {}",
                                 DependenceSettings().points))
            .at_least(2)
            .at_most(1e4);
    }

    void run(Job& job, Operands operands) override {
        refuse_unused_options();
        job.begin_phase("read");
        const TableOperand rows = job.table_of(operands.subspan(1));
        Words inputs = rows.files();
        std::ranges::move(paths_among(operands.first(1)), std::back_inserter(inputs));
        job.require_output(inputs, by_ == By::shap ? Output::hdf5_or_csv : Output::optional);

        const std::shared_ptr<LoadedModel> loaded = job.load_model(operands.front());
        const Model& model = loaded->model();
        if (!model.traits().needs_target)
            throw input_error(
                fmt::format("explain needs a model that predicts a target, and {} is one of {}",
                            name_of(operands.front()), model.method()));
        const std::vector<Index> columns = chosen_columns(model.schema());
        warn_of_derived_columns(model.schema(), columns, job.log());
        std::optional<Shap> shap;
        if (by_ == By::shap) shap.emplace(model);

        Input input = open_for(job, *loaded, rows);
        if (!data().columns.empty() && of_.empty() && by_ != By::shap)
            job.log().note("all the model's columns are explained. --of chooses among them");
        Record metrics = subject_of_explanation(model, columns, input.table->rows());
        metrics.set("by", own_list().find("by")->value());
        naming_places(input, [&] {
            shap ? write_contributions(job, *loaded, *shap, input, metrics)
                 : write_metrics(job, *loaded, columns, input, metrics);
        });
        if (job.options().dry_run) return;
        Summary summary;
        summarize_explanation(metrics, summary);
        job.finish(summary, metrics);
    }

private:
    using By = Explanation::By;

    void refuse_unused_options() {
        const auto refuse_unless = [&](bool is_used, const char* key, const char* user) {
            if (!is_used && !own_list().find(key)->value().empty())
                throw input_error(fmt::format("--{} is only for {}", key, user));
        };
        refuse_unless(by_ != By::shap, "of", "--by permutation and --by dependence");
        refuse_unless(by_ == By::permutation, "loss", "--by permutation");
        refuse_unless(by_ == By::permutation, "repeats", "--by permutation");
        refuse_unless(by_ == By::dependence, "points", "--by dependence");
    }

    /// Those of --of in its order, or else all.
    std::vector<Index> chosen_columns(const Schema& schema) const {
        const Words names = schema.names();
        std::vector<Index> columns(of_.empty() ? names.size() : 0);
        std::iota(columns.begin(), columns.end(), 0);
        for (const std::string& entry : of_) {
            const bool is_one_name = std::ranges::count(names, entry) > 0;  // it may have a comma
            for (const std::string& name : is_one_name ? Words{entry} : split(entry, ',')) {
                const Index j = std::ranges::find(names, name) - names.begin();
                if (j == schema.width()) throw unknown_column(name, schema);
                if (std::ranges::count(columns, j) == 0) columns.push_back(j);
            }
        }
        if (columns.empty()) throw input_error("--of: name a column, as in --of " + names.front());
        return columns;
    }

    /// Opens the rows as `predict` would.
    Input open_for(Job& job, const LoadedModel& loaded, const TableOperand& rows) {
        const StoredResult& stored = loaded.stored();
        const Schema& known = loaded.model().schema();
        const Traits& traits = loaded.model().traits();
        if (!data().format.date_order && stored.run.contains("date_order"))
            format_list().set("date-order", stored.run.get<std::string>("date_order"));
        if (data().missing == DataOptions::Missing::drop_columns)
            data().missing = DataOptions::Missing::error;  // the model has its columns
        if (stored.model.contains_any("vocabulary") && !rows.files().empty() &&
            words::vocabulary_in(job.world(), rows.files().front()) !=
                stored.model.get<words::Vocabulary>("vocabulary"))
            throw input_error(
                "this model was fitted on a corpus, and explain needs a corpus with "
                "the same vocabulary");
        // SHAP values are dense, and slow enough for small blocks to share the work better.
        const bool predicts = by_ != By::shap;
        Input input = open(job, rows,
                           {.user = traits.name,
                            .takes_missing = traits.takes_missing,
                            .takes_categories = traits.takes_categories,
                            .model = &known,
                            .blocks = predicts ? traits.predicts_in : Partition::Blocks::usual,
                            .takes_sparse = predicts && traits.takes_sparse});
        if (by_ == By::permutation && !input.table->schema().target)
            throw input_error(
                fmt::format("--by permutation needs the target {} to measure the loss, and {} "
                            "lacks it. Name it "
                            "with --target, or use --by dependence, which needs none",
                            known.target->name, input.source->layout().name));
        return input;
    }

    std::unique_ptr<Checkpoints> open_checkpoints(Job& job, const LoadedModel& loaded,
                                                  const Table& table) {
        std::map<std::string, std::string> identity{{"the model", loaded.identity()},
                                                    {"--seed", std::to_string(job.options().seed)}};
        for (const Option& option : own_list().all())
            identity["--" + option.key()] = option.value();
        return job.open_checkpoints(table, std::move(identity));
    }

    /// Permutation importance or partial dependence.
    void write_metrics(Job& job, LoadedModel& loaded, const std::vector<Index>& columns,
                       Input& input, Record& metrics) {
        const Model& model = loaded.model();
        const PermutationSettings permutation{
            columns, loss_for(model.traits(), model.schema(), loss_).value(),
            repeats_.value_or(PermutationSettings().repeats)};
        const DependenceSettings dependence{columns, points_.value_or(DependenceSettings().points)};
        const auto footprint = [&](const Table& table) {
            const Footprint applying = loaded.footprint(table);
            Footprint own = by_ == By::permutation
                                ? permutation_footprint(table, permutation)
                                : dependence_footprint(table, model.schema().classes(), dependence);
            own.bytes += applying.bytes;
            own.cache_bytes += applying.cache_bytes;
            return own;
        };
        // A model that sweeps the rows keeps their outputs in a buffer, as if it were writing them.
        const std::optional<MemoryPlan> plan = load(job, input, footprint, true);
        if (!plan) return;

        job.begin_phase("fit");
        const Table& table = *input.table;
        const auto checkpoints = open_checkpoints(job, loaded, table);
        Context context{.log = job.log(),
                        .random = Random(job.options().seed),
                        .spare_memory = plan->spare / 4,
                        .checkpoints = checkpoints.get()};
        const RowMap predictor = loaded.predictor_for(table, plan->spare - context.spare_memory);
        if (by_ == By::permutation) {
            permutation_importance(context, table, predictor, permutation, metrics);
        } else {
            partial_dependence(context, table, predictor, dependence, metrics);
        }
        job.set_kind(ResultKind::explanation);
        if (job.keeps_result()) {
            job.begin_phase("write");
            job.begin_result().write("/metrics", metrics);
            job.commit(ResultKind::explanation);
        }
        if (checkpoints) checkpoints->remove();
    }

    void write_contributions(Job& job, const LoadedModel& loaded, const Shap& shap, Input& input,
                             Record& metrics) {
        const Schema& known = loaded.model().schema();
        const Index scores = score_count(known.classes());
        const auto footprint = [&](const Table& table) {
            Footprint own = shap.footprint(table);
            // A block's values, as they are computed, written and kept for a checkpoint.
            own.bytes += 3 * 8 * table.partition().block_rows() * table.columns() * scores +
                         ContributionDigest::bytes_for(table, scores) +
                         loaded.footprint(table).bytes;
            return own;
        };
        const std::optional<MemoryPlan> plan = load(job, input, footprint, true);
        if (!plan) return;

        job.begin_phase("fit");
        const Table& table = *input.table;
        if (constexpr Index few_rows = 20; table.rows() < few_rows)
            job.log().warn(fmt::format(
                "each row is explained by how it differs from the others, and the table has only "
                "{}. To explain a few rows, give them together with typical ones",
                counted(table.rows(), "row")));
        Explainer explainer = shap.explainer(table, plan->spare);
        if (is_csv_name(job.options().output))
            explainer.map.outputs.front().columns =
                contribution_names(known.names(), known.target->levels);
        const auto checkpoints =
            explainer.map.is_slow ? open_checkpoints(job, loaded, table) : nullptr;
        ResumablePass pass(checkpoints.get(), table, "rows");
        ContributionDigest digest(table, scores, Random(job.options().seed));
        const auto finish_metrics = [&] {
            const Vector baseline = explainer.baseline();
            const Matrix sizes = digest.mean_sizes();
            metrics.set("unit", explainer.unit);
            scores > 1 ? metrics.set("baseline", baseline) : metrics.set("baseline", baseline[0]);
            scores > 1 ? metrics.set("mean_abs_contribution", sizes)
                       : metrics.set("mean_abs_contribution", row_sums(sizes));
            return metrics;
        };
        job.write_rows(ResultKind::explanation, "/rows", table,
                       with_carried(job, input, digest.watching(pass.around(explainer.map))),
                       finish_metrics, [&] { return digest.sample(); });
        if (checkpoints) checkpoints->remove();
    }

    By by_ = By::permutation;
    Words of_;
    std::optional<Loss> loss_;
    std::optional<Index> repeats_;
    std::optional<Index> points_;
};

}  // namespace

CommandEntry explain_command() {
    return {
        {.name = "explain",
         .operands = "RESULT DATA... [-o OUT]",
         .purpose = "Shows what drives a model's predictions",
         .examples = "shoal explain forest.h5 test.h5 --by permutation\n"
                     "shoal explain forest.h5 test.h5 --by dependence --of age,dose -o curves.h5\n"
                     "mpirun -n 8 shoal explain forest.h5 test.h5 --by shap -o shap.h5",
         .least_operands = 2},
        make_plain<Explain>};
}

}  // namespace shoal::workflow
