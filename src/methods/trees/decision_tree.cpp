#include <fmt/core.h>

#include <cmath>
#include <numeric>

#include "core/text.hpp"
#include "learn/scores.hpp"
#include "methods/trees/pruning.hpp"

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

/// Prints a tree as indented rules, to a depth that fits a few screens.
class RulePrinter {
public:
    RulePrinter(const TreeEnsemble& model, const Schema& schema, Summary& summary)
        : model_(model), tree_(read_tree(model, 0)), schema_(schema), summary_(summary) {}

    void print() const {
        if (tree_.size() == 1) summary_.line(fmt::format("  always {}", outcome(0)));
        print_children(0, 1);
    }

private:
    static constexpr Index most_nodes = 255;

    std::string condition(Index node, bool left) const {
        const Column& column = schema_.features[tree_.feature[node]];
        const double value = tree_.value[node];
        if (value == std::numeric_limits<double>::max())
            return fmt::format("{} is {}", column.name, left ? "known" : "missing");
        const char* missing = ((tree_.flags[node] & Tree::missing_left) != 0) == left ? " *" : "";
        if (!column.is_category())
            return fmt::format("{} {} {:.8g}{}", column.name, left ? "<=" : ">", value, missing);
        std::vector<std::string> levels;
        for (std::size_t level = 0; level < column.levels.size(); ++level) {
            if (has_level(&tree_.subsets[static_cast<Index>(value)], static_cast<Index>(level)) ==
                left)
                levels.push_back(column.levels[level]);
        }
        return fmt::format("{} in {{{}}}{}", column.name, listed(levels, 8), missing);
    }

    std::string outcome(Index leaf) const {
        const std::string rows =
            model_.node_rows.empty() ? "" : counted(model_.node_rows[leaf], "row");
        if (tree_.feature[leaf] >= 0) return fmt::format("further splits ({})", rows);
        if (model_.classes == 0)
            return fmt::format("{} ({})", format_real(tree_.value[leaf]), rows);
        Vector shares(model_.classes);
        tree_.add_leaf(tree_.value[leaf], model_.classes, 1, shares.data());
        const Index best = likeliest_class(shares.data(), model_.classes);
        return fmt::format("{} ({:.0f}% of {})", schema_.target->levels[best], 100 * shares[best],
                           rows);
    }

    // In breadth-first order the first nodes are the top levels.
    bool is_opened(Index node) const {
        return tree_.feature[node] >= 0 && tree_.child[node] + 1 < most_nodes;
    }

    void print_children(Index node, Index depth) const {
        if (!is_opened(node)) return;
        for (const bool left : {true, false}) {
            const Index child = tree_.child[node] + (left ? 0 : 1);
            summary_.line(fmt::format("{:{}}{}{}", "", 2 * depth, condition(node, left),
                                      is_opened(child) ? "" : ": " + outcome(child)));
            print_children(child, depth + 1);
        }
    }

    const TreeEnsemble& model_;
    Tree tree_;
    const Schema& schema_;
    Summary& summary_;
};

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
    // Besides the samples and predictions: half of its rows again in transit, twice over, and the
    // nodes.
    const Index for_a_fold = options.prune_by_cv ? table.columns() + 64 : 0;
    return tree_footprint(
        table, options,
        bag_bytes(1) + 8 * (1 + table.schema().classes()) + table.columns() + 64 + for_a_fold);
}

DecisionTree::Model DecisionTree::fit(Context& context, const Table& table, const Options& options,
                                      Record& metrics) {
    const auto coded = code_table(context, table, options);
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
        state = {whole.pruned(alpha), found};
        loop.step(1);
    }
    const std::optional<GrownTree>& grown = state.grown;
    metrics = state.metrics;

    Model model{.classes = classes, .node_rows = grown->rows};
    count_tree(model, grown->tree);
    serve_trees_from(model,
                     [tree = std::make_shared<const Tree>(grown->tree)](Index) { return *tree; });
    metrics.set("leaves", grown->tree.leaves());
    metrics.set("importance", normalized(grown->gains));
    keep_predictions(*coded, predict_own_rows(*coded, grown->tree, classes), "training", model,
                     metrics);
    return model;
}

void DecisionTree::summarize(const Model& model, const Schema& schema, const Record& metrics,
                             Summary& summary) {
    const auto leaves = metrics.get<Index>("leaves");
    summary.line(fmt::format("A tree for {} with {} {}. Missing values follow the *",
                             schema.target->name, format_count(leaves),
                             leaves == 1 ? "leaf" : "leaves"));
    if (metrics.contains("pruning/best")) {
        summary.line(fmt::format(
            "Pruned with alpha {}, whose cross-validated {} of {} is the least of {}",
            format_real(metrics.get<double>("alpha")), model.classes > 0 ? "error rate" : "MSE",
            format_real(std::ranges::min(metrics.get<Vector>("pruning/cv_error"))),
            metrics.at("pruning/alpha").size()));
    }
    summary.line();
    if (model.start.empty()) RulePrinter(model, schema, summary).print();
    summary.line();
    summarize_scores(metrics, schema.target->levels, summary);
}

}  // namespace shoal
