#include "methods/trees/explain/tree_explainer.hpp"

#include <fmt/format.h>

#include <mutex>
#include <numeric>

#include "kernels/algebra/columns.hpp"
#include "kernels/trees/shap.hpp"
#include "learn/class_weights.hpp"
#include "learn/columns.hpp"
#include "methods/trees/data/level_encoding.hpp"
#include "methods/trees/explain/shap_tree.hpp"
#include "methods/trees/model/prediction_plan.hpp"
#include "parallel/spread_reading.hpp"
#include "shoal/io/result_file.hpp"
#include "statistics/total_weight.hpp"
#include "table/views.hpp"

namespace shoal::trees {
namespace {

using kernels::shap_rows;

/// A node takes this many times the memory that it takes to predict, while its rows are counted.
constexpr Index explaining_overhead = 3;

/// Collective. For each node of the trees in turn, the weight of the table's rows that end in it.
/// The weights are fixed-point numbers, so their sums do not depend on the order.
std::vector<Index> weigh_leaves(const Table& table, const std::vector<Tree>& trees,
                                const WeightUnit& unit) {
    std::vector<Walker> walkers;
    std::vector<Index> starts{0};
    for (Tree tree : trees) {
        // A walker moves the nodes, so each leaf is made to answer with its own number.
        for (Index node = 0; node < tree.size(); ++node) {
            if (tree.feature[node] < 0) tree.value[node] = static_cast<double>(node);
        }
        tree.probabilities = Vector();
        starts.push_back(starts.back() + tree.size());
        walkers.emplace_back(std::move(tree)).prepare_for(table.schema().precision);
    }
    std::vector<Index> weights(starts.back());
    std::vector<std::mutex> mutexes(trees.size());
    for_each_block(table, [&](const Block& block) {
        const Scratch<std::int32_t> leaves(block.rows());
        const Scratch<Index> own(block.rows());
        for (Index i = 0; i < block.rows(); ++i) own[i] = unit.fixed(block.weight(i));
        const bool complete = kernels::all_finite(block.features);
        for (std::size_t t = 0; t < walkers.size() && block.rows() > 0; ++t) {
            walkers[t].find_leaves(block.features, complete, leaves.data());
            const std::lock_guard lock(mutexes[t]);
            for (Index i = 0; i < block.rows(); ++i)
                weights[starts[t] + static_cast<Index>(walkers[t].value_of_leaf(leaves[i]))] +=
                    own[i];
        }
    });
    table.communicator().combine(weights, Communicator::Operation::sum);
    return weights;
}

/// Collective. The sound trees of a run, on every rank.
std::vector<Tree> read_whole_trees(const TreeEnsemble& ensemble, const Table& table,
                                   const NodeRun& run) {
    const Communicator& ranks = table.communicator();
    std::optional<Tree> fetched;
    if (ensemble.arrays.at("feature").is_spread()) {
        fetched = read_nodes(ensemble, table.schema(), run, [&](const LongArray& array, Range all) {
            return read_together(ranks, array, all);
        });
    }
    std::vector<Tree> trees;
    ranks.agree([&] {
        for (Index t = run.trees.begin; t < run.trees.end; ++t) {
            trees.push_back(fetched ? tree_among(ensemble, *fetched, run, t)
                                    : read_tree(ensemble, t));
            if (!is_sound_in(ensemble, table.schema(), trees.back(),
                             NodeRun::of_trees(ensemble, {t, t + 1})))
                throw input_error(fmt::format(
                    "the model is damaged: the nodes of tree {} do not fit together", t));
        }
    });
    return trees;
}

/// Holds a piece of this rank's rows, and takes it through the parts of the ensemble in turn. Each
/// row's sums grow in the order of the trees, so the cut into parts changes no bit.
class EnsembleShap {
public:
    EnsembleShap(const TreeEnsemble& ensemble, const Table& table, const Players& players,
                 Index memory)
        : ensemble_(ensemble),
          table_(table, encoder(ensemble, table.schema()),
                 encoded_schema(table.schema(), ensemble.encodings).features),
          unit_(total_weight(table)),
          player_count_(players.count),
          scores_(score_count(ensemble.classes)),
          parts_(cut_into_parts(ensemble, memory / explaining_overhead, false)),
          baseline_(ensemble.start) {
        for (const Index j : source_columns(table.columns(), ensemble.encodings))
            players_.push_back(players.of_column[j]);
        baseline_.resize(scores_);
    }

    /// From the table's columns to those that the trees see, as doubles.
    static RowMap encoder(const TreeEnsemble& ensemble, const Schema& schema) {
        const Index width = std::ssize(source_columns(schema.width(), ensemble.encodings));
        const auto copy = [width](const Block& block, const RowOutputs& out) {
            copy_features(block, width, out.get<double>(0));
        };
        return after_encoding(ensemble.encodings, width,
                              {{features_output(width, Precision::float64)}, copy});
    }

    bool has_one_part() const { return parts_.size() == 1; }
    Index row_bytes() const { return 8 * (table_.columns() + values_in_row()); }
    const Vector& baseline() const { return baseline_; }

    void hold(const Block& encoded) {
        const std::lock_guard lock(mutex_);
        waiting_starts_[encoded.number] = std::ssize(waiting_) / table_.columns();
        encoded.features.visit([&](const auto* x) {
            waiting_.insert(waiting_.end(), x, x + encoded.rows() * table_.columns());
        });
    }

    /// Collective.
    void explain_held_rows(const Team& team) {
        const Vector features = std::exchange(waiting_, {});
        const Rows rows(features.data(), std::ssize(features) / table_.columns(), table_.columns());
        starts_ = std::exchange(waiting_starts_, {});
        contributions_.assign(rows.rows() * values_in_row(), 0);
        // A resumed job may have no rows left in a piece, and still needs the baseline.
        const Communicator& ranks = team.communicator();
        if (trees_in_baseline_ == ensemble_.trees() &&
            ranks.combined(rows.rows(), Communicator::Operation::max) == 0)
            return;
        for (const NodeRun& part : parts_) {
            if (loaded_.empty() || !has_one_part()) load(part);
            ranks.agree_on(team.for_each({0, ceil_div(rows.rows(), shap_rows)}, [&](Index tile) {
                const Index first = tile * shap_rows;
                explain_tile(part, rows.slice(first, std::min(shap_rows, rows.rows() - first)),
                             &contributions_[first * values_in_row()]);
            }));
        }
    }

    void finish(const Block& block, double* contributions) const {
        std::copy_n(&contributions_[starts_.at(block.number) * values_in_row()],
                    block.rows() * values_in_row(), contributions);
    }

private:
    Index values_in_row() const { return player_count_ * scores_; }

    /// A forest's tree adds to all scores, and a boosted one to one of them.
    template <class Use>
    void for_each_answer(Index tree, Use use) const {
        if (!ensemble_.start.empty()) return use(tree % scores_, ShapTree::Answer());
        for (Index score = 0; score < scores_; ++score)
            use(score, ShapTree::Answer{ensemble_.classes, ensemble_.classes == 2 ? 1 : score,
                                        1 / static_cast<double>(ensemble_.trees())});
    }

    /// Collective. It makes a pass over the table.
    void load(const NodeRun& part) {
        loaded_.clear();
        if (part.trees.empty()) return;
        std::vector<Tree> trees = read_whole_trees(ensemble_, table_, part);
        const std::vector<Index> weights = weigh_leaves(table_, trees, unit_);
        for (Index t = part.trees.begin; t < part.trees.end; ++t) {
            const ShapTree& tree = loaded_.emplace_back(
                std::move(trees[t - part.trees.begin]), players_,
                std::span(weights).subspan(ensemble_.node_starts[t] - part.nodes.begin));
            if (t < trees_in_baseline_) continue;
            for_each_answer(t, [&](Index score, const ShapTree::Answer& answer) {
                baseline_[score] += tree.expectation(answer);
            });
            ++trees_in_baseline_;
        }
    }

    /// The kernels want the rows of a tile side by side, so both arrays are transposed for them.
    void explain_tile(const NodeRun& part, const Rows& rows, double* contributions) const {
        const Scratch<double> columns(rows.columns() * shap_rows, 0);
        const Scratch<double> sums(values_in_row() * shap_rows, 0);
        const auto sum_of = [&](Index i, Index at) -> double& {
            return sums[(at % scores_ * player_count_ + at / scores_) * shap_rows + i];
        };
        for (Index i = 0; i < rows.rows(); ++i) {
            for (Index j = 0; j < rows.columns(); ++j) columns[j * shap_rows + i] = rows(i, j);
            for (Index at = 0; at < values_in_row(); ++at)
                sum_of(i, at) = contributions[i * values_in_row() + at];
        }
        for (Index t = part.trees.begin; t < part.trees.end; ++t) {
            for_each_answer(t, [&](Index score, const ShapTree::Answer& answer) {
                loaded_[t - part.trees.begin].add_contributions(
                    answer, columns.data(), &sums[score * player_count_ * shap_rows]);
            });
        }
        for (Index i = 0; i < rows.rows(); ++i) {
            for (Index at = 0; at < values_in_row(); ++at)
                contributions[i * values_in_row() + at] = sum_of(i, at);
        }
    }

    const TreeEnsemble& ensemble_;
    MappedTable table_;  // encoded
    WeightUnit unit_;
    std::vector<Index> players_;  // of the encoded columns
    Index player_count_;
    Index scores_;
    std::vector<NodeRun> parts_;
    std::vector<ShapTree> loaded_;
    Vector baseline_;
    Index trees_in_baseline_ = 0;

    std::mutex mutex_;
    Vector waiting_;
    std::map<Index, Index> waiting_starts_;  // each block's first row in the piece
    std::map<Index, Index> starts_;
    Vector contributions_;
};

/// Collective. How many rows keep a rank busy for some seconds. A job shows its progress, and may
/// stop, between two such pieces. If each piece `reloads` the trees, it has enough rows for that to
/// take about a tenth of the time.
Index rows_in_short_piece(const TreeEnsemble& ensemble, const Table& table, bool reloads) {
    // In units of the time that one row spends on one node.
    constexpr Index some_seconds = Index{1} << 31;
    constexpr Index loading_a_node = 50;
    constexpr Index finding_a_leaf = 20;
    const Index nodes = 1 + ensemble.node_starts.back();
    const Index threads =
        table.communicator().combined(table.team().threads(), Communicator::Operation::max);
    const Index reloading = threads * loading_a_node + finding_a_leaf *
                                                           table.partition().most_rows() *
                                                           ensemble.trees() / nodes;
    return std::max(
        {threads * 4 * shap_rows, threads * some_seconds / nodes, reloads ? 10 * reloading : 0});
}

std::string unit_of_scores(const TreeEnsemble& ensemble) {
    if (ensemble.objective.kind == Objective::Kind::poisson) return "log of the prediction";
    if (ensemble.classes == 0) return "prediction";
    if (ensemble.start.empty()) return "probability";
    return unit_of_class_scores(ensemble.classes);
}

}  // namespace

Explainer tree_explainer(const TreeEnsemble& ensemble, const Table& table, const Players& players,
                         Index memory) {
    const auto shap = std::make_shared<EnsembleShap>(
        ensemble, table, players,
        table.communicator().combined(memory, Communicator::Operation::min));
    const RowMap hold = chained(
        EnsembleShap::encoder(ensemble, table.schema()),
        {.apply = [shap](const Block& encoded, const RowOutputs&) { shap->hold(encoded); }});
    const auto apply = [shap, hold](const Block& block, const RowOutputs& out) {
        out.sweep() == 0 ? hold.apply(block, out) : shap->finish(block, out.get<double>(0));
    };
    // Doubled, for the growth of the vectors and the checkpoint's copy. A pass fits its pieces into
    // its buffer, so to claim more for a row shortens them.
    const Index held_bytes = std::max(
        2 * shap->row_bytes(),
        ResultWriter::buffer_bytes / rows_in_short_piece(ensemble, table, !shap->has_one_part()));
    return {{.outputs = {contribution_output(players.count, score_count(ensemble.classes))},
             .apply = apply,
             .sweeps = 2,
             .held_bytes = held_bytes,
             .exchange = [shap](const Team& team) { shap->explain_held_rows(team); },
             .is_slow = true},
            [shap] { return shap->baseline(); },
            unit_of_scores(ensemble)};
}

Footprint explaining_footprint(const TreeEnsemble& ensemble, const Table& table) {
    const auto bytes_in_parts_of = [&](Index memory) {
        return explaining_overhead *
               largest_bytes(ensemble, cut_into_parts(ensemble, memory, false));
    };
    constexpr Index walk_bytes = Index{1} << 20;  // enough for a depth of 45
    const Index row_bytes = 8 * table.columns() * (1 + score_count(ensemble.classes));
    const Index for_tree = bytes_in_parts_of(0);
    const Index for_rows = 2 * table.partition().block_rows() * row_bytes +
                           table.team().threads() * (walk_bytes + shap_rows * row_bytes);
    return {
        .bytes = for_tree + for_rows,
        .advice = for_tree > for_rows
                      ? "Each rank needs room for one whole tree: --min-leaf makes trees smaller"
                      : "",
        .cache_bytes = bytes_in_parts_of(std::numeric_limits<Index>::max()) - for_tree};
}

}  // namespace shoal::trees
