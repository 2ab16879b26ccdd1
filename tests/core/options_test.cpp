#include "shoal/core/options.hpp"

#include "support/world.hpp"

namespace shoal::test {

TEST(Options, SetTheirVariablesAndCheckTheirRanges) {
    Index count = 3;
    std::optional<double> share;
    std::optional<Precision> precision;
    OptionList options;
    options.integer("count", count, "").at_least(1);
    options.real("share", share, "").above(0).at_most(1);
    options.choice("precision", precision, {"single", "double"}, "");
    EXPECT_EQ(options.find("count")->value() + options.find("precision")->value(), "3");

    options.set("count", "+12");
    options.set("share", "1");
    options.set("precision", "double");
    EXPECT_EQ(count, 12);
    EXPECT_EQ(share, 1);
    EXPECT_EQ(precision, Precision::float64);

    const auto refusal = [&](const char* key, const char* text) {
        return refusal_of([&] { options.set(key, text); });
    };
    EXPECT_EQ(refusal("count", "2.5"), "--count must be a whole number of at least 1, not '2.5'");
    EXPECT_EQ(refusal("share", "0"), "--share must be a number above 0 and at most 1, not '0'");
    EXPECT_THAT(refusal("share", "nan"), HasSubstr("--share"));
    EXPECT_THAT(refusal("precision", "half"), HasSubstr("single, double"));
    EXPECT_THAT(refusal("cuont", "1"), HasSubstr("count"));
}

}  // namespace shoal::test
