#include <fmt/format.h>

#include <cmath>

#include "core/text.hpp"
#include "learn/scores.hpp"
#include "methods/trees/out_of_bag.hpp"

namespace shoal {
namespace {

using namespace trees;

/// A fully grown tree has under two nodes a row, here as a draft and then in its final forms.
Index working_tree_bytes(Index rows, const Rules& rules) {
    const Index by_depth = Index{2} << std::min<Index>(rules.max_depth, 40);
    return 100 * std::min(by_depth, rows / rules.min_leaf / (rules.classes > 0 ? 3 : 1));
}

/// Each batch waits for its slowest core, so a core grows a few trees in a row where that delays a
/// stop or a checkpoint little: while their roots read no more values than this, in this many
/// batches.
constexpr Index most_batch_values = Index{1} << 23;
constexpr Index least_batches = 4;

/// How the trees are grown. None of it changes them.
struct ForestPlan {
    bool replicated = false;
    Index batch = 1;  // trees at a time
    Index spare_bytes = 0;
};

ForestPlan plan_forest(const Context& context, const CodedTable& coded, const Rules& rules,
                       const Forest::Options& options) {
    const Table& table = coded.table();
    const Communicator& ranks = table.communicator();
    const Index threads = ranks.combined(table.team().threads(), Communicator::Operation::max);
    const Index tree_bytes = working_tree_bytes(table.rows(), rules);
    const Index copy = ReplicatedTable::bytes_for(coded);
    const Index cores = ranks.size() * threads;
    const Index turn_bytes = cores * tree_bytes / 3;  // a finished tree from each core
    const Index workspace = threads * (bag_bytes(table.rows()) + tree_bytes) + turn_bytes;
    const Index room = NodeMemory::capacity(ranks, context.spare_memory - workspace);
    const bool fits = copy <= room && table.rows() < Index{1} << 32;
    if (options.layout == Forest::Layout::replicated && !fits) {
        throw input_error(
            fmt::format("--layout replicated needs {} of shared memory for the coded table and {} "
                        "to grow trees in, "
                        "which is more than --memory or /dev/shm leaves. Use --layout sharded",
                        format_size(copy), format_size(workspace)));
    }
    const bool keeps_all_busy = options.trees >= cores;
    const bool replicated = options.layout == Forest::Layout::automatic
                                ? fits && keeps_all_busy
                                : options.layout == Forest::Layout::replicated;
    if (options.layout == Forest::Layout::automatic) {
        context.log.note(replicated
                             ? fmt::format("layout: replicated, with {} of coded rows on each node",
                                           format_size(copy))
                             : fmt::format("layout: sharded, since {}",
                                           fits ? "there are fewer trees than cores"
                                                : "a copy of all rows does not fit"));
    }
    if (replicated) {
        const Index spare = context.spare_memory - workspace - copy;
        const Index turns =
            std::clamp<Index>(std::min({most_batch_values / (table.rows() * rules.mtry),
                                        options.trees / (least_batches * cores),
                                        spare / 8 / std::max<Index>(turn_bytes, 1)}),
                              1, 4);
        return {true, turns * cores, spare - (turns - 1) * turn_bytes};
    }
    const Index each = bag_bytes(table.partition().most_rows()) / 2 + tree_bytes;
    const Index batch = std::clamp<Index>(context.spare_memory / 2 / each, 1, 4);
    return {false, batch, context.spare_memory - (batch - 1) * each};
}

Index default_mtry(const Table& table) {
    const Index p = table.columns();
    return std::max<Index>(1, table.schema().classes() > 0
                                  ? static_cast<Index>(std::sqrt(static_cast<double>(p)))
                                  : p / 3);
}

}  // namespace

void Forest::Options::describe(OptionList& options) {
    options.integer("trees", trees, "Number of trees").at_least(1).at_most(1e6);
    options
        .integer("mtry", mtry,
                 "Columns drawn at each split. Default: all in bagging; in a forest, the square "
                 "root of p for "
                 "classes and p/3 for a regression")
        .at_least(1);
    options.choice("criterion", criterion, {"gini", "entropy"},
                   "The impurity of classes. A regression uses the RSS");
    describe_shape(options, "1 for classes, 5 for a regression");
    options
        .choice("layout", layout, {"auto", "replicated", "sharded"},
                "Whether each node holds all rows, or each rank only its own")
        .changes_no_result();
    options.choice("importance", importance, {"impurity", "permutation"},
                   "How the columns are ranked");
}

Traits Forest::traits() {
    return {"forest",
            "A random forest, with its out-of-bag error",
            "--target y --trees 200",
            true,
            true,
            true,
            Partition::Blocks::large};
}

Traits Bagging::traits() {
    return {"bagging",
            "The mean of trees on bootstrap samples",
            "--target y --trees 200",
            true,
            true,
            true,
            Partition::Blocks::large};
}

Footprint Forest::footprint(const Table& table, const Options& options) {
    if (options.mtry > table.columns()) {
        throw input_error(fmt::format("--mtry is {}, but the table has {}", *options.mtry,
                                      counted(table.columns(), "column")));
    }
    // The votes, one tree's samples, and half of the rows again in transit, twice over.
    const Index classes = table.schema().classes();
    Footprint footprint =
        tree_footprint(table, options, 8 * (3 + classes) + bag_bytes(1) + table.columns() + 16);
    // Given room: the replicated rows, the trees under way, and the finished ones at 17 bytes a
    // node.
    const Index tree = working_tree_bytes(
        table.rows(), {.classes = classes,
                       .min_leaf = options.min_leaf.value_or(classes > 0 ? 1 : 5),
                       .max_depth = options.max_depth.value_or(64)});
    const Index threads = table.team().threads();
    const Index replicated =
        table.rows() * (table.columns() + 16) +
        threads * (bag_bytes(table.rows()) + tree + table.partition().ranks() * tree / 3);
    footprint.cache_bytes =
        options.trees * (tree / 5) + (options.layout == Layout::sharded ? 4 * tree : replicated);
    return footprint;
}

Forest::Model Forest::fit(Context& context, const Table& table, const Options& options,
                          Record& metrics) {
    const auto coded = code_table(context, table, options);
    Rules rules = rules_for(*coded, options, table.schema().classes() > 0 ? 1 : 5);
    rules.criterion = static_cast<trees::Criterion>(options.criterion);
    rules.mtry = options.mtry.value_or(default_mtry(table));
    rules.equal_weights = false;
    const ForestPlan plan = plan_forest(context, *coded, rules, options);
    std::optional<ReplicatedTable> whole;
    if (plan.replicated) whole.emplace(*coded);

    Model model{.classes = rules.classes};
    OutOfBag out_of_bag(*coded, options.trees, options.importance == Importance::permutation);
    Vector gains(table.columns());
    const auto bag_of = [&](Index tree) {
        return Bag::drawn_from(context.random.stream("trees").stream(tree), *coded);
    };
    const auto take_in = [&](GrownTree grown, const Bag& bag) {
        add_partials(gains, normalized(grown.gains));
        count_tree(model, grown.tree);
        out_of_bag.add(Walker(std::move(grown.tree)), bag);
    };

    GrownTrees forest(context, table, plan.spare_bytes / 2);
    Loop loop(context, "tree", forest, options.trees);
    for (Index tree = 0; tree < forest.size(); ++tree)
        take_in(forest.at(tree), bag_of(tree));  // of a checkpoint
    while (forest.size() < options.trees) {
        std::vector<Bag> bags;
        while (std::ssize(bags) < std::min(plan.batch, options.trees - forest.size()))
            bags.push_back(bag_of(forest.size() + std::ssize(bags)));
        std::vector<GrownTree> batch = whole ? grow_replicated(table.team(), *whole, rules, bags)
                                             : grow_sharded(*coded, rules, bags);
        for (std::size_t i = 0; i < batch.size(); ++i) {
            forest.append(batch[i]);
            take_in(std::move(batch[i]), bags[i]);
        }
        loop.step(forest.size(), fmt::format("out-of-bag error {:.4g}", out_of_bag.curve().back()));
    }

    forest.serve(model);
    keep_predictions(*coded, out_of_bag.take_predictions(), "out-of-bag", model, metrics);
    metrics.set("oob_error", metrics.get<double>(rules.classes > 0 ? "error" : "mse"));
    metrics.set("oob_rows", metrics.get<Index>("scored_rows"));
    metrics.set("oob_error_curve", out_of_bag.curve());
    metrics.set("mtry", rules.mtry);
    metrics.set(
        "importance_by",
        std::string(options.importance == Importance::permutation ? "permutation" : "impurity"));
    metrics.set("importance", options.importance == Importance::permutation
                                  ? out_of_bag.permutation_importance()
                                  : normalized(gains));
    return model;
}

Bagging::Model Bagging::fit(Context& context, const Table& table, const Options& options,
                            Record& metrics) {
    Options with_all_columns = options;
    with_all_columns.mtry = options.mtry.value_or(table.columns());
    return Forest::fit(context, table, with_all_columns, metrics);
}

void Forest::summarize(const Model& model, const Schema& schema, const Record& metrics,
                       Summary& summary) {
    summary.line(
        fmt::format("{} for {}, with {} on average, and {} of {} at each split",
                    counted(model.trees(), "tree"), schema.target->name,
                    counted(model.node_starts.back() / std::max<Index>(model.trees(), 1), "node"),
                    metrics.get<Index>("mtry"), counted(schema.width(), "column")));
    summarize_scores(metrics, schema.target->levels, summary);
    summarize_importance(metrics, schema, metrics.get<std::string>("importance_by") + " importance",
                         summary);
}

}  // namespace shoal
