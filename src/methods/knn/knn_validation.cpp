// Cross-validation of nearest neighbours with one search for all folds and all k: each row looks
// for its neighbours among the rows that its own fold trains on.

#include <fmt/format.h>

#include <cmath>

#include "learn/scores.hpp"
#include "methods/knn/neighbor_search.hpp"
#include "run/resumable_pass.hpp"
#include "shoal/learn/folds.hpp"
#include "shoal/methods/knn.hpp"
#include "statistics/moments.hpp"

namespace shoal {
namespace {

using knn::Neighbors;

/// The `Neighbors` states of this rank's rows, by block number.
using FoundNeighbors = std::map<Index, Vector>;

std::shared_ptr<const FoundNeighbors> search_other_parts(const Context& context, const Table& table,
                                                         const Folds& folds, Index repeat,
                                                         const Metric& metric, Index k) {
    const auto write_parts = [&](const Block& block, double* parts, Index stride) {
        const Scratch<std::int32_t> own(block.rows());
        folds.find_parts(repeat, block, own.data());
        for (Index i = 0; i < block.rows(); ++i) parts[i * stride] = own[i];
    };
    const Index size = Neighbors::size_for(k);
    QueryTask search =
        knn::neighbor_search(metric, k, [ordered = folds.is_ordered()](double query, double row) {
            return query < 0 || (ordered ? row < query : row != query);
        });
    search.begin = [&, clear = search.begin](const Block& block, double* states) {
        clear(block, states);
        write_parts(block, states, size);
    };
    search.outputs = {{"neighbors", Type::f64, {size}}};
    search.finish = [size](const Block& block, const double* states, const RowOutputs& out) {
        std::copy_n(states, block.rows() * size, out.get<double>(0));
    };
    const StoredRows rows = StoredRows::of(
        table, [&](const Block& block, double* parts) { write_parts(block, parts, 1); });

    const auto found = std::make_shared<FoundNeighbors>();
    for (Index block = table.partition().my_blocks().begin;
         block < table.partition().my_blocks().end; ++block)
        (*found)[block] = {};
    // The checkpoint's name has the table's fingerprint, because a grid over a step's options
    // searches several tables in one run.
    ResumablePass pass(
        context.checkpoints, table,
        fmt::format("neighbors-{:x}-{}-{}", fingerprint(table), metric.name(), repeat));
    for_each_prediction(table,
                        pass.around(traveling_queries(rows, search, table.schema().precision)),
                        [&](const Block& block, const double* states) {
                            found->at(block.number).assign(states, states + block.rows() * size);
                        });
    pass.step();
    return found;
}

RowMap votes_of(const std::shared_ptr<const FoundNeighbors>& found, Index k, Index classes) {
    const auto vote = [=](const Block& block, const RowOutputs& out) {
        const Vector& states = found->at(block.number);
        const Index width = std::max<Index>(classes, 1);
        for (Index i = 0; i < block.rows(); ++i) {
            const double* state = &states[i * std::ssize(states) / block.rows()];
            Neighbors::vote(state, k, classes, out.get<double>(0) + i * width);
            if (state[0] < 0) std::fill_n(out.get<double>(0) + i * width, width, NAN);
        }
    };
    return {{raw_prediction(classes)}, vote};
}

/// Collective. Adds the error of each part.
void add_fold_errors(const Table& table, const FoundNeighbors& found, const RowMap& votes,
                     Index parts, Trial& trial) {
    const Index classes = table.schema().classes();
    const Vector sums = reduce(table, 2 * parts + 1, [&](const Block& block, Partial partial) {
        const Index width = std::max<Index>(classes, 1);
        const Scratch<double> predictions(block.rows() * width);
        map_features(votes, block, predictions.data());
        const Vector& states = found.at(block.number);
        for (Index i = 0; i < block.rows(); ++i) {
            const auto part = static_cast<Index>(states[i * std::ssize(states) / block.rows()]);
            if (part < 0 || block.weight(i) == 0) continue;
            partial[2 * part] +=
                block.weight(i) * usual_loss(&predictions[i * width], classes, block.target[i]);
            partial[2 * part + 1] += block.weight(i);
            partial.back() += std::isnan(predictions[i * width]) ? 1 : 0;
        }
    });
    if (sums.back() > 0) trial.failure = "a fold has fewer training rows than --k";
    for (Index part = 0; part < parts; ++part)
        trial.errors.push_back(sums[2 * part + 1] > 0 ? sums[2 * part] / sums[2 * part + 1] : NAN);
}

}  // namespace

std::vector<Trial> NearestNeighbors::cross_validate(std::span<const Options> candidates,
                                                    Context& context, const Table& table,
                                                    const Folds& folds) {
    // With a validation set, most of the search would be for rows that are never tested.
    if (folds.is_bootstrap() || (folds.parts() == 1 && candidates.size() < 4)) return {};
    std::map<std::string, std::vector<std::size_t>> by_metric;
    for (std::size_t i = 0; i < candidates.size(); ++i)
        by_metric[candidates[i].metric_for(table.schema()).name()].push_back(i);

    std::vector<Trial> trials(candidates.size());
    const PassProgress progress(context.log, table.team(), "searching");
    for (const auto& [name, members] : by_metric) {
        Index most = 1;
        for (const std::size_t i : members) most = std::max(most, candidates[i].k);
        for (Index repeat = 0; repeat < folds.repeats(); ++repeat) {
            const auto found =
                search_other_parts(context, table, folds, repeat, Metric::named(name), most);
            for (const std::size_t i : members) {
                const RowMap votes = votes_of(found, candidates[i].k, table.schema().classes());
                add_fold_errors(table, *found, votes, folds.parts(), trials[i]);
                if (repeat == 0) trials[i].out_of_fold = votes;
            }
        }
    }
    return trials;
}

}  // namespace shoal
