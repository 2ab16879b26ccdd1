#include <cmath>

#include "kernels/algebra/sparse.hpp"
#include "methods/row_outputs.hpp"
#include "support/folder.hpp"
#include "table/rows/chosen_outputs.hpp"

namespace shoal::test {

class ParallelOutputs : public InFolder {
protected:
    static constexpr Index rows = 300;

    ParallelOutputs() {
        Vector kind;
        for (Index i = 0; i < rows; ++i) kind.push_back(static_cast<double>(blob_of(i, rows, 3)));
        save("d.h5", with(with({}, "X", blobs(rows, 3, 3, 1.5)), "y", kind));
    }

    static std::vector<std::string> names_in_rows(const Record& result) {
        const Record group = result.group("rows");
        std::vector<std::string> names;
        for (const auto& [name, array] : group.entries()) names.push_back(name);
        return names;
    }
};

TEST_F(ParallelOutputs, AChoiceChangesNothingButWhatIsWritten) {
    const auto lost_by = [](const std::string& job, const std::string& names) {
        return differences(result_of(job), result_of(job + " --outputs " + names));
    };
    EXPECT_THAT(lost_by("fit gmm d.h5 --k 3 --target y", "cluster"),
                ElementsAre("rows/log_density", "rows/probability"));
    EXPECT_THAT(lost_by("fit gmm d.h5 --k 3 --target y --step minmax", "log_density"),
                ElementsAre("rows/cluster", "rows/probability"));
    EXPECT_THAT(lost_by("fit kmeans d.h5 --k 3 --carry y --where y!=1", "distance"),
                ElementsAre("rows/cluster"));
    EXPECT_THAT(lost_by("cv knn d.h5 --target y --folds 3", "fold,prediction"),
                ElementsAre("rows/probability", "rows/target"));
    // This model is spread over the ranks, and takes two sweeps.
    run("fit knn d.h5 --target y -o model.h5");
    EXPECT_THAT(lost_by("predict model.h5 d.h5", "prediction --outputs target"),
                ElementsAre("rows/probability"));
    run("predict model.h5 d.h5 --outputs prediction -o p.csv");
    EXPECT_THAT(text_of("p.csv"), testing::StartsWith("prediction\n"));
}

TEST_F(ParallelOutputs, CompareTakesWhatItNeedsOrSaysWhatIsMissing) {
    const std::string job =
        "cv knn d.h5 --target y --folds 2 --derive w=abs(x0) --weights w --force";
    run(job + " --k 1 -o a.h5");
    run(job + " --outputs prediction,probability,target,row_weight -o b.h5");
    EXPECT_TRUE(result_of("compare a.h5 b.h5").get<bool>("metrics/weighted"));
    run(job + " --outputs prediction,target -o b.h5");
    EXPECT_THAT(refusal("compare a.h5 b.h5"), HasSubstr("b.h5 has no /rows/probability"));
}

TEST_F(ParallelOutputs, ABadChoiceIsRefusedBeforeTheWork) {
    EXPECT_THAT(refusal("fit gmm d.h5 --outputs clusters --dry-run"),
                AllOf(HasSubstr("Did you mean 'cluster'"), HasSubstr("probability, log_density")));
    EXPECT_THAT(refusal("cv linear d.h5 --target y --outputs probability --dry-run"),
                HasSubstr("gives prediction, target, fold"));
    run("fit kmeans d.h5 --k 2 --outputs distance -o model.h5");
    EXPECT_THAT(refusal("predict model.h5 d.h5 --outputs fold"), HasSubstr("no output 'fold'"));
    EXPECT_THAT(refusal("fit pca d.h5 --outputs scores --no-rows"), HasSubstr("only one of"));
    EXPECT_THAT(refusal("describe d.h5 --outputs cluster"), HasSubstr("not in describe"));
    EXPECT_THAT(refusal("fit pca d.h5 --within model.h5:0"), HasSubstr("/rows/cluster"));
}

using RowOutputNames = ParallelOutputs;

TEST_F(RowOutputNames, AreThoseThatEachMethodWrites) {
    for (const Traits& traits : all_methods()) {
        const std::string name(traits.name);
        std::string job = "fit " + name + " d.h5 --target y";
        if (traits.most_columns < 3) job += " --columns x0";
        if (name == "bayesnet") continue;  // it needs a network of its own columns
        for (const auto& [key, value] :
             Settings{{"trees", "2"}, {"epochs", "1"}, {"offset", "50"}}) {
            if (make_learner(name)->options().find(key) != nullptr)
                job.append(" --").append(key).append(" ").append(value);
        }
        Schema schema;
        if (!traits.always_regresses) schema.target = Target{{"y", {"0", "1", "2"}}};
        EXPECT_THAT(names_in_rows(result_of(job)),
                    testing::UnorderedElementsAreArray(row_output_names(traits, schema)))
            << name;
    }
}

TEST(ChosenOutputs, AHiddenOneLastsBetweenSweepsAndAnOptionalOneIsSpared) {
    RowMap whole{.outputs = {{"sum"}, {.name = "spare", .is_optional = true}, {"twice"}},
                 .sweeps = 2};
    whole.apply = [](const Block& block, const RowOutputs& out) {
        EXPECT_EQ(out.get(1), nullptr);
        if (out.sweep() == 0) *out.get<double>(0) = static_cast<double>(block.number);
        if (out.sweep() == 1) *out.get<double>(2) = 2 * *out.get<double>(0);
    };
    const RowMap map = with_outputs(whole, std::vector<std::string>{"twice"});
    EXPECT_EQ(map.held_bytes, 8);
    Vector found(3);
    for (const Index sweep : {0, 1}) {
        for (Index block = 0; block < 3; ++block)
            map.apply({block, block, {nullptr, Precision::float64, 1, 0}},
                      RowOutputs(std::array<void*, 1>{&found[block]}, sweep));
    }
    EXPECT_THAT(found, ElementsAre(0, 2, 4));
}

TEST_F(ParallelOutputs, TheDistanceToTheCentreKeepsItsDigitsFarFromZero) {
    Matrix x = blobs(rows, 3, 3);
    for (Index i = 0; i < rows; ++i) x(i, 1) += 1e9;
    Vector seeds(rows, -1);
    seeds[0] = seeds[rows - 1] = 0;  // these two lie in different clouds
    save("far.h5", with(with({}, "X", x), "seeds", seeds));
    for (const std::string options : {"", " --seeds seeds --constrained"}) {
        const Record result = result_of("fit kmeans far.h5 --k 3" + options);
        const auto centers = result.get<Matrix>("model/centers");
        const auto clusters = result.get<std::vector<Index>>("rows/cluster");
        Vector expected;
        for (Index i = 0; i < rows; ++i) {
            const auto center = centers.row(clusters[i]);
            expected.push_back(
                std::hypot(x(i, 0) - center[0], x(i, 1) - center[1], x(i, 2) - center[2]));
        }
        EXPECT_LT(largest_difference(result.get<Vector>("rows/distance"), expected), 1e-13);
    }
}

TEST(SparseDistances, KeepTheirDigitsCloseToACentre) {
    const kernels::SparseCenters centers(Matrix(2, 4, {1e8, 0.1, 0, 3e-3, 0.3, 0.7, 0, 0}));
    const Matrix x(4, 4, {1e8, 0.1, 4e-3, 0, 0.3, 0.7, 0, 0, 0, 0, 0, 0, 0.3, 0, 2, 0});
    Vector found(4);
    centers.squared_distances(SparseRows::of(x.view()), std::array{0, 1, 1, 1}.data(),
                              found.data());
    EXPECT_NEAR(found[0], 25e-6, 1e-17);
    EXPECT_EQ(found[1], 0);
    EXPECT_DOUBLE_EQ(found[2], 0.58);
    EXPECT_DOUBLE_EQ(found[3], 4.49);
}

}  // namespace shoal::test
