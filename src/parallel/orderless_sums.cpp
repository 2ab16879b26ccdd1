#include "parallel/orderless_sums.hpp"

#include <algorithm>
#include <cmath>

namespace shoal {
namespace {

/// Places count from this power of two, which lies below the last bit of any double.
constexpr int lowest_exponent = -1200;

}  // namespace

void OrderlessSums::raise_top(Index top) {
    const Index shift = std::min(top - top_, digits);
    if (shift <= 0) return;
    for (auto sum = words_.begin(); sum != words_.end(); sum += words_each) {
        std::copy_backward(sum, sum + digits - shift, sum + digits);
        std::fill_n(sum, shift, 0);
    }
    top_ = top;
}

void OrderlessSums::add(Index sum, double term) {
    Index* const words = &words_[sum * words_each];
    if (!std::isfinite(term)) ++words[digits];
    if (!std::isfinite(term) || term == 0) return;

    constexpr int precision = 53;
    int exponent = 0;
    const auto whole = static_cast<std::uint64_t>(std::frexp(std::abs(term), &exponent) * 0x1p53);
    raise_top((exponent - 1 - lowest_exponent) / digit_bits);
    for (Index digit = 0; digit < digits; ++digit) {
        const Index shift = exponent - precision - lowest_exponent - (top_ - digit) * digit_bits;
        if (shift >= digit_bits || shift <= -precision) continue;
        const auto value = static_cast<Index>((shift >= 0 ? whole << shift : whole >> -shift) %
                                              (std::uint64_t{1} << digit_bits));
        words[digit] += term < 0 ? -value : value;
    }
}

void OrderlessSums::add(std::span<const double> terms) {
    for (Index sum = 0; sum < std::ssize(terms); ++sum) add(sum, terms[sum]);
}

void OrderlessSums::add(OrderlessSums more) {
    raise_top(more.top_);
    more.raise_top(top_);
    std::ranges::transform(words_, more.words_, words_.begin(), std::plus());
}

Vector OrderlessSums::totals() const {
    Vector totals;
    for (auto sum = words_.begin(); sum != words_.end(); sum += words_each) {
        double total = 0;
        for (Index digit = digits - 1; digit >= 0; --digit)
            total = static_cast<double>(sum[digit]) + std::ldexp(total, -digit_bits);
        const auto exponent = static_cast<int>(top_ * digit_bits) + lowest_exponent;
        totals.push_back(sum[digits] > 0 ? NAN : std::ldexp(total, exponent));
    }
    return totals;
}

void OrderlessSums::combine(const Communicator& ranks, std::span<OrderlessSums> all) {
    if (ranks.size() == 1) return;
    std::vector<Index> tops;
    for (const OrderlessSums& sums : all) tops.push_back(sums.top_);
    ranks.combine(tops, Communicator::Operation::max);

    std::vector<Index> words;
    for (std::size_t i = 0; i < all.size(); ++i) {
        all[i].raise_top(tops[i]);
        words.insert(words.end(), all[i].words_.begin(), all[i].words_.end());
    }
    ranks.combine(words, Communicator::Operation::sum);
    auto next = words.begin();
    for (OrderlessSums& sums : all) {
        for (Index& word : sums.words_) word = *next++;
    }
}

}  // namespace shoal
