// Forests whose trees lie on many ranks, in the fit, in the checkpoint and in predict.

#include <fmt/format.h>

#include <cmath>

#include "methods/trees/model/prediction_plan.hpp"
#include "shoal/io/result_file.hpp"
#include "support/folder.hpp"

namespace shoal::test {

class ParallelSpreadForest : public InFolder {
protected:
    /// Sorted by its strongest column, so that a branch's rows lie on few ranks. Its trees have
    /// subsets, missing values and, under `--min-leaf`, leaves of several classes.
    static void save_table(Index rows) {
        const Matrix x = normal_rows(rows, 3);
        std::string text = "a,b,level,w,y,kind\n";
        for (Index i = 0; i < rows; ++i) {
            const double a = 4.0 * static_cast<double>(i) / static_cast<double>(rows);
            const Index level = Random(1).below(19, i);
            const double y = a + x(i, 0) * static_cast<double>(level % 3) + x(i, 1);
            text += fmt::format("{:.4f},{},L{},{},{:.3f},c{}\n", a,
                                i % 11 == 0 ? "" : fmt::format("{:.3f}", x(i, 0)), level, i % 4, y,
                                std::clamp(std::floor(y / 2), 0.0, 2.0));
        }
        save_text("d.csv", text);
        run("import d.csv -o d.h5");
    }

    static constexpr std::array targets{" --target y --drop kind,w --min-leaf 1",
                                        " --target kind --drop y --weights w --min-leaf 3"};
};

TEST_F(ParallelSpreadForest, GroupsOfRanksGrowTheForestOfOneRank) {
    save_table(20'000);
    for (const std::string target : targets) {
        for (const std::string importance : {"impurity", "permutation"}) {
            const std::string line =
                fmt::format("fit forest d.h5 --trees 2 --importance {}{}", importance, target);
            const Record serial = serial_result_of(line);
            const std::string log = run(line + " --threads 1 --force -o grouped.h5");
            EXPECT_EQ(log.find("2 groups of ranks") != std::string::npos, world().size() == 7)
                << log;
            for (const char* group : {"model", "metrics", "rows"})
                EXPECT_THAT(differences(load("grouped.h5").group(group), serial.group(group)),
                            ElementsAre());
            EXPECT_THAT(differences(result_of(line + " --layout sharded --threads 2"), serial),
                        ElementsAre());
        }
    }
}

TEST_F(ParallelSpreadForest, ATreeLargerThanMemoryIsAppliedInSlices) {
    save_table(20'000);
    for (const std::string target : targets) {
        run("fit forest d.h5 --trees 3 --force -o model.h5" + target);
        const Record saved = load("model.h5").group("model");
        const auto model = load_model(saved, "model.h5");
        Data data{.x = normal_rows(3000, 3)};
        for (Index i = 0; i < 3000; ++i)
            data.x.set_row(i, Vector{2 + data.x(i, 0), i % 5 == 0 ? NAN : data.x(i, 1),
                                     static_cast<double>(i % 19)});
        const Record whole = apply_to(model->predictor(Precision::float64, Index{1} << 30), data);

        TreeEnsemble ensemble;
        Archive archive = Archive::loading_from(saved);
        ensemble.serialize(archive);
        EXPECT_GT(trees::cut_into_parts(ensemble, 0, true).size(), 6);
        Team team(world(), 2);
        const auto table = table_of(team, data);
        for (const Index memory : {Index{0}, Index{500'000}, Index{1} << 30}) {
            ResultWriter writer(world(), "rows.h5");
            writer.write_rows("/rows", *table,
                              {model->predictor_for(*table, Precision::float64, memory)});
            writer.commit();
            EXPECT_THAT(differences(load("rows.h5").group("rows"), whole), ElementsAre()) << memory;
        }
    }
}

TEST_F(ParallelSpreadForest, DamageInALaterSliceIsRefused) {
    save_table(20'000);
    run(std::string("fit forest d.h5 --trees 2 -o model.h5") + targets[0]);
    const Record sound = load("model.h5").group("model");
    const auto feature = sound.get<std::vector<Index>>("trees/feature");
    const Index split = std::find(feature.end() - 3000, feature.end(), 0) - feature.begin();
    const Data data{.x = Matrix(50, 3)};
    Team team(world(), 1);
    const auto table = table_of(team, data);
    for (const auto& [path, value] : {std::pair{"trees/child", 1.0},
                                      {"trees/child", 1e7},
                                      {"trees/feature", 3.0},
                                      {"trees/flags", 2.0}}) {
        Vector values = sound.at(path).to_vector<double>();
        values.at(split) = value;
        const auto model = load_model(with(sound, path, values), "model.h5");
        EXPECT_THAT(refusal_of([&] {
                        ResultWriter(world(), "rows.h5")
                            .write_rows("/rows", *table,
                                        {model->predictor_for(*table, Precision::float64, 0)});
                    }),
                    HasSubstr("tree 1 do not fit together"))
            << path;
    }
}

TEST_F(ParallelSpreadForest, AFreshForestPredictsItsFoldFromWhereItLies) {
    save_table(6000);
    for (const std::string target : targets) {
        const std::string line = "cv forest d.h5 --trees 9 --folds 2" + target;
        const Record serial = serial_result_of(line);
        const char* tight = world().size() > 1 ? " --layout sharded --threads 1 --memory 8M"
                                               : " --layout sharded --threads 1 --memory 9M";
        for (const char* how : {tight, " --layout replicated"})
            EXPECT_THAT(differences(result_of(line + how), serial), ElementsAre()) << how;
    }
}

TEST_F(ParallelSpreadForest, ResumesFromTheFilesOfOtherRanksAndLayouts) {
    save_table(3000);
    const std::string line =
        std::string("fit forest d.h5 --trees 70 --importance permutation --threads 1") + targets[1];
    const Record whole = result_of(line);
    const std::string brief = line + " --time-limit 0s --force -o result.h5";
    world().on_root([&] { EXPECT_TRUE(failure_of([&] { run(brief, alone()); })); });
    EXPECT_TRUE(failure_of([&] { run(brief + " --layout replicated"); }));
    EXPECT_TRUE(failure_of([&] { run(brief + " --layout sharded"); }));

    const std::string path = "result.h5.checkpoint.tasks/model-1-0";
    const std::string sound = text_of(path);
    for (const std::size_t place : {std::size_t{9}, std::size_t{17}, sound.size() - 1}) {
        std::string damaged = sound;
        damaged.at(place) ^= 1;
        save_text(path, damaged);
        EXPECT_THAT(refusal(brief), AllOf(HasSubstr(path), HasSubstr("Remove the checkpoint")));
    }
    save_text(path, sound);
    EXPECT_THAT(differences(result_of(line), whole), ElementsAre());
    EXPECT_THAT(files(), ElementsAre("d.csv", "d.h5", "result.h5"));
}

TEST(ParallelForest, EveryRankHasAllOfAModelThatIsNotAskedToSpread) {
    Data data{.x = normal_rows(500, 2)};
    for (Index i = 0; i < 500; ++i) data.y.push_back(data.x(i, 0));
    const auto predicted_after_a_fit_on = [&](const Communicator& ranks) {
        Team team(ranks, 1);
        Log log;
        Context context{log};
        Record metrics;
        const auto model = make_learner("forest")->fit(context, *table_of(team, data), metrics);
        return apply_to(model->predictor(Precision::float64, 1), data).get<Vector>("prediction");
    };
    EXPECT_EQ(predicted_after_a_fit_on(world()), predicted_after_a_fit_on(alone()));
}

}  // namespace shoal::test
