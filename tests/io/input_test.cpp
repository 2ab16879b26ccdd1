#include "shoal/io/input.hpp"

#include "core/files.hpp"
#include "io/hdf5/objects.hpp"
#include "support/folder.hpp"
#include "table/rows/sampling.hpp"

namespace shoal::test {

using ParallelInput = InFolder;

TEST_F(ParallelInput, RowsPastTwoBillionAreReached) {
    const Index rows = 3'000'000'001;
    world().on_root([&] {
        const h5::Checker check = h5::writing("d.h5");
        const h5::Id file(H5Fcreate("d.h5", H5F_ACC_TRUNC, H5P_DEFAULT, h5::file_access()));
        const h5::Id dataset =
            h5::create_dataset(file, "X", H5T_NATIVE_UINT8, {rows, 2}, check);  // a hole
        const h5::Id space(H5Dget_space(dataset));
        h5::select_rows(space, {rows - 1, rows});
        const std::array<std::uint8_t, 2> last{7, 9};
        check(H5Dwrite(dataset, H5T_NATIVE_UINT8, h5::make_space({1, 2}), space, H5P_DEFAULT,
                       last.data()));
    });
    Team team(world(), 1);
    const auto table = open_input(team, {"d.h5"}, {}, {}).table;
    EXPECT_EQ(table->schema().precision, Precision::float32);
    EXPECT_EQ(fetch_rows(*table, {rows - 1}), Matrix(1, 2, {7, 9}));
}

TEST_F(ParallelInput, TheOnlyMatrixIsTheDefault) {
    save("d.h5", with(with({}, "deep/values", normal_rows(9, 2)), "labels", Vector(9)));
    EXPECT_EQ(result_of("fit pca d.h5").get<Vector>("model/mean").size(), 2U);
    save("d.h5", with(with({}, "a", normal_rows(9, 2)), "b", normal_rows(9, 3)));
    EXPECT_THAT(refusal("fit pca d.h5"),
                AllOf(HasSubstr("--dataset"), HasSubstr("/a"), HasSubstr("/b")));
    EXPECT_EQ(result_of("fit pca d.h5 --dataset b").get<Vector>("model/mean").size(), 3U);
}

TEST_F(ParallelInput, BadFilesAndWeightsAreNamed) {
    Vector weights(5000, 1.0);
    weights[4321] = -1;
    save("d.h5", with(with(with({}, "X", normal_rows(5000, 2)), "w", weights), "short", Vector(4)));
    save_text("cut.h5", text_of("d.h5").substr(0, 30'000));
    EXPECT_THAT(refusal("fit pca absent.h5"),
                AllOf(HasSubstr("absent.h5"), HasSubstr("No such file")));
    EXPECT_THAT(refusal("fit pca cut.h5"), AllOf(HasSubstr("cut.h5"), HasSubstr("cut short")));
    EXPECT_THAT(refusal("fit pca d.h5 --dataset /nope"),
                AllOf(HasSubstr("/nope"), HasSubstr("/X")));
    EXPECT_THAT(refusal("fit pca d.h5 --weights w"), HasSubstr("row 4321"));
    EXPECT_THAT(refusal("fit pca d.h5 --weights short"), HasSubstr("short"));
}

TEST_F(ParallelInput, AStreamedTableGivesTheSameBits) {
    run("generate blobs --rows 400000 --features 8 -o d.h5");
    const std::string line = "fit kmeans d.h5 --k 5 --max-iter 3 --threads 1";
    const Record resident = result_of(line);
    EXPECT_THAT(run(line + " --memory 1M -o streamed.h5"), HasSubstr("streamed"));
    EXPECT_THAT(differences(result_of(line + " --memory 1M"), resident), ElementsAre());
    EXPECT_THAT(refusal(line + " --memory 10K"), HasSubstr("--memory"));
}

}  // namespace shoal::test
