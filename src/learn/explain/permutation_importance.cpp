#include "learn/explain/permutation_importance.hpp"

#include <fmt/format.h>

#include <cmath>
#include <deque>

#include "learn/explain/altered_rows.hpp"
#include "learn/explain/donors.hpp"

namespace shoal {
namespace {

/// Collective. The scores of each variant of a predictor.
std::vector<Record> scores_of_variants(const Table& table, const std::vector<RowMap>& variants,
                                       LossFunction loss) {
    std::deque<Scores> scores;
    for (const RowMap& variant : variants)
        scores.emplace_back(table, variant, score_options_for(loss));
    for_each_variant(table, variants, [&](Index variant, const Block& block, const double* raw) {
        scores[variant].add(block, raw);
    });
    std::vector<Record> all(variants.size());
    for (std::size_t v = 0; v < all.size(); ++v) scores[v].finish("test", all[v]);
    return all;
}

/// Collective. A variant of the predictor for each of these columns, in one repeat.
std::vector<RowMap> permuting_predictors(const RowMap& predictor, const Schema& schema,
                                         std::span<const Index> columns, const Donors& donors,
                                         const Random& random) {
    const Index count = std::ssize(columns);
    const Index keys = std::ssize(schema.keys);
    const auto pool = std::make_shared<const Matrix>(donors.draw(
        random.stream("donors"), count + keys, [&](const Block& block, Index i, double* row) {
            for (const Index column : columns) *row++ = value_in(block, i, column);
            if (keys > 0) block.keys.copy_row(i, row);
        }));
    std::vector<RowMap> variants;
    for (Index at = 0; at < count; ++at) {
        const std::optional<Index> key = key_of_feature(schema, columns[at]);
        const auto replacement = [=, draws = random.stream(columns[at])](Index row) {
            const std::span<const double> donor = pool->row(draws.below(pool->rows(), row));
            return Replacement{donor[at], key ? donor[count + *key] : 0};
        };
        variants.push_back(with_column_replaced(predictor, schema, columns[at], replacement));
    }
    return variants;
}

/// What a rank needs for each column that a pass evaluates.
Index permuted_column_bytes(const Table& table, LossFunction loss) {
    // The donors exist three times over while the ranks join them.
    const Index donors = 3 * 8 * Donors::count_for(table) * (1 + std::ssize(table.schema().keys));
    const Index block_sums =
        128 * ceil_div(table.partition().most_rows(), table.partition().block_rows());
    const Index curves = score_options_for(loss).with_curves ? table.team().threads() << 21 : 0;
    return donors + block_sums + curves + scores_bytes(table);
}

struct PermutationState {
    Index scored_rows = 0;
    Vector losses;  // the intact table's, and then each column's in each repeat

    void serialize(Archive& archive) {
        archive("scored_rows", scored_rows);
        archive("losses", losses);
    }
};

void store_importance(const Vector& losses, Index columns, Index repeats, Record& metrics) {
    Matrix rises(columns, repeats);
    Vector means(columns);
    Vector deviations(columns);
    for (Index j = 0; j < columns; ++j) {
        for (Index r = 0; r < repeats; ++r)
            means[j] += rises(j, r) = losses[1 + r * columns + j] - losses.front();
        means[j] /= static_cast<double>(repeats);
        for (const double rise : rises.row(j))
            deviations[j] = std::hypot(deviations[j], rise - means[j]);
        deviations[j] /= std::sqrt(static_cast<double>(repeats));
    }
    metrics.set("intact_loss", losses.front());
    metrics.set("importance", means);
    metrics.set("importance_sd", deviations);
    metrics.set("importance_by_repeat", rises);
}

}  // namespace

void permutation_importance(Context& context, const Table& table, const RowMap& predictor,
                            const PermutationSettings& settings, Record& metrics) {
    const Index columns = std::ssize(settings.columns);
    const Index together = variants_in_pass(
        table, predictor, permuted_column_bytes(table, settings.loss), context.spare_memory);
    const Donors donors(table);
    PermutationState state;
    Loop loop(context, "permutation", state, columns * settings.repeats);
    if (state.losses.empty()) {
        const Record intact = scores_of_variants(table, {predictor}, settings.loss).front();
        state = {intact.get<Index>("scored_rows"), {loss_in(intact, settings.loss)}};
        if (state.scored_rows == 0)
            throw input_error(
                fmt::format("no row has a value of the target {}, so there is no loss",
                            table.schema().target->name));
        if (!std::isfinite(state.losses.front()))
            throw input_error(
                fmt::format("the {} is undefined for these rows. Choose another --loss",
                            name_of(settings.loss)));
    }
    metrics.set("rows", state.scored_rows);  // the others have no target
    for (Index done = std::ssize(state.losses) - 1; done < columns * settings.repeats;) {
        const Index first = done % columns;
        const std::vector<RowMap> variants = permuting_predictors(
            predictor, table.schema(),
            std::span(settings.columns).subspan(first, std::min(together, columns - first)), donors,
            context.random.stream("permutation").stream(done / columns));
        for (const Record& scores : scores_of_variants(table, variants, settings.loss))
            state.losses.push_back(loss_in(scores, settings.loss));
        loop.step(done += std::ssize(variants));
    }
    metrics.set("loss", std::string(name_of(settings.loss)));
    metrics.set("scored_rows", state.scored_rows);
    store_importance(state.losses, columns, settings.repeats, metrics);
}

Footprint permutation_footprint(const Table& table, const PermutationSettings& settings) {
    const Index each = permuted_column_bytes(table, settings.loss);
    return {.bytes = each + 24 * std::ssize(settings.columns) * settings.repeats,
            .cache_bytes = each * (std::min(most_variants, std::ssize(settings.columns)) - 1)};
}

}  // namespace shoal
