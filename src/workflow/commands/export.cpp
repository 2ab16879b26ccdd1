#include <fmt/format.h>

#include "io/output/csv_file.hpp"
#include "io/output/netcdf_file.hpp"
#include "io/source/copy_fields.hpp"
#include "io/source/open_source.hpp"
#include "learn/explain/explanation.hpp"
#include "learn/labels.hpp"
#include "methods/bayesnet/bif.hpp"
#include "shoal/methods/learners.hpp"
#include "workflow/commands/data_command.hpp"
#include "workflow/commands/export_maps.hpp"
#include "workflow/commands/network_file.hpp"

namespace shoal::workflow {
namespace {

/// Empty unless the model is a step that writes `features`, which may else be a carried column.
Words step_names(const Record& model) {
    const std::unique_ptr<Model> step = load_model(model, "the result");
    if (step->traits().step == Traits::Step::no ||
        step->predictor(Precision::float64, 0).outputs.front().name != "features")
        return {};
    return step->schema().with_features(step->step_columns(), Precision::float64).names();
}

/// Names `probability[0]` by its class, and `features[0]` or `contribution[0]` by its column.
void name_entries(std::vector<RowOutput>& columns, const StoredResult& result) {
    const auto rename = [&](std::string_view matrix, const std::function<Words()>& names_of) {
        const auto first =
            std::ranges::find(columns, fmt::format("{}[0]", matrix), &RowOutput::name);
        if (first == columns.end()) return;
        const Words names = names_of();
        for (Index j = 0; j < std::min(std::ssize(names), columns.end() - first); ++j) {
            if (first[j].name == fmt::format("{}[{}]", matrix, j)) first[j].name = names[j];
        }
    };
    rename("probability", [&] { return probability_names(result.classes()); });
    if (result.has_model()) rename("features", [&] { return step_names(result.model); });
    if (result.kind() != ResultKind::explanation) return;
    const auto first = std::ranges::find_if(
        columns, [](const RowOutput& column) { return column.name.starts_with("contribution["); });
    const Explanation explanation(result.metrics);
    const Words names = contribution_names(explanation.columns, explanation.classes);
    for (Index j = 0; j < std::min(std::ssize(names), columns.end() - first); ++j)
        first[j].name = names[j];
}

/// A matrix of the model has a column for each feature, and any other takes its dataset's name.
void name_columns(std::vector<RowOutput>& columns, const std::string& dataset,
                  const Record& model) {
    const std::string name = dataset.substr(dataset.rfind('/') + 1);
    Words features = model.contains("features") ? model.get<Words>("features") : Words();
    if (name == "features" && model.contains("method")) {
        features = step_names(model);
    } else if (model.contains_any("steps")) {
        features.clear();  // the method saw other columns
    }
    const bool by_feature =
        features.size() == columns.size() && (dataset.find("model/") <= 1 || name == "features");
    for (std::size_t j = 0, value = 0; j < columns.size(); ++j) {
        if (columns[j].name == "id") continue;
        if (by_feature) {
            columns[j].name = features[j];
        } else {
            columns[j].name =
                columns.back().name == "x0" ? name : fmt::format("{}[{}]", name, value++);
        }
    }
}

std::string importance_csv(const Record& metrics) {
    const auto columns = metrics.get<Words>("columns");
    const auto importance = metrics.list<Vector>("importance", std::ssize(columns));
    const auto deviations = metrics.list<Vector>("importance_sd", std::ssize(columns));
    std::string text = "column,importance,importance_sd\n";
    for (std::size_t j = 0; j < columns.size(); ++j)
        text += fmt::format("{},{},{}\n", csv_cell(columns[j]), importance[j], deviations[j]);
    return text;
}

class Export final : public CopyCommand {
public:
    void run(Job& job, Operands operands) override {
        const TableOperand table = job.table_of(operands);
        job.require_output(table.files(), Output::text);
        job.set_kind(ResultKind::table);
        job.begin_phase("read");
        if (is_netcdf_name(job.options().output)) {
            if (!table.as_result(job.world()))
                throw input_error(
                    "export writes CSV of a table, and netCDF only of a result's maps. Give a name "
                    "such as -o table.csv");
            if (!format(job).slice.empty())
                throw input_error(
                    "the maps of a result are written whole. Give --slice to the fit");
            return export_maps(job, operands, format(job).dataset);
        }
        if (is_bif_name(job.options().output)) {
            if (operands.size() > 1)
                throw input_error("a .bif file holds one network. Name one result");
            const BeliefNetwork network = read_network(job.world(), operands.front());
            job.write_text([&] { return bayesnet::to_bif(network); });
            return job.finish({}, {});
        }
        const std::optional<StoredResult> result = table.as_result(job.world());
        FormatOptions options = format(job);
        if (options.dataset.empty() && result && result->has_rows("/rows/"))
            options.dataset = "/rows";
        if (options.dataset.empty() && result && result->kind() == ResultKind::explanation &&
            result->metrics.contains("importance")) {
            job.write_text([&] { return importance_csv(result->metrics); });
            return job.finish({}, {});
        }
        if (options.dataset.empty() && result && result->row_outputs.empty()) {
            throw input_error(name_of(operands.front()) +
                              " has no /rows. Name one of its datasets with --dataset" +
                              (result->has_model() ? ", or run its job without --no-rows" : ""));
        }

        const std::unique_ptr<Source> source =
            table.open(job.team(), options, {.wanted = table.columns_beside()});
        const SourceLayout& layout = source->layout();
        std::vector<Index> fields = all_fields(layout);
        std::stable_partition(fields.begin(), fields.end(),
                              [&](Index j) { return layout.fields[j].role == Field::Role::label; });
        copy(job, *source, [&](const Table& rows) {
            RowMap map = copy_fields(job.team(), rows.partition(), *source, fields);
            if (result && !layout.named && !options.dataset.empty())
                name_columns(map.outputs, options.dataset, result->model);
            if (result) name_entries(map.outputs, *result);
            job.write_csv(rows, {map}, ColumnOrder::given);
            Words names;
            for (const RowOutput& column : map.outputs) names.push_back(column.name);
            return names;
        });
    }
};

}  // namespace

CommandEntry export_command() {
    return {{.name = "export",
             .operands = "RESULT|DATA... -o OUT.csv",
             .purpose =
                 "Writes a result's /rows or any table as CSV, maps as .nc, or a network as .bif",
             .examples = "mpirun -n 8 shoal export clusters.h5 -o clusters.csv\n"
                         "shoal export clusters.h5 --dataset /model/centers -o centers.csv\n"
                         "shoal export eofs.h5 --dataset /model/components -o eofs.nc"},
            make_plain<Export>};
}

}  // namespace shoal::workflow
