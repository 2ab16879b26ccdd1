#include "methods/trees/grow/permutation.hpp"

namespace shoal::trees {

std::vector<std::uint16_t> gather_donors(const CodedTable& coded) {
    std::vector<std::uint16_t> own;
    coded.frame().visit([&](const auto* codes) {
        for (const Index row : coded.binning().sampled_rows) {
            for (Index j = 0; j < coded.table().columns(); ++j)
                own.push_back(codes[j * coded.rows() + row]);
        }
    });
    return coded.table().communicator().concatenate_values(own);
}

ErrorRises::ErrorRises(const Team& team, const Shard& shard, const Rules& rules, Index trees)
    : team_(team),
      shard_(shard),
      rules_(rules),
      rises_(trees, OrderlessSums(rules.columns())),
      weights_(trees, OrderlessSums(1)) {}

double ErrorRises::loss(double verdict, Index row) const {
    const double miss = verdict - shard_.target[row];
    if (rules_.classes > 0) return miss == 0 ? 0 : shard_.given_weight(row);
    return shard_.given_weight(row) * (miss * miss);
}

void ErrorRises::add(SpreadWalker& walker, std::span<const std::vector<Probe>> probes,
                     std::span<const Vector> answers) {
    const Index trees = std::ssize(probes);
    const Index width = walker.answer_size(false);

    // If a donor's value sends a row to another branch, the answer from the row's own branch does
    // not apply. Such a swap needs a walk of its own.
    std::vector<std::vector<Probe>> turned(trees);
    team_.run_all(trees, [&](Index t) {
        for (const Probe& probe : probes[t]) {
            for (const std::int32_t column : walker.swaps_in_top(t, probe))
                turned[t].push_back({probe.row, probe.donor, column});
        }
    });
    std::vector<Vector> turned_answers;
    walker.walk(turned, false, turned_answers);

    team_.run_all(trees, [&](Index t) {
        const double* answer = answers[t].data();
        Vector verdicts;
        std::size_t next = 0;
        for (const Probe& probe : probes[t]) {
            verdicts.assign(answer + width, answer + walker.answer_size(true));
            for (; next < turned[t].size() && turned[t][next].row == probe.row; ++next)
                verdicts[turned[t][next].swapped] =
                    walker.verdict(&turned_answers[t][next * width]);
            const double own = walker.verdict(answer);
            for (Index j = 0; j < rules_.columns(); ++j) {
                if (verdicts[j] != own)
                    rises_[t].add(j, loss(verdicts[j], probe.row) - loss(own, probe.row));
            }
            weights_[t].add(0, shard_.given_weight(probe.row));
            answer += walker.answer_size(true);
        }
    });
}

OrderlessSums ErrorRises::finish() {
    OrderlessSums::combine(team_.communicator(), rises_);
    OrderlessSums::combine(team_.communicator(), weights_);
    OrderlessSums sums(rules_.columns());
    for (std::size_t t = 0; t < rises_.size() && team_.communicator().is_root(); ++t) {
        const double weight = weights_[t].totals().front();
        Vector means = rises_[t].totals();
        for (double& mean : means) mean = weight > 0 ? mean / weight : 0;
        sums.add(means);
    }
    return sums;
}

}  // namespace shoal::trees
