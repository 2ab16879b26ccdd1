#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "io/text_files.hpp"
#include "shoal/core/random.hpp"

namespace shoal::test {

namespace {

std::string as_utf16(const std::u16string& text, bool big_endian) {
    std::string bytes;
    for (const char16_t unit : u"\ufeff" + text) {
        bytes += static_cast<char>(unit >> (big_endian ? 8 : 0));
        bytes += static_cast<char>(unit >> (big_endian ? 0 : 8));
    }
    return bytes;
}

/// A table of whole numbers, reals with gaps and awkward texts, in a random dialect.
struct RandomText {
    explicit RandomText(Index seed) : random(seed) {
        const Index rows = 3 + below(40);
        text = pick({"", "\ufeff"}) + pick({"", "# a \"comment" + end, "A title" + end + end});
        write_row({"id", "real", "note"});
        for (Index i = 0; i < rows; ++i) {
            wholes.push_back(static_cast<std::int64_t>(random.bits(draws++)) >> below(64));
            const bool gap = i > 0 && below(5) == 0;
            const double real =
                std::ldexp(random.uniform(draws++) - 0.5, 20 - static_cast<int>(below(60)));
            reals.push_back(gap ? std::nan("") : real);
            std::string number = gap ? pick({"NA", "", "?"}) : fmt::format("{}", real);
            std::ranges::replace(number, '.', decimal);
            std::string& note = notes.emplace_back("w");
            for (Index n = below(12); n > 0; --n) {
                note += pick({"\"", "\n", "\r\n", ",", ";", "\t", " ", "é", "1", "#"});
            }
            write_row({std::to_string(wholes.back()), number, note});
            if (below(8) == 0) text += end;
        }
        if (below(2) == 0) text.resize(text.size() - end.size());
    }

    Index below(Index count) { return random.below(count, draws++); }
    std::string pick(const Texts& choices) { return choices[below(std::ssize(choices))]; }

    void write_row(Texts cells) {
        for (std::string& cell : cells) {
            const bool plain = cell.find_first_of(delimiter + " \t\r\n") == std::string::npos;
            if (!plain || (cell.empty() && delimiter == " ") || below(4) == 0) {
                cell = '"' + join(split(cell, '"'), "\"\"") + '"';
            }
            cell.insert(0, padding);
        }
        text += join(cells, delimiter) + end;
    }

    Random random;
    Index draws = 0;
    std::string delimiter = pick({",", ";", "\t", "|", " "});
    char decimal = delimiter != "," && below(2) == 0 ? ',' : '.';
    std::string end = pick({"\n", "\r\n", "\r"});
    std::string padding = pick({"", "", "  "});

    std::string text;
    std::vector<std::int64_t> wholes;
    Vector reals;
    Texts notes;
};

}  // namespace

TEST_F(ParallelText, ARandomTableComesBackFromARandomDialect) {
    for (Index seed = 0; seed < 60; ++seed) {
        const RandomText table(seed);
        SCOPED_TRACE(table.text);
        const auto source = open(table.text);
        const Index rows = std::ssize(table.notes);
        ASSERT_EQ(source->layout().rows, rows);
        ASSERT_EQ(source->layout().fields.size(), 3);
        EXPECT_EQ(column(*source, 0, {0, rows}).to_vector<std::int64_t>(), table.wholes);
        EXPECT_EQ(
            largest_difference(column(*source, 1, {0, rows}).to_vector<double>(), table.reals), 0);
        for (Index i = rows - 1; i >= 0; --i) {
            EXPECT_EQ(column(*source, 2, {i, i + 1}).texts()[0], table.notes[i]);
        }
    }
}

TEST_F(ParallelText, FormsThatPeopleSaveGiveOneTable) {
    for (const char* text : {
             "a,b\n1.5,10\n2.5,30",
             "\ufeffa,b\r\n1.5,10\r\n\r\n2.5,30\r\n",
             "a\tb\r1.5\t10\r2.5\t30\r",
             "a;b\n1,5;10\n2,5;30\n",
             "a b\n1,5 10\n2,5 30\n",
             "sep=;\na;b\n1.5;10\n2.5;30\n",
             "a|b\n1.5|10\n2.5|30\n",
             "a\tb\n 1.5   10 \n 2.5\t 30\n",
             "\"a\", \"b\"\n 1.5, 1e1\n+2.5, \"30\"\n,\n",
             "a,b,\n1.5,10,\n2.5,30,\n",
             "a,b\n1.5,10,\n2.5,30,\n",
             "a,b,\n1.5,10\n2.5,30\n",
             "Survey of 2026\n\na,b\n1.5,10\n2.5,30\n",
             "Survey of 2026,\n,\na,b\n1.5,10\n2.5,30\n",
             "Survey, north, 2026\na,b\n1.5,10\n2.5,30\n",
             "One\nTwo\nThree\nFour\na,b\n1.5,10\n2.5,30\n",
             "# made, by me\n#\na,b\n1.5,10\n2.5,30\n",
             "# a,b\n1.5,10\n2.5,30\n",
         }) {
        EXPECT_EQ(table_in(text), "a=1.5|2.5 b=10|30") << text;
    }
}

TEST_F(ParallelText, HeadersAndNames) {
    EXPECT_FALSE(open("1.5,NA\n2.5,3\n")->layout().named);
    EXPECT_EQ(table_in("# made here\n1.5 2 3\n2.5 3 4\n"), "x0=1.5|2.5 x1=2|3 x2=3|4");
    EXPECT_EQ(table_in("1,x\n2,y\n", {.header = false}), "x0=1|2 x1=x|y");
    EXPECT_EQ(table_in("7;8\n1;2\n", {.header = true}), "7=1 8=2");
    EXPECT_EQ(table_in("x,y\na,b\n1,2.5\n", {.skip = 1}), "a=1 b=2.5");
    EXPECT_EQ(table_in("#,name\n1,x\n"), "#=1 name=x");
    EXPECT_EQ(table_in("a,a,,a.1\n1,2,3,4\n"), "a=1 a.2=2 x2=3 a.1=4");
    for (const char* text : {",a\nNA,1\n07,2\n", "\"a\"\n\"NA\" 1\n\"07\" 2\n"}) {
        const auto source = open(text);
        EXPECT_EQ(contents(*source), "rownames=NA|07 a=1|2");
        EXPECT_EQ(source->layout().fields[0].role, Field::Role::label);
    }
}

TEST_F(ParallelText, OneColumn) {
    EXPECT_EQ(table_in("  1.5\n\n  2.5\n\"\"\n\n"), "x0=1.5|2.5|nan");
    EXPECT_THAT(open("a\n1\n\n2\n")->layout().warnings, ElementsAre(HasSubstr("1 empty row")));
    EXPECT_EQ(table_in("city\nNew York\nSan Jose\n"), "city=New York|San Jose");
    EXPECT_EQ(table_in("Title\n\na\n1\n2\n"), "a=1|2");
    EXPECT_THAT(error_in("a\n1,5\n2,5\n"), AllOf(HasSubstr("line 2"), HasSubstr("--decimal")));
    EXPECT_EQ(table_in("a\n1,5\n2\n", {.decimal = ","}), "a=1.5|2");
    EXPECT_EQ(table_in("1,5\n2,5\n", {.delimiter = "comma"}), "x0=1|2 x1=5|5");
}

TEST_F(ParallelText, TypesHoldEveryValue) {
    const auto type_of_cells = [&](const std::string& cells) {
        const Field field = last_field("a\n" + cells);
        EXPECT_TRUE(field.numeric) << cells;
        return field.type;
    };
    EXPECT_EQ(type_of_cells("1\n-9223372036854775808"), Type::i64);
    EXPECT_EQ(type_of_cells("1\n9223372036854775808"), Type::u64);
    EXPECT_EQ(type_of_cells("-1\n9223372036854775808"), Type::text);
    EXPECT_EQ(type_of_cells("NA\n9007199254740992"), Type::f64);
    EXPECT_EQ(type_of_cells("NA\n9007199254740993"), Type::text);
    EXPECT_EQ(type_of_cells("1\n007"), Type::text);
    EXPECT_EQ(table_in("a\n-Inf\n1e999\n1e-999\n#N/A\n.5\n3."), "a=-inf|inf|0|nan|0.5|3");
    EXPECT_EQ(table_in("a,b\n1,5\" nail\n-,-\n", {.missing = {"-"}}), "a=1|nan b=5\" nail|");
    EXPECT_EQ(last_field("a\nxy\n\"a\"\"bc\"\n").text_width, 4);
}

TEST_F(ParallelText, SinglePrecisionIsRoundedFromDouble) {
    const auto source = open("a,b\n1.00000005960464477539062500001,007\n");
    const std::array<Index, 2> fields{1, 0};
    std::array<float, 2> row{};
    source->read({{0, 1}, fields, Precision::float32, row.data()});
    EXPECT_THAT(row, ElementsAre(7.0F, 1.0F));
}

TEST_F(ParallelText, NumbersInDoubtAreNeverSilentlyText) {
    EXPECT_THAT(last_field("a,b\n1,2\n\n1,2.5x\n").doubt,
                AllOf(HasSubstr("d.csv, line 4"), HasSubstr("--na '2.5x'"), HasSubstr("--drop b")));
    EXPECT_THAT(last_field("a\nn.d.\nn.d.\nn.d.\n4\n").doubt, HasSubstr("n.d."));
    for (const std::string cell : {"1,234.5", "12%", "$5", "5 €", "1 234", "1,234", "1.0D+03"}) {
        const Field field = last_field("a;b\n1;" + cell + "\n");
        EXPECT_THAT(field.doubt, HasSubstr(cell));
        EXPECT_FALSE(field.numeric);
    }
    EXPECT_THAT(last_field("a;b\n1,5;1.234\n").doubt, HasSubstr("--decimal"));
    EXPECT_THAT(last_field("a,b\n1,\"1,234\"\n").doubt, HasSubstr("thousands"));
    EXPECT_EQ(table_in("a;b\n0,5;1,234\n"), "a=0.5 b=1.234");
    EXPECT_EQ(table_in("a;b\n1;1,234\n", {.decimal = ","}), "a=1 b=1.234");
    EXPECT_EQ(last_field("a\nred\nblue\n2026-01-02\n7\n").doubt, "");
}

TEST_F(ParallelText, TheFirstFaultIsNamedByItsLine) {
    std::string rows = "a,b\n";
    for (Index i = 0; i < 100; ++i) rows += "1,\"x\ny\"\n";
    EXPECT_THAT(error_in(rows + "1,2,3\n" + rows + "\xff\n"), HasSubstr("line 202 has 3 fields"));
    EXPECT_THAT(error_in(rows + "1,\xe9\n" + rows + "1\n"),
                AllOf(HasSubstr("line 202"), HasSubstr("--encoding")));
    EXPECT_THAT(error_in(rows + "1,\"x\n2,y\n"), HasSubstr("line 202: a quote is not closed"));
    EXPECT_THAT(error_in(rows + "1,\"x\n" + rows), HasSubstr("line 202: a quote is not closed"));
    EXPECT_THAT(error_in("a,b\n1,2\n1,2,3\n1,2,3\n1,2,3\n"), HasSubstr("line 3"));
    EXPECT_EQ(open(rows)->place(99), "d.csv, line 200");
}

TEST_F(ParallelText, NoHeaderOrRowIsLostToAGuess) {
    EXPECT_THAT(error_in("a,b\n1,5,10\n2,5,30\n"), HasSubstr("line 2 has 3 fields"));
    EXPECT_THAT(error_in("a\n1 234\n2 345\n"), HasSubstr("line 2 has 2 fields"));
    EXPECT_THAT(error_in("a,b,c\nx,y\np,q\n"), HasSubstr("line 2 has 2 fields"));
    EXPECT_EQ(table_in("x,\ny,z\n", {.header = false}), "x0=x|y x1=|z");
    EXPECT_THAT(open("a,b\nx,1\nTotal,1\n")->layout().warnings, ElementsAre(HasSubstr("line 3")));
}

TEST_F(ParallelText, ACellMaySpanManyPieces) {
    std::string essay;
    for (Index i = 0; i < 60'000; ++i) essay += "one, two\n";
    const auto source = open("a;b\n1;\"" + essay + "\"\n2;end\n");
    EXPECT_TRUE(contents(*source) == "a=1|2 b=" + essay + "|end");
    EXPECT_EQ(source->place(1), "d.csv, line 60003");
}

TEST_F(ParallelText, ThreadsReadBlocksAtOnce) {
    std::string text = "a\n";
    for (Index i = 0; i < 20'000; ++i) text += fmt::format("{}\n", i);
    const auto source = open(text);
    std::vector<Index> values(20'000);
    const auto failure = Team(alone(), 4).for_each({0, 200}, [&](Index block) {
        const Range rows{100 * block, 100 * (block + 1)};
        std::ranges::copy(column(*source, 0, rows).to_vector<Index>(), &values[rows.begin]);
    });
    EXPECT_FALSE(failure);
    std::vector<Index> expected(values.size());
    std::iota(expected.begin(), expected.end(), 0);
    EXPECT_EQ(values, expected);
}

TEST_F(ParallelText, Encodings) {
    EXPECT_EQ(table_in("a,b\n1,caf\xe9\n", {.encoding = "latin-1"}), "a=1 b=café");
    for (const bool big_endian : {false, true}) {
        const std::string text = as_utf16(u"a\tb\r\n1\t\u0a0a\r\n2\t\"é\n\"\r\n", big_endian);
        EXPECT_EQ(table_in(text, {.encoding = "utf-16"}), "a=1|2 b=\u0a0a|é\n");
        EXPECT_THAT(error_in(text), AllOf(HasSubstr("line 1"), HasSubstr("--encoding")));
    }
    EXPECT_THAT(error_in("a\n1\n", {.encoding = "runes"}), HasSubstr("--encoding RUNES"));
}

TEST_F(ParallelText, ShardsAreOneTable) {
    const auto source =
        open_shards({"", "a;b\n", "a;b\n1;2\n", "# later\r\na;b\r\n3;4,5", "\n", "a;b\n5;6\n"});
    EXPECT_EQ(contents(*source), "a=1|3|5 b=2|4.5|6");
    EXPECT_EQ(source->place(1), "part-3.csv, line 3");
    EXPECT_EQ(contents(*open_shards({"1 2\n", "", "3 4\n"})), "x0=1|3 x1=2|4");
    EXPECT_THAT(refusal_of([&] {
                    open_shards({"a,b\n1,2\n", "b,a\n1,2\n", "a\n1\n"});
                }),
                AllOf(HasSubstr("part-1.csv"), HasSubstr("'b' in place of 'a'")));
}

TEST_F(ParallelText, WhatIsNoTableIsRefused) {
    EXPECT_THAT(error_in(""), HasSubstr("no rows"));
    EXPECT_THAT(error_in("a,b\n"), HasSubstr("no rows"));
    EXPECT_THAT(error_in("\x1f\x8b\x08"), HasSubstr("cut short"));
    save_text("d.csv", "a\n1\n");
    EXPECT_THAT(refusal("describe d.csv --dataset /X"), HasSubstr("--dataset"));
    EXPECT_THAT(refusal("describe d.csv --transpose"), HasSubstr("--transpose"));
    EXPECT_THAT(error_in("a\n1\n", {.delimiter = "::"}), HasSubstr("--delimiter"));
    EXPECT_THAT(error_in("a\n" + std::string(longest_text + 1, 'x')), HasSubstr("line 2"));
    EXPECT_THAT(
        error_in("a" + std::string(most_columns, ',') + "b\n1\n", {.delimiter = ",", .skip = 0}),
        HasSubstr("2,097,152"));
}

}  // namespace shoal::test
