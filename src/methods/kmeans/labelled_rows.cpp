#include "methods/kmeans/labelled_rows.hpp"

#include <fmt/format.h>

#include <cmath>

#include "kernels/distance/nearest.hpp"
#include "kernels/distance/tally.hpp"
#include "methods/kmeans/seeding.hpp"
#include "shoal/core/text.hpp"
#include "table/rows/sampling.hpp"

namespace shoal::kmeans {

LabelledRows::LabelledRows(const Schema& schema, const std::string& column)
    : key_(schema.key_named(column)) {
    for (const std::string& level : schema.keys[key_].levels) {
        const bool is_label = parse_real(level) != -1;
        cluster_of_level_.push_back(is_label ? static_cast<std::int32_t>(labels_.size()) : -1);
        if (is_label) labels_.push_back(level);
    }
    if (labels_.empty())
        throw input_error(
            fmt::format("--seeds: {} has no labels, or too many distinct ones", column));
}

void LabelledRows::pin(const Block& block, std::int32_t* clusters) const {
    for (Index i = 0; i < block.rows(); ++i) {
        const double level = block.keys(i, key_);
        if (!std::isnan(level) && cluster_of_level_[static_cast<Index>(level)] >= 0)
            clusters[i] = cluster_of_level_[static_cast<Index>(level)];
    }
}

Matrix LabelledRows::start(const Table& table, Index k, const Random& random) const {
    const Index count = std::ssize(labels_);
    const Index length = kernels::Tally::length(table.columns());
    Matrix tallies(count + 1, length,
                   reduce(table, (count + 1) * length, [&](const Block& block, Partial sums) {
                       const Scratch<std::int32_t> clusters(block.rows(),
                                                            static_cast<std::int32_t>(count));
                       pin(block, clusters.data());
                       kernels::tally_moves(block.features, block.weights, nullptr, clusters.data(),
                                            sums.data());
                   }));
    tallies.keep_rows(count);
    for (Index c = 0; c < count; ++c) {
        if (tallies(c, kernels::Tally::rows) == 0)
            throw input_error(fmt::format(
                "--seeds: no training row with any weight has the label {}", labels_[c]));
    }
    Matrix centers(count, table.columns());
    kernels::move_to_means(tallies, centers);
    if (k > count) require_distinct_rows(table, k);
    while (centers.rows() < k) {
        const kernels::CenterPanel panel(centers, table.schema().precision);
        const Random draw = random.stream(centers.rows());
        const auto keys = [&](const Block& block, double* key) {
            const Scratch<std::int32_t> nearest(block.rows());
            kernels::find_nearest(panel, block.features, nearest.data());
            kernels::squared_distances(block.features, centers.data(), nearest.data(), key);
            for (Index i = 0; i < block.rows(); ++i)
                key[i] = -std::log(draw.uniform(block.global_row(i))) / (block.weight(i) * key[i]);
        };
        const Matrix drawn = fetch_rows(table, least_rows(table, 1, keys));
        if (drawn.empty())
            throw input_error(
                "the rows are too close together to start another cluster. Lower --k");
        centers.append_row(drawn.row(0));
    }
    return centers;
}

}  // namespace shoal::kmeans
