#include "shoal/table/local_rows.hpp"

#include <cmath>

#include "support/data.hpp"

namespace shoal::test {
namespace {

Data weighted_regression(Index rows) {
    Data data{blobs(rows, 5, 3)};
    for (Index i = 0; i < rows; ++i) {
        data.y.push_back(data.x(i, 0) - static_cast<double>(i % 7));
        data.weights.push_back(static_cast<double>(1 + i % 3));
    }
    return data;
}

LocalRows local_part(const Data& data, Range rows) {
    return {data.x.view().slice(rows.begin, rows.size()),
            std::span(data.y).subspan(rows.begin, rows.size()),
            std::span(data.weights).subspan(rows.begin, rows.size())};
}

Bytes packed_linear_fit(const Table& table) {
    Log log;
    Context context{log};
    Record metrics;
    return pack_record(make_learner("linear")->fit(context, table, metrics)->save());
}

}  // namespace

TEST(ParallelLocalRows, AnySplitGivesTheSameFit) {
    const Index rank = world().rank();
    const Index ranks = world().size();
    Team team(world(), 2);
    Team single(alone(), 1);
    for (const Index n : {9, 5003}) {
        const Data data = weighted_regression(n);
        const auto whole = table_of(single, data);
        const Range even = world().share_of(n);
        const Range growing{n * rank * rank / (ranks * ranks),
                            n * (rank + 1) * (rank + 1) / (ranks * ranks)};
        const Range all_on_the_last{0, rank == ranks - 1 ? n : 0};
        for (const Range held : {even, growing, all_on_the_last}) {
            const auto table = table_from_local_rows(
                team, whole->schema(), held.empty() ? LocalRows() : local_part(data, held));
            EXPECT_EQ(table->rows(), n);
            EXPECT_EQ(packed_linear_fit(*table), packed_linear_fit(*whole));
        }
    }
}

TEST(ParallelLocalRows, AllRanksRefuseWhatOneGivesWrongly) {
    Data data = weighted_regression(100);
    Team team(world(), 1);
    Schema schema = table_of(team, data)->schema();
    LocalRows mine = local_part(data, world().share_of(100));
    const auto refusal = [&] {
        return refusal_of([&] { table_from_local_rows(team, schema, mine); });
    };

    data.x(99, 2) = NAN;
    EXPECT_THAT(refusal(), HasSubstr("row 99: x2 is nan"));
    mine.allows_missing = true;
    EXPECT_EQ(refusal(), "nothing was refused");
    data.weights[60] = -1;
    EXPECT_THAT(refusal(), HasSubstr("row 60: a weight"));
    schema.target->levels = {"no", "yes"};
    EXPECT_THAT(refusal(), AllOf(HasSubstr("row 0"), HasSubstr("position of a level")));
    schema.precision = Precision::float32;
    EXPECT_THAT(refusal(), HasSubstr("rank 0 gives double precision"));
    schema.features.pop_back();
    EXPECT_THAT(refusal(), HasSubstr("5 columns, and should give 4"));
    mine.target = {};
    EXPECT_THAT(refusal(), HasSubstr("0 targets"));
    mine = {};
    EXPECT_THAT(refusal(), HasSubstr("empty"));
}

}  // namespace shoal::test
