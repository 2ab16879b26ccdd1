#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "methods/bayesnet/bif.hpp"
#include "methods/bayesnet/inference.hpp"
#include "support/data.hpp"
#include "support/folder.hpp"

namespace shoal::test {
namespace {

using bayesnet::Inference;
using bayesnet::parse_bif;

const std::string lawn = R"(network "a lawn" { property made = by hand (really); }
variable rain { type discrete [ 2 ] { yes, no }; property position = (1, 2); }
variable hose { type discrete[3] { <5, 5-10, "on full" }; }  // litres
variable wet { type discrete [ 2 ] { True, False }; }
probability ( rain ) { table 0.25, 0.75; }
probability ( hose | rain ) { table 0.8 0.2  0.2 0.4  0 0.4; }  /* the child varies slowest */
probability ( wet | rain, hose ) {
  (no, <5) 0.1, 0.9;
  (no, 5-10) 5e-1, 0.5;
  default 1, 0;
}
)";

std::string lawn_with(const std::string& from, const std::string& to) {
    return std::string(lawn).replace(lawn.find(from), from.size(), to);
}

BeliefNetwork random_network(const Random& random, Index most_parents) {
    BeliefNetwork network;
    Index draw = 0;
    for (Index v = 0; v < 7; ++v) {
        BeliefNetwork::Variable variable{fmt::format("v{}", v), {"a", "b", "c"}};
        variable.values.resize(1 + random.below(3, draw++));
        Index rows = 1;
        for (Index other = 0; other < v; ++other) {
            if (random.below(v, draw++) < most_parents)
                rows *= network.values_of(variable.parents.emplace_back(other));
        }
        variable.table = Matrix(rows, std::ssize(variable.values));
        for (Index row = 0; row < rows; ++row) {
            const auto shares = variable.table.row(row);
            for (double& share : shares) share = std::max(0.0, random.uniform(draw++) - 0.15);
            shares[0] += std::ranges::max(shares) == 0 ? 1 : 0;
            const double sum = std::accumulate(shares.begin(), shares.end(), 0.0);
            for (double& share : shares) share /= sum;
        }
        network.variables.push_back(variable);
    }
    return network;
}

/// For each variable and value, the probability of that and the evidence.
Matrix by_enumeration(const BeliefNetwork& network, const std::vector<Index>& evidence) {
    Matrix sums(network.size(), 3);
    std::vector<Index> values(network.size());
    for (Index carried = 0; carried < network.size();) {
        double joint = 1;
        for (Index v = 0; v < network.size(); ++v)
            joint *= evidence[v] < 0 || evidence[v] == values[v]
                         ? network.variables[v].table(network.row_of(v, values), values[v])
                         : 0;
        for (Index v = 0; v < network.size(); ++v) sums(v, values[v]) += joint;
        for (carried = 0;
             carried < network.size() && ++values[carried] == network.values_of(carried); ++carried)
            values[carried] = 0;
    }
    return sums;
}

}  // namespace

TEST(Bif, ReadsEveryFormAndWritesWhatItReads) {
    const BeliefNetwork network = parse_bif(lawn, "n.bif");
    EXPECT_THAT(network.variables[1].values, ElementsAre("<5", "5-10", "on full"));
    EXPECT_EQ(network.variables[1].table, Matrix(2, 3, {0.8, 0.2, 0, 0.2, 0.4, 0.4}));
    EXPECT_EQ(network.variables[2].table,
              Matrix(6, 2, {1, 0, 1, 0, 1, 0, 0.1, 0.9, 0.5, 0.5, 1, 0}));
    EXPECT_EQ(pack(parse_bif(lawn_with("\"on full\"", "on full"), "bare.bif")), pack(network));
    EXPECT_EQ(pack(parse_bif(bayesnet::to_bif(network), "again.bif")), pack(network));
}

TEST(Bif, ErrorsNameTheLine) {
    const std::vector<std::array<std::string, 3>> faults{
        {"( rain ) { table", "( rain | wet ) { default", "there is a cycle"},
        {"(no, <5)", "(never, <5)", "line 8: rain has no value 'never'"},
        {"  default 1, 0;", "", "line 7: the row (yes, <5) of wet is missing"},
        {"5e-1", "0.49", "line 9: the probabilities of wet sum to 0.99"},
        {"(no, 5-10)", "(no, <5)", "line 9: wet has the row (no, <5) twice"},
        {"wet | rain", "wet | sun", "line 7: there is no variable sun"},
        {"[3]", "[4]", "line 3: hose should have 4 values"},
        {"0.75;", "0.75", "line 5: expected ';'"}};
    for (const auto& fault : faults)
        EXPECT_THAT(refusal_of([&] { parse_bif(lawn_with(fault[0], fault[1]), "n.bif"); }),
                    HasSubstr(fault[2]));
}

TEST(Beliefs, EqualEnumerationOnRandomNetworks) {
    std::array<Index, 3> seen{};  // polytrees, other graphs, impossible evidence
    for (Index seed = 0; seed < 300; ++seed) {
        const Random random(seed);
        const BeliefNetwork network = random_network(random.stream("network"), 1 + seed % 3);
        std::vector<Index> evidence(network.size(), -1);
        for (Index v = 0; v < network.size(); ++v)
            evidence[v] =
                random.below(3, v) == 0 ? random.below(network.values_of(v), 100 + v) : -1;
        const Matrix expected = by_enumeration(network, evidence);
        const double total = expected(0, 0) + expected(0, 1) + expected(0, 2);
        const Inference inference(network);
        const std::vector<Vector> beliefs = inference.beliefs(evidence);
        ++seen.at(total == 0 ? 2 : inference.is_polytree() ? 0 : 1);
        ASSERT_EQ(beliefs.empty(), total == 0) << seed;
        ASSERT_NEAR(std::exp(inference.log_probability(evidence)), total, 1e-13) << seed;
        for (Index at = 0; at < 3 * std::ssize(beliefs); ++at) {
            const double belief = at % 3 < network.values_of(at / 3) ? beliefs[at / 3][at % 3] : 0;
            ASSERT_NEAR(belief, expected.data()[at] / total, 1e-12) << seed;
        }
    }
    EXPECT_GT(std::ranges::min(seen), 10);
}

TEST(Beliefs, SurviveTheEvidenceOfManyChildren) {
    constexpr Index children = 20'001;
    BeliefNetwork network{{{"cause", {"a", "b"}, {}, Matrix(1, 2, {0.5, 0.5})}}};
    std::vector<Index> evidence{-1};
    for (Index i = 0; i < children; ++i) {
        network.variables.push_back(
            {"effect", {"a", "b"}, {0}, Matrix(2, 2, {0.9, 0.1, 0.1, 0.9})});
        evidence.push_back(i < children / 2 ? 1 : 0);
    }
    EXPECT_NEAR(Inference(network).beliefs(evidence)[0][0], 0.9, 1e-8);
}

TEST(Beliefs, ALatticeWithLargeCliquesIsRefused) {
    constexpr Index side = 30;
    BeliefNetwork network;
    for (Index v = 0; v < side * side; ++v) {
        std::vector<Index> parents;
        if (v % side > 0) parents.push_back(v - 1);
        if (v >= side) parents.push_back(v - side);
        const Index rows = Index{1} << parents.size();
        network.variables.push_back(
            {fmt::format("v{}", v), {"a", "b"}, parents, Matrix(rows, 2, Vector(2 * rows, 0.5))});
    }
    EXPECT_THAT(refusal_of([&] { const Inference inference(network); }), HasSubstr("a clique of"));
}

class ParallelBayesNet : public InFolder {
protected:
    ParallelBayesNet() { save_text("n.bif", lawn); }
};

TEST_F(ParallelBayesNet, CountsTheFamiliesThatARowHasWhole) {
    save_text("d.csv", "wet,rain,hose,w\ntrue,yes,<5,3\nfalse,no,<5,1\nfalse,no,,2\n,yes,5-10,1\n");
    const Record result = result_of("fit bayesnet d.csv --network n.bif --weights w --prior 1");
    EXPECT_EQ(result.get<Matrix>("model/variables/0/table"), Matrix(1, 2, {5.0 / 9, 4.0 / 9}));
    EXPECT_EQ(result.get<Matrix>("model/variables/1/table"),
              Matrix(2, 3, {4.0 / 7, 2.0 / 7, 1.0 / 7, 0.5, 0.25, 0.25}));
    EXPECT_NEAR(result.get<Vector>("rows/log_density")[3], std::log(5.0 / 9 * 2 / 7), 1e-14);
    save_text("bad.csv", "wet,rain,hose\ntrue,yes,<5\ntrue,maybe,<5\n");
    EXPECT_THAT(refusal("fit bayesnet bad.csv --network n.bif"),
                AllOf(HasSubstr("line 3"), HasSubstr("'maybe'")));
    EXPECT_THAT(refusal("fit bayesnet d.csv --network n.bif --force --report n.bif"),
                HasSubstr("is an input"));
}

TEST_F(ParallelBayesNet, SamplesTeachTheTablesBack) {
    run("sample n.bif --rows 20000 -o d.h5");
    const Record result = result_of("fit bayesnet d.h5 --network n.bif");
    EXPECT_THAT(differences(serial_result_of("fit bayesnet d.h5 --network n.bif"), result),
                ElementsAre());
    EXPECT_LT(largest_difference(result.get<Matrix>("model/variables/1/table").values(),
                                 Vector{0.8, 0.2, 0, 0.2, 0.4, 0.4}),
              0.02);
    run("export result.h5 -o learned.bif");
    EXPECT_EQ(run("query learned.bif --given wet=True"), run("query result.h5 --given wet=True"));
    EXPECT_THAT(run("query n.bif --given wet=False --json"), HasSubstr("\"no\": 1.0"));
    EXPECT_THAT(refusal_of([] { run("query n.bif --given wet=False --given rain=yes"); }),
                HasSubstr("evidence is impossible"));
    run("report result.h5 -o page.html");
    EXPECT_THAT(text_of("page.html"), AllOf(HasSubstr("The graph"), HasSubstr("&lt;5")));

    // The hose is absent, and the last row has no values at all.
    save_text("new.csv", "wet,note\nTrue,a\nFalse,b\n,c\n");
    run("fit bayesnet d.h5 --network n.bif -o model.h5");
    const auto belief =
        result_of("predict model.h5 new.csv --target rain").get<Matrix>("rows/probability");
    EXPECT_LT(largest_difference(belief.values(), Vector{0.65, 0.35, 1, 0, 0.75, 0.25}), 0.02);
    save_text("odd.csv", "wet,hose\nTrue,<5\nTrue,off\n");
    EXPECT_THAT(refusal("predict model.h5 odd.csv --target rain"),
                HasSubstr("line 3: hose is 'off'"));
    EXPECT_EQ(result_of("cv bayesnet d.h5 --network n.bif --folds 2 --grid prior=1,1000")
                  .get<Index>("metrics/best"),
              0);
}

}  // namespace shoal::test
