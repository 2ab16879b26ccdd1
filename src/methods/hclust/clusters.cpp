#include "methods/hclust/clusters.hpp"

#include <cmath>

#include "kernels/distance/distances.hpp"

namespace shoal::hclust {
namespace {

/// Collective.
Neighbor nearest_of_all(const Communicator& ranks, const Neighbor& mine) {
    const auto [distance, cluster] =
        ranks.least(mine.distance, static_cast<std::int32_t>(mine.cluster));
    return {distance, cluster};
}

}  // namespace

/// This rank's share of the clusters that are left, with no gaps between them.
class OwnPoints {
public:
    OwnPoints(const Team& team, const Matrix& points, const Metric& metric)
        : panel(metric,
                ceil_div(points.rows() - team.communicator().rank(), team.communicator().size()),
                points.columns()),
          distances(panel.room()),
          team_(team),
          point_(points.columns() + 1),
          places_(points.rows(), -1) {
        for (Index i = team.communicator().rank(); i < points.rows();
             i += team.communicator().size()) {
            places_[i] = std::ssize(clusters);
            clusters.push_back(i);
            set(i, points);
        }
    }

    /// Where a cluster lies, or -1 if it is another rank's or is gone.
    Index place_of(Index cluster) const { return places_[cluster]; }

    void set(Index cluster, const Matrix& points) {
        if (places_[cluster] < 0) return;
        panel.prepare(points.view(), cluster, point_.data());
        panel.set(places_[cluster], point_.data());
    }

    /// `beside` is an array indexed by place, and is compacted in step with the panel.
    void remove(Index cluster, Vector& beside) {
        const Index place = places_[cluster];
        if (place < 0) return;
        panel.remove(place);
        beside[place] = beside[panel.size()];
        clusters[place] = clusters[panel.size()];
        places_[clusters[place]] = place;
        places_[cluster] = -1;
    }

    /// Fills `distances` from one of the points, and calls `adjust` for runs of places, on many
    /// threads.
    void measure(const Matrix& points, Index from, const std::function<void(Range)>& adjust) {
        panel.prepare(points.view(), from, point_.data());
        const Index run = round_up(ceil_div(Index{1} << 15, panel.columns()), 64);
        team_.run_all(ceil_div(panel.size(), run), [&](Index task) {
            const Range places{task * run, std::min(panel.size(), (task + 1) * run)};
            panel.distances(point_.data(), places, distances.data());
            adjust(places);
        });
    }

    /// Collective. The cluster with the least value over all ranks. `values` is indexed by place.
    Neighbor least(const double* values) const {
        Neighbor best{kernels::least_of(values, panel.size())};
        const double* end = values + panel.size();
        for (const double* at = std::find(values, end, best.distance); at != end;
             at = std::find(at + 1, end, best.distance)) {
            if (best.cluster < 0 || clusters[at - values] < best.cluster)
                best.cluster = clusters[at - values];
        }
        return nearest_of_all(team_.communicator(), best);
    }

    kernels::PointPanel panel;
    Vector distances;
    std::vector<Index> clusters;

private:
    const Team& team_;
    Vector point_;
    std::vector<Index> places_;
};

namespace {

class Centroids final : public Clusters {
public:
    Centroids(const Team& team, Leaves leaves, bool is_ward)
        : all_(std::move(leaves)), own_(team, all_.points, {}), is_ward_(is_ward) {
        for (const Index cluster : own_.clusters)
            inverse_weights_.push_back(1 / all_.weights[cluster]);
    }

    Neighbor nearest(Index cluster) override {
        own_.measure(all_.points, cluster, [&, own = 1 / all_.weights[cluster]](Range places) {
            // Ward's squared distance is twice the growth of the SSE that the merge would cause.
            if (is_ward_)
                kernels::divide_by_means(own_.distances.data(), inverse_weights_.data(), own,
                                         places);
        });
        if (own_.place_of(cluster) >= 0) own_.distances[own_.place_of(cluster)] = HUGE_VAL;
        return own_.least(own_.distances.data());
    }

    void merge(Index kept, Index gone) override {
        all_.weights[kept] += all_.weights[gone];
        const double share = all_.weights[gone] / all_.weights[kept];
        for (Index j = 0; j < all_.points.columns(); ++j)
            all_.points(kept, j) += share * (all_.points(gone, j) - all_.points(kept, j));
        own_.remove(gone, inverse_weights_);
        own_.set(kept, all_.points);
        if (own_.place_of(kept) >= 0)
            inverse_weights_[own_.place_of(kept)] = 1 / all_.weights[kept];
    }

    double height_of(double distance) const override { return std::sqrt(distance); }

private:
    Leaves all_;
    OwnPoints own_;
    Vector inverse_weights_;
    bool is_ward_;
};

/// The matrix of all distances, with its columns dealt over P ranks: column c here is cluster c P +
/// rank. A merge rewrites the kept cluster's row on every rank. The rank that owns its column
/// gathers that row, and copies it into the column.
class DistanceMatrix final : public Clusters {
public:
    DistanceMatrix(const Team& team, const Leaves& leaves, const Metric& metric, bool is_average)
        : ranks_(team.communicator()),
          metric_(metric),
          is_average_(is_average),
          weights_(leaves.weights),
          width_(ceil_div(leaves.points.rows(), ranks_.size())),
          stride_(kernels::padded_stride<double>(width_)),
          penalties_(width_, HUGE_VAL),
          scratch_(width_ * ranks_.size()) {
        const OwnPoints own(team, leaves.points, metric);
        std::fill_n(penalties_.begin(), own.panel.size(), 0.0);
        for (Index i = 0; i < leaves.points.rows(); ++i) left_.push_back(i);
        ranks_.agree([&] {
            values_.reserve(leaves.points.rows() * stride_);
            team.run_all(leaves.points.rows(), [&](Index i) {
                const Scratch<double> point(leaves.points.columns() + 1);
                own.panel.prepare(leaves.points.view(), i, point.data());
                row(i)[width_ - 1] = 0;
                own.panel.distances(point.data(), row(i));
                if (is_average) kernels::expand_distances(metric, row(i), own.panel.size());
                if (is_mine(i)) row(i)[i / ranks_.size()] = HUGE_VAL;
            });
        });
    }

    Neighbor nearest(Index cluster) override {
        const double* distances = row(cluster);
        for (Index c = 0; c < width_; ++c) scratch_[c] = distances[c] + penalties_[c];
        const double least = kernels::least_of(scratch_.data(), width_);
        const Index column =
            std::find(scratch_.begin(), scratch_.begin() + width_, least) - scratch_.begin();
        return nearest_of_all(ranks_, {least, column * ranks_.size() + ranks_.rank()});
    }

    void merge(Index kept, Index gone) override {
        weights_[kept] += weights_[gone];
        const double share = weights_[gone] / weights_[kept];
        double* joint = row(kept);
        const double* other = row(gone);
        // Rounding must not take the average below both distances, or the nearest-neighbour chain
        // could form a cycle.
        for (Index c = 0; c < width_ && is_average_; ++c)
            joint[c] =
                std::max((1 - share) * joint[c] + share * other[c], std::min(joint[c], other[c]));
        for (Index c = 0; c < width_ && !is_average_; ++c) joint[c] = std::max(joint[c], other[c]);
        if (is_mine(gone)) penalties_[gone / ranks_.size()] = HUGE_VAL;
        left_.erase(std::ranges::lower_bound(left_, gone));

        ranks_.gather_equal({joint, static_cast<std::size_t>(width_)}, scratch_,
                            static_cast<int>(kept % ranks_.size()));
        if (!is_mine(kept)) return;
        const auto ranks = static_cast<std::uint32_t>(ranks_.size());
        double* column = values_.data() + kept / ranks;
        for (const Index i : left_) {
            const auto narrow = static_cast<std::uint32_t>(i);  // 32-bit division is much faster
            column[i * stride_] = scratch_[narrow % ranks * width_ + narrow / ranks];
        }
    }

    double height_of(double distance) const override {
        return is_average_ ? distance : metric_.from_reduced(distance);
    }

private:
    bool is_mine(Index cluster) const { return cluster % ranks_.size() == ranks_.rank(); }
    double* row(Index cluster) const { return &values_[cluster * stride_]; }

    const Communicator& ranks_;
    Metric metric_;
    bool is_average_;
    Vector weights_;
    Index width_;
    Index stride_;
    Buffer<double> values_;
    Vector penalties_;  // infinite for a column that is gone
    Vector scratch_;
    std::vector<Index> left_;
};

}  // namespace

std::unique_ptr<Clusters> by_centroids(const Team& team, const Leaves& leaves, Linkage linkage) {
    return std::make_unique<Centroids>(team, leaves, linkage == Linkage::ward);
}

std::unique_ptr<Clusters> by_distance_matrix(const Team& team, const Leaves& leaves,
                                             const Metric& metric, Linkage linkage) {
    return std::make_unique<DistanceMatrix>(team, leaves, metric, linkage == Linkage::average);
}

struct GrowingTree::State {
    const Matrix& points;
    OwnPoints own;
    Vector gaps;  // from each own leaf to the tree
};

GrowingTree::GrowingTree(const Team& team, const Leaves& leaves, const Metric& metric)
    : state_(std::make_unique<State>(State{leaves.points, {team, leaves.points, metric}})) {
    state_->gaps.assign(state_->own.panel.size(), HUGE_VAL);
}

GrowingTree::~GrowingTree() = default;

void GrowingTree::take(Index leaf) {
    state_->own.remove(leaf, state_->gaps);
    state_->own.measure(
        state_->points, leaf,
        [gaps = state_->gaps.data(), distances = state_->own.distances.data()](Range places) {
            for (Index i = places.begin; i < places.end; ++i)
                gaps[i] = distances[i] < gaps[i] ? distances[i] : gaps[i];
        });
}

Neighbor GrowingTree::nearest() const {
    return state_->own.least(state_->gaps.data());
}

}  // namespace shoal::hclust
