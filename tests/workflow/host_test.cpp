// What a program that embeds the library relies on.

#include <hdf5.h>

#include <csignal>

#include "shoal/eigen.hpp"
#include "support/folder.hpp"

namespace shoal::test {

TEST(EigenData, AnyLayoutGivesTheSameBitsAndTheResultIsNotCopied) {
    const Matrix x = blobs(300, 6, 3);
    const Eigen::MatrixXd by_columns = as_eigen(x);
    Eigen::MatrixXd wider = Eigen::MatrixXd::Zero(310, 9);
    wider.block(5, 2, 300, 6) = by_columns;
    EXPECT_EQ(shoal::columns_of(by_columns).values, by_columns.data());

    const Session session;
    const auto scores_of = [&](const shoal::Data& data) -> Eigen::MatrixXd {
        const Result result = shoal::fit(session, "pca", data, {{"components", 2}});
        const Array& scores = result.at("rows/scores");
        EXPECT_EQ(as_eigen(scores).data(), scores.data<double>());
        EXPECT_THAT(refusal_of([&] { as_eigen<float>(scores); }), HasSubstr("another type"));
        return as_eigen(scores);
    };
    const Eigen::MatrixXd expected = scores_of(x);
    EXPECT_EQ(expected.rows(), 300);
    EXPECT_TRUE(scores_of(data_of(by_columns)) == expected);
    EXPECT_TRUE(scores_of(data_of(wider.block(5, 2, 300, 6))) == expected);
}

using Host = InFolder;

TEST_F(Host, KeepsItsOwnSettingsOfEigenHdf5AndSignals) {
    save("d.h5", blobs(500, 80, 3));
    H5E_auto2_t outer_handler = nullptr;
    void* outer_data = nullptr;
    H5Eget_auto2(H5E_DEFAULT, &outer_handler, &outer_data);
    int errors = 0;
    const H5E_auto2_t count = [](hid_t, void* counter) -> herr_t {
        return ++*static_cast<int*>(counter);
    };
    H5Eset_auto2(H5E_DEFAULT, count, &errors);
    const std::array caches{Eigen::l1CacheSize(), Eigen::l2CacheSize(), Eigen::l3CacheSize()};
    Eigen::setCpuCacheSizes(11'000, 222'000, 3'333'000);

    const Session session;
    shoal::fit(session, "gmm", "d.h5", {{"k", 2}, {"threads", 2}, {"output", "r.h5"}});
    EXPECT_THAT(refusal_of([&] {
                    shoal::fit(session, "pca", "d.h5", {{"dataset", "/no"}});
                }),
                HasSubstr("/no"));

    EXPECT_EQ(errors, 0);
    EXPECT_LT(H5Fopen("absent.h5", H5F_ACC_RDONLY, H5P_DEFAULT), 0);
    EXPECT_EQ(errors, 1);
    EXPECT_EQ(Eigen::l2CacheSize(), 222'000);
    for (const int number : {SIGUSR1, SIGPIPE}) {
        struct sigaction action {};
        sigaction(number, nullptr, &action);
        EXPECT_EQ(action.sa_handler, SIG_DFL) << number;
    }
    H5Eset_auto2(H5E_DEFAULT, outer_handler, outer_data);
    Eigen::setCpuCacheSizes(caches[0], caches[1], caches[2]);
}

}  // namespace shoal::test
