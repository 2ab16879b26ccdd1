#include <fmt/format.h>

#include <cmath>

#include "learn/row_sampler.hpp"
#include "support/folder.hpp"

namespace shoal::test {

class ParallelRowTags : public InFolder {
protected:
    /// The sample of a map whose one score is the row's x, which is its number.
    static RowSample sample_with(DataOptions options) {
        std::string text = "x,serial,kind,when\n";
        for (Index i = 0; i < 5000; ++i)
            text +=
                fmt::format("{0},s{0},{1},1970-01-{2:02}\n", i, i % 3 == 0 ? "b" : "a", i % 28 + 1);
        save_text("d.csv", text);
        Team team(world(), 2);
        options.columns = {"x"};
        options.where = {"x>=100"};
        const Input input = open_input(team, {"d.csv"}, options, {});
        RowSampler sampler(*input.table, Random(1), false);
        const RowMap map =
            sampler.watching({{{"scores"}}, [](const Block& block, const RowOutputs& out) {
                                  for (Index i = 0; i < block.rows(); ++i)
                                      out.get<double>(0)[i] = block.features(i, 0);
                              }});
        count_over(*input.table, 1, [&](const Block& block, std::span<Index> /*sum*/) {
            Vector scores(block.rows());
            const std::vector<void*> arrays{scores.data()};
            map.apply(block, RowOutputs(arrays));
        });
        Record record = sampler.finish(&input);
        world().broadcast(record);
        RowSample sample;
        Archive archive = Archive::loading_from(record);
        sample.serialize(archive);
        return sample;
    }
};

TEST_F(ParallelRowTags, SampledRowsGetTheirOwnDatesAndLabels) {
    const RowSample sample = sample_with({.carry = {"serial", "kind"}});
    const KnownLabel label = sample.label.value();
    EXPECT_THAT(label.levels, ElementsAre("a", "b"));
    for (Index i = 0; i < sample.size(); ++i)
        ASSERT_EQ(label.codes[i], sample.rows[i] % 3 == 0 ? 1 : 0);
    const Timeline timeline = sample.timeline.value();
    EXPECT_EQ(timeline.scores.rows(), 2450);
    for (Index i = 0; i < timeline.scores.rows(); ++i)
        ASSERT_EQ(timeline.days[i], std::fmod(timeline.scores(i, 0), 28));
}

TEST_F(ParallelRowTags, TheTargetIsALabelAndAnIdentifierIsNone) {
    EXPECT_EQ(sample_with({.target = "kind"}).label.value().name, "kind");
    EXPECT_FALSE(sample_with({.carry = {"serial"}}).label.has_value());
}

}  // namespace shoal::test
