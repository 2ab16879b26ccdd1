#include <cmath>

#include "shoal/core/random.hpp"
#include "shoal/core/sparse_rows.hpp"
#include "support/folder.hpp"

namespace shoal::test {

class ParallelSparseSelect : public InFolder {
protected:
    /// The same counts as sparse.h5 and as dense.h5. Each seventh column is rare and large.
    ParallelSparseSelect() {
        const Random random(3);
        Matrix x(1300, 280);
        Vector y(x.rows());
        Vector w(x.rows());
        for (Index i = 0; i < x.rows(); ++i) {
            for (Index j = 1; j < x.columns(); ++j) {
                const double size = j % 7 == 0 ? 8 : 1;
                const double share = 0.02 * static_cast<double>(1 + j % 5) / size;
                if (random.uniform(i * x.columns() + j) < share) x(i, j) = size;
            }
            y[i] = x(i, 7) + 3 * x(i, 9);
            w[i] = static_cast<double>(i % 3);
        }
        const SparseRows rows = SparseRows::of(x.view());
        Record file = with(with({}, "y", y), "w", w);
        save("dense.h5", with(file, "X", x));
        file.set("X/indptr", rows.starts);
        file.set("X/indices", rows.indices);
        file.set("X/data", rows.values);
        file.set("X/shape", Shape{x.rows(), x.columns()});
        save("sparse.h5", file);
    }

    static void expect_as_dense(const std::string& job, const std::string& path) {
        const Record sparse = result_of(job + " sparse.h5");
        Vector values = sparse.at(path).to_vector<double>();
        Vector expected = result_of(job + " dense.h5").at(path).to_vector<double>();
        for (Vector* list : {&values, &expected}) std::ranges::replace(*list, -HUGE_VAL, -99);
        EXPECT_LT(largest_difference(values, expected), 1e-8) << job;
        EXPECT_THAT(differences(sparse, serial_result_of(job + " sparse.h5")), ElementsAre())
            << job;
    }
};

TEST_F(ParallelSparseSelect, DispersionIsStandardisedAmongLikeMeans) {
    // Three columns have the mean 2, and variances of 1, e and 4. The fourth is alone in its bin.
    const double e = std::exp(1.0);
    save("d.h5",
         Matrix(2, 5, Vector{1, 2 - std::sqrt(e), 0, 90, 5, 3, 2 + std::sqrt(e), 4, 110, 5}));
    const Vector logs{0, 1, std::log(4.0)};
    const double mean = (logs[1] + logs[2]) / 3;
    const double sd = std::sqrt((1 + logs[2] * logs[2] - 3 * mean * mean) / 2);
    const Record result = result_of("fit select d.h5 --by dispersion --keep 2");
    const auto merits = result.get<Vector>("metrics/merits");
    EXPECT_LT(largest_difference(std::span(merits).first(4),
                                 Vector{-mean / sd, (1 - mean) / sd, (logs[2] - mean) / sd, 1}),
              1e-12);
    EXPECT_EQ(merits[4], -HUGE_VAL);
    EXPECT_THAT(result.get<std::vector<Index>>("model/kept"), ElementsAre(0, 0, 1, 1, 0));
    EXPECT_THAT(refusal("fit select d.h5 --step center --by dispersion"), HasSubstr("centres"));
}

TEST_F(ParallelSparseSelect, SparseRowsGiveWhatDenseOnesDo) {
    expect_as_dense("fit select --by dispersion --weights w", "metrics/merits");
    expect_as_dense("fit select --by correlation --target y", "metrics/merits");
    expect_as_dense("fit select --keep 9", "rows/features");
    expect_as_dense("fit linear --target y --columns x9,x7,x100", "rows/prediction");
    const std::string steps = " --step normalize --step select:by=dispersion,keep=39";
    expect_as_dense("fit pca --components 2 --step log:offset=1" + steps, "model/variances");
    expect_as_dense("fit linear --target y" + steps + " --step log:offset=1 --step standardize",
                    "rows/prediction");
}

TEST_F(ParallelSparseSelect, TheRowsStaySparseForAMethodThatTakesThem) {
    const std::string fit = "fit knn sparse.h5 --target y --step select:by=dispersion,keep=39";
    EXPECT_TRUE(result_of(fit).contains("model/training/indices"));
    run(fit + " -o model.h5");
    EXPECT_THAT(differences(result_of("predict model.h5 sparse.h5").group("rows"),
                            result_of("predict model.h5 dense.h5").group("rows")),
                ElementsAre());
}

}  // namespace shoal::test
