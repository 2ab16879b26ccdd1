#include "shoal/core/text.hpp"

#include "support/world.hpp"

namespace shoal::test {

TEST(Text, SizesAreInPowersOf1024) {
    EXPECT_EQ(parse_size("512M"), 512 << 20);
    EXPECT_EQ(parse_size("1.5gib"), Index{3} << 29);
    EXPECT_EQ(parse_size("100"), 100 << 20);
    for (const char* bad : {"", "G", "8X", "-1G", "1e99G", "8Gx", "99999999999T"}) {
        EXPECT_FALSE(parse_size(bad)) << bad;
    }
}

TEST(Text, TimesFollowSlurm) {
    EXPECT_EQ(parse_duration("90s"), 90);
    EXPECT_EQ(parse_duration("1.5h"), 5400);
    EXPECT_EQ(parse_duration("10:00"), 600);
    EXPECT_EQ(parse_duration("1:30:00"), 5400);
    EXPECT_EQ(parse_duration("2-12"), 60 * 3600);
    EXPECT_EQ(parse_duration("1-00:01"), 86460);
    for (const char* bad : {"", "90", "-5s", "1:2:3:4", "1::", "ten"})
        EXPECT_FALSE(parse_duration(bad)) << bad;
}

TEST(Text, FormatsForPeople) {
    EXPECT_EQ(format_count(-123456), "-123,456");
    EXPECT_EQ(counted(1, "row") + counted(1000, "row"), "1 row1,000 rows");
    EXPECT_EQ(format_size(Index{3} << 29), "1.5 GiB");
    EXPECT_EQ(format_duration(3723), "1:02:03");
    EXPECT_EQ(printable("a\x1b[2J\nb"), "a\\x1b[2J\\nb");
    // NOLINTNEXTLINE(misc-misleading-bidirectional): that is what it tests
    EXPECT_EQ(printable("é\u009b2J\u202ex\u2066"), "é\\u009b2J\\u202ex\\u2066");
    EXPECT_EQ(printable("caf\xe9 \x9b \xed\xa0\x80 水"), "caf\\xe9 \\x9b \\xed\\xa0\\x80 水");
}

TEST(Text, SuggestsOnlyCloseNames) {
    const std::vector<std::string> names{"max-iter", "tol"};
    EXPECT_THAT(suggestion("max-itr", names), HasSubstr("max-iter"));
    EXPECT_EQ(suggestion("colour", names), "");
}

}  // namespace shoal::test
