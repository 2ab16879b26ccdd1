// What the compiler checks of a method, and how cross-validation treats a method's errors.

#include "shoal/learn/contract.hpp"
#include "shoal/learn/cross_validation.hpp"
#include "shoal/table/computed_table.hpp"
#include "support/data.hpp"

namespace shoal::test {
namespace {

/// A method as the first release's guide for contributors had it: it declares no ability.
struct Constant {
    struct Options {
        double value = 0;
        void describe(OptionList& options) { options.real("value", value, "What it predicts"); }
    };
    struct Model {
        double value = 0;
        void serialize(Archive& archive) { archive("value", value); }
        static bool fits(const Schema& /*schema*/) { return true; }
    };

    static Traits traits() { return {.name = "constant", .loss = "gap"}; }
    static Footprint footprint(const Table& /*table*/, const Options& /*options*/) { return {}; }
    static Model fit(Context& /*context*/, const Table& /*table*/, const Options& options,
                     Record& /*metrics*/) {
        if (options.value < 0) throw input_error("a checkpoint is no reason, but this value is");
        return {options.value};
    }
    static RowMap predictor(const Model& model, const Schema& /*schema*/, Precision /*precision*/,
                            Index /*memory*/) {
        return {{{"value"}}, [value = model.value](const Block& block, const RowOutputs& out) {
                    std::fill_n(out.get<double>(0), block.rows(), value);
                }};
    }
    static RowMap row_loss(const Model& model, Precision precision) {
        return predictor(model, {}, precision, 0);
    }
    static void summarize(const Model& /*model*/, const Schema& /*schema*/,
                          const Record& /*metrics*/, Summary& /*summary*/) {}
};

struct WithWrongSampler : Constant {
    static RowMap sampler(const Model& /*model*/, Precision /*precision*/) { return {}; }
};

struct WithWrongResult : Constant {
    static int transformer(const Model& /*model*/, Precision /*precision*/) { return 0; }
};

static_assert(Method<Constant> && HasRowLoss<Constant> && !Density<Constant>);
static_assert(!Method<WithWrongSampler> && !Method<WithWrongResult>);

/// Cross-validates a method over a grid, on rows of which the read numbered `failing` fails.
Record validated(std::unique_ptr<Learner> method, const std::string& grid, Index failing = -1,
                 Index* reads = nullptr) {
    const auto learner = cross_validated(std::move(method), {});
    learner->options().set("grid", grid);
    learner->options().set("folds", "2");
    const Matrix x = blobs(200, 2, 3);
    Index count = 0;
    Team team(alone(), 1);
    const ComputedTable table(team, Schema::numbers(2, Precision::float64), x.rows(),
                              [&](Range rows, const BlockSpace& space) {
                                  if (count++ == failing) throw input_error("a read has failed");
                                  store_reals(x.values().subspan(2 * rows.begin, 2 * rows.size()),
                                              Precision::float64, space.features, 0);
                              });
    Log log;
    Context context{.log = log, .spare_memory = 0};
    Record metrics;
    learner->fit(context, table, metrics);
    if (reads != nullptr) *reads = count;
    return metrics;
}

}  // namespace

TEST(Candidates, OneThatTheMethodRefusesIsLeftOutWhateverTheMessageSays) {
    const Record metrics = validated(std::make_unique<LearnerFor<Constant>>(), "value=-1,3,2");
    const auto errors = metrics.get<Vector>("cv_error");
    EXPECT_THAT(errors, ElementsAre(testing::IsNan(), 3, 2));
}

TEST(Candidates, APassingReadFaultEndsTheJobAndDropsNone) {
    Index reads = 0;
    validated(make_learner("kmeans"), "k=2,3", -1, &reads);
    ASSERT_GT(reads, 20);
    for (Index failing = 0; failing < reads; failing += 3) {
        const auto failure =
            failure_of([&] { validated(make_learner("kmeans"), "k=2,3", failing); });
        ASSERT_TRUE(failure) << "read " << failing;
        EXPECT_EQ(failure->kind(), ErrorKind::table);
    }
}

TEST(ParallelLearner, RanksThatDifferAreRefusedOnAll) {
    if (world().size() == 1) GTEST_SKIP() << "one rank cannot differ";
    EXPECT_THAT(refusal_of([] {
                    fit("kmeans", {{"k", world().rank() == 1 ? "3" : "4"}}, {blobs(200, 2, 3)});
                }),
                HasSubstr("k = 3"));
}

}  // namespace shoal::test
