#pragma once

#include "shoal/parallel/communicator.hpp"

namespace shoal {

/// Sums of real numbers whose bits do not depend on the order of the terms, or on who added which.
/// They are for terms that belong to no row, and so have no place in the tree of `Team::reduce`.
///
/// Each term is cut into whole digits at fixed binary places. The digits of a place add up as
/// integers, and only the highest few places are kept: at least 84 bits below the largest term of
/// all the sums.
class OrderlessSums {
public:
    explicit OrderlessSums(Index count = 0) : words_(count * words_each) {}

    void add(Index sum, double term);
    void add(std::span<const double> terms);
    void add(OrderlessSums more);

    /// NaN for a sum with a term that was not finite.
    Vector totals() const;

    /// Collective. Each of `all` becomes its sum over the ranks.
    static void combine(const Communicator& ranks, std::span<OrderlessSums> all);

    void serialize(Archive& archive) {
        archive("top", top_);
        archive("words", words_);
    }

private:
    static constexpr Index digit_bits = 28;  // which leaves room for 2^35 terms
    static constexpr Index digits = 4;
    static constexpr Index words_each = digits + 1;  // the last counts terms that are not finite

    void raise_top(Index top);

    Index top_ = 0;  // the place of each sum's first word
    std::vector<Index> words_;
};

}  // namespace shoal
