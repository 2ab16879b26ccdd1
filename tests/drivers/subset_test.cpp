#include <numeric>
#include <set>

#include "support/data.hpp"
#include "support/folder.hpp"

namespace shoal::test {

class ParallelSubset : public InFolder {
protected:
    ParallelSubset() {
        Vector numbers(1000);
        std::iota(numbers.begin(), numbers.end(), 0.0);
        std::vector<Index> classes(1000);
        std::fill_n(classes.begin(), 100, 1);
        save("d.h5", with(with({}, "X", Matrix(1000, 1, numbers)), "y", classes));
    }

    static Vector rows_of(const Record& result) {
        return result.at("table/float64").to_vector<double>();
    }
};

TEST_F(ParallelSubset, ASampleHasItsSizeAndItsShares) {
    const Record result = result_of("subset d.h5 --rows 50 --stratify --target y");
    const Vector rows = rows_of(result);
    EXPECT_EQ(std::set(rows.begin(), rows.end()).size(), 50U);
    EXPECT_TRUE(std::ranges::is_sorted(rows));
    EXPECT_EQ(std::ranges::count(result.get<Vector>("y"), 1), 5);
    EXPECT_THAT(
        differences(serial_result_of("subset d.h5 --rows 50 --stratify --target y"), result),
        ElementsAre());
    EXPECT_THAT(run("describe result.h5"), HasSubstr("50 rows of 1 column"));
    EXPECT_THAT(refusal("subset d.h5 --rows 1001"), HasSubstr("--replace"));
}

TEST_F(ParallelSubset, ABootstrapRepeatsRows) {
    const Record result = result_of("subset d.h5 --replace --where x0>=200");
    const Vector rows = rows_of(result);
    EXPECT_EQ(rows.size(), 800U);
    EXPECT_GE(rows.front(), 200);
    EXPECT_NEAR(static_cast<double>(std::set(rows.begin(), rows.end()).size()), 0.632 * 800, 40);
    EXPECT_THAT(differences(serial_result_of("subset d.h5 --replace --where x0>=200"), result),
                ElementsAre());
}

TEST_F(ParallelSubset, DuplicatesAndOutliersGoAndAllColumnsStay) {
    save_text("t.csv", "id,a,b\n1,1,u\n2,2,v\n3,1,u\n4,,u\n5,900,u\n6,,u\n7,1,v\n8,3,u\n9,2,w\n");
    run("subset t.csv --carry id --unique --no-outliers -o out.csv");
    EXPECT_EQ(text_of("out.csv"), "id,a,b\n1,1,u\n2,2,v\n4,,u\n7,1,v\n8,3,u\n9,2,w\n");
}

}  // namespace shoal::test
