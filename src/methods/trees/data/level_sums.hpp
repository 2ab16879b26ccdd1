#pragma once

#include "learn/holdout.hpp"

namespace shoal::trees {

/// Deals the training rows into folds, and apart from that into two halves. A group's rows stay
/// together. The holdout must outlive it.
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

/// The numbers that a level's rows are averaged for: the target, or whether a row is in a set of
/// classes. Each lies within ±1, and has the mean 0 over the training rows.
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

    /// Of the training rows.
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

/// For each level of one category, and each fold: its rows, their weight, and their weighted
/// responses. A missing value is a last level. Weights are in units of the mean row's.
class LevelSums {
public:
    /// Collective. Those of each of these columns, from one pass.
    static std::vector<LevelSums> of(const Table& table, std::span<const Index> columns,
                                     const RowDealer& dealer, const Responses& responses);
    static Index bytes_for(Index levels, Index responses);

    Index levels() const { return std::ssize(sums_) / (RowDealer::folds * width_); }

    // Over all folds but `left_out`, which may be -1.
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
