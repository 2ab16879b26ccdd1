#include <fmt/format.h>

#include <cmath>
#include <filesystem>
#include <set>

#include "corpus/words.hpp"
#include "shoal/core/text.hpp"
#include "support/data.hpp"
#include "support/folder.hpp"

namespace shoal::test {
namespace {

std::vector<std::string> words_in(std::string_view text) {
    std::vector<std::string> found;
    words::for_each_word(text, [&](std::string_view word) { found.emplace_back(word); });
    return found;
}

}  // namespace

TEST(Words, AreLowerCasedComposedRunsOfLettersAndDigits) {
    EXPECT_THAT(words_in("It's H2O—“Straße”, ΟΔΟΣ"),
                ElementsAre("it", "s", "h2o", "straße", "οδος"));
    EXPECT_THAT(words_in("CAFE\u0301 café\u00a0 x\xff"
                         "y 星系ab"),
                ElementsAre("café", "café", "x", "y", "星", "系", "ab"));
    EXPECT_THAT(words_in("co\u00adoperate ﬁne"), ElementsAre("cooperate", "fine"));
    EXPECT_THAT(words_in(std::string(65, 'a') + " b"), ElementsAre("b"));
    EXPECT_EQ(words::opening_of(" one\n two  three", 9), "one two");
    EXPECT_EQ(words::opening_of("ééé", 5), "éé");
}

class ParallelCorpus : public InFolder {
protected:
    /// Three topics of 20 words each, beside 1,200 that all share. One of those is "topic".
    static void save_topics() {
        const Random random(1);
        std::string table = "body,topic\n";
        for (Index document = 0, draw = 0; document < 300; ++document) {
            for (Index i = 0; i < 14; ++i)
                table += fmt::format("t{}w{} x{} ", document / 100, random.below(20, draw + i),
                                     random.below(1200, -1 - draw - i));
            table += fmt::format("{},k{}\n", document % 50 == 0 ? "topic" : "", document / 100);
            draw += 14;
        }
        save_text("d.csv", table);
        run("index d.csv --text body -o corpus.h5");
    }

    static void save_dense_copy() {
        const Record corpus = load("corpus.h5");
        const auto shape = corpus.get<Shape>("X/shape");
        const SparseRows rows{shape[1], corpus.get<std::vector<Index>>("X/indptr"),
                              corpus.get<std::vector<std::int32_t>>("X/indices"),
                              corpus.get<Vector>("X/data")};
        Matrix dense(shape[0], shape[1]);
        for (Index i = 0; i < shape[0]; ++i) rows.copy_row(i, dense.row(i).data());
        save("dense.h5", with(with({}, "X", dense), "topic", corpus.at("obs/topic")));
    }
};

TEST_F(ParallelCorpus, WeightsFollowTheirDefinition) {
    save_text("d.txt", "The cat, the CAT and a dog\r\n\r\ndog bird\rbird");
    const Record corpus = result_of("index d.txt");
    EXPECT_THAT(corpus.get<std::vector<std::string>>("model/vocabulary/terms"),
                ElementsAre("bird", "cat", "dog"));
    EXPECT_THAT(corpus.get<Vector>("X/indptr"), ElementsAre(0, 2, 2, 4, 5));
    EXPECT_THAT(corpus.get<Vector>("X/indices"), ElementsAre(1, 2, 0, 2, 0));
    EXPECT_LT(largest_difference(
                  corpus.get<Vector>("X/data"),
                  Vector{4 / std::sqrt(17), 1 / std::sqrt(17), std::sqrt(0.5), std::sqrt(0.5), 1}),
              1e-7);

    save_text("stop", "Bird\n");
    EXPECT_THAT(result_of("index d.txt --stop-words stop --weighting count").get<Vector>("X/data"),
                ElementsAre(1, 1, 2, 1, 2, 1));
    EXPECT_THAT(result_of("index d.txt --min-df 2 --weighting boolean").get<Vector>("X/data"),
                ElementsAre(1, 1, 1, 1));
    EXPECT_THAT(refusal("index d.txt --min-df 3"), HasSubstr("no term"));
    save_text("latin.txt", "fine\ncaf\xe9\n");
    EXPECT_THAT(refusal("index latin.txt"), AllOf(HasSubstr("line 2"), HasSubstr("--encoding")));
}

TEST_F(ParallelCorpus, AFolderIsSearchedByName) {
    world().on_root([] { std::filesystem::create_directory("docs"); });
    save_text("docs/10.txt", "dark matter\nhalo");
    save_text("docs/2.txt", "dark energy");
    save_text("docs/3.txt", "");
    save_text("docs/notes.md", "halo halo");
    run("index docs -o corpus.h5");
    EXPECT_THAT(run("search corpus.h5 Dark halo --quiet"),
                testing::MatchesRegex(" *0.7293  10.txt  dark matter halo\n *0.1199  2.txt   dark "
                                      "energy\n(shoal: warning: the cores.*)?"));
    EXPECT_THAT(run("search corpus.h5 unheard --json"), HasSubstr("\"results\": []"));
}

TEST_F(ParallelCorpus, SparseFitsMatchDenseOnesAndOneRank) {
    save_topics();
    save_dense_copy();
    EXPECT_THAT(differences(serial_result_of("index d.csv --text body"),
                            result_of("index d.csv --text body")),
                ElementsAre());
    const std::vector<std::pair<std::string, std::string>> jobs{
        {"fit kmeans {} --k 3 --init partition --step normalize --step log:offset=1",
         "model/centers"},
        {"cv kmeans {} --k 3 --init random --folds 2", "metrics/silhouette"},
        {"fit pca {} --components 2", "rows/scores"},
        {"cv pca {} --components 2 --folds 2", "metrics/fold_error"},
        {"fit kmeans {} --k 3 --step pca:components=2", "metrics/sse"},
        {"cv knn {} --target topic --metric cosine --grid k=1,7 --folds 3", "rows/probability"},
        {"fit knn {} --target topic --metric euclidean", "rows/probability"},
        {"fit rocchio {} --target topic", "model/means"}};
    for (const auto& [job, path] : jobs) {
        const std::string line = fmt::format(fmt::runtime(job), "corpus.h5");
        const Record sparse = result_of(line);
        const Record dense = result_of(fmt::format(fmt::runtime(job), "dense.h5"));
        EXPECT_LT(largest_difference(sparse.at(path).to_vector<double>(),
                                     dense.at(path).to_vector<double>()),
                  1e-4)
            << line;
        EXPECT_THAT(differences(serial_result_of(line), sparse), ElementsAre()) << line;
    }
}

TEST_F(ParallelCorpus, TheReportDrawsTheClustersOfDocuments) {
    save_topics();
    for (const std::string steps : {"", " --step log:offset=1", " --step pca:components=3"}) {
        run("fit kmeans corpus.h5 --k 3 --force -o topics.h5 --report page.html" + steps);
        EXPECT_THAT(text_of("page.html"), HasSubstr("On the first two principal components"))
            << steps;
    }
}

TEST_F(ParallelCorpus, ASparseFitResumes) {
    save_topics();
    const std::string line = "fit kmeans corpus.h5 --k 5 --restarts 2 --init random";
    const Record whole = result_of(line);
    for (int runs = 0; runs < 2; ++runs)
        EXPECT_TRUE(
            failure_of([&] { run(line + " --time-limit 0s --force -o result.h5"); }).has_value());
    EXPECT_THAT(differences(serial_result_of(line), whole), ElementsAre());
}

TEST_F(ParallelCorpus, NewDocumentsGoThroughTheModelsVocabulary) {
    save_topics();
    save_text("new.txt", "T2W3 and t2w9, unheard\nt0w1 t0w2 t0w5\n");
    for (const char* method : {"knn", "rocchio", "bayes --covariance diag --reg 1"}) {
        const Record fitted = result_of(fmt::format("fit {} corpus.h5 --target topic", method));
        run(fmt::format("fit {} corpus.h5 --target topic --force -o model.h5", method));
        EXPECT_THAT(
            result_of("predict model.h5 new.txt").get<std::vector<std::string>>("rows/prediction"),
            ElementsAre("k2", "k0"))
            << method;
        EXPECT_THAT(differences(result_of("predict model.h5 d.csv --text body").group("rows"),
                                fitted.group("rows")),
                    ElementsAre())
            << method;
    }
    run("index new.txt -o other.h5");
    EXPECT_THAT(refusal("predict model.h5 other.h5"), HasSubstr("another vocabulary"));
}

TEST_F(ParallelCorpus, ClustersAreBrowsedByScatterAndGather) {
    save_topics();
    EXPECT_THAT(run("fit kmeans corpus.h5 --k 3 --restarts 8 -o topics.h5"),
                testing::ContainsRegex("100  t1w[0-9]+, t1w"));
    const auto clusters = load("topics.h5").get<std::vector<Index>>("rows/cluster");
    const std::string within = fmt::format(" --within topics.h5:{},{}", clusters[0], clusters[299]);
    const auto again = result_of("fit kmeans corpus.h5 --k 2" + within).get<Vector>("rows/cluster");
    EXPECT_EQ(std::count(again.begin() + 100, again.begin() + 200, -1), 100);
    EXPECT_THAT(run("search corpus.h5 t0w1 t1w1 t2w1 --clusters 2" + within),
                AllOf(HasSubstr("Cluster 1, with"), Not(HasSubstr("t1w"))));
    EXPECT_THAT(refusal("fit kmeans corpus.h5 --within topics.h5"), HasSubstr("clusters.h5:2,5"));
    EXPECT_THAT(refusal("search corpus.h5 t0w1 --within topics.h5:1,3"),
                HasSubstr("no row in the cluster 3"));
    for (const std::string method : {"kmeans --k 3 --restarts 4", "gmm --k 3", "hclust --k 3"}) {
        EXPECT_THAT(
            run("fit " + method + " corpus.h5 --step pca:components=2 --force -o reduced.h5"),
            testing::ContainsRegex(" (t1w[0-9]+, ){7}t1w"))
            << method;
    }
}

}  // namespace shoal::test
