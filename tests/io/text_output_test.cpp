// Text from the user's files, in what shoal writes.

#include <fmt/format.h>

#include "support/folder.hpp"

namespace shoal::test {

class ParallelTextOutput : public InFolder {
protected:
    static constexpr Index rows = 3000;

    /// A table with one long cell among short ones.
    ParallelTextOutput() {
        std::string text = "note,x\n";
        for (Index i = 0; i < rows; ++i) {
            notes.push_back(i == 2007 ? std::string(20'000, 'z') : fmt::format("n{}", i % 5));
            text += fmt::format("{},{}\n", notes.back(), i % 17);
        }
        save_text("d.csv", text);
    }

    static Index size_of(const std::string& path) { return std::ssize(text_of(path)); }

    std::vector<std::string> notes;
};

TEST_F(ParallelTextOutput, OneLongCellPadsNoOtherInAnyCommand) {
    for (const char* line :
         {"import d.csv", "describe d.csv", "subset d.csv --where x>=0",
          "fit kmeans d.csv --carry note --k 2 --where x>3",
          "fit rocchio d.csv --target note --where x>3", "index d.csv --text note"}) {
        const Record result = result_of(line);
        EXPECT_LT(size_of("result.h5"), 1'000'000) << line;
        EXPECT_THAT(differences(result, serial_result_of(line)), ElementsAre()) << line;
    }
}

TEST_F(ParallelTextOutput, ALongCellComesBackWhole) {
    EXPECT_EQ(result_of("fit pca d.csv --carry note").get<std::vector<std::string>>("rows/note"),
              notes);
    EXPECT_EQ(
        result_of("fit rocchio d.csv --target note").get<std::vector<std::string>>("rows/target"),
        notes);
    run("import d.csv -o imported.h5");
    run("export imported.h5 -o back.csv");
    EXPECT_TRUE(text_of("back.csv") == text_of("d.csv"));
}

TEST_F(ParallelTextOutput, HostileNamesReachNoTerminalOrPageAndTheCsvReadsBack) {
    const std::string override = {'\xe2', '\x80', '\xae'};
    const std::vector<std::string> hostile{"\xc2\x9b", override, "\xe9", "\x1b"};
    Record columns;
    for (const std::string& text : hostile) {
        columns.set("t/n" + text + "z", Vector{1, 2, 4, 3});
        columns.set("t/c" + text + "z", std::vector<std::string>{"a" + text, "b", "b", text + "c"});
    }
    save("d.h5", columns);
    const std::string shown = run("describe d.h5 --dataset /t --report page.html") +
                              run("describe d.h5 --dataset /t --json") + text_of("page.html");
    for (const std::string& text : hostile) EXPECT_THAT(shown, Not(HasSubstr(text + "z")));
    EXPECT_THAT(shown, AllOf(HasSubstr("n\\u009bz"), HasSubstr("n\\u202ez"), HasSubstr("n\\xe9z")));

    run("export d.h5 --dataset /t -o own.csv");
    run("export own.csv -o again.csv");
    EXPECT_EQ(text_of("again.csv"), text_of("own.csv"));
    EXPECT_THAT(text_of("own.csv"), AllOf(HasSubstr("a\\xe9"), HasSubstr("a" + override)));
}

}  // namespace shoal::test
