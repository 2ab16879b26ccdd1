// The commands as calls: on rows in memory they give what the program gives on a file.

#include "shoal/workflow.hpp"

#include <fmt/format.h>

#include <cmath>
#include <filesystem>

#include "shoal/core/text.hpp"
#include "support/folder.hpp"

namespace shoal::test {

class ParallelWorkflow : public InFolder {
protected:
    using Data = shoal::Data;

    static constexpr Index rows = 1500;

    ParallelWorkflow() {
        Vector all_y;
        std::vector<std::string> all_kinds;
        for (Index i = 0; i < rows; ++i) {
            all_y.push_back(std::sin(all_x(i, 0)) + all_x(i, 1));
            all_kinds.emplace_back(all_y.back() > 0 ? "high" : "low");
        }
        save("d.h5", with(with(with({}, "X", all_x), "y", all_y), "kind", all_kinds));
        y.assign(all_y.begin() + mine.begin, all_y.begin() + mine.end);
        kinds.assign(all_kinds.begin() + mine.begin, all_kinds.begin() + mine.end);
    }

    /// Higher ranks have more rows, and of three or more the first has none.
    static Range uneven_share() {
        const Index last = std::max(1, world().size() - 1);
        const auto first = [&](Index rank) {
            const Index place = world().size() < 3 ? rank * last : std::max<Index>(rank - 1, 0);
            const Index whole = world().size() < 3 ? world().size() * last : last;
            return rows * place * place / (whole * whole);
        };
        return {first(world().rank()), first(world().rank() + 1)};
    }

    Data table() const {
        return Data(all_x.view().slice(mine.begin, mine.size())).with("y", y).with("kind", kinds);
    }

    /// Options as "key=value key=value".
    static OptionValues options_of(const std::string& line) {
        OptionValues options;
        for (const std::string& word : split(line, ' ')) {
            if (word.empty()) continue;
            options.emplace_back(word.substr(0, word.find('=')), word.substr(word.find('=') + 1));
        }
        return options;
    }

    static std::string flags_of(const std::string& line) {
        std::string flags;
        for (const OptionValue& option : options_of(line))
            flags += fmt::format(" --{}={}", option.key, option.value);
        return flags;
    }

    /// Checks each array in memory, and the saved file, against the program's result.
    static void expect_as_program(const Result& result, const std::string& line) {
        const Record expected = result_of(line);
        Record found;
        for (const auto& [path, array] : expected.entries()) found.put(path, result.gather(path));
        EXPECT_THAT(differences(found, expected), ElementsAre()) << line;
        result.save("saved.h5", true);
        EXPECT_THAT(differences(without_run(load("saved.h5")), expected), ElementsAre()) << line;
    }

    const Session session{.ranks = world()};
    const Matrix all_x = blobs(rows, 4, 3);
    const Range mine = uneven_share();
    Vector y;
    std::vector<std::string> kinds;
};

TEST_F(ParallelWorkflow, FitsAndPredictsAsTheProgramDoes) {
    for (const auto& [method, options] : std::vector<std::pair<std::string, std::string>>{
             {"kmeans", "k=3"},
             {"pca", "components=2 step=standardize"},
             {"forest", "target=kind trees=5"},
             {"boosting", "target=y trees=5 where=x0>-1"},
             {"knn", "target=y"},
             {"kde", ""},
             {"linear", "target=y carry=kind"}}) {
        const Result model = shoal::fit(session, method, table(), options_of(options));
        EXPECT_EQ(model.kind(), ResultKind::fit);
        expect_as_program(model, fmt::format("fit {} d.h5{}", method, flags_of(options)));
        expect_as_program(predict(session, model, table()), "predict saved.h5 d.h5");
    }
}

TEST_F(ParallelWorkflow, EachRankGetsItsOwnRowsBack) {
    const Result result = shoal::fit(session, "pca", table(), {{"components", 2}});
    EXPECT_EQ(result.rows_at("rows/scores"), mine);
    const Vector all =
        result_of("fit pca d.h5 --components 2").at("rows/scores").to_vector<double>();
    EXPECT_EQ(result.at("rows/scores").to_vector<double>(),
              Vector(all.begin() + 2 * mine.begin, all.begin() + 2 * mine.end));

    const Result in_file =
        shoal::fit(session, "pca", table(), {{"components", 2}, {"output", "r.h5"}});
    EXPECT_EQ(in_file.path(), std::filesystem::absolute("r.h5"));
    EXPECT_EQ(in_file.at("/rows/scores").to_vector<double>(),
              result.at("rows/scores").to_vector<double>());
    EXPECT_THAT(refusal_of([&] { result.at("rows/cluster"); }), HasSubstr("no array rows/cluster"));
}

TEST_F(ParallelWorkflow, CrossValidatesWithNoFileAtAll) {
    for (const std::string options :
         {"target=y trees=4 grid=mtry=1,3", "target=kind trees=3 folds=3"}) {
        const std::vector<std::string> before = files();
        const Result result = cross_validate(session, "forest", table(), options_of(options));
        EXPECT_EQ(files(), before);
        EXPECT_EQ(result.kind(), ResultKind::cross_validation);
        expect_as_program(result, "cv forest d.h5" + flags_of(options));
    }
}

TEST_F(ParallelWorkflow, StopsWhenOneRankAsksAndResumes) {
    Session impatient = session;
    impatient.should_stop = [] { return world().rank() == world().size() - 1; };
    const std::string options = "target=y trees=4 grid=mtry=1,3";
    const auto call = [&](const Session& where) {
        return cross_validate(where, "forest", table(), options_of(options + " checkpoint=c"));
    };
    const std::optional<Error> stop = failure_of([&] { call(impatient); });
    ASSERT_TRUE(stop);
    EXPECT_EQ(stop->kind(), ErrorKind::stop);
    const Result result = call(session);
    EXPECT_EQ(result.at("run/resumed").text_at(0), "1");
    EXPECT_THAT(files(), ElementsAre("d.h5"));
    expect_as_program(result, "cv forest d.h5" + flags_of(options));
}

TEST_F(ParallelWorkflow, GivesUpWhenOneRankAsks) {
    Session impatient = session;
    impatient.should_abandon = [] { return world().is_root(); };
    const std::optional<Error> stop = failure_of([&] {
        shoal::fit(impatient, "kmeans", table(), {{"output", "r.h5"}, {"threads", 1}});
    });
    ASSERT_TRUE(stop);
    EXPECT_EQ(stop->kind(), ErrorKind::stop);
    EXPECT_THAT(files(), ElementsAre("d.h5"));
}

TEST_F(ParallelWorkflow, ViewsOfCodesAndTicksAreTheirTextAndDates) {
    // Each rank numbers the levels in its own way.
    const std::vector<std::string> levels = world().rank() % 2 == 0
                                                ? std::vector<std::string>{"high", "low"}
                                                : std::vector<std::string>{"unused", "low", "high"};
    std::vector<std::int8_t> codes;
    std::vector<Index> ticks;
    std::vector<std::string> texts;
    std::vector<std::string> days;
    for (Index i = mine.begin; i < mine.end; ++i) {
        const bool is_gap = i % 10 == 0;
        texts.push_back(is_gap ? "" : kinds[i - mine.begin]);
        const auto code = std::ranges::find(levels, texts.back()) - levels.begin();
        codes.push_back(static_cast<std::int8_t>(is_gap ? -1 : code));
        ticks.push_back(is_gap ? ColumnsView::no_date : i % 28 * 86'400'000);
        days.push_back(is_gap ? "" : fmt::format("1970-01-{:02}", 1 + i % 28));
    }
    const ColumnsView coded{.values = codes.data(),
                            .type = Type::i8,
                            .rows = mine.size(),
                            .names = {"kind"},
                            .kind = ColumnsView::Kind::category,
                            .levels = levels};
    const ColumnsView counted{.values = ticks.data(),
                              .type = Type::i64,
                              .rows = mine.size(),
                              .names = {"day"},
                              .kind = ColumnsView::Kind::date,
                              .ticks_per_second = 1000};
    const OptionValues options = options_of("target=y trees=3 where=day>1970-01-03");
    const Result found =
        shoal::fit(session, "boosting", Data().joined(coded).joined(counted).with("y", y), options);
    const Result expected = shoal::fit(
        session, "boosting",
        Data().with_feature("kind", texts).with_feature("day", days).with("y", y), options);
    EXPECT_EQ(found.paths(), expected.paths());
    for (const std::string& path : expected.paths()) {
        if (path.starts_with("run/")) continue;
        EXPECT_TRUE(found.at(path) == expected.at(path)) << path;
    }
}

TEST_F(ParallelWorkflow, ADetachedResultNeedsNoFileAndNoOtherRank) {
    for (const char* options : {"target=kind trees=3", "target=kind trees=3 output=r.h5"}) {
        const Result result = shoal::fit(session, "forest", table(), options_of(options));
        const Array own = result.at("rows/prediction");
        const Array all = predict(session, result, "d.h5").gather("rows/probability");
        const Result detached = result.detached();
        world().agree([] {});
        world().on_root([] { std::filesystem::remove("r.h5"); });
        EXPECT_TRUE(detached.at("rows/prediction") == own);
        for (int time = 0; time < 2 && world().rank() == world().size() - 1; ++time)
            EXPECT_TRUE(predict({}, detached, all_x).at("rows/probability") == all);
    }
}

TEST_F(ParallelWorkflow, TheOtherCommandsGiveTheProgramsBits) {
    expect_as_program(describe(session, table()), "describe d.h5");
    expect_as_program(subset(session, table(), options_of("rows=100")), "subset d.h5 --rows 100");
    const Result made = generate(session, "blobs", {{"rows", 700}});
    expect_as_program(made, "generate blobs --rows 700");
    made.save("made.h5");
    const Result mixture = shoal::fit(session, "gmm", made, {{"k", 2}});
    expect_as_program(mixture, "fit gmm made.h5 --k 2");
    mixture.save("mixture.h5");
    expect_as_program(sample(session, mixture, {{"rows", 50}}), "sample mixture.h5 --rows 50");
    EXPECT_THAT(open_result(session, "mixture.h5").summary(), HasSubstr(mixture.summary()));
    EXPECT_THAT(mixture.page(), HasSubstr("A fit of gmm"));

    const Result first = cross_validate(session, "linear", table(), {{"target", "y"}});
    const Result second = cross_validate(session, "tree", table(), {{"target", "y"}});
    first.save("first.h5");
    second.save("second.h5");
    const Record compared = result_of("compare first.h5 second.h5");
    EXPECT_EQ(compare(session, first, second).at("metrics/p_one_sided"),
              compared.at("metrics/p_one_sided"));

    export_table(session, all_x.view().slice(mine.begin, mine.size()), {{"output", "memory.csv"}});
    run("export d.h5 -o file.csv");
    EXPECT_TRUE(text_of("memory.csv") == text_of("file.csv"));
    import_table(session, table(), {{"output", "imported.h5"}});
    EXPECT_THAT(differences(result_of("fit lda imported.h5 --target kind"),
                            result_of("fit lda d.h5 --target kind")),
                ElementsAre());
}

TEST_F(ParallelWorkflow, IndexesAndSearchesDocumentsInMemory) {
    const std::vector<std::string> all{"dark matter halo", "river flow and rain", "a halo of dust"};
    const std::vector<std::string> texts =
        world().rank() == world().size() - 1 ? all : std::vector<std::string>();
    const Result corpus =
        index_documents(session, Data().with_feature("text", texts), {{"text", "text"}});
    const Result found = search(session, corpus, "rain");
    EXPECT_THAT(found.at("hits/row").to_vector<Index>(), ElementsAre(1));
}

TEST_F(ParallelWorkflow, TakesSparseRows) {
    const SparseRows sparse = SparseRows::of(all_x.view().slice(mine.begin, mine.size()));
    const Result result = shoal::fit(session, "pca", sparse, {{"components", 2}});
    EXPECT_LT(
        largest_difference(result.at("model/variances").to_vector<double>(),
                           result_of("fit pca d.h5 --components 2").get<Vector>("model/variances")),
        1e-6);
}

TEST_F(ParallelWorkflow, RanksThatDifferAreRefusedOnAll) {
    if (world().size() == 1) GTEST_SKIP() << "one rank cannot differ";
    const bool is_odd = world().rank() == 1;
    const auto refusal_of_fit = [&](const std::string& method, const Data& data,
                                    const OptionValues& options) {
        return refusal_of([&] { shoal::fit(session, method, data, options); });
    };
    EXPECT_THAT(refusal_of_fit("kmeans", table(), {{"k", is_odd ? 3 : 4}}), HasSubstr("k = 3"));
    EXPECT_THAT(refusal_of_fit("kmeans", table(), {{"k", is_odd ? -3 : 4}}), HasSubstr("--k must"));
    EXPECT_THAT(refusal_of_fit(is_odd ? "pca" : "kmeans", table(), {}), HasSubstr("pca"));
    EXPECT_THAT(refusal_of_fit("pca", is_odd ? Data("d.h5") : table(), {}), HasSubstr("d.h5"));
    const Matrix own(5, is_odd ? 2 : 3);
    EXPECT_THAT(refusal_of_fit("pca", own, {}), HasSubstr("2 columns"));
    const Vector too_long(mine.size() + (is_odd ? 1 : 0));
    EXPECT_THAT(refusal_of_fit("pca", table().with("z", too_long), {}),
                HasSubstr("on rank 1, z has"));
}

TEST_F(ParallelWorkflow, ABadValueIsNamedByItsRowInTheWholeTable) {
    Matrix x = all_x;
    x(1400, 2) = NAN;
    EXPECT_THAT(
        refusal_of([&] { shoal::fit(session, "kmeans", x.view().slice(mine.begin, mine.size())); }),
        AllOf(HasSubstr("row 1400"), HasSubstr("x2")));
}

}  // namespace shoal::test
