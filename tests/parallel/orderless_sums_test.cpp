#include "parallel/orderless_sums.hpp"

#include <cmath>

#include "support/data.hpp"

namespace shoal::test {

TEST(ParallelOrderlessSums, HaveTheSameBitsInAnyOrderAndOnAnyRanks) {
    const Matrix normal = normal_rows(2000, 1);
    for (const int scale : {-1060, 0, 950}) {
        Vector terms;
        long double exact = 0;
        for (Index i = 0; i < normal.rows(); ++i)
            exact +=
                terms.emplace_back(std::ldexp(normal(i, 0), scale + static_cast<int>(i % 200) / 4));
        OrderlessSums forwards(1);
        for (const double term : terms) forwards.add(0, term);
        OrderlessSums shared(1);
        for (Index i = std::ssize(terms) - 1 - world().rank(); i >= 0; i -= world().size())
            shared.add(0, terms[i]);
        OrderlessSums::combine(world(), {&shared, 1});
        EXPECT_EQ(shared.totals(), forwards.totals());
        EXPECT_NEAR(forwards.totals()[0] / static_cast<double>(exact), 1, 1e-14) << scale;
    }
}

TEST(OrderlessSums, CancelExactlyAndShowWhatIsNotFinite) {
    OrderlessSums sums(3);
    sums.add(Vector{1e9, 0, 1});
    OrderlessSums more(3);
    more.add(Vector{0.25, 0, HUGE_VAL});
    more.add(0, -1e9);
    sums.add(more);
    EXPECT_THAT(sums.totals(), ElementsAre(0.25, 0, testing::IsNan()));
}

}  // namespace shoal::test
