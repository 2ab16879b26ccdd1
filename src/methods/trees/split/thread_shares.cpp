#include "methods/trees/split/thread_shares.hpp"

#include <numeric>

#include "parallel/shares.hpp"

namespace shoal::trees {
namespace {

Range run_in(Range rows, Index run, Index runs) {
    const Range share = even_share(run, runs, rows.size());
    return {rows.begin + share.begin, rows.begin + share.end};
}

}  // namespace

Index count_runs(const Team& team, Index rows) {
    constexpr Index fewest_rows = 4096;
    return std::clamp<Index>(rows / fewest_rows, 1, team.threads());
}

void for_each_run(const Team& team, Range rows, const std::function<void(Range)>& work) {
    const Index runs = count_runs(team, rows.size());
    team.run_all(runs, [&](Index run) { work(run_in(rows, run, runs)); });
}

std::pair<Node, Node> apply_split(const Team& team, const Frame& frame, const Rules& rules,
                                  const Split& split, BareSamples samples, const Node& node) {
    const Index runs = count_runs(team, node.samples.size());
    if (runs == 1) return apply_split(frame, rules, split, samples, node);

    // Each run is partitioned in a copy, and then its two parts go to their places.
    const Scratch<std::uint32_t> copy(node.samples.size());
    const Range all{0, node.samples.size()};
    const auto rows = samples.rows_in(node.samples);
    std::vector<Index> lefts(runs + 1);
    team.run_all(runs, [&](Index run) {
        const Range own = run_in(all, run, runs);
        std::copy_n(&rows[own.begin], own.size(), &copy[own.begin]);
        lefts[run + 1] = partition_samples(frame, rules, split, BareSamples{copy.data()}, own);
    });
    std::partial_sum(lefts.begin(), lefts.end(), lefts.begin());
    team.run_all(runs, [&](Index run) {
        const Range own = run_in(all, run, runs);
        const std::uint32_t* middle = copy.data() + own.begin + lefts[run + 1] - lefts[run];
        std::copy<const std::uint32_t*>(copy.data() + own.begin, middle, rows.begin() + lefts[run]);
        std::copy<const std::uint32_t*>(middle, copy.data() + own.end,
                                        rows.begin() + lefts.back() + own.begin - lefts[run]);
    });
    return children_of(rules, samples, node, lefts.back());
}

void sum_over_runs(const Team& team, Range rows, Index size, Index* sums,
                   const std::function<void(Range, Index*)>& fill) {
    const Index runs = count_runs(team, rows.size());
    const Scratch<Index> others((runs - 1) * size);
    team.run_all(runs, [&](Index run) {
        fill(run_in(rows, run, runs), run == 0 ? sums : &others[(run - 1) * size]);
    });
    for_each_run(team, {0, size}, [&](Range own) {
        for (Index run = 1; run < runs; ++run)
            std::transform(sums + own.begin, sums + own.end, &others[(run - 1) * size + own.begin],
                           sums + own.begin, std::plus());
    });
}

}  // namespace shoal::trees
