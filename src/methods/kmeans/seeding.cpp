#include "methods/kmeans/seeding.hpp"

#include <fmt/format.h>

#include <limits>
#include <set>

#include "kernels/algebra/columns.hpp"
#include "kernels/distance/nearest.hpp"
#include "kernels/distance/tally.hpp"
#include "methods/kmeans/candidates.hpp"
#include "shoal/core/text.hpp"
#include "table/rows/sampling.hpp"

namespace shoal::kmeans {
namespace {

constexpr double not_eligible = std::numeric_limits<double>::infinity();
constexpr Index seeding_rounds = 5;

Error too_few_rows(Index distinct, Index k) {
    if (distinct == 0) return input_error("no row has a weight above zero");
    return input_error(fmt::format("--k is {}, but the table has only {}. Lower --k", k,
                                   counted(distinct, "distinct row")));
}

/// Each row's nearest candidate. If memory allows it is remembered, so that a round measures the
/// rows against the new candidates only.
class NearestCandidate {
public:
    NearestCandidate(const Table& table, Index spare_bytes)
        : table_(table), remembers_(spare_bytes >= 12 * table.partition().most_rows()) {
        if (!remembers_) return;
        table.communicator().agree([&] {
            labels_.reserve(table.partition().my_rows().size());
            distances_.reserve(table.partition().my_rows().size());
        });
    }

    /// Starts a pass. `candidates` must begin with the candidates of the previous pass.
    void extend(const Matrix& candidates) {
        first_new_ = remembers_ ? seen_ : 0;
        seen_ = candidates.rows();
        if (first_new_ == seen_) return;
        const auto fresh = candidates.values().subspan(first_new_ * candidates.columns());
        panel_ = {Matrix(seen_ - first_new_, candidates.columns(), {fresh.begin(), fresh.end()}),
                  table_.schema().precision};
    }

    void measure(const Block& block,
                 const std::function<void(const std::int32_t*, const double*)>& use) const {
        const Index n = first_new_ == seen_ ? 0 : block.rows();
        const Scratch<std::int32_t> label(n);
        const Scratch<double> distance(n);
        if (n > 0) {
            kernels::find_nearest(panel_, block.features, label.data());
            kernels::squared_distances(block.features, panel_.centers.data(), label.data(),
                                       distance.data());
        }
        if (!remembers_) return use(label.data(), distance.data());

        const Index offset = table_.partition().local_offset(block.number);
        for (Index i = 0; i < n; ++i) {
            if (first_new_ > 0 && distances_[offset + i] <= distance[i]) continue;
            labels_[offset + i] = static_cast<std::int32_t>(first_new_ + label[i]);
            distances_[offset + i] = distance[i];
        }
        use(&labels_[offset], &distances_[offset]);
    }

private:
    const Table& table_;
    bool remembers_;
    Index seen_ = 0;
    Index first_new_ = 0;
    kernels::CenterPanel panel_;
    Buffer<std::int32_t> labels_;
    Buffer<double> distances_;
};

/// Up to `count` distinct rows, each about as likely as its share of the SSE. Taking the rows with
/// the least uniform / (w d²) needs no total, so it takes one pass where the published k-means||
/// takes two.
Matrix draw_candidates(const Table& table, const NearestCandidate& nearest, Index count,
                       const Random& random) {
    const Matrix drawn = fetch_rows(
        table, least_rows(table, count, [&](const Block& block, double* keys) {
            nearest.measure(block, [&](const std::int32_t* /*labels*/, const double* distance) {
                for (Index i = 0; i < block.rows(); ++i) {
                    const double cost = block.weight(i) * distance[i];
                    keys[i] = cost > 0 ? random.uniform(block.global_row(i)) / cost : not_eligible;
                }
            });
        }));
    Matrix distinct;
    std::set<Vector> seen;
    for (Index i = 0; i < drawn.rows(); ++i) {
        const auto row = drawn.row(i);
        if (seen.emplace(row.begin(), row.end()).second) distinct.append_row(row);
    }
    return distinct;
}

struct Seeding {
    Index rounds = 0;
    Matrix candidates;
    Vector weights;  // of the rows nearest to each candidate, once the rounds have ended

    void serialize(Archive& archive) {
        archive("rounds", rounds);
        archive("candidates", candidates);
        archive.optional("weights", weights);
    }
};

}  // namespace

void check_start(const Table& table, Index k, const WordOrDataset& init) {
    if (k > table.rows()) {
        throw input_error(
            fmt::format("--k is {}, but the table has only {}, distinct or not. Lower --k", k,
                        counted(table.rows(), "row")));
    }
    if (!parse_dataset_name(init.text) && init.values.empty()) return;
    if (!kernels::all_finite(init.values.view()))
        throw input_error(
            fmt::format("--init {} holds a value that is missing or infinite", init.text));
    if (init.values.rows() != k || init.values.columns() != table.columns()) {
        throw input_error(fmt::format("--init {} has {} of {}, but --k is {} and the table has {}",
                                      init.text, counted(init.values.rows(), "row"),
                                      counted(init.values.columns(), "column"), k,
                                      counted(table.columns(), "column")));
    }
}

Index count_starts(Index restarts, const WordOrDataset& init, Log& log) {
    if (init.values.empty()) return restarts;
    if (restarts > 1) log.warn("--restarts has no effect when --init gives the start");
    return 1;
}

void require_distinct_rows(const Table& table, Index k) {
    const Index distinct = count_distinct_rows(table, k);
    if (distinct < k) throw too_few_rows(distinct, k);
}

namespace {

Matrix start_from_rows(const Table& table, Index k, const Random& random) {
    Matrix rows = fetch_rows(table, random_rows(table, k, random));
    if (rows.rows() < k) throw too_few_rows(count_distinct_rows(table, k), k);
    return rows;
}

/// The means of the clusters that rows fall into at random.
Matrix random_partition(const Table& table, Index k, const Random& random) {
    using kernels::Tally;
    const Index length = Tally::length(table.columns());
    const Random dealer = random.stream("partition");
    const Matrix tallies(
        k, length, reduce(table, k * length, [&](const Block& block, Partial sums) {
            const Scratch<std::int32_t> labels(block.rows());
            for (Index i = 0; i < block.rows(); ++i) {
                labels[i] = static_cast<std::int32_t>(dealer.below(k, block.global_row(i)));
            }
            kernels::tally_moves(block.features, block.weights, nullptr, labels.data(),
                                 sums.data());
        }));
    // In a small table a cluster may get no row, and then starts from a random one.
    Matrix centers = start_from_rows(table, k, random);
    kernels::move_to_means(tallies, centers);
    return centers;
}

/// Draws the rest of the candidates, and finds their weights.
void draw_weighted_candidates(const Context& context, Loop& loop, const Table& table, Index k,
                              const Random& random, Seeding& state) {
    NearestCandidate nearest(table, context.spare_memory);
    while (state.rounds < seeding_rounds || state.candidates.rows() < k) {
        nearest.extend(state.candidates);
        const Matrix fresh = draw_candidates(table, nearest, 2 * k, random.stream(state.rounds));
        if (fresh.empty()) break;  // every row is a candidate
        for (Index i = 0; i < fresh.rows(); ++i) state.candidates.append_row(fresh.row(i));
        loop.step(++state.rounds);
    }
    if (state.candidates.rows() < k) throw too_few_rows(state.candidates.rows(), k);

    nearest.extend(state.candidates);
    state.weights = reduce(table, state.candidates.rows(), [&](const Block& block, Partial sums) {
        nearest.measure(block, [&](const std::int32_t* labels, const double* /*distances*/) {
            for (Index i = 0; i < block.rows(); ++i) sums[labels[i]] += block.weight(i);
        });
    });
}

/// k-means|| (Bahmani and others, 2012): a few rounds draw 2k candidates each, favouring rows far
/// from the earlier ones. The candidates, weighted by the rows nearest to them, are then reduced to
/// k.
Matrix parallel_start(Context& context, const Table& table, Index k, const Random& random) {
    Seeding state;
    Loop loop(context, "seeding round", state, seeding_rounds + 1, Progress::Length::unknown);
    if (state.candidates.empty())
        state.candidates = start_from_rows(table, 1, random.stream("first"));
    if (k == 1) return state.candidates;
    if (state.weights.empty()) draw_weighted_candidates(context, loop, table, k, random, state);
    return reduce_candidates(context, table.team(), state.candidates, state.weights, k,
                             random.stream("reduce"));
}

}  // namespace

Matrix draw_start(Context& context, const Table& table, Index k, const WordOrDataset& init,
                  const Random& random) {
    if (!init.values.empty()) return init.values;
    if (init.text == "random") return start_from_rows(table, k, random);
    if (init.text == "partition") return random_partition(table, k, random);
    return parallel_start(context, table, k, random);
}

}  // namespace shoal::kmeans
