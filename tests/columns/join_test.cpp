#include <fmt/format.h>

#include <cmath>

#include "io/input/join/spill.hpp"
#include "shoal/io/input.hpp"
#include "support/folder.hpp"

namespace shoal::test {

TEST(Spill, GivesBackWhatStraddlesMemoryAndDisk) {
    Spill spill(Index{1} << 19);
    std::vector<std::pair<Range, std::string>> written;
    for (Index i = 0; i < 20; ++i) {
        std::string bytes;
        while (std::ssize(bytes) < 5003 * i) bytes += std::to_string(bytes.size() + i);
        written.emplace_back(spill.append(bytes), bytes);
    }
    EXPECT_EQ(spill.bytes_on_disk(), written.back().first.end - (1 << 19));
    for (const auto& [place, bytes] : written) EXPECT_TRUE(spill.read(place) == bytes);
}

class ParallelJoin : public InFolder {
protected:
    static constexpr Index rows = 30'000;
    static constexpr Index base = Index{1} << 60;

    /// Half of the rows share one key. The others have the key i, which is there unless 3 divides
    /// it.
    static Index key_of(Index i) { return i % 2 == 0 ? 1 : i; }

    static void save_large_tables(const std::vector<std::pair<Index, Index>>& overwritten = {}) {
        std::vector<Index> ids;
        for (Index i = 0; i < rows; ++i) ids.push_back(base + key_of(i));
        save("left.h5", with(with({}, "X", Matrix(rows, 2)), "id", ids));
        ids.clear();
        Vector values;
        for (Index i = 0; i < rows; ++i) {
            const Index key = i * 7919 % rows;
            if (key % 3 == 0) continue;
            ids.push_back(base + key);
            values.push_back(0.5 * static_cast<double>(key));
        }
        for (const auto& [row, key] : overwritten) ids[row] = key;
        save("right.h5", with(with({}, "t/id", ids), "t/z", values));
    }

    Input open_large(Index memory) {
        return open_input(team_, {"left.h5"},
                          {.format = {.memory = memory}, .join = "right.h5", .on = "id"},
                          {.takes_missing = true});
    }

    static std::string joined(const std::string& left, const std::string& right,
                              const std::string& on = "k") {
        save_text("a.csv", left);
        save_text("b.csv", right);
        run("subset a.csv --join b.csv --force -o c.csv --on " + on);
        return text_of("c.csv");
    }

private:
    Team team_{world(), 2};
};

TEST_F(ParallelJoin, KeepsTheOrderInMemoryAndOnDisk) {
    save_large_tables();
    for (const Index memory : {Index{1} << 30, Index{1} << 21}) {
        const Input input = open_large(memory);
        EXPECT_THAT(input.table->schema().names(), ElementsAre("x0", "x1", "z"));
        EXPECT_THAT(
            input.notes,
            testing::Contains(HasSubstr("25,000 rows found a partner, and 5,000 found none")));
        EXPECT_THAT(
            input.notes,
            testing::Contains(HasSubstr("temporary files")).Times(memory == 1 << 21 ? 1 : 0));
        const auto count_right = [](const Block& block, std::span<Index> count) {
            for (Index i = 0; i < block.rows(); ++i) {
                const Index key = key_of(block.global_row(i));
                const double z = block.features(i, 2);
                count[0] +=
                    (key % 3 == 0 ? std::isnan(z) : z == 0.5 * static_cast<double>(key)) ? 1 : 0;
            }
        };
        EXPECT_THAT(count_over(*input.table, 1, count_right), ElementsAre(rows));
    }
}

TEST_F(ParallelJoin, ShowsTheKeyThatRepeatsFirst) {
    save_large_tables({{100, 5},
                       {15'000, 5},
                       {14'000, 6},
                       {14'001, 6},
                       {9000, 7},
                       {13'000, 7},
                       {19'000, 7},
                       {19'001, 7}});
    for (const Index memory : {Index{1} << 30, Index{1} << 21}) {
        EXPECT_THAT(
            refusal_of([&] { open_large(memory); }),
            HasSubstr("key 7 is in right.h5:/t, row 9000 and again in right.h5:/t, row 13000"));
    }
    EXPECT_THAT(refusal_of([&] { open_large(1 << 17); }), HasSubstr("Raise --memory"));
}

TEST_F(ParallelJoin, KeysAreEqualAcrossTypes) {
    // Integers with a gap, and large ones that a double would take for one.
    EXPECT_EQ(joined("k,x\n2,1\n,2\n1,3\n", "k,y\n1,10\n2,20\n"), "k,x,y\n2,1,20\n,2,\n1,3,10\n");
    EXPECT_EQ(joined("k,x\n9007199254740993,1\n,2\n9007199254740992,3\n",
                     "k,y\n9007199254740993,9007199254740995\n18446744073709551615,1\n"),
              "k,x,y\n9007199254740993,1,9007199254740995\n,2,\n9007199254740992,3,\n");
    EXPECT_THAT(joined(",x\na,1\nb,2\n", ",y\nb,20\na,10\n", "id"),
                HasSubstr("1,10"));  // row labels
    EXPECT_EQ(joined("k,x\nNGC 1,1\n77,2\nM a,3\n", "name,y\n77,a\n,b\n,c\n", "k=name"),
              "k,x,y\nNGC 1,1,\n77,2,a\nM a,3,\n");
    EXPECT_EQ(joined("k,x\ncaf\u00e9,1\n", "k,x\ncafe\u0301,2\n"), "k,x,x_joined\ncaf\u00e9,1,2\n");
    EXPECT_EQ(joined("k,x\n2020-01-02,1\n", "k,y\n2020-01-02T00:00:00Z,5\n2020-01-02T06:00,6\n"),
              "k,x,y\n2020-01-02,1,5\n");
}

TEST_F(ParallelJoin, WhatCannotMatchIsExplained) {
    const auto refused = [](const std::string& left, const std::string& right) {
        return refusal_of([&] { joined(left, right); });
    };
    EXPECT_THAT(refused("k,x\n1.5,1\n", "k,y\n1,1\n"),
                HasSubstr("a.csv, line 2: the key k is 1.5"));
    EXPECT_THAT(refused("k,x\n1,1\n", "k,y\n1.2e18,1\n"), HasSubstr("all its digits"));
    EXPECT_THAT(refused("k,x\n1,1\n", "k,y\n2020-01-01,1\n"), HasSubstr("holds dates"));
    EXPECT_THAT(refused("k,x\nA1,1\n", "k,y\na1,1\n"),
                HasSubstr("is 'A1', and that of b.csv is 'a1'"));
    EXPECT_THAT(refused("k,x\n1,1\n", "key,y\n1,1\n"), HasSubstr("b.csv has no column 'k'"));
    EXPECT_THAT(refusal("describe a.csv --join b.csv"), HasSubstr("needs --on"));
    save_text("b.csv", "k,y\n1,1\n");
    EXPECT_THAT(refusal_of([] { run("subset a.csv --join b.csv --on k --force -o b.csv"); }),
                HasSubstr("never overwritten"));
}

TEST_F(ParallelJoin, JoinedColumnsTakeAnyRole) {
    std::string left = "id,x\n";
    std::string right = "id,label,shift\n";
    for (Index i = 0; i < 3000; ++i) {
        left += fmt::format("{},{}\n", i, i % 100);
        if (i % 7 != 0) right += fmt::format("{},{},{}\n", i, i % 100 - i % 3 < 50 ? 3 : 8, i % 3);
    }
    save_text("a.csv", left);
    save_text("b.csv", right);
    const std::string fit =
        "fit tree a.csv --join b.csv --on id --target label --derive d=x-shift "
        "--drop x,shift --where shift<2";
    const Record result = result_of(fit);
    EXPECT_THAT(differences(result, serial_result_of(fit)), testing::IsEmpty());
    EXPECT_THAT(result.get<std::vector<std::string>>("model/features"), ElementsAre("d"));
    EXPECT_EQ(result.get<Array>("model/classes"), Array(std::span<const Index>({{3, 8}}), {2}));
    EXPECT_THAT(run(fit + " --dry-run -o plan.h5"), HasSubstr("2 classes"));

    run(fit + " -o model.h5");
    EXPECT_EQ(result_of("predict model.h5 a.csv --join b.csv --on id").get<double>("metrics/error"),
              0);
    EXPECT_THAT(refusal("predict model.h5 a.csv"), HasSubstr("no column 'shift'"));
}

}  // namespace shoal::test
