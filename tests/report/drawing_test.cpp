#include <cmath>

#include "report/drawings.hpp"
#include "report/scale.hpp"
#include "support/world.hpp"

namespace shoal::test {
namespace {

std::vector<std::string> tick_texts(report::Extent extent, Index most,
                                    Axis::Kind kind = Axis::Kind::linear) {
    const Axis axis{.kind = kind};
    std::vector<std::string> texts;
    for (const report::Tick& tick : report::Scale(axis, extent, 0, 100).ticks(most))
        texts.push_back(tick.text);
    return texts;
}

}  // namespace

TEST(Ticks, AreRoundAndDistinct) {
    EXPECT_THAT(tick_texts({-0.13, 0.52}, 4), ElementsAre("0", "0.2", "0.4"));
    EXPECT_THAT(tick_texts({-0.35, 0.35}, 3), ElementsAre("-0.2", "0", "0.2"));
    EXPECT_THAT(tick_texts({9000, 31000}, 3), ElementsAre("10,000", "20,000", "30,000"));
    EXPECT_THAT(tick_texts({1e9, 1.0003e9}, 2), ElementsAre("1.0000e9", "1.0002e9"));
    EXPECT_THAT(tick_texts({-1.7e308, 1.7e308}, 4), ElementsAre("-1e308", "0", "1e308"));
    EXPECT_THAT(tick_texts({0.8, 2.2}, 9, Axis::Kind::whole_numbers), ElementsAre("1", "2"));
    EXPECT_THAT(tick_texts({-2.1, 1.1}, 5, Axis::Kind::logarithmic),
                ElementsAre("0.01", "0.1", "1", "10"));
}

TEST(Markup, EscapesTextsButNotMarkup) {
    const report::Markup inner = report::Markup().add("<b>{}</b>", "<{}>&\"'");
    EXPECT_EQ(report::Markup().add("<p>{} {}</p>", inner, 2).text(),
              "<p><b>&lt;{}&gt;&amp;&quot;&#39;</b> 2</p>");
}

TEST(Markup, ShortensBetweenLetters) {
    EXPECT_EQ(report::shortened("äöüäöüäöü1", 5), "äö…ü1");
    EXPECT_EQ(report::shortened("short", 5), "short");
}

TEST(Charts, LeaveOutWhatIsNotFinite) {
    for (const Vector& values :
         {Vector{}, Vector{3, 3}, Vector{NAN, HUGE_VAL}, Vector{-1e308, 1e308, NAN}}) {
        const Chart chart{.series = {{Series::Mark::line, values, values}},
                          .has_equal_scales = true};
        const Bars bars{"", {"a", "b", "c"}, {{"", values}}};
        for (const report::Drawing& drawing :
             {report::draw(chart, report::Size::usual), report::draw(bars, report::Size::usual)})
            EXPECT_THAT(drawing.shapes.text(), AllOf(Not(HasSubstr("nan")), Not(HasSubstr("inf"))));
    }
}

TEST(Charts, ALineBreaksAtNaN) {
    const Chart chart{.series = {{Series::Mark::outline, {0, 1, NAN, 2, 3}, {0, 1, NAN, 2, 3}}}};
    EXPECT_THAT(report::draw(chart, report::Size::usual).shapes.text(),
                testing::ContainsRegex("d=\"M[0-9. ]+L[0-9. ]+M[0-9. ]+L[0-9. ]+\""));
}

TEST(Diagrams, AnArrowThatSkipsALayerPassesBesideItsBox) {
    const Diagram triangle{
        {{"a"}, {.heading = "b", .parents = {0}}, {.heading = "c", .parents = {0, 1}}}};
    const std::string shapes = report::draw(triangle, report::Size::usual).shapes.text();
    // The box b lies between the heights 1 and 37.
    EXPECT_THAT(shapes, AllOf(testing::ContainsRegex("translate.[0-9]+ 1.\"><title>b"),
                              testing::ContainsRegex("M[0-9]+ 4[0-9]H")));
}

}  // namespace shoal::test
