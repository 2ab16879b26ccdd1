#include <fmt/format.h>

#include <cmath>

#include "learn/scores.hpp"
#include "methods/trees/grow/forest_plan.hpp"
#include "methods/trees/grow/out_of_bag.hpp"
#include "methods/trees/grow/training.hpp"
#include "methods/trees/model/forest_store.hpp"
#include "run/checkpoints.hpp"
#include "shoal/core/text.hpp"

namespace shoal {
namespace {

using namespace trees;

/// The forest's checkpoint. The out-of-bag votes are not saved, since they can be recomputed from
/// the trees.
struct ForestState {
    ForestStore trees;
    Vector curve;
    /// For each column, the sum over the trees of its share of the gains, or of the error's rise.
    OrderlessSums importance;

    /// A checkpoint of version 1 has only whole trees, which load into this spool. They are then
    /// scored and stored as if they had just been grown.
    Spool earlier_trees;

    void serialize(Archive& archive) {
        earlier_trees.serialize(archive);
        if (archive.loading() && !archive.has("curve")) return;
        archive("trees", trees);
        archive("curve", curve);
        archive("importance", importance);
    }
};

/// Collective over the group.
std::vector<SpreadTree> read_earlier(const Communicator& group, const Spool& spool, Range numbers,
                                     Index columns) {
    std::vector<SpreadTree> trees;
    for (Index number = numbers.begin; number < numbers.end; ++number) {
        GrownTree grown;
        group.on_root([&] { grown = unpack<GrownTree>(spool.read(number)); });
        OrderlessSums gains(columns);
        gains.add(grown.gains);
        trees.push_back(SpreadTree::of_one({0, std::move(grown.tree)}, std::move(gains)));
    }
    return trees;
}

/// Collective over the group. For each column, the sum over the trees of its share of the tree's
/// total gain. Only the group's root has the result.
OrderlessSums shares_of_gains(const Communicator& group, std::span<const SpreadTree> trees,
                              Index columns) {
    std::vector<OrderlessSums> gains;
    for (const SpreadTree& tree : trees) gains.push_back(tree.gains);
    OrderlessSums::combine(group, gains);
    OrderlessSums shares(columns);
    for (std::size_t t = 0; t < gains.size() && group.is_root(); ++t)
        shares.add(normalized(gains[t].totals()));
    return shares;
}

/// Grows a forest, a batch of trees at a time. A tree stays with the group that grew it.
class ForestGrower {
public:
    ForestGrower(Context& context, const CodedTable& coded, const Rules& rules,
                 const Forest::Options& options)
        : context_(context),
          coded_(coded),
          world_(coded.table().communicator()),
          rules_(rules),
          trees_(options.trees),
          permutes_(options.importance == Forest::Importance::permutation),
          plan_(plan_forest(context, coded, rules, options)),
          group_(coded, plan_.groups, plan_.shares_all_rows),
          state_{{context, world_, rules.classes, plan_.store_bytes},
                 {},
                 OrderlessSums(rules.columns()),
                 {context, world_, 0}} {
        if (!context.only_predicts)
            out_of_bag_.emplace(coded, group_, rules, trees_, permutes_, plan_.vote_bytes);
    }

    TreeEnsemble grow(Record& metrics) {
        ForestStore& store = state_.trees;
        Loop loop(context_, "tree", state_, trees_);
        const Checkpoints::BeforeSaving flush(context_.checkpoints,
                                              [&] { store.spool().prepare_to_save(); });
        if (store.size() > 0) {
            store.spool().take_over_files();
            if (out_of_bag_)
                out_of_bag_->restore(store.ensemble(), bags_of({0, store.size()}),
                                     plan_.restore_bytes);
        }
        while (store.size() < trees_) {
            const Index earlier = state_.earlier_trees.size();
            add_batch(plan_.batch_from(store.size(), store.size() < earlier ? earlier : trees_));
            loop.step(
                store.size(),
                out_of_bag_ ? fmt::format("out-of-bag error {:.4g}", state_.curve.back()) : "");
        }

        TreeEnsemble model = store.ensemble();
        model.encodings.assign(coded_.encodings().begin(), coded_.encodings().end());
        if (!context_.spreads_model) gather_arrays(world_, model);
        if (out_of_bag_) describe(*out_of_bag_, model, metrics);
        return model;
    }

private:
    void describe(OutOfBag& out_of_bag, TreeEnsemble& model, Record& metrics) const {
        keep_predictions(coded_, out_of_bag.take_predictions(), "out-of-bag", model, metrics);
        Vector importance =
            by_source_column(state_.importance.totals(), rules_.input_columns(), model.encodings);
        for (double& value : importance) value /= static_cast<double>(trees_);
        metrics.set("oob_error_curve", state_.curve);
        metrics.set("importance_by", std::string(permutes_ ? "permutation" : "impurity"));
        metrics.set("importance", permutes_ ? importance : normalized(importance));
        metrics.set("oob_error", metrics.get<double>(rules_.classes > 0 ? "error" : "mse"));
        metrics.set("oob_rows", metrics.get<Index>("scored_rows"));
        metrics.set("mtry", rules_.mtry);
    }

    std::vector<Bag> bags_of(Range trees) const {
        return draw_bags(context_.random.stream("trees"), trees, coded_);
    }

    /// Collective over the group.
    std::vector<SpreadTree> grow_trees(Range numbers, std::span<const Bag> bags) const {
        const Team& team = group_.team();
        if (numbers.begin < state_.earlier_trees.size())
            return read_earlier(team.communicator(), state_.earlier_trees, numbers,
                                rules_.columns());
        return plan_.whole_trees
                   ? grow_whole_trees(team, group_.shard(), rules_, bags)
                   : grow_together(team, group_.shard(), rules_, bags, plan_.wave_samples);
    }

    void score(OutOfBag& out_of_bag, std::span<const Bag> bags, std::span<const SpreadTree> grown) {
        const Communicator& members = group_.team().communicator();
        OutOfBag::Errors errors = out_of_bag.add(bags, grown);
        state_.curve.insert(state_.curve.end(), errors.curve.begin(), errors.curve.end());
        OrderlessSums importance =
            permutes_ ? errors.rises : shares_of_gains(members, grown, rules_.columns());
        OrderlessSums::combine(world_, {&importance, 1});
        state_.importance.add(std::move(importance));
    }

    void add_batch(Range batch) {
        const Communicator& members = group_.team().communicator();
        const std::vector<Bag> bags = bags_of(batch);
        const Range mine = group_.trees_of(batch.size());
        std::vector<SpreadTree> grown;
        world_.agree([&] {
            grown = grow_trees({batch.begin + mine.begin, batch.begin + mine.end},
                               std::span(bags).subspan(mine.begin, mine.size()));
        });
        if (out_of_bag_) score(*out_of_bag_, bags, grown);

        std::vector<TreeSlice> slices = cut_into_slices(members, rules_, std::move(grown));
        for (TreeSlice& slice : slices) slice.tree += mine.begin;
        state_.trees.append(batch.size(), std::move(slices));
    }

    Context& context_;
    const CodedTable& coded_;
    const Communicator& world_;
    const Rules& rules_;
    Index trees_;
    bool permutes_;
    ForestPlan plan_;
    TreeGroup group_;
    std::optional<OutOfBag> out_of_bag_;  // none for a forest that only predicts
    ForestState state_;
};

/// With only one column drawn, a split is as likely to use a useless column as a useful one, so a
/// regression draws at least two.
Index default_mtry(const Table& table) {
    const Index p = table.columns();
    if (table.schema().classes() > 0) return static_cast<Index>(std::sqrt(static_cast<double>(p)));
    return std::min(p, std::max<Index>(2, p / 3));
}

}  // namespace

void Forest::Options::describe(OptionList& options) {
    options.integer("trees", trees, "Number of trees").at_least(1).at_most(1e6);
    options
        .integer("mtry", mtry,
                 "Columns drawn at each split. Default: all in bagging; in a forest, the square "
                 "root of p for classes, and p/3 but at least 2 for a regression")
        .at_least(1);
    options.choice("criterion", criterion, {"gini", "entropy"},
                   "The impurity of classes. A regression uses the RSS");
    describe_shape(options, "1 for classes, 2 for a regression")
        .formerly("5", Option::Task::regression);
    options.real("min-weight", min_weight, "The least share of all rows' weight in a leaf")
        .at_least(0)
        .at_most(0.5)
        .called("SHARE");
    options
        .choice("layout", layout, {"auto", "replicated", "sharded"},
                "Whether each node holds all rows, or each rank only its own")
        .changes_no_result();
    options.choice("importance", importance, {"impurity", "permutation"},
                   "How the columns are ranked");
}

Traits Forest::traits() {
    return {.name = "forest",
            .purpose = "A random forest, with its out-of-bag error",
            .example = "--target y --trees 200",
            .takes_missing = true,
            .takes_categories = true,
            .needs_target = true,
            .predicts_in = Partition::Blocks::large,
            .heeds_only_predicts = true};
}

Traits Bagging::traits() {
    Traits own = Forest::traits();
    own.name = "bagging";
    own.purpose = "The mean of trees on bootstrap samples";
    return own;
}

Footprint Forest::footprint(const Table& table, const Options& options) {
    require_columns_to_draw(table, options.mtry);
    return forest_footprint({table, options}, options);
}

Forest::Model Forest::fit(Context& context, const Table& table, const Options& options,
                          Record& metrics) {
    const auto coded = code_table(context, table, options, {.draws_bags = true});
    Rules rules = rules_for(*coded, options, default_forest_leaf(table.schema()));
    rules.criterion = static_cast<trees::Impurity>(options.criterion);
    rules.mtry = options.mtry.value_or(default_mtry(table));
    rules.equal_weights = false;
    if (options.min_weight > 0) rules.least_weight = options.min_weight * coded->total_weight();
    return ForestGrower(context, *coded, rules, options).grow(metrics);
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
