#include "io/text_files.hpp"
#include "support/sources.hpp"

namespace shoal::test {

class ParallelTextKinds : public ParallelText {
protected:
    /// A table with a column `when` of these dates, which determine `y`.
    static void save_days(const std::string& path, const char* pattern) {
        std::string text = "when,y\n";
        for (Index i = 0; i < 56; ++i)
            text += fmt::format(fmt::runtime(pattern), 1 + i % 28, 1 + i / 28) +
                    fmt::format(",{}\n", i);
        save_text(path, text);
    }
};

TEST_F(ParallelTextKinds, EverySpellingOfDatesGivesOneResult) {
    save_days("iso.csv", "2024-{1:02}-{0:02}");
    const Record expected = result_of("fit linear iso.csv --target y --where when>=2024-01-03");
    EXPECT_THAT(expected.get<Texts>("model/input/dates"), ElementsAre("when"));
    for (const char* pattern : {"{0:02}.{1:02}.2024", "2024/{1}/{0}", "{1}/{0}/2024"}) {
        save_days("d.csv", pattern);
        EXPECT_THAT(differences(result_of("fit linear d.csv --target y --where when>=2024-01-03"),
                                expected),
                    ElementsAre())
            << pattern;
    }
    EXPECT_THAT(matrix_of(*open("d\n1970-01-02 12:00\n31 Dec 1969\n"), {0}, {0, 2}),
                ElementsAre(1.5, -1));
}

TEST_F(ParallelTextKinds, ADateOfTwoReadingsNeedsAnOrder) {
    EXPECT_THAT(last_field("d\n01/01/2024\n01/02/2024\n").doubt,
                AllOf(HasSubstr("line 3"), HasSubstr("01/02/2024"), HasSubstr("--date-order")));
    EXPECT_EQ(table_in("d\n01/02/2024\n", {.date_order = DateOrder::month_first}), "d=2024-01-02");
    EXPECT_EQ(table_in("a,b\n13/02/2024,01/02/2024\n"), "a=2024-02-13 b=2024-02-01");
    EXPECT_THAT(last_field("d\n13/02/2024\n02/13/2024\n").doubt, HasSubstr("no one order"));
    EXPECT_THAT(last_field("d\n2024-01-01\n2024-01-02\n2024-02-30\n").doubt,
                HasSubstr("2024-02-30"));
    EXPECT_THAT(open("d\n31-Jan-24\n")->layout().warnings, ElementsAre(HasSubstr("two digits")));
    EXPECT_FALSE(last_field("season\n2010-11\n2011-12\n").date);
    save_text("d.csv", "d\n2024-01-31 12:00 EST\n");
    EXPECT_THAT(run("describe d.csv --quiet"), HasSubstr("unordered text"));
}

TEST_F(ParallelTextKinds, DatesAreExportedInOneFormAndSurviveImport) {
    save_text("d.csv", "when,x\n31.01.2024,1\nNA,2\n01.02.2024 10:30,3\n");
    run("import d.csv -o d.h5");
    run("export d.h5 -o e.csv");
    EXPECT_EQ(text_of("e.csv"), "when,x\n2024-01-31T00:00:00,1\n,2\n2024-02-01T10:30:00,3\n");
    EXPECT_THAT(differences(result_of("describe d.h5"), result_of("describe d.csv")),
                ElementsAre());
    run("import d.csv --categorical when -o text.h5");
    EXPECT_THAT(result_of("describe text.h5").get<Texts>("metrics/level_names"),
                ElementsAre("01.02.2024 10:30", "31.01.2024"));
}

TEST_F(ParallelTextKinds, AModelGetsDatesAsItHadThem) {
    save_days("d.csv", "{0:02}.{1:02}.2024");
    run("fit linear d.csv --target y --categorical when --step dummies -o levels.h5");
    EXPECT_LT(result_of("predict levels.h5 d.csv").get<double>("metrics/mse"), 1e-12);
    save_days("numbers.csv", "{1}{0:02}");
    run("fit linear numbers.csv --target y -o numbers.h5");
    EXPECT_THAT(refusal("predict numbers.h5 d.csv -o p.h5"), HasSubstr("holds dates"));
}

TEST_F(ParallelTextKinds, NewRowsHaveTheOrderOfTheTrainingDates) {
    save_days("d.csv", "{1:02}.{0:02}.2024");
    run("fit tree d.csv --target y --min-leaf 1 -o m.h5");
    save_text("new.csv", "when\n02.01.2024\n");
    EXPECT_THAT(result_of("predict m.h5 new.csv").get<Vector>("rows/prediction"), ElementsAre(28));
}

TEST_F(ParallelTextKinds, BooleansAreNumbersAndAsATargetKeepTheirLabels) {
    const auto source = open("flag\nTrue\nFALSE\ntrue\n");
    EXPECT_THAT(matrix_of(*source, {0}, {0, 3}), ElementsAre(1, 0, 1));
    save_text("a.csv", "x,y\n1,True\n2,True\n3,false\n4,TRUE\n5,false\n");
    run("fit tree a.csv --target y --min-leaf 1 -o m.h5");
    EXPECT_THAT(load("m.h5").get<Texts>("model/classes"), ElementsAre("false", "TRUE"));
    save_text("b.csv", "x,y\n1,true\n3,False\n");
    EXPECT_THAT(result_of("predict m.h5 b.csv").get<Texts>("rows/prediction"),
                ElementsAre("TRUE", "false"));
    EXPECT_EQ(result_of("describe a.csv --where y==true").get<Index>("metrics/rows"), 3);
}

TEST_F(ParallelTextKinds, QuotesMakeATextOfNaOnlyAmongTexts) {
    const std::string text = "region,x\nEU,1\n\"NA\",\"NA\"\nNA,3\n";
    EXPECT_EQ(table_in(text), "region=EU|NA| x=1|nan|3");
    EXPECT_EQ(table_in(text, {.missing = {"NA"}}), "region=EU|| x=1|nan|3");
    run("export d.csv -o e.csv");
    EXPECT_EQ(text_of("e.csv"), "region,x\nEU,1\n\"NA\",\n,3\n");
}

TEST_F(ParallelTextKinds, LevelsIgnoreUnicodeFormAndWarnOfCase) {
    save_text("d.csv", "cafe\u0301,x\ne\u0301,1\n\u00e9,2\n\u00c9,3\n");
    const Record result = result_of("describe d.csv --columns caf\u00e9");
    EXPECT_THAT(result.get<Texts>("metrics/level_names"), ElementsAre("\u00c9", "\u00e9"));
    EXPECT_THAT(result.get<std::vector<Index>>("metrics/level_counts"), ElementsAre(1, 2));
    EXPECT_THAT(run("describe d.csv --quiet"), HasSubstr("only in letter case"));
}

TEST_F(ParallelTextKinds, GradesAreACategoryAndSlipsAreNot) {
    const auto grades = open("grade\nK\n1\n2\n3\n1\n");
    EXPECT_EQ(grades->layout().fields[0].doubt, "");
    EXPECT_FALSE(grades->layout().fields[0].numeric);
    EXPECT_THAT(grades->layout().warnings, ElementsAre(HasSubstr("category")));
    for (const char* text :
         {"a\n1\n2x\n3\n", "a\n1\nnd\nnd\n3\n", "a\n100\nK\nK\n3\n", "a\n1.5\nK\nK\n3\n"})
        EXPECT_NE(last_field(text).doubt, "") << text;
}

TEST_F(ParallelTextKinds, LinesOfUnitsAreLeftOutWithAWarning) {
    const auto source = open("site,depth,mass\n,m,kg\na,1,2\nb,3,4\n");
    EXPECT_EQ(contents(*source), "site=a|b depth=1|3 mass=2|4");
    EXPECT_THAT(source->layout().warnings, ElementsAre(HasSubstr("line 2")));
    EXPECT_EQ(table_in("ra\tde\ndeg\tdeg\n---\t---\n1\t2\n"), "ra=1 de=2");
    EXPECT_EQ(table_in("t,p,r\ndegC,hPa,1\n1,2,3\n"), "t=1 p=2 r=3");
    EXPECT_EQ(table_in("h,w\n<0.1,ND\n1,2\n"), "h=<0.1|1 w=ND|2");
    EXPECT_EQ(table_in("id,h,w\nS1,low,low\nS2,1,2\n"), "id=S1|S2 h=low|1 w=low|2");
    EXPECT_EQ(table_in("name,x\nAnn,low\nBob,2\nCy,3\n"), "name=Ann|Bob|Cy x=low|2|3");
    EXPECT_EQ(contents(*open_shards({"a,b\nm,s\n1,2\n", "a,b\nm,s\n3,4\n"})), "a=1|3 b=2|4");
    EXPECT_THAT(refusal_of([&] {
                    open_shards({"a,b\nm,s\n1,2\n", "a,b\nkm,s\n3,4\n"});
                }),
                AllOf(HasSubstr("part-1.csv"), HasSubstr("km")));
}

TEST_F(ParallelTextKinds, AFirstLineIsJudgedByTheLinesBelow) {
    EXPECT_EQ(table_in("0,1,2\n0.5,1.0,2.5\n"), "0=0.5 1=1 2=2.5");
    EXPECT_EQ(table_in(",0,1\n0,7,8\n"), "rownames=0 0=7 1=8");
    EXPECT_EQ(table_in("0,1,2,3,4\n7,1,1,0,2\n"), "0=7 1=1 2=1 3=0 4=2");
    EXPECT_EQ(table_in("0,1,2\n3,4,5\n"), "x0=0|3 x1=1|4 x2=2|5");
    EXPECT_THAT(open("0,1,2\n7,1,1\n")->layout().warnings, ElementsAre(HasSubstr("--header")));
    EXPECT_EQ(table_in("400,410,420\n0.5,0.25,0.5\n"), "400=0.5 410=0.25 420=0.5");
    EXPECT_EQ(table_in("5.1,setosa\n4.9,setosa\n"), "x0=5.1|4.9 x1=setosa|setosa");
    EXPECT_EQ(table_in("2024-01-01,true\n2024-01-02,false\n"),
              "x0=2024-01-01|2024-01-02 x1=true|false");
    EXPECT_THAT(open("country,2019\nPeru,5\n")->layout().warnings,
                ElementsAre(HasSubstr("--no-header")));
}

}  // namespace shoal::test
