#pragma once

#include "shoal/core/random.hpp"
#include "shoal/table/table.hpp"

namespace shoal::kmeans {

/// The clusters that a column of labels gives some rows. Cluster j has the j-th label in sorted
/// order. -1 and a missing value are no labels.
class LabelledRows {
public:
    LabelledRows(const Schema& schema, const std::string& column);

    const std::vector<std::string>& labels() const { return labels_; }

    /// Overwrites the cluster of each labelled row with that of its label. Other rows keep theirs.
    void pin(const Block& block, std::int32_t* clusters) const;

    /// Collective. The labels' means, and then rows that are drawn as by k-means++ until there are
    /// k.
    Matrix start(const Table& table, Index k, const Random& random) const;

private:
    Index key_;
    std::vector<std::string> labels_;
    std::vector<std::int32_t> cluster_of_level_;
};

}  // namespace shoal::kmeans
