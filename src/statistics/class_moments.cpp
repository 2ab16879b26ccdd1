#include "statistics/class_moments.hpp"

#include <fmt/format.h>

#include "kernels/algebra/householder.hpp"
#include "kernels/algebra/scatter.hpp"

namespace shoal {
namespace {

using Spread = ClassMoments::Spread;

/// A partial has an entry for each class: its weight, its means, and its squares or packed scatter.
/// A pooled scatter follows the last class, behind room for one more weight and means.
struct MomentLayout {
    MomentLayout(const Table& table, Spread kind)
        : spread(kind),
          p(table.columns()),
          classes(table.schema().classes()),
          entry(1 + p + (kind == Spread::columns ? p : 0) +
                (kind == Spread::each ? kernels::packed_size(p) : 0)) {}

    Index size() const {
        return classes * entry + (spread == Spread::pooled ? kernels::scatter_moments_size(p) : 0);
    }

    void merge_squares(double* own, const double* more) const {
        const MomentMerge merge(own[0], more[0]);
        for (Index j = 1; j <= p; ++j) merge(own[j], own[p + j], more[j], more[p + j]);
        own[0] += more[0];
    }

    void add(const Block& rows, Index c, Partial partial) const {
        const Partial own = partial.subspan(c * entry, entry);
        if (spread == Spread::each)
            return kernels::add_to_scatter(rows.features, rows.weights, own);
        if (spread == Spread::columns) {
            const Scratch<double> more(entry);
            more[0] = block_moments(rows, &more[1], &more[1 + p]);
            return merge_squares(own.data(), more.data());
        }
        const Partial pooled = partial.subspan(classes * entry);
        std::ranges::swap_ranges(own, pooled);
        kernels::add_to_scatter(rows.features, rows.weights, pooled);
        std::ranges::swap_ranges(own, pooled);
    }

    void merge_means(double* own, const double* more, double* pooled) const {
        const double share = more[0] / (own[0] + more[0]);
        Vector step(p);
        for (Index j = 0; j < p; ++j) step[j] = more[1 + j] - own[1 + j];
        for (Index j = 0; j < p && own[0] > 0; ++j)
            kernels::add_scaled(own[0] * share * step[j], step.data(),
                                pooled + kernels::packed_size(j), j + 1);
        kernels::add_scaled(share, step.data(), own + 1, p);
        own[0] += more[0];
    }

    void merge(Partial earlier, std::span<const double> later) const {
        const Index pooled = classes * entry + 1 + p;
        if (spread == Spread::pooled) add_partials(earlier.subspan(pooled), later.subspan(pooled));
        for (Index at = 0; at < classes * entry; at += entry) {
            if (later[at] == 0) continue;
            if (spread == Spread::columns) merge_squares(&earlier[at], &later[at]);
            if (spread == Spread::each)
                kernels::merge_scatter(p, earlier.subspan(at, entry), later.subspan(at, entry));
            if (spread == Spread::pooled) merge_means(&earlier[at], &later[at], &earlier[pooled]);
        }
    }

    ClassMoments unpacked(std::span<const double> total) const {
        ClassMoments moments{.all = {0, Vector(p), Vector(p)}};
        const auto add_scatter = [&](std::span<const double> values) {
            const bool is_matrix = spread != Spread::columns;
            moments.scatters.append_row(is_matrix ? kernels::unpacked(values, p).values() : values);
            for (Index j = 0; j < p; ++j)
                moments.all.squares[j] += values[is_matrix ? kernels::packed_size(j) + j : j];
        };
        for (Index c = 0; c < classes; ++c) {
            const auto own = total.subspan(c * entry, entry);
            moments.weights.push_back(own[0]);
            moments.means.append_row(own.subspan(1, p));
            if (spread != Spread::pooled) add_scatter(own.subspan(1 + p));
            for (Index j = 0; j < p && own[0] > 0; ++j)
                MomentMerge(moments.all.weight, own[0])(moments.all.mean[j], moments.all.squares[j],
                                                        own[1 + j], 0);
            moments.all.weight += own[0];
        }
        if (spread == Spread::pooled) add_scatter(total.subspan(classes * entry + 1 + p));
        return moments;
    }

    Spread spread;
    Index p;
    Index classes;
    Index entry;
};

}  // namespace

Vector ClassMoments::priors() const {
    Vector shares = weights;
    for (double& share : shares) share /= all.weight;
    return shares;
}

ClassMoments class_moments(const Table& table, Spread spread) {
    const MomentLayout layout(table, spread);
    const auto add_block = [&](const Block& block, Partial partial) {
        std::map<Index, std::vector<std::int32_t>> members;
        for (Index i = 0; i < block.rows(); ++i) {
            if (block.weight(i) > 0)
                members[static_cast<Index>(block.target[i])].push_back(
                    static_cast<std::int32_t>(i));
        }
        const ScratchBlock scratch(table);
        for (const auto& [c, rows] : members)
            layout.add(copy_rows(block, rows, scratch.space()), c, partial);
    };
    const Vector total = reduce_to_root(
        table, layout.size(), add_block,
        [&](Partial earlier, std::span<const double> later) { layout.merge(earlier, later); });
    ClassMoments moments;
    const Communicator& ranks = table.communicator();
    ranks.on_root([&] {
        moments = layout.unpacked(total);
        require_usable(moments.all, table.schema());
        moments.all = moments.all.without_rounding(table.schema().precision);
    });
    ranks.broadcast(moments.weights);
    ranks.broadcast(moments.means);
    ranks.broadcast(moments.all);
    if (spread == Spread::columns) ranks.broadcast(moments.scatters);
    return moments;
}

Index class_moments_size(const Table& table, Spread spread, std::string_view method) {
    if (table.schema().classes() == 0)
        throw input_error(
            fmt::format("{} needs classes as its --target. If these numbers are classes, give "
                        "--task classification",
                        method));
    return MomentLayout(table, spread).size();
}

}  // namespace shoal
