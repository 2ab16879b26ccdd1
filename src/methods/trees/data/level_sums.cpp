#include "methods/trees/data/level_sums.hpp"

#include <cmath>

#include "learn/class_weights.hpp"

namespace shoal::trees {
namespace {

/// Calls `use(i, fold)` for each of a block's rows that is trained on.
template <class Use>
void for_each_training_row(const Block& block, const RowDealer& dealer, Use use) {
    const Scratch<RowDealer::Place> places(block.rows());
    dealer.deal(block, places.data());
    for (Index i = 0; i < block.rows(); ++i) {
        if (places[i].fold >= 0) use(i, Index{places[i].fold});
    }
}

}  // namespace

RowDealer::RowDealer(const Schema& schema, const Holdout& holdout, const std::string& group,
                     const Random& random)
    : holdout_(holdout), random_(random) {
    if (!group.empty()) key_ = schema.key_named(group);
}

void RowDealer::deal(const Block& block, Place* places) const {
    const Scratch<std::uint8_t> is_held(block.rows());
    holdout_.find(block, is_held.data());
    for (Index i = 0; i < block.rows(); ++i) {
        const bool has_group = key_ && !std::isnan(block.keys(i, *key_));
        const Index lot = random_.below(
            2 * folds, has_group ? ~static_cast<Index>(block.keys(i, *key_)) : block.global_row(i));
        places[i] = {static_cast<std::int8_t>(is_held[i] != 0 ? -1 : lot / 2),
                     static_cast<std::int8_t>(lot % 2)};
    }
}

bool Responses::is_in_set(Index label, Index set) const {
    if (classes_ <= most) return label == (classes_ <= 2 ? 1 : set);
    constexpr Index odd_multiplier = 40503;  // which maps 16 bits one to one, and mixes them
    return (label * odd_multiplier >> set & 1) != 0;
}

Responses::Responses(const Table& table, const RowDealer& dealer)
    : classes_(table.schema().classes()) {
    enum Sum : std::uint8_t { largest, count, weight, first_class };
    const Index classes = table.schema().classes();
    const auto add_weights = [&](const Block& block, Partial sums) {
        for_each_training_row(block, dealer, [&](Index i, Index /*fold*/) {
            sums[largest] = std::max(sums[largest], std::abs(block.target[i]));
            sums[count] += 1;
            sums[weight] += block.weight(i);
            if (classes > 0)
                sums[first_class + static_cast<Index>(block.target[i])] += block.weight(i);
        });
    };
    const Vector totals = reduce(table, first_class + classes, add_weights,
                                 [](Partial sums, std::span<const double> more) {
                                     sums[largest] = std::max(sums[largest], more[largest]);
                                     add_partials(sums.subspan(count), more.subspan(count));
                                 });
    rows_ = totals[count];
    weight_ = totals[weight];
    if (weight_ == 0) throw input_error("--validation leaves no rows to train on");
    if (classes > 0) {
        for (Index set = 0; set < count_for(classes); ++set) {
            double share = 0;
            for (Index c = 0; c < classes; ++c)
                share += is_in_set(c, set) ? totals[first_class + c] / weight_ : 0;
            means_.push_back(share);
            variances_.push_back(share * (1 - share));
        }
        return;
    }

    // In units of the largest target, no sum overflows.
    half_range_ = std::max(totals[largest], 0x1p-1000);
    means_ = {0};
    const auto mean_of = [&](const auto& value) {
        return reduce(table, 1, [&](const Block& block, Partial sum) {
            for_each_training_row(block, dealer, [&](Index i, Index /*fold*/) {
                sum[0] += block.weight(i) / weight_ * value(at(0, block.target[i]));
            });
        })[0];
    };
    means_[0] = 2 * mean_of([](double response) { return response; }) * half_range_;
    variances_ = {mean_of([](double response) { return response * response; })};
}

Index LevelSums::bytes_for(Index levels, Index responses) {
    return 8 * (levels + 1) * RowDealer::folds * (2 + responses);
}

std::vector<LevelSums> LevelSums::of(const Table& table, std::span<const Index> columns,
                                     const RowDealer& dealer, const Responses& responses) {
    const Index width = 2 + responses.count();
    std::vector<Index> starts{0};
    for (const Index column : columns)
        starts.push_back(
            starts.back() +
            bytes_for(std::ssize(table.schema().features[column].levels), responses.count()) / 8);
    const WeightUnit unit(responses.weight());
    const std::vector<Index> totals =
        count_over(table, starts.back(), [&](const Block& block, std::span<Index> sums) {
            std::vector<Index> terms(width, 1);
            for_each_training_row(block, dealer, [&](Index i, Index fold) {
                terms[1] = unit.fixed(block.weight(i));
                for (Index r = 0; r < responses.count(); ++r)
                    terms[2 + r] = unit.fixed(block.weight(i) * responses.at(r, block.target[i]));
                for (std::size_t at = 0; at < columns.size(); ++at) {
                    const double value = block.features(i, columns[at]);
                    const Index level =
                        std::isnan(value) ? std::ssize(table.schema().features[columns[at]].levels)
                                          : static_cast<Index>(value);
                    Index* const own =
                        &sums[starts[at] + (level * RowDealer::folds + fold) * width];
                    for (Index entry = 0; entry < width; ++entry) own[entry] += terms[entry];
                }
            });
        });
    std::vector<LevelSums> all(columns.size());
    for (std::size_t at = 0; at < all.size(); ++at) {
        all[at].width_ = width;
        all[at].unit_ = unit.real(1) / responses.weight() * responses.rows();
        all[at].sums_.assign(totals.begin() + starts[at], totals.begin() + starts[at + 1]);
    }
    return all;
}

Index LevelSums::total(Index level, Index entry, Index left_out) const {
    Index total = 0;
    for (Index fold = 0; fold < RowDealer::folds; ++fold)
        total += fold == left_out ? 0 : sums_[(level * RowDealer::folds + fold) * width_ + entry];
    return total;
}

}  // namespace shoal::trees
