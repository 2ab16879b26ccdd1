#include "io/hdf5/objects.hpp"
#include "support/folder.hpp"

namespace shoal::test {

class ParallelProgram : public InFolder {
protected:
    ParallelProgram() {
        save("d.h5", with(with({}, "X", blobs(500, 3, 4)), "start", normal_rows(2, 3)));
    }
};

TEST_F(ParallelProgram, AResultHasTheDocumentedLayout) {
    const std::string printed = run("fit kmeans d.h5 --k 4 --threads 2 -o r.h5");
    EXPECT_THAT(printed, AllOf(HasSubstr("x 2 threads"), HasSubstr("500 rows x 3 columns"),
                               HasSubstr("SSE"), HasSubstr("phase")));
    const Record all = load("r.h5");
    EXPECT_THAT(all.get<std::vector<std::string>>("model/features"), ElementsAre("x0", "x1", "x2"));
    EXPECT_THAT(all.at("rows/cluster").shape(), ElementsAre(500));
    EXPECT_THAT(all.at("run/bytes_sent").shape(), ElementsAre(world().size()));
    EXPECT_EQ(all.get<std::string>("run/command"),
              "shoal fit kmeans d.h5 --k 4 --threads 2 -o r.h5");
    EXPECT_GT(all.get<double>("run/seconds/read") * all.get<double>("run/seconds/write"), 0);
    const h5::Id file = h5::open_file("r.h5");
    EXPECT_EQ(h5::read_attribute(file, "format")->text_at(0), "shoal");
    EXPECT_EQ(h5::read_attribute(file, "format_version")->text_at(0), "2");
    EXPECT_FALSE(result_of("fit kmeans d.h5 --no-rows").contains_any("rows"));
}

TEST_F(ParallelProgram, NoFileIsReplacedByAccident) {
    save_text("old.h5", "mine");
    save("start.h5", normal_rows(2, 3));
    EXPECT_THAT(refusal("fit kmeans d.h5 -o old.h5"), HasSubstr("--force"));
    EXPECT_THAT(refusal("fit kmeans d.h5 --force -o ./d.h5"), HasSubstr("is an input"));
    EXPECT_THAT(refusal("fit kmeans d.h5 --init start.h5:/X --force -o start.h5"),
                HasSubstr("is an input"));
    EXPECT_THAT(refusal("fit kmeans d.h5 -o no/such/folder.h5"), HasSubstr("no/such/folder.h5"));
    EXPECT_THAT(refusal("fit kmeans d.h5 --k 501 --force -o old.h5"), HasSubstr("--k"));
    EXPECT_EQ(text_of("old.h5"), "mine");
}

TEST_F(ParallelProgram, MistakesAreExplained) {
    EXPECT_THAT(refusal("fitt kmeans d.h5"), HasSubstr("Did you mean 'fit'?"));
    EXPECT_THAT(refusal("kmeans d.h5"), HasSubstr("'fit kmeans'"));
    EXPECT_THAT(refusal("fit kmean d.h5"), HasSubstr("kmeans, "));
    EXPECT_THAT(refusal("fit kmeans"), HasSubstr("Usage: shoal fit METHOD DATA"));
    EXPECT_THAT(refusal("fit kmeans d.h5 --max-itr 3"), HasSubstr("'--max-iter'"));
    EXPECT_THAT(refusal("fit kmeans d.h5 -o r.h5 --k"), HasSubstr("--k needs a value"));
    EXPECT_THAT(refusal("fit kmeans d.h5 --k -3"), HasSubstr("--k must be"));
    EXPECT_THAT(refusal("fit kmeans d.h5 --k 3 --init d.h5:/start"), HasSubstr("2 rows"));
    EXPECT_THAT(refusal("predict d.h5 d.h5"), HasSubstr("not a result"));
    run("fit kmeans d.h5 -o model.h5");
    EXPECT_THAT(refusal("transform model.h5 d.h5 --inverse"), HasSubstr("no inverse"));
    save("wide.h5", normal_rows(5, 4));
    EXPECT_THAT(refusal("predict model.h5 wide.h5"), HasSubstr("4 columns"));
}

TEST_F(ParallelProgram, OptionsAfterAJobFileWin) {
    const std::string job =
        "command = \"fit\"\nmethod = \"pca\"\ndata = [\"d.h5\"]\nwhiten = true\ncomponents = 1\n";
    save_text("job.toml", job);
    EXPECT_THAT(differences(result_of("run job.toml --components 2"),
                            result_of("fit pca d.h5 --components 2 --whiten")),
                ElementsAre());
    EXPECT_THAT(differences(result_of("run job.toml --whiten=false"),
                            result_of("fit pca d.h5 --components 1")),
                ElementsAre());
    for (const char* bad :
         {"whitten = true", "seed = [1, 2]", "seed = 1.5", "[options]", "seed = "}) {
        save_text("job.toml", job + bad + "\n");
        EXPECT_THAT(refusal("run job.toml"), HasSubstr("job.toml, line 6")) << bad;
    }
}

TEST_F(ParallelProgram, JsonIsAllThatIsPrinted) {
    EXPECT_THAT(
        run("fit pca d.h5 --json --quiet -o r.h5"),
        testing::MatchesRegex(
            "\\{.*\"metrics\": \\{\n *\"components\": 3,.*\\}\n(shoal: warning: the cores.*)?"));
}

TEST_F(ParallelProgram, ADryRunWritesNothing) {
    EXPECT_THAT(run("fit kmeans d.h5 --dry-run -o r.h5"), HasSubstr("a rank needs"));
    EXPECT_THAT(files(), ElementsAre("d.h5"));
}

TEST_F(ParallelProgram, GeneratedDataDependsOnTheSeedAlone) {
    for (const std::string kind : {"blobs", "classes", "regression"}) {
        const std::string line = "generate " + kind + " --rows 3001 --features 5";
        const Record data = result_of(line);
        EXPECT_THAT(data.at("X").shape(), ElementsAre(3001, 5));
        EXPECT_THAT(differences(data, serial_result_of(line)), ElementsAre());
        EXPECT_THAT(differences(data, result_of(line + " --seed 1")), ElementsAre("X", "y"));
    }
}

TEST_F(ParallelProgram, HelpHasExamplesAndOptions) {
    EXPECT_THAT(run("--help"), AllOf(HasSubstr("kmeans"), HasSubstr("Examples:")));
    EXPECT_THAT(run("fit kmeans --help"), AllOf(HasSubstr("--restarts N"), HasSubstr("mpirun -n")));
    EXPECT_EQ(run("help --markdown"), text_of(SHOAL_SOURCE_DIR "/docs/reference.md"))
        << "refresh it: build/shoal help --markdown > docs/reference.md";
}

using ParallelMistakes = InFolder;

TEST_F(ParallelMistakes, DoNotPassInSilence) {
    save_text("d.csv", ",kind,x,y\na,p,1,no\nb,q,2,yes\nc,p,8,no\nd,q,9,yes\n");
    save_text("new.csv", ",kind,x\nb,Q,2\na,p,1\nc,p,8\nd,q,9\n");
    run("fit tree d.csv --target y -o tree.h5");
    EXPECT_THAT(run("predict tree.h5 new.csv -o p.h5"), HasSubstr("count as missing: Q"));
    EXPECT_THAT(run("export p.h5 -o p.csv"), HasSubstr("probability[no], probability[yes]"));
    EXPECT_THAT(run("describe d.csv --where kind!=P"), HasSubstr("no row has 'P'"));
    EXPECT_THAT(run("describe d.csv --where kind!=p"), Not(HasSubstr("no row has")));
    EXPECT_THAT(refusal("predict new.csv tree.h5 -o q.h5"), HasSubstr("put it first"));
    EXPECT_THAT(refusal("predict tree.h5 new.csv -o p.tsv"), HasSubstr("writes HDF5 or CSV"));
    EXPECT_THAT(refusal("export tree.h5 -o q.h5"), HasSubstr("table.csv"));
    run("fit kmeans d.csv --columns x --k 2 -o clusters.h5");
    EXPECT_THAT(run("describe d.csv --within clusters.h5:0"), HasSubstr("2 by --within"));
    EXPECT_THAT(refusal("describe new.csv --within clusters.h5:0"), HasSubstr("Row 0 is 'b'"));
}

TEST_F(ParallelProgram, ExportNamesOnlyAStepsOwnFeatures) {
    save_text("d.csv", "a,b,features[0]\n1,5,0\n2,3,0\n4,4,0\n");
    run("fit minmax d.csv --columns a,b -o step.h5");
    EXPECT_THAT(run("export step.h5 -o step.csv"), HasSubstr("columns: a, b"));
    run("fit pca d.csv --carry features[0] -o pca.h5");
    EXPECT_THAT(run("export pca.h5 -o pca.csv"), HasSubstr("features[0]"));
}

TEST_F(ParallelMistakes, ClustersThatNoRowMayJoinStayEmpty) {
    save_text("d.csv", "x,label\n1,p\n2,p\n8,q\n9,q\n");
    EXPECT_THAT(run("fit kmeans d.csv --seeds label --constrained --k 3 -o r.h5"),
                AllOf(HasSubstr("1 empty cluster"), Not(HasSubstr("converged"))));
}

TEST_F(ParallelMistakes, TheMemoryThatARefusalAsksForIsEnough) {
    save("d.h5", blobs(5000, 200, 2));
    const std::string job = "fit pca d.h5 --threads 1 -o r.h5 --memory ";
    const std::string message = refusal(job + "1M");
    const std::size_t figure = message.find("needs ") + 6;
    EXPECT_THAT(run(job + message.substr(figure, message.find(" MiB", figure) - figure) + 'M'),
                HasSubstr("PCA"));
}

}  // namespace shoal::test
