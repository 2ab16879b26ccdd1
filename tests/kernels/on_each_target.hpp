#pragma once

#include "kernels/simd/targets.hpp"
#include "support/data.hpp"

namespace shoal::test {

/// Runs a test for every instruction set that this CPU has, in both precisions.
class OnEachTarget : public testing::TestWithParam<std::tuple<std::size_t, Precision>> {
public:
    static auto cases() {
        return testing::Combine(testing::Range<std::size_t>(0, kernels::instruction_sets().size()),
                                testing::Values(Precision::float32, Precision::float64));
    }

protected:
    OnEachTarget() { kernels::use_instruction_set(std::get<0>(GetParam())); }
    ~OnEachTarget() override { kernels::use_instruction_set(0); }

    static Precision precision() { return std::get<1>(GetParam()); }
    static bool has_vectors() {
        return kernels::instruction_sets()[std::get<0>(GetParam())] != "no vector instructions";
    }
    static double tolerance() { return precision() == Precision::float32 ? 2e-5 : 1e-12; }

    /// Rounds `x` to the precision under test, and gives it in that type.
    Rows stored(Matrix& x) {
        if (precision() == Precision::float64) return x.view();
        floats_.assign(x.values().begin(), x.values().end());
        std::copy(floats_.begin(), floats_.end(), x.data());
        return {floats_.data(), x.rows(), x.columns()};
    }

private:
    std::vector<float> floats_;
};

}  // namespace shoal::test
