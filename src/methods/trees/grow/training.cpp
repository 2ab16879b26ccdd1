#include "methods/trees/grow/training.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "core/ordered_bits.hpp"
#include "learn/scores.hpp"
#include "learn/validation/losses.hpp"
#include "shoal/core/text.hpp"

namespace shoal {

Option& TreeMethod::TreeOptions::describe_shape(OptionList& options,
                                                const std::string& default_min_leaf) {
    options
        .integer("max-depth", max_depth, "Most splits from the root to a leaf. Default: no limit")
        .at_least(0);
    Option& leaf =
        options.integer("min-leaf", min_leaf, "Fewest rows in a leaf. Default: " + default_min_leaf)
            .at_least(1);
    options.integer("min-split", min_split, "Fewest rows in a node that is split").at_least(2);
    options
        .integer("bins", bins, "A column with at most this many distinct values is split exactly")
        .at_least(2)
        .at_most(65536);
    options
        .choice("cuts", cuts, {"adaptive", "quantile"},
                "Where any other column is cut: at quantiles, and with adaptive also within the "
                "widest bins")
        .formerly("quantile");
    options
        .integer("exact-levels", exact_levels,
                 "A category with at most this many levels is split into its best two subsets. Any "
                 "other is encoded, against overfitting")
        .at_least(2)
        .at_most(65535)
        .formerly("65535");
    options.choice("class-weight", class_weight, {"none", "balanced"},
                   "With balanced, all classes weigh the same");
    return leaf;
}

namespace trees {

Footprint tree_footprint(const EncodedOutline& table, const TreeMethod::TreeOptions& options,
                         Index row_bytes) {
    if (!table.schema().target) throw input_error("trees need --target");
    if (options.class_weight == TreeMethod::ClassWeight::balanced &&
        table.schema().classes() == 0) {
        throw input_error("--class-weight needs classes, and the target is a number. See --task");
    }
    const Index rows = table.partition().most_rows();
    if (rows >= Index{1} << 32)
        throw input_error("a rank can grow trees on 4 billion rows. Use more ranks");
    Index codes = 0;
    for (const Column& column : table.schema().features)
        codes += std::max(std::min(options.bins + 1, table.rows()), std::ssize(column.levels));
    const Index histograms = 8 * codes * (3 + table.schema().classes());
    // The levels' sums are gone before the rows are coded. Their means stay, and go to the model.
    const Index encoding = (table.team().threads() + 4) * table.level_sums_bytes();
    const Index growing =
        CodedTable::bytes_for(table, options.bins) + rows * row_bytes +
        2 * table.level_sums_bytes() +
        std::max(binning_bytes(table, options.bins), (2 + table.team().threads()) * histograms);
    return {.bytes = std::max(encoding, growing),
            .passes = 0,  // the codes stay in memory, so caching the table gains little
            .advice = "Trees keep their rows in memory, at a byte a value, so more ranks help too"};
}

void require_columns_to_draw(const Table& table, std::optional<Index> mtry) {
    if (!mtry || *mtry <= table.columns()) return;
    throw input_error(fmt::format("--mtry is {}, but the table has {}", *mtry,
                                  counted(table.columns(), "column")));
}

std::unique_ptr<CodedTable> code_table(Context& context, const Table& table,
                                       const TreeMethod::TreeOptions& options, const RowUse& use) {
    const PassProgress progress(context.log, table.team(), "binning");
    auto coded = std::make_unique<CodedTable>(table, options, use, context.random);
    // A column with as many values as bins, and with gaps, needs longer codes than the plan knew.
    const Index code_bytes =
        table.partition().most_rows() * coded->table().columns() * coded->frame().code_bytes;
    const Index unplanned =
        std::max<Index>(0, code_bytes - CodedTable::bytes_for(coded->table(), options.bins));
    context.spare_memory = std::max<Index>(0, context.spare_memory - unplanned);
    return coded;
}

Rules rules_for(const CodedTable& coded, const TreeMethod::TreeOptions& options,
                Index default_min_leaf) {
    Rules rules{.binning = &coded.binning(),
                .classes = coded.table().schema().classes(),
                .min_leaf = options.min_leaf.value_or(default_min_leaf),
                .min_split = options.min_split,
                .mtry = coded.source().columns(),
                .equal_weights = coded.frame().weights == nullptr};
    if (options.max_depth) rules.max_depth = *options.max_depth;

    double largest = 0;
    for (const double y : coded.target()) largest = std::max(largest, std::abs(y));
    largest = from_ordered_bits(
        coded.table().communicator().combined(ordered_bits(largest), Communicator::Operation::max));
    const int exponent = largest > 0 ? std::ilogb(largest) : 0;
    rules.gain_exponent = exponent - std::clamp(exponent, -300, 450);
    return rules;
}

GrownTree GrownTrees::at(Index number) const {
    const auto read = [&] { return unpack<GrownTree>(spool_->read(number)); };
    return spool_->is_in_memory(number) ? read() : communicator_.from_root(read);
}

void GrownTrees::serve(TreeEnsemble& ensemble) const {
    serve_trees_from(ensemble, [spool = spool_](Index number) {
        return unpack<GrownTree>(spool->read(number)).tree;
    });
}

CodedRows::CodedRows(const CodedTable& coded)
    : frame_(coded.frame()), stand_ins_(coded.binning().columns) {}

void CodedRows::find_leaves(const Walker& walker, std::span<const std::uint32_t> rows,
                            std::int32_t* leaves) const {
    frame_.visit([&, stride = frame_.rows, values = stand_ins_.values()](const auto* codes) {
        walker.find_leaves(
            std::ssize(rows),
            [=](Index i, Index j) { return values[j][codes[j * stride + rows[i]]]; }, leaves);
    });
}

void keep_predictions(const CodedTable& coded, Vector predictions, const std::string& kind,
                      TreeEnsemble& ensemble, Record& metrics) {
    const Table& table = coded.source();
    const Index width = std::max<Index>(table.schema().classes(), 1);
    const Range mine = table.partition().my_blocks();
    const auto kept = std::make_shared<const Vector>(std::move(predictions));
    const auto copy = [=, starts = coded.binning().block_starts](const Block& block,
                                                                 const RowOutputs& out) {
        const Index at = block.number - mine.begin;
        if (starts[at + 1] - starts[at] != block.rows())
            throw input_error("the data changed while it was read");
        std::copy_n(kept->begin() + starts[at] * width, block.rows() * width, out.get<double>(0));
    };
    const RowMap& map = ensemble.training_predictor.emplace(
        RowMap{{raw_prediction(table.schema().classes())}, copy});

    Scores scores(table, map, {.objective = ensemble.objective});
    table.team().run_all(mine.size(), [&](Index at) {
        const Block block = coded.targets_of(mine.begin + at);
        scores.add(block, kept->data() + coded.binning().block_starts[at] * width);
    });
    scores.finish(kind, metrics);
}

void keep_training_predictions(const Context& context, const CodedTable& coded,
                               const std::function<Vector()>& on_codes, TreeEnsemble& ensemble,
                               Record& metrics) {
    if (ensemble.encodings.empty())
        return keep_predictions(coded, on_codes(), "training", ensemble, metrics);
    const Table& table = coded.source();
    const Index width = std::max<Index>(table.schema().classes(), 1);
    Vector predictions(coded.rows() * width);
    const RowMap predictor = TreeMethod::predictor_for(
        ensemble, table.schema(), table, table.schema().precision, context.spare_memory / 4);
    for_each_prediction(table, predictor, [&](const Block& block, const double* raw) {
        const Range rows = coded.rows_in({block.number, block.number + 1});
        if (rows.size() != block.rows()) throw input_error("the data changed while it was read");
        std::copy_n(raw, rows.size() * width, predictions.begin() + rows.begin * width);
    });
    keep_predictions(coded, std::move(predictions), "training", ensemble, metrics);
}

Vector normalized(Vector values) {
    const double total = std::accumulate(values.begin(), values.end(), 0.0);
    for (double& value : values) value = total > 0 ? value / total : 0;
    return values;
}

std::string boosting_loss_name(const TreeEnsemble& ensemble) {
    return std::string(
        name_of(ensemble.classes > 0 ? Loss::log_loss : loss_of(ensemble.objective)));
}

void summarize_importance(const Record& metrics, const Schema& schema, const std::string& heading,
                          Summary& summary) {
    const auto importance = metrics.get<Vector>("importance");
    std::vector<Index> order(std::min(std::ssize(importance), schema.width()));
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](Index j) { return -importance[j]; });
    order.resize(std::min<std::size_t>(order.size(), 10));
    std::vector<Summary::Cells> rows{{"column", heading}};
    for (const Index j : order)
        rows.push_back({schema.features[j].name, fmt::format("{:.4g}", importance[j])});
    summary.line();
    summary.table(rows);
}

}  // namespace trees
}  // namespace shoal
