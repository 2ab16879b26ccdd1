#include "methods/trees/out_of_bag.hpp"

#include <cmath>

#include "learn/scores.hpp"

namespace shoal::trees {
namespace {

enum BagSum : std::uint8_t { forest_loss, forest_weight, tree_weight, first_rise };

}  // namespace

OutOfBag::OutOfBag(const CodedTable& coded, Index trees, bool permutes)
    : coded_(coded),
      rows_(coded),
      classes_(coded.table().schema().classes()),
      width_(std::max<Index>(classes_, 1)),
      share_(averaging_share(trees)),
      permutes_(permutes && coded.binning().sample.rows() > 0),
      sums_(coded.rows() * width_),
      votes_(coded.rows()),
      losses_(coded.rows()),
      rises_(coded.table().columns()) {}

double OutOfBag::loss_of(Index row, const double* sums, double total) const {
    const double mean = *sums / total;  // the likeliest class needs no division
    return coded_.given_weight(row) *
           usual_loss(classes_ > 0 ? sums : &mean, classes_, coded_.target()[row]);
}

double OutOfBag::leaf_loss(const Walker& walker, Index row, Index leaf) const {
    const Scratch<double> prediction(width_, 0);
    walker.add_leaf(leaf, classes_, 1, prediction.data());
    return loss_of(row, prediction.data(), 1);
}

/// A true shuffle would move values between ranks. A row takes its value from a random row of the
/// sample that all ranks hold, which breaks the column's link to the target just as well.
void OutOfBag::add_permuted(const Walker& walker, const Bag& bag,
                            std::span<const std::uint32_t> rows, const std::int32_t* leaves,
                            Partial rises) const {
    const Matrix& donors = coded_.binning().sample;
    const Random random = bag.random.stream("permutation");
    std::vector<Index> on_path;
    std::vector<std::int32_t> ends;
    for (std::size_t at = 0; at < rows.size(); ++at) {
        // No other column can change where the row ends.
        const Index row = rows[at];
        std::int32_t same_leaf = 0;
        on_path.clear();
        walker.find_leaves(
            1,
            [&](Index, Index column) {
                if (std::ranges::count(on_path, column) == 0) on_path.push_back(column);
                return rows_.value(row, column);
            },
            &same_leaf);

        const Index donor = random.below(donors.rows(), coded_.first_row() + row);
        ends.resize(on_path.size());
        walker.find_leaves(
            std::ssize(on_path),
            [&](Index i, Index column) {
                return column == on_path[i] ? donors(donor, column) : rows_.value(row, column);
            },
            ends.data());
        const double before = leaf_loss(walker, row, leaves[at]);
        for (std::size_t i = 0; i < on_path.size(); ++i) {
            if (ends[i] != leaves[at])
                rises[on_path[i]] += leaf_loss(walker, row, ends[i]) - before;
        }
    }
}

void OutOfBag::add(const Walker& walker, const Bag& bag) {
    const Vector totals = coded_.reduce_rows(
        first_rise + (permutes_ ? std::ssize(rises_) : 0), [&](Range range, Partial partial) {
            const Scratch<std::uint32_t> left_out(range.size() + 1);
            Index count = 0;
            for (Index row = range.begin; row < range.end; ++row) {
                left_out[count] = static_cast<std::uint32_t>(row);
                count += bag.draws(coded_.first_row() + row) == 0 ? 1 : 0;
            }
            const Scratch<std::int32_t> leaves(count);
            rows_.find_leaves(walker, left_out.first(count), leaves.data());
            for (Index at = 0; at < count; ++at) {
                const Index row = left_out[at];
                walker.add_leaf(leaves[at], classes_, share_, &sums_[row * width_]);
                losses_[row] = loss_of(row, &sums_[row * width_], share_ * ++votes_[row]);
                partial[tree_weight] += coded_.given_weight(row);
            }
            for (Index row = range.begin; row < range.end; ++row) {
                partial[forest_loss] += losses_[row];
                partial[forest_weight] += votes_[row] > 0 ? coded_.given_weight(row) : 0;
            }
            if (permutes_)
                add_permuted(walker, bag, left_out.first(count), leaves.data(),
                             partial.subspan(first_rise));
        });
    curve_.push_back(totals[forest_loss] / totals[forest_weight]);
    for (Index j = 0; j < std::ssize(rises_) && permutes_ && totals[tree_weight] > 0; ++j) {
        rises_[j] += totals[first_rise + j] / totals[tree_weight];
    }
}

Vector OutOfBag::permutation_importance() const {
    Vector means = rises_;
    for (double& value : means) value /= static_cast<double>(curve_.size());
    return means;
}

Vector OutOfBag::take_predictions() {
    for (Index at = 0; at < std::ssize(sums_); ++at)
        sums_[at] = votes_[at / width_] > 0 ? sums_[at] / (share_ * votes_[at / width_]) : NAN;
    return std::move(sums_);
}

}  // namespace shoal::trees
