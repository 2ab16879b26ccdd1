// What every learner must do. A method in the table of learners is tested here with no further
// work.

#include <fmt/format.h>

#include <cmath>
#include <set>

#include "shoal/core/text.hpp"
#include "support/folder.hpp"

namespace shoal::test {

class ParallelContract : public InFolder, public testing::WithParamInterface<std::string> {
protected:
    static Traits traits() { return make_learner(GetParam())->traits(); }

    /// Gives a supervised method a target: classes in single precision, and else a number.
    static Fitted fit(const std::string& method, const Settings& options, Data data,
                      const Matrix& start = {}, const Conditions& conditions = {}) {
        data.x = narrowed(data.x);
        if (traits().needs_target) {
            data.y = target_for(data.x);
            const bool has_classes = !traits().always_regresses &&
                                     (data.precision == Precision::float32 || needs_classes());
            data.classes = has_classes ? 3 : 0;
            if (has_classes) data.y = classes_for(data.y);
        }
        return test::fit(method, options, data, start, conditions);
    }

    static Matrix narrowed(const Matrix& x) {
        const Index columns = std::min(x.columns(), traits().most_columns);
        Matrix kept;
        for (Index i = 0; i < x.rows(); ++i) kept.append_row(x.row(i).last(columns));
        return kept;
    }

    static Vector target_for(const Matrix& x) {
        Vector y;
        for (Index i = 0; i < x.rows(); ++i)
            y.push_back(std::sin(x(i, 0)) + std::atan(x(i, x.columns() - 1)));
        return y;
    }

    static Vector classes_for(Vector y) {
        for (double& value : y) value = std::clamp(std::floor(value + 1), 0.0, 2.0);
        return y;
    }

    static bool is_one_of(const std::set<std::string>& names) { return names.contains(GetParam()); }
    static bool needs_classes() { return is_one_of({"logistic", "lda", "bayes", "rocchio"}); }
    static bool stores_rows() { return is_one_of({"knn", "kde", "kpca", "mds", "hclust"}); }

    /// A step that makes one pass, or none, has no loop to stop in.
    static bool can_stop() {
        if (is_one_of({"knn", "kde", "histogram"})) return false;
        return traits().step == Traits::Step::no || !traits().loss.empty() ||
               is_one_of({"lda", "kpca"});
    }

    static void save_rows(const Matrix& x, const Record& more = {}) {
        const Vector y = target_for(sample().x);
        save("d.h5", with(with(more, "X", narrowed(x)), "y", needs_classes() ? classes_for(y) : y));
    }

    static bool has_option(const std::string& key) {
        return make_learner(GetParam())->options().find(key) != nullptr;
    }

    /// Of these settings, those that the method has. They keep a fit short, and its loops nested.
    static Settings settings(Index k = 4) {
        Settings all{{"k", std::to_string(k)}, {"restarts", "2"},  {"max-iter", "6"},
                     {"trees", "9"},           {"max-depth", "7"}, {"offset", "50"},
                     {"epochs", "6"},          {"hidden", "5"},    {"df", "6"},
                     {"landmarks", "60"}};
        std::erase_if(all, [](const auto& entry) { return !has_option(entry.first); });
        return all;
    }

    static std::string command(const std::string& file) {
        std::string line =
            "fit " + GetParam() + ' ' + file + (traits().needs_target ? " --target y" : "");
        for (const auto& [key, value] : settings())
            line.append(" --").append(key).append("=").append(value);
        return line;
    }

    static Data sample(Precision precision = Precision::float64) {
        return {blobs(2011, 5, 3, 1.5), {}, precision};
    }

    /// The answer of one rank with one thread.
    static Record serial_fit(const Settings& options, const Data& data) {
        return world().from_root(
            [&] { return fit(GetParam(), options, data, {}, {.ranks = alone()}).all; });
    }

    static void expect_finite(const Record& all) {
        for (const auto& [path, array] : all.entries()) {
            if (path.starts_with("metrics/") && all.contains("metrics/oob_error"))
                continue;  // of no rows
            // A dependent term has no standard error, an absent class no curve, and an empty bin
            // no mean.
            if (path.ends_with("standard_errors") || path.ends_with("_values") ||
                path == "metrics/roc" || path == "metrics/auc" ||
                path == "metrics/precision_recall" || path == "metrics/average_precision" ||
                path == "metrics/calibration/predicted" || path == "metrics/calibration/observed")
                continue;
            if (all.contains("metrics/residual_df") &&
                all.get<double>("metrics/residual_df") == 0 && path.starts_with("metrics/"))
                continue;
            for (const double value : array.to_vector<double>())
                ASSERT_TRUE(std::isfinite(value)) << path;
        }
    }
};

namespace {

std::vector<std::string> learner_names() {
    std::vector<std::string> names;
    for (const Traits& traits : all_methods()) names.emplace_back(traits.name);
    std::erase(
        names,
        "bayesnet");  // it needs a graph and categories, and has these checks in its own test
    return names;
}

}  // namespace

INSTANTIATE_TEST_SUITE_P(Learners, ParallelContract, testing::ValuesIn(learner_names()),
                         [](const auto& parameter) { return parameter.param; });

TEST_P(ParallelContract, SameBitsAtAnyRankAndThreadCount) {
    for (const Precision precision : {Precision::float32, Precision::float64}) {
        const Data data = sample(precision);
        const Record expected = serial_fit(settings(), data);
        for (const Index threads : {1, 3}) {
            EXPECT_THAT(differences(fit(GetParam(), settings(), data, {}, {.threads = threads}).all,
                                    expected),
                        ElementsAre());
        }
    }
}

TEST_P(ParallelContract, SameBitsWithNoSpareMemory) {
    EXPECT_THAT(differences(fit(GetParam(), settings(), sample(), {}, {.spare_memory = 0}).all,
                            serial_fit(settings(), sample())),
                ElementsAre());
}

TEST_P(ParallelContract, SameBitsWhenStoppedAtEveryStep) {
    const Fitted resumed = fit(GetParam(), settings(), sample(), {}, {.checkpoint = "checkpoint"});
    EXPECT_EQ(resumed.stops > 0, can_stop());
    EXPECT_THAT(differences(resumed.all, serial_fit(settings(), sample())), ElementsAre());
}

TEST_P(ParallelContract, ResumesOnOtherRanks) {
    if (!can_stop()) GTEST_SKIP() << "it has no loop";
    save_rows(sample().x);
    const Record whole = result_of(command("d.h5"));
    // Each run takes one step. Eight get past a method's start; a shorter job ends and begins
    // again.
    bool stopped = false;
    for (int runs = 0; runs < 8 || (!stopped && runs < 10); ++runs) {
        const std::string line = command("d.h5") + " --time-limit 0s --force -o result.h5";
        stopped = failure_of([&] { run(line); }).has_value();
    }
    EXPECT_THAT(differences(serial_result_of(command("d.h5")), whole), ElementsAre());
    EXPECT_TRUE(load("result.h5").get<bool>("run/resumed"));
    EXPECT_THAT(files(), ElementsAre("d.h5", "result.h5"));
}

TEST_P(ParallelContract, GivesUpInAnyPassOnAllRanksAndResumes) {
    const Record expected = serial_fit(settings(), sample());
    // The last rank alone finds its time gone, ever later.
    Index asked = 0;
    Index last = 0;
    const auto interruption = [&]() -> std::optional<Error> {
        if (world().rank() != world().size() - 1 || asked++ < last) return std::nullopt;
        asked = 0;
        last += 1 + last / 2;
        return Error(Status::stopped, "out of time");
    };
    const Fitted resumed = fit(GetParam(), settings(), sample(), {},
                               {.checkpoint = "checkpoint", .interruption = interruption});
    EXPECT_THAT(differences(resumed.all, expected), ElementsAre());
}

TEST_P(ParallelContract, RanksMayHaveNoRows) {
    const Data data{blobs(7, 2, 2)};
    EXPECT_THAT(differences(fit(GetParam(), settings(2), data).all, serial_fit(settings(2), data)),
                ElementsAre());
}

TEST_P(ParallelContract, ASavedModelPredictsAndSummarizesTheSame) {
    save_rows(sample().x);
    const std::string summary = run(command("d.h5") + " --quiet -o model.h5");
    const Record predicted = result_of("predict model.h5 d.h5").group("rows");
    EXPECT_FALSE(predicted.entries().empty());
    const Record fitted = load("model.h5");
    if (!fitted.contains("metrics/oob_error") &&
        GetParam() != "hclust") {  // their own rows are special
        EXPECT_THAT(differences(predicted, fitted.group("rows")), ElementsAre());
    }
    EXPECT_THAT(run("show model.h5"), HasSubstr(summary.substr(0, summary.find("shoal: warning"))));
    run("report model.h5 -o page.html");
    EXPECT_THAT(text_of("page.html"), HasSubstr("A fit of " + GetParam()));
}

TEST_P(ParallelContract, PredictsTheSameTextOnAnyRanks) {
    save_rows(sample().x);
    run(command("d.h5") + " --no-rows -o model.h5");
    run("predict model.h5 d.h5 -o all.csv");
    world().on_root([] { run("predict model.h5 d.h5 -o one.csv", alone()); });
    EXPECT_EQ(std::ranges::count(text_of("all.csv"), '\n'), 2012);
    EXPECT_TRUE(text_of("all.csv") == text_of("one.csv"));
}

TEST_P(ParallelContract, AModelWithAFieldMissingOrCutIsRefused) {
    const Record saved = fit(GetParam(), settings(), sample()).all.group("model");
    for (const auto& [path, array] : saved.entries()) {
        if (array.shape().empty() || array.size() == 0) continue;
        Shape shorter = array.shape();
        --shorter.back();
        Record damaged = saved;
        damaged.put(path, Array(array.type(), shorter));
        EXPECT_THAT(refusal_of([&] { load_model(damaged, "m.h5"); }), HasSubstr("m.h5 is damaged"))
            << path;
    }
}

TEST_P(ParallelContract, WeightsFitLikeRepeatedRows) {
    if (has_option("importance")) GTEST_SKIP() << "a bootstrap draws rows, not weight";
    if (stores_rows()) GTEST_SKIP() << "its model is rows";
    Settings options = settings();
    if (has_option("min-leaf"))
        options = {{"min-leaf", "1"}, {"bins", "4096"}, {"max-depth", "2"}};  // they count rows
    if (has_option("min-hessian")) options.insert({{"ridge", "1"}, {"min-hessian", "1"}});
    Data weighted = sample();
    Data repeated;
    for (Index i = 0; i < weighted.x.rows(); ++i) {
        weighted.weights.push_back(static_cast<double>(i % 4));
        for (Index copy = 0; copy < i % 4; ++copy) repeated.x.append_row(weighted.x.row(i));
    }
    const Matrix start = has_option("init") ? every_nth_row(weighted.x, 503) : Matrix();
    const Record a = fit(GetParam(), options, weighted, start).all.group("model");
    const Record b = fit(GetParam(), options, repeated, start).all.group("model");
    for (const auto& [path, array] : a.entries()) {
        if (path == "trees/rows") continue;
        EXPECT_LT(largest_difference(array.to_vector<double>(), b.at(path).to_vector<double>()),
                  1e-9)
            << path;
    }
}

TEST_P(ParallelContract, RowsOfWeightZeroChangeNothing) {
    const auto result_with = [](double shift) {
        Matrix x = sample().x;
        Vector y = needs_classes() ? classes_for(target_for(x)) : target_for(x);
        Vector weights;
        for (Index i = 0; i < x.rows(); ++i) {
            weights.push_back(static_cast<double>(i % 3));
            for (Index j = 0; j < x.columns() && i % 3 == 0; ++j)
                x(i, j) += shift * static_cast<double>(i + j);
            y[i] += i % 3 == 0 ? shift : 0;
        }
        save("d.h5", with(with(with({}, "X", narrowed(x)), "y", y), "w", weights));
        const Record all = result_of(command("d.h5") + " --weights w");
        Record fitted;
        for (const char* group : {"model", "metrics"}) fitted.put_group(group, all.group(group));
        return fitted;
    };
    EXPECT_THAT(differences(result_with(777.5), result_with(0)), ElementsAre());
}

TEST_P(ParallelContract, RowsOfWeightZeroGetWhatPredictGives) {
    if (GetParam() == "hclust") GTEST_SKIP() << "it has no cluster for other rows";
    Vector weights(2011, 1.0);
    for (Index i = 0; i < 2011; i += 5) weights[i] = 0;
    save_rows(sample().x, with({}, "w", weights));
    run(command("d.h5") + " --weights w -o model.h5");
    const Record predicted = result_of("predict model.h5 d.h5").group("rows");
    const Record fitted = load("model.h5").group("rows");
    for (const auto& [path, array] : predicted.entries()) {
        const Vector expected = array.to_vector<double>();
        const Vector found = fitted.at(path).to_vector<double>();
        const Index width = array.size() / 2011;
        for (Index i = 0; i < 2011; i += 5)
            ASSERT_EQ(found[i * width], expected[i * width]) << path << i;
    }
}

TEST_P(ParallelContract, RoundingInAConstantColumnIsNoSignal) {
    if (has_option("bins") && has_option("min-leaf")) GTEST_SKIP() << "trees scale nothing";
    if (is_one_of({"spline", "histogram"})) GTEST_SKIP() << "it has no other columns";
    const auto rows_with = [](bool is_exact) {
        Data data = sample();
        for (Index i = 0; i < data.x.rows(); ++i)
            data.x(i, 2) = is_exact ? 0.3 : (data.x(i, 0) + 0.3) - data.x(i, 0);
        Settings options = settings();
        if (has_option("standardize")) options["standardize"] = "true";
        if (has_option("components")) options["components"] = "2";
        return fit(GetParam(), options, data).all.group("rows");
    };
    const Record exact = rows_with(true);
    const Record rounded = rows_with(false);
    for (const auto& [path, array] : exact.entries())
        EXPECT_LT(
            largest_difference(array.to_vector<double>(), rounded.at(path).to_vector<double>()),
            1e-6)
            << path;
}

TEST_P(ParallelContract, OneRowIsFittedIfTheMethodCan) {
    const bool is_refused = is_one_of({"pca", "kpca", "mds"});
    const std::string refusal =
        refusal_of([] { expect_finite(fit(GetParam(), settings(1), {normal_rows(1, 3)}).all); });
    EXPECT_EQ(refusal != "nothing was refused", is_refused) << refusal;
}

TEST_P(ParallelContract, OneColumnAndConstantColumnsStayFinite) {
    expect_finite(fit(GetParam(), settings(), {blobs(300, 1, 3)}).all);
    Data data = sample();
    for (Index i = 0; i < data.x.rows(); ++i) data.x(i, 2) = 0.1;
    expect_finite(fit(GetParam(), settings(), data).all);
    expect_finite(fit(GetParam(), settings(1), {Matrix(50, 2, Vector(100, 7.0))}).all);
}

TEST_P(ParallelContract, BadValuesAreRefusedWithTheirPlace) {
    Matrix x = sample().x;
    x(1900, 4) = x(2000, 0) = traits().takes_missing ? HUGE_VAL : std::nan("");
    save_rows(x);
    EXPECT_THAT(
        refusal(command("d.h5")),
        AllOf(HasSubstr("row 1900"), HasSubstr(fmt::format("x{}", narrowed(x).columns() - 1))));
    save_rows(sample().x, with({}, "w", Vector(2011, 0.0)));
    if (traits().step == Traits::Step::fixed) return;  // it uses no weights
    EXPECT_THAT(refusal(command("d.h5") + " --weights w"), HasSubstr("weight"));
}

TEST_P(ParallelContract, HugeValuesAreFittedUnlessTheirSquaresAreNeeded) {
    Data data = sample();
    for (double& value : data.x.values()) value = std::abs(value) * 1e200;
    const bool is_fitted =
        is_one_of({"tree", "bagging", "forest", "boosting", "center", "decimal", "discretize",
                   "dummies", "impute", "log", "minmax", "normalize"});
    EXPECT_THAT(refusal_of([&] { expect_finite(fit(GetParam(), settings(), data).all); }),
                HasSubstr(is_fitted ? "nothing was refused" : "overflow"));
}

TEST_P(ParallelContract, ThePredictorWorksOnOneBlockOutsideAnyPass) {
    const Fitted fitted = fit(GetParam(), settings(), sample());
    const Matrix x = narrowed(sample().x);
    const RowMap map = fitted.model->predictor(Precision::float64, 0);
    const Index first = 1000;
    const Index rows = 40;
    std::vector<Bytes> found;
    std::vector<void*> arrays;
    for (const RowOutput& output : map.outputs)
        arrays.push_back(found.emplace_back(rows * output.row_bytes(), std::byte{0x55}).data());
    map.apply({.first_row = first, .features = x.view().slice(first, rows)}, RowOutputs(arrays));
    for (std::size_t i = 0; i < found.size(); ++i) {
        const auto all = fitted.all.at("rows/" + map.outputs[i].name).bytes();
        EXPECT_TRUE(std::ranges::equal(
            found[i], all.subspan(first * map.outputs[i].row_bytes(), found[i].size())))
            << map.outputs[i].name;
    }
}

}  // namespace shoal::test
