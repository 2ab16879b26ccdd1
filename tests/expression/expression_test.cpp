#include <cmath>

#include "core/date_text.hpp"
#include "expression/formula.hpp"
#include "support/world.hpp"

namespace shoal::test {
namespace {

using expression::Formula;
using expression::Kind;
using expression::Whole;

constexpr Whole big = Whole{1} << 60;

/// Three rows, of which the last is missing in every column.
class ThreeRows final : public expression::Inputs {
public:
    enum Column : std::uint8_t { x, n, id, when, kind, single };

    ThreeRows() : Inputs(3) {}

    static expression::BoundColumn bind(const std::string& name) {
        if (name == "x" || name == "odd name") return {x, {Kind::real}};
        if (name == "n") return {n, {Kind::integer, true, true, false, 0x1p15, true}};
        if (name == "id") return {id, {Kind::integer, true, false, false, 0x1p64}};
        if (name == "when") return {when, {Kind::date}};
        if (name == "kind") return {kind, {Kind::text}};
        if (name == "single") return {single, {.kind = Kind::real, .is_float32 = true}};
        throw input_error("no such column");
    }

    Error error(Index i, const std::string& fault) const override { return row_error(i, fault); }
    void load(Index column, double* reals) const override {
        std::ranges::copy(column == x        ? Vector{2.5, -4, NAN}
                          : column == n      ? Vector{7, -7, NAN}
                          : column == single ? Vector{20.1F, 0, NAN}
                                             : Vector{0x1p60, 0x1p64, NAN},
                          reals);
    }
    void load(Index column, Whole* wholes) const override {
        const auto date = [](const char* text) {
            return expression::nanoseconds_of(*parse_iso_date(text));
        };
        wholes[0] = column == n ? 7 : column == id ? big + 1 : date("2020-12-31T23:59:59.9999999");
        wholes[1] = column == n ? -7 : column == id ? 16 * big - 1 : date("1969-03-01T06:00");
        wholes[2] = expression::no_whole;
    }
    void load(Index /*column*/, std::string_view* texts) const override {
        texts[0] = "caf\u00e9";
        texts[1] = "it's";
        texts[2] = "";
    }
};

Formula formula_of(const std::string& text) {
    return {expression::Syntax({"--where", text}), ThreeRows::bind};
}

Vector values_of(const std::string& text) {
    Vector values(3);
    formula_of(text).evaluate(ThreeRows(), values.data());
    return values;
}

void expect_values(const std::vector<std::pair<std::string, Vector>>& cases) {
    for (const auto& [text, expected] : cases)
        EXPECT_LT(largest_difference(values_of(text), expected), 1e-9) << text;
}

std::string repeat(const std::string& text, Index count) {
    std::string all;
    for (Index i = 0; i < count; ++i) all += text;
    return all;
}

}  // namespace

// The expected values are Python's.
TEST(Expression, HasPythonsPrecedence) {
    const std::vector<std::pair<std::string, double>> cases{
        {"2+3*4", 14},        {"2-3-4", -5},    {"2**3**2", 512},       {"-2**2", -4},
        {"2**-1", 0.5},       {"(-2)**3", -8},  {"7/2*2", 7},           {"1|2&4", 1},
        {"6&4==4", 1},        {"1<<2+1", 8},    {"-7>>1", -4},          {"not 1==2", 1},
        {"1 or 0 and 0", 1},  {"1<2<2", 0},     {"3>2>1", 1},           {"0x1f+0b11", 34},
        {"1_000e-3+.5", 1.5}, {"True+true", 2}, {"not 3 in (1,2,)", 1}, {"2*-3", -6},
        {"2**-1*4", 2},       {"-3%5", 2},      {"min(3,1,2)", 1},      {"1e+2-1", 99}};
    for (const auto& [text, expected] : cases) EXPECT_EQ(values_of(text)[0], expected) << text;
}

TEST(Expression, AMissingOperandGivesAMissingValue) {
    expect_values({{"n % 3", {1, 2, NAN}},
                   {"n % -3", {-2, -1, NAN}},
                   {"n // 2", {3, -4, NAN}},
                   {"n % 0", {NAN, NAN, NAN}},
                   {"x % 2", {0.5, 0, NAN}},
                   {"x // -2", {-2, 2, NAN}},
                   {"x ** 0", {1, 1, NAN}},
                   {"1 ** x", {1, 1, NAN}},
                   {"x ** 2 + `odd name`", {8.75, 12, NAN}},
                   {"n & 5", {5, 1, NAN}},
                   {"min(0, x)", {0, -4, NAN}},
                   {"max(x, 0, n)", {7, 0, NAN}},
                   {"abs(n) - abs(x)", {4.5, 3, NAN}},
                   {"sqrt(x)", {std::sqrt(2.5), NAN, NAN}},
                   {"log(exp(x)) + log10(100)", {4.5, -2, NAN}},
                   {"sin(x)**2 + cos(x)**2", {1, 1, NAN}},
                   {"not x > 0", {0, 1, NAN}},
                   {"x != 1", {1, 1, NAN}},
                   {"n not in (7, 8)", {0, 1, NAN}},
                   {"isna(x) + isna(n) + isna(kind) + isna(when)", {0, 0, 4}}});
}

TEST(Expression, AConditionThatIsDecidedNeedsNoOtherOperand) {
    expect_values({{"isna(x) or x > 0", {1, 0, 1}},
                   {"x > 0 and not isna(x)", {1, 0, 0}},
                   {"(x > 0) | (n < 0)", {1, 1, NAN}},
                   {"True and x > 0", {1, 0, NAN}}});
}

TEST(Expression, IntegersStayExact) {
    expect_values({{"id % 10", {7, 5, NAN}},
                   {"id - 1152921504606846976 == 1", {1, 0, NAN}},
                   {"id > 1152921504606846976.0", {1, 1, NAN}},
                   {"id in (1152921504606846976, 18446744073709551615)", {0, 1, NAN}},
                   {"id & (1 << 63) != 0", {0, 1, NAN}},
                   {"(id * 1000003) % 7", {1, 4, NAN}}});
    EXPECT_THAT(refusal_of([] { values_of("1 + id * id"); }),
                HasSubstr("row 1: 'id * id' in --where overflows"));
    EXPECT_THAT(refusal_of([] { values_of("x & 1"); }), HasSubstr("gets 2.5"));
}

TEST(Expression, AConstantBesideAFloat32ColumnIsAFloat32) {
    expect_values({{"single == 20.1", {1, 0, NAN}}, {"single in (20.1, 3)", {1, 0, NAN}}});
}

TEST(Expression, Dates) {
    expect_values(
        {{"year(when) * 10000 + month(when) * 100 + day(when)", {20201231, 19690301, NAN}},
         {"dayofyear(when)", {366, 60, NAN}},
         {"weekday(when)", {3, 5, NAN}},
         {"hour(when)", {23, 6, NAN}},
         {"hour(when + 1/24)", {0, 7, NAN}},
         {"when < 2021-01-01 and when >= '1969-03-01T06:00:01'", {1, 0, NAN}},
         {"when == 1969-03-01T08:00+02:00", {0, 1, NAN}},
         {"when in ('1969-03-01T06:00', 2000-01-01)", {0, 1, NAN}},
         {"min(when, 1970-01-11) - 1970-01-01", {10, -305.75, NAN}}});
}

TEST(Expression, TextComparesInOneUnicodeForm) {
    expect_values({{"kind == 'cafe\u0301'", {1, 0, NAN}},
                   {R"(kind in ("it's", 'b') and 'it\'s' == kind)", {0, 1, NAN}},
                   {"kind < 'd'", {1, 0, NAN}}});
    EXPECT_THAT(formula_of("kind != 'a' or kind in ('b', 'b')").sought_texts(),
                ElementsAre("a", "b"));
}

TEST(Expression, AnErrorPointsAtItsPlace) {
    EXPECT_EQ(refusal_of([] { formula_of("kind == '\u00e9' or y > 1"); }),
              "--where: no such column\n"
              "    kind == '\u00e9' or y > 1\n"
              "                   ^");
    const std::vector<std::pair<std::string, std::string>> cases{
        {"x +", "is missing here"},
        {"(x", "not closed"},
        {"x)", "closes no bracket"},
        {"x y", "backticks"},
        {"x ^ 2", "'**'"},
        {"x > 1 && n", "'and'"},
        {"'a", "closing '"},
        {"2x", "no number"},
        {"sqr(x)", "'sqrt'"},
        {"log(x, 2)", "one value"},
        {"max(x)", "two or more"},
        {"n in 3", "takes a list"},
        {"n in (x)", "only numbers"},
        {"kind + 1", "this is text"},
        {"kind == 1", "in quotes"},
        {"x == 'a'", "compared with numbers"},
        {"when > 2020", "a date such"},
        {"month(x)", "a date such"},
        {"n & 0.5", "takes integers"},
        {"2023-02-29", "no such date"},
        {"kind == ''", "isna()"},
        {"kind and x", "no condition"}};
    for (const auto& entry : cases)
        EXPECT_THAT(refusal_of([&] { formula_of(entry.first); }), HasSubstr(entry.second))
            << entry.first;
}

TEST(Expression, HasLimits) {
    EXPECT_EQ(values_of(repeat("(", 64) + "1" + repeat(")", 64))[0], 1);
    EXPECT_EQ(values_of("x" + repeat("+x", 499))[0], 1250);
    EXPECT_EQ(values_of("n in (" + repeat("1,", 20'000) + "7)")[0], 1);
    const auto refusal = [](const std::string& text) {
        std::string message = refusal_of([&] { formula_of(text); });
        EXPECT_LT(message.size(), 300);
        return message;
    };
    for (const char* opening : {"(", "-", "not ", "2**", "abs("})
        EXPECT_THAT(refusal(repeat(opening, 10'000) + "1"), HasSubstr("64 levels")) << opening;
    EXPECT_THAT(refusal("x" + repeat("+x", 500)), HasSubstr("1,000 names"));
    // The middle of a chain of comparisons counts twice, so nested chains double.
    EXPECT_THAT(refusal(repeat("0<(", 40) + "x" + repeat(")<1", 40)), HasSubstr("1,000 names"));
    EXPECT_THAT(refusal(repeat(" ", 70'000)), HasSubstr("65,536"));
}

}  // namespace shoal::test
