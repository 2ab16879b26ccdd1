#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "learn/scores.hpp"
#include "methods/trees/grow/pruning.hpp"
#include "shoal/core/text.hpp"

namespace shoal {
namespace {

using namespace trees;

struct TreeState {
    std::optional<GrownTree> grown;
    Record metrics;

    void serialize(Archive& archive) {
        archive("grown", grown);
        archive("metrics", metrics);
    }
};

Vector predict_own_rows(const CodedTable& coded, const Tree& tree, Index classes) {
    const Index width = std::max<Index>(classes, 1);
    std::vector<std::uint32_t> rows(coded.rows());
    std::iota(rows.begin(), rows.end(), 0);
    std::vector<std::int32_t> leaves(coded.rows());
    const Walker walker(tree);
    CodedRows(coded).find_leaves(walker, rows, leaves.data());
    Vector predictions(coded.rows() * width);
    for (Index i = 0; i < coded.rows(); ++i)
        walker.add_leaf(leaves[i], classes, 1, &predictions[i * width]);
    return predictions;
}

}  // namespace

void DecisionTree::Options::describe(OptionList& options) {
    options.choice("criterion", criterion, {"gini", "entropy"},
                   "The impurity of classes. A regression uses the RSS");
    options
        .integer("max-leaves", max_leaves, "Grow best-first to this many leaves. Default: no limit")
        .at_least(1);
    describe_shape(options, "1 for classes, 5 for a regression");
    options
        .real("prune", prune,
              "Minimise the RSS, or the misclassified rows, plus this for each leaf. cv chooses it "
              "by 10-fold cross-validation")
        .at_least(0)
        .called("ALPHA")
        .or_word("cv", prune_by_cv);
    options.column("group", group, Option::ColumnUse::folds,
                   "With --prune cv, rows with the same value in this column share a fold");
}

Traits DecisionTree::traits() {
    return {"tree",
            "One decision tree, for classes or a number",
            "--target y --max-leaves 8",
            true,
            true,
            true};
}

Footprint DecisionTree::footprint(const Table& table, const Options& options) {
    const EncodedOutline encoded(table, options);
    // Per row: the samples, the predictions, the codes in transit (half of the rows, in an outgoing
    // and an incoming message), the tree's nodes, and with `--prune cv` a fold's coded copy.
    const Index for_a_fold = options.prune_by_cv ? encoded.columns() + 64 : 0;
    return tree_footprint(encoded, options,
                          bag_bytes(1) + 8 * (1 + encoded.schema().classes()) + encoded.columns() +
                              single_tree_row_bytes(encoded.schema().classes()) + for_a_fold);
}

DecisionTree::Model DecisionTree::fit(Context& context, const Table& table, const Options& options,
                                      Record& metrics) {
    const auto coded = code_table(context, table, options, {.group = options.group});
    const Index classes = table.schema().classes();
    TreeState state;
    Loop loop(context, "tree", state, 1);
    if (!state.grown) {
        const UnprunedTree whole(context, *coded, options);
        Record found;
        const std::optional<double> alpha =
            options.prune_by_cv ? cross_validated_alpha(context, table, whole, options, found)
                                : options.prune;
        if (alpha) found.set("alpha", *alpha);
        whole.describe_subtrees(found);
        state = {whole.pruned(alpha), found};
        loop.step(1);
    }
    const std::optional<GrownTree>& grown = state.grown;
    metrics = state.metrics;

    Model model{.classes = classes, .node_rows = grown->rows};
    model.encodings.assign(coded->encodings().begin(), coded->encodings().end());
    count_tree(model, grown->tree);
    serve_trees_from(model,
                     [tree = std::make_shared<const Tree>(grown->tree)](Index) { return *tree; });
    metrics.set("leaves", grown->tree.leaves());
    metrics.set("importance",
                normalized(by_source_column(grown->gains, table.columns(), model.encodings)));
    keep_training_predictions(
        context, *coded, [&] { return predict_own_rows(*coded, grown->tree, classes); }, model,
        metrics);
    return model;
}

}  // namespace shoal
