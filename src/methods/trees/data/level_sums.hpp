#pragma once

#include "learn/holdout.hpp"

namespace shoal::trees {

/// Assigns each training row at random to a fold, and independently to one of two halves. Rows with
/// the same value in the `group` column stay together. The holdout must outlive the dealer.
class RowDealer {
public:
    static constexpr Index folds = 5;

    RowDealer(const Schema& schema, const Holdout& holdout, const std::string& group,
              const Random& random);

    bool has_group_column() const { return key_.has_value(); }

    struct Place {
        std::int8_t fold;  ///< -1 for a row that is held out
        std::int8_t half;
    };
    void deal(const Block& block, Place* places) const;

private:
    const Holdout& holdout_;
    std::optional<Index> key_;
    Random random_;
};

/// The quantities that target encoding averages over a level's rows: the target in a regression, or
/// else indicators of sets of classes. Each is centred on its mean over the training rows, and
/// scaled to lie within ±1.
class Responses {
public:
    /// Up to this many classes, each set is one class. Past it, each has about half of them, and no
    /// two classes are in the same sets, so a few splits still single out any class.
    static constexpr Index most = 16;

    /// Collective.
    Responses(const Table& table, const RowDealer& dealer);

    static Index count_for(Index classes) { return classes <= 2 ? 1 : std::min(classes, most); }
    Index count() const { return std::ssize(means_); }
    double at(Index response, double target) const {
        const double plain = classes_ == 0                                     ? target
                             : is_in_set(static_cast<Index>(target), response) ? 1
                                                                               : 0;
        return (plain / 2 - means_[response] / 2) / half_range_;
    }

    /// The count, the total weight and the variance are taken over the training rows only.
    double rows() const { return rows_; }
    double weight() const { return weight_; }
    double variance(Index response) const { return variances_[response]; }

private:
    bool is_in_set(Index label, Index set) const;

    Index classes_;
    Vector means_;
    Vector variances_;
    double half_range_ = 0.5;
    double rows_ = 0;
    double weight_ = 0;
};

/// For each level of one category, and each fold: the number of rows, their weight, and the
/// weighted sum of each response. Missing values count as one more level, the last. Weights are
/// scaled so that the mean weight of a row is 1.
class LevelSums {
public:
    /// Collective. The sums for each of these columns, from one pass over the table.
    static std::vector<LevelSums> of(const Table& table, std::span<const Index> columns,
                                     const RowDealer& dealer, const Responses& responses);
    static Index bytes_for(Index levels, Index responses);

    Index levels() const { return std::ssize(sums_) / (RowDealer::folds * width_); }

    // Totals over the folds. `left_out` is a fold to skip, or -1 for none.
    Index rows(Index level) const { return total(level, 0, -1); }
    double weight(Index level, Index left_out) const { return real(level, 1, left_out); }
    double sum(Index level, Index response, Index left_out) const {
        return real(level, 2 + response, left_out);
    }

private:
    Index total(Index level, Index entry, Index left_out) const;
    double real(Index level, Index entry, Index left_out) const {
        return static_cast<double>(total(level, entry, left_out)) * unit_;
    }

    Index width_ = 0;
    double unit_ = 0;
    std::vector<Index> sums_;  // levels x folds x width, in fixed point
};

}  // namespace shoal::trees
