#include "kernels/trees/shap.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/trees/shap.cpp"
#include <hwy/foreach_target.h>
// After foreach_target.h, which includes this file once for each instruction set.
#include "kernels/simd/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace shoal::kernels::HWY_NAMESPACE {

/// The lanes for the rows from `first` on that are in the set.
HWY_INLINE hn::Mask<Full<double>> lanes_in(RowBits rows, Index first) {
    const std::uint8_t bits[8] = {static_cast<std::uint8_t>(rows >> first)};
    return hn::LoadMaskBits(Full<double>(), bits);
}

RowBits rows_at_most_kernel(const double* values, double limit, bool with_missing) {
    const Full<double> d;
    const auto bound = hn::Set(d, limit);
    RowBits rows = 0;
    for (Index i = 0; i < shap_rows; i += lanes<double>) {
        // Any comparison with NaN is false.
        const auto x = hn::Load(d, values + i);
        rows |= bits_of(d, with_missing ? hn::Gt(x, bound) : hn::Le(x, bound)) << i;
    }
    return with_missing ? ~rows : rows;
}

void descend_edge_kernel(const ShapEdge edge, const double* above, double* below) {
    const Full<double> d;
    const auto other = hn::Set(d, edge.other_factor);
    for (Index i = 0; i < shap_rows; i += lanes<double>) {
        const auto stays = lanes_in(edge.staying, i);
        const auto leaves = lanes_in(edge.leaving, i);
        for (Index q = 0, at = i; q < edge.points; ++q, at += shap_rows) {
            const auto factor =
                hn::IfThenElse(stays, hn::Set(d, edge.staying_factors[q]),
                               hn::IfThenElse(leaves, hn::Set(d, edge.leaving_factors[q]), other));
            hn::Store(hn::Mul(factor, hn::Load(d, above + at)), d, below + at);
        }
    }
}

void ascend_edge_kernel(const ShapEdge edge, const double* sums, bool is_first, double* parent_sums,
                        double* contributions) {
    const Full<double> d;
    for (Index i = 0; i < shap_rows; i += lanes<double>) {
        auto if_staying = hn::Zero(d);
        auto if_leaving = hn::Zero(d);
        for (Index q = 0, at = i; q < edge.points; ++q, at += shap_rows) {
            const auto sum = hn::Load(d, sums + at);
            if_staying = hn::MulAdd(sum, hn::Set(d, edge.staying_gains[q]), if_staying);
            if_leaving = hn::MulAdd(sum, hn::Set(d, edge.leaving_gains[q]), if_leaving);
            hn::Store(is_first ? sum : hn::Add(hn::Load(d, parent_sums + at), sum), d,
                      parent_sums + at);
        }
        const auto gain = hn::IfThenElse(lanes_in(edge.staying, i), if_staying,
                                         hn::IfThenElseZero(lanes_in(edge.leaving, i), if_leaving));
        hn::Store(hn::Add(hn::Load(d, contributions + i), gain), d, contributions + i);
    }
}

}  // namespace shoal::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace shoal::kernels {

HWY_EXPORT(rows_at_most_kernel);
HWY_EXPORT(descend_edge_kernel);
HWY_EXPORT(ascend_edge_kernel);

RowBits rows_at_most(const double* values, double limit, bool with_missing) {
    return HWY_DYNAMIC_DISPATCH(rows_at_most_kernel)(values, limit, with_missing);
}

void descend_edge(const ShapEdge& edge, const double* above, double* below) {
    HWY_DYNAMIC_DISPATCH(descend_edge_kernel)(edge, above, below);
}

void ascend_edge(const ShapEdge& edge, const double* sums, bool is_first, double* parent_sums,
                 double* contributions) {
    HWY_DYNAMIC_DISPATCH(ascend_edge_kernel)(edge, sums, is_first, parent_sums, contributions);
}

}  // namespace shoal::kernels
#endif
