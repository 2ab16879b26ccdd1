#include "methods/linear/thinning.hpp"

#include "table/views.hpp"

namespace shoal::linear {

Index Thinning::list(const Block& block, std::int32_t* drawn) const {
    Index count = 0;
    Index chosen = 0;
    Index end = 0;  // of the neighbours that `chosen` is from
    for (std::int32_t i = 0; i < block.rows() && stride > 0; ++i) {
        const Index row = block.global_row(i);
        if (row >= end) {
            end = round_up(row + 1, stride);
            chosen = end - 1 - (stride > 1 ? random.below(stride, row / stride) : 0);
        }
        drawn[count] = i;
        count += row == chosen ? 1 : 0;
    }
    return count;
}

Thinning hessian_sample(const Table& terms, Index scores, const Random& random) {
    const Index enough = std::max<Index>(1 << 15, 400 * scores * (1 + terms.columns()));
    const Index stride = std::min<Index>(terms.rows() / enough, 128);
    return {stride >= 3 ? stride : 1, random};
}

std::optional<Factor> factor_of_sample(const Table& terms, const Thinning& sample,
                                       bool no_intercept) {
    if (sample.stride == 1) return std::nullopt;
    const auto draw = [&](const Block& block, std::uint8_t* draws) {
        const Scratch<std::int32_t> drawn(block.rows());
        std::fill_n(draws, block.rows(), 0);
        for (const std::int32_t i : drawn.first(sample.list(block, drawn.data())))
            draws[i] = static_cast<std::uint8_t>(sample.stride);
    };
    const Factor factor =
        factors_of(SubsetTable(terms, draw, terms.rows() / sample.stride, true)).front();
    const bool is_full = terms.communicator().from_root([&] {
        const LeastSquares design(factor, 0, terms.schema().precision, no_intercept);
        return std::ssize(design.kept) == terms.columns();
    });
    return is_full ? std::optional(factor) : std::nullopt;
}

}  // namespace shoal::linear
