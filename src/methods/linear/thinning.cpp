#include "methods/linear/thinning.hpp"

#include "table/views.hpp"

namespace shoal::linear {

Thinning hessian_sample(const Table& terms, Index scores, const Random& random) {
    const Index enough = std::max<Index>(1 << 15, 400 * scores * (1 + terms.columns()));
    const Index stride = std::min<Index>(terms.rows() / enough, 128);
    return {stride >= 3 ? stride : 1, random};
}

std::optional<Factor> factor_of_sample(const Table& terms, const Thinning& sample,
                                       bool no_intercept) {
    if (sample.stride == 1) return std::nullopt;
    const auto draw = [&](const Block& block, std::uint8_t* draws) {
        for (Index i = 0; i < block.rows(); ++i)
            draws[i] =
                sample.draws(block.global_row(i)) ? static_cast<std::uint8_t>(sample.stride) : 0;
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
