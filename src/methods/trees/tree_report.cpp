// What the tree methods show people: rules, importance and curves.

#include <fmt/format.h>

#include <cmath>
#include <queue>

#include "learn/plots/grid_plots.hpp"
#include "learn/plots/plot_parts.hpp"
#include "learn/scores.hpp"
#include "methods/trees/data/level_encoding.hpp"
#include "methods/trees/model/ensemble.hpp"
#include "shoal/core/text.hpp"

namespace shoal {
namespace {

using trees::Tree;

/// A single tree's nodes in words.
class TreeWords {
public:
    TreeWords(const TreeEnsemble& model, const Schema& schema)
        : tree(trees::read_tree(model, 0)),
          model_(model),
          schema_(schema),
          sources_(trees::source_columns(schema.width(), model.encodings)) {}

    std::string condition(Index node, bool left, int digits) const {
        const Column& column = schema_.features[sources_[tree.feature[node]]];
        const double value = tree.value[node];
        if (value == std::numeric_limits<double>::max())
            return fmt::format("{} is {}", column.name, left ? "known" : "missing");
        const char* missing = goes_left(node, NAN) == left ? " *" : "";
        if (!column.is_category())
            return fmt::format("{} {} {:.{}g}{}", column.name, left ? "<=" : ">", value, digits,
                               missing);
        std::vector<std::string> levels;
        for (Index level = 0; level < std::ssize(column.levels); ++level) {
            if (goes_left(node, static_cast<double>(level)) == left)
                levels.push_back(column.levels[level]);
        }
        return fmt::format("{} in {{{}}}{}", column.name, listed(levels, 8), missing);
    }

    Index rows(Index node) const { return model_.node_rows.empty() ? 0 : model_.node_rows[node]; }

    /// A leaf's likeliest class, and its share.
    std::pair<Index, double> verdict(Index leaf) const {
        Vector shares(model_.classes);
        tree.add_leaf(tree.value[leaf], model_.classes, 1, shares.data());
        const Index best = std::max<Index>(0, likeliest_class(shares.data(), model_.classes));
        return {best, shares[best]};
    }

    std::string outcome(Index node) const {
        const std::string count = counted(rows(node), "row");
        if (tree.feature[node] >= 0) return fmt::format("further splits ({})", count);
        if (model_.classes == 0)
            return fmt::format("{} ({})", format_real(tree.value[node]), count);
        const auto [best, share] = verdict(node);
        return fmt::format("{} ({:.0f}% of {})", schema_.target->levels[best], 100 * share, count);
    }

    /// Indented rules, to a depth that fits a few screens.
    void print(Summary& summary, Index node = 0, Index depth = 1) const {
        // In breadth-first order the first nodes are the top levels.
        const auto is_opened = [&](Index at) {
            return tree.feature[at] >= 0 && tree.child[at] < 254;
        };
        if (tree.size() == 1) summary.line(fmt::format("  always {}", outcome(0)));
        if (!is_opened(node)) return;
        for (const bool left : {true, false}) {
            const Index child = tree.child[node] + (left ? 0 : 1);
            summary.line(fmt::format("{:{}}{}{}", "", 2 * depth, condition(node, left, 8),
                                     is_opened(child) ? "" : ": " + outcome(child)));
            print(summary, child, depth + 1);
        }
    }

    /// The nodes with the most rows are opened first, while they fit a page.
    Plot drawn() const {
        constexpr std::size_t most_boxes = 41;
        constexpr Index most_depth = 5;
        Diagram diagram;
        std::priority_queue<std::array<Index, 4>> closed;  // rows, node, box, depth
        const auto add_box = [&](Index node, Index depth, Diagram::Box box) {
            box.detail = outcome(node);
            if (tree.feature[node] < 0 && model_.classes > 0) box.group = verdict(node).first;
            if (tree.feature[node] >= 0 && depth < most_depth)
                closed.push({rows(node), node, std::ssize(diagram.boxes), depth});
            diagram.boxes.push_back(std::move(box));
        };
        add_box(0, 0, {"all rows"});
        while (!closed.empty() && diagram.boxes.size() < most_boxes) {
            const auto [count, node, box, depth] = closed.top();
            closed.pop();
            diagram.boxes[box].detail = counted(count, "row");
            add_box(tree.child[node], depth + 1,
                    {.heading = condition(node, true, 5), .parents = {box}});
            add_box(tree.child[node] + 1, depth + 1,
                    {.heading = condition(node, false, 5), .parents = {box}});
        }
        const bool is_whole = std::ssize(diagram.boxes) == tree.size();
        return {"The tree", diagram,
                fmt::format("Missing values follow the *.{}",
                            is_whole ? ""
                                     : fmt::format(" The top {} of {}.", diagram.boxes.size(),
                                                   counted(tree.size(), "node")))};
    }

    Tree tree;

private:
    /// `x` is a value of the input's column, before any encoding.
    bool goes_left(Index node, double x) const {
        const Index feature = tree.feature[node];
        const Index source = sources_[feature];
        const auto encoding = std::ranges::find(model_.encodings, source, &LevelEncoding::column);
        if (encoding != model_.encodings.end()) {
            const Index entry = trees::entry_of(*encoding, x);
            const auto means = sources_.begin() + schema_.width();
            x = feature == source
                    ? encoding->groups[entry]
                    : encoding->means(entry, std::count(means, sources_.begin() + feature, source));
        }
        return tree.goes_left(tree.flags[node], tree.value[node], x);
    }

    const TreeEnsemble& model_;
    const Schema& schema_;
    std::vector<Index> sources_;
};

void plot_pruning(const Record& pruning, bool has_classes, double leaves, Plots& plots) {
    const auto curve_of = [&](const char* sizes, const char* values, const std::string& title) {
        Series line{Series::Mark::line, pruning.get<Vector>(sizes), {}, "", 0};
        line.y = pruning.list<Vector>(values, std::ssize(line.x));
        const bool is_long = !line.x.empty() && line.x.back() > 40;
        Chart chart{{"leaves", is_long ? Axis::Kind::logarithmic : Axis::Kind::whole_numbers},
                    {title},
                    {line}};
        const auto kept = std::ranges::find(line.x, leaves);
        if (kept != line.x.end())
            chart.series.push_back({Series::Mark::ring, {leaves}, {line.y[kept - line.x.begin()]}});
        return chart;
    };
    if (pruning.contains("cv_error")) {
        Chart chart = curve_of("leaves", "cv_error", has_classes ? "test error" : "test MSE");
        chart.series[0].spread = pruning.get<Vector>("standard_error");
        plots.add({"Pruning curve", chart,
                   "By 10-fold cross-validation, with one standard error each way. The ring marks "
                   "this tree."});
    } else if (pruning.contains("saving")) {
        plots.add({"Pruning curve",
                   curve_of("sizes", "saving",
                            has_classes ? "training errors saved" : "training RSS saved"),
                   "The best subtree of each size, against a single leaf. --prune cv shows the "
                   "test error instead."});
    }
}

Plot importance_bars(const Record& metrics, const Schema& schema, const std::string& axis) {
    return ranked_bars("Importance", axis, labels_of_features(schema),
                       metrics.get<Vector>("importance"));
}

}  // namespace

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
    if (model.start.empty()) TreeWords(model, schema).print(summary);
    summary.line();
    summarize_scores(metrics, schema.target->levels, summary);
}

void DecisionTree::plot(const Model& model, const Schema& schema, const Record& metrics,
                        const RowSample& /*sample*/, Plots& plots) {
    plots.headline("leaves", format_count(metrics.get<Index>("leaves")));
    if (model.start.empty()) plots.add(TreeWords(model, schema).drawn());
    plot_pruning(metrics.group("pruning"), model.classes > 0, metrics.get<double>("leaves"), plots);
    plots.add(importance_bars(metrics, schema, "share of the fall in impurity"));
}

void Forest::plot(const Model& model, const Schema& schema, const Record& metrics,
                  const RowSample& /*sample*/, Plots& plots) {
    plots.headline("trees", format_count(model.trees()));
    plots.add({"Error against the number of trees",
               Chart{{"trees", Axis::Kind::whole_numbers},
                     {model.classes > 0 ? "out-of-bag error" : "out-of-bag MSE"},
                     {curve(metrics.get<Vector>("oob_error_curve"), 1)}},
               "Once it is flat, more trees gain nothing."});
    plots.add(importance_bars(metrics, schema,
                              metrics.get<std::string>("importance_by") + " importance"));
}

void Boosting::plot(const Model& model, const Schema& schema, const Record& metrics,
                    const RowSample& /*sample*/, Plots& plots) {
    plots.headline("rounds", format_count(metrics.get<Index>("trees")));
    plots.add(learning_curves("Error against the number of trees", "rounds",
                              trees::boosting_loss_name(model), metrics));
    plots.add(importance_bars(metrics, schema, "share of the fall in the loss"));
}

}  // namespace shoal
