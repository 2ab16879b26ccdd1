#include "methods/hclust/dendrogram.hpp"

#include <fmt/format.h>

#include <cmath>
#include <map>
#include <numeric>

#include "shoal/core/text.hpp"

namespace shoal::hclust {
namespace {

std::array<Index, 2> parts_of(const Matrix& linkage, Index merge) {
    return {static_cast<Index>(linkage(merge, 0)), static_cast<Index>(linkage(merge, 1))};
}

double height_at(const Matrix& linkage, Index node) {
    return node > linkage.rows() ? linkage(node - linkage.rows() - 1, 2) : 0;
}

bool is_inverted(const Matrix& linkage, Index merge) {
    return std::ranges::any_of(parts_of(linkage, merge), [&](Index part) {
        return height_at(linkage, part) > linkage(merge, 2);
    });
}

std::vector<std::int32_t> clusters_with(const Matrix& linkage, const std::vector<bool>& is_made) {
    const Index leaves = linkage.rows() + 1;
    std::vector<Index> top(2 * leaves - 1);
    std::iota(top.begin(), top.end(), 0);
    for (Index merge = linkage.rows() - 1; merge >= 0; --merge) {
        for (const Index part : parts_of(linkage, merge))
            top[part] = is_made[merge] ? top[leaves + merge] : part;
    }
    std::map<Index, std::int32_t> numbers;
    std::vector<std::int32_t> clusters(leaves);
    for (Index leaf = 0; leaf < leaves; ++leaf)
        clusters[leaf] =
            numbers.try_emplace(top[leaf], static_cast<std::int32_t>(numbers.size())).first->second;
    return clusters;
}

class DendrogramLayout {
public:
    static constexpr Index most_ends = 48;

    DendrogramLayout(const Matrix& linkage, const std::vector<std::int32_t>& clusters)
        : linkage_(linkage),
          leaves_(linkage.rows() + 1),
          groups_(clusters.begin(), clusters.end()) {
        for (Index merge = 0; merge < linkage.rows(); ++merge) {
            const auto [a, b] = parts_of(linkage, merge);
            groups_.push_back(groups_[a] == groups_[b] ? groups_[a] : Series::no_group);
        }
    }

    /// Returns the node's place along the axis.
    double place(Index node) {
        const Index merge = node - leaves_;
        if (merge < std::max<Index>(0, leaves_ - most_ends)) {
            Series& ends = series_of(Series::Mark::points, groups_[node]);
            if (groups_[node] >= 0) ends.name = fmt::format("cluster {}", groups_[node]);
            ends.x.push_back(next_place_);
            ends.y.push_back(height_at(linkage_, node));
            ends.labels.push_back(merge < 0 ? fmt::format("leaf {}", node)
                                            : fmt::format("{:.0f} leaves", linkage_(merge, 3)));
            return next_place_++;
        }
        const auto [a, b] = parts_of(linkage_, merge);
        const double left = place(a);
        const double right = place(b);
        const double height = linkage_(merge, 2);
        Series& lines = series_of(Series::Mark::outline, groups_[node]);
        lines.x.insert(lines.x.end(), {left, left, right, right, NAN});
        lines.y.insert(lines.y.end(),
                       {height_at(linkage_, a), height, height, height_at(linkage_, b), NAN});
        if (is_inverted(linkage_, merge)) {
            Series& rings = series_of(Series::Mark::ring, Series::no_group);
            rings.x.push_back((left + right) / 2);
            rings.y.push_back(height);
        }
        return (left + right) / 2;
    }

    std::map<std::pair<Index, Series::Mark>, Series> series;

private:
    Series& series_of(Series::Mark mark, Index group) {
        return series.try_emplace({group, mark}, Series{.mark = mark, .group = group})
            .first->second;
    }

    const Matrix& linkage_;
    Index leaves_;
    std::vector<Index> groups_;  // each node's cluster, or `no_group` if it spans several
    double next_place_ = 0;
};

}  // namespace

Matrix linkage_of(const std::vector<Join>& joins) {
    const Index leaves = std::ssize(joins) + 1;
    std::vector<Index> parent(2 * leaves - 1);
    std::iota(parent.begin(), parent.end(), 0);
    const auto top_of = [&](Index node) {
        while (parent[node] != node) node = parent[node] = parent[parent[node]];
        return node;
    };
    Matrix linkage(leaves - 1, 4);
    for (Index merge = 0; merge < linkage.rows(); ++merge) {
        const Index first = top_of(joins[merge].first);
        const Index second = top_of(joins[merge].second);
        double size = 0;
        for (const Index part : {first, second}) {
            parent[part] = leaves + merge;
            size += part < leaves ? 1 : linkage(part - leaves, 3);
        }
        linkage.set_row(merge, std::array{static_cast<double>(std::min(first, second)),
                                          static_cast<double>(std::max(first, second)),
                                          joins[merge].height, size});
    }
    return linkage;
}

bool is_linkage(const Matrix& linkage) {
    if (linkage.columns() != 4) return false;
    std::vector<bool> is_joined(2 * linkage.rows() + 1);
    for (Index at = 0; at < 2 * linkage.rows(); ++at) {
        const Index nodes = linkage.rows() + 1 + at / 2;
        const double part = linkage(at / 2, at % 2);
        if (!(part >= 0 && part < static_cast<double>(nodes)) ||
            is_joined[static_cast<Index>(part)])
            return false;
        is_joined[static_cast<Index>(part)] = true;
    }
    return true;
}

Index count_inversions(const Matrix& linkage) {
    Index count = 0;
    for (Index merge = 0; merge < linkage.rows(); ++merge)
        count += is_inverted(linkage, merge) ? 1 : 0;
    return count;
}

std::vector<std::int32_t> cut_by_count(const Matrix& linkage, Index k) {
    std::vector<bool> is_made(linkage.rows());
    std::fill_n(is_made.begin(), linkage.rows() + 1 - k, true);
    return clusters_with(linkage, is_made);
}

std::vector<std::int32_t> cut_by_height(const Matrix& linkage, double height) {
    const Index leaves = linkage.rows() + 1;
    std::vector<bool> is_made(linkage.rows());
    for (Index merge = 0; merge < linkage.rows(); ++merge) {
        is_made[merge] = linkage(merge, 2) <= height &&
                         std::ranges::all_of(parts_of(linkage, merge), [&](Index part) {
                             return part < leaves || is_made[part - leaves];
                         });
    }
    return clusters_with(linkage, is_made);
}

Plot dendrogram(const Matrix& linkage, const std::vector<std::int32_t>& clusters,
                const std::string& height_name) {
    DendrogramLayout layout(linkage, clusters);
    layout.place(2 * linkage.rows());
    Chart chart{{.kind = Axis::Kind::unmarked}, {height_name}};
    for (auto& [key, series] : layout.series) chart.series.push_back(std::move(series));
    std::string caption =
        linkage.rows() < DendrogramLayout::most_ends
            ? ""
            : fmt::format("The last {} of {}. A mark stands for all below it.",
                          DendrogramLayout::most_ends - 1, counted(linkage.rows(), "merge"));
    if (layout.series.contains({Series::no_group, Series::Mark::ring}))
        caption += " A ring marks an inversion: a merge below one of its parts.";
    return {"Dendrogram", chart, caption};
}

}  // namespace shoal::hclust
