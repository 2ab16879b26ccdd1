#include "methods/trees/grow/pruning.hpp"

#include <cmath>

#include "algebra/dense.hpp"
#include "learn/scores.hpp"
#include "learn/validation/ranking.hpp"
#include "methods/trees/grow/grow_best_first.hpp"

namespace shoal::trees {
namespace {

Draft grow_whole(const Context& context, const CodedTable& coded, const Rules& rules,
                 std::optional<Index> max_leaves) {
    if (max_leaves) {
        std::vector<std::uint32_t> rows;
        for (Index i = 0; i < coded.rows(); ++i) {
            if (coded.frame().weight(i) > 0) rows.push_back(static_cast<std::uint32_t>(i));
        }
        return BestFirstGrower(coded, context.spare_memory)
            .grow(rules, {rows.data(), coded.target().data()}, std::ssize(rows), *max_leaves, true);
    }
    return grow_single_tree(context, coded, rules);
}

/// Collective. The error rate or the MSE.
double test_error(const Table& table, const CodedTable& trained_on, Tree tree) {
    const Index classes = table.schema().classes();
    const Index width = std::max<Index>(classes, 1);
    const Walker walker(std::move(tree));
    const auto predict = [&](const Block& block, const RowOutputs& out) {
        const Scratch<std::int32_t> leaves(block.rows());
        walker.find_leaves(block.features, false, leaves.data());
        std::fill_n(out.get<double>(0), block.rows() * width, 0.0);
        for (Index i = 0; i < block.rows(); ++i)
            walker.add_leaf(leaves[i], classes, 1, out.get<double>(0) + i * width);
    };
    const RowMap map = after_encoding(trained_on.encodings(), trained_on.table().columns(),
                                      {{raw_prediction(classes)}, predict});
    const Vector sums = reduce(table, 2, [&](const Block& block, Partial partial) {
        const Scratch<double> predictions(block.rows() * width);
        map_features(map, block, predictions.data());
        for (Index i = 0; i < block.rows(); ++i) {
            partial[0] +=
                block.weight(i) * usual_loss(&predictions[i * width], classes, block.target[i]);
            partial[1] += block.weight(i);
        }
    });
    return sums[1] > 0 ? sums[0] / sums[1] : NAN;
}

/// Ten folds, or one for each row or group if there are fewer than ten of those.
FoldOptions pruning_folds(const Table& table, const std::string& group) {
    const Schema& schema = table.schema();
    const Index groups =
        group.empty() ? 0 : std::ssize(schema.keys[schema.key_named(group)].levels);
    return {.folds = std::min({Index{10}, table.rows(), groups > 0 ? groups : table.rows()}),
            .group = group};
}

/// Collective. A row for each fold, with its test error at each alpha.
Matrix fold_errors(Context& context, const Table& table, const Vector& alphas,
                   const DecisionTree::Options& options) {
    const Folds folds(table, pruning_folds(table, options.group), context.random.stream("pruning"));
    FoldTables tables(table, folds);
    Matrix errors;
    Loop loop(context, "fold", errors, folds.count());
    while (errors.rows() < folds.count()) {
        tables.turn_to(errors.rows());
        const auto coded =
            code_table(context, tables.training(), options, {.group = options.group});
        const UnprunedTree tree(context, *coded, options);
        // A cost is a sum over rows, so alpha is scaled down to the fold's training rows.
        const double share =
            static_cast<double>(tables.training().rows()) / static_cast<double>(table.rows());
        Vector row(alphas.size());
        for (std::size_t at = 0; at < alphas.size(); ++at)
            row[at] = test_error(tables.testing(), *coded, tree.pruned(share * alphas[at]).tree);
        errors.append_row(row);
        loop.step(errors.rows());
    }
    return errors;
}

}  // namespace

UnprunedTree::UnprunedTree(const Context& context, const CodedTable& coded,
                           const DecisionTree::Options& options)
    : rules_(rules_for(coded, options, coded.table().schema().classes() > 0 ? 1 : 5)),
      cost_exponent_(-coded.frame().weight_exponent -
                     (rules_.classes == 0 ? 2 * rules_.gain_exponent : 0)) {
    rules_.criterion = static_cast<Impurity>(options.criterion);
    draft_ = grow_whole(context, coded, rules_, options.max_leaves);
}

GrownTree UnprunedTree::pruned(std::optional<double> alpha) const {
    Draft draft = draft_;
    if (alpha) draft.prune(rules_, std::ldexp(*alpha, cost_exponent_));
    return draft.finish(rules_);
}

Vector UnprunedTree::telling_alphas() const {
    // Each subtree is the best between two critical values, and their geometric mean stands for it.
    Vector critical;
    for (const Draft::Subtree& subtree : draft_.best_subtrees(rules_))
        critical.push_back(std::ldexp(subtree.alpha, -cost_exponent_));
    if (critical.empty()) return {0};
    Vector alphas{2 * critical.front()};
    for (std::size_t at = 1; at < critical.size(); at += at < 32 ? 1 : at / 4)
        alphas.push_back(std::sqrt(critical[at - 1]) * std::sqrt(critical[at]));
    alphas.push_back(0);
    return alphas;
}

void UnprunedTree::describe_subtrees(Record& metrics) const {
    const std::vector<Draft::Subtree> subtrees = draft_.best_subtrees(rules_);
    std::vector<Index> sizes{1};
    Vector savings{0};
    for (std::size_t at = 0, next = 0; at < subtrees.size(); ++at) {
        if (at < next && at + 1 < subtrees.size()) continue;
        next = at + 1 + at / 32;
        sizes.push_back(static_cast<Index>(subtrees[at].leaves));
        savings.push_back(std::min(std::ldexp(subtrees[at].saving, -cost_exponent_),
                                   std::numeric_limits<double>::max()));
    }
    metrics.set("pruning/sizes", sizes);
    metrics.set("pruning/saving", savings);
}

double cross_validated_alpha(Context& context, const Table& table, const UnprunedTree& whole,
                             const DecisionTree::Options& options, Record& metrics) {
    const Vector alphas = whole.telling_alphas();
    if (alphas.size() == 1) return alphas.front();
    const Matrix errors = transposed(fold_errors(context, table, alphas, options));
    Vector means;
    Vector spreads;
    std::vector<Index> leaves;
    for (Index at = 0; at < errors.rows(); ++at) {
        const FoldMean own(errors.row(at));
        means.push_back(own.mean);
        spreads.push_back(own.standard_error);
        leaves.push_back(whole.pruned(alphas[at]).tree.leaves());
    }
    const Index best = std::ranges::min_element(means) - means.begin();
    metrics.set("pruning/alpha", alphas);
    metrics.set("pruning/leaves", leaves);
    metrics.set("pruning/cv_error", means);
    metrics.set("pruning/standard_error", spreads);
    metrics.set("pruning/best", best);
    return alphas[best];
}

}  // namespace shoal::trees
