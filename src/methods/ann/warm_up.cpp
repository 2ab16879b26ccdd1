#include "methods/ann/warm_up.hpp"

#include <cmath>
#include <cstring>
#include <mutex>

namespace shoal::ann {
namespace {

/// Smaller tables get no warm-up: an epoch of L-BFGS on them is cheap, and they would supply few
/// batches. At this size the warm-up's four sweeps make about 250 steps. The exact threshold is a
/// judgement.
constexpr Index fewest_table_rows = 12'000;

/// The root works alone during the warm-up, so its work must not grow with the table. This many
/// rows make about 700 steps.
constexpr Index most_sampled_rows = Index{1} << 17;

/// Each round costs a pass over the whole table to collect its rows. Wide rows make rounds small,
/// so from about 1,000 inputs on this limit shortens the warm-up rather than add passes.
constexpr Index most_rounds = 32;

/// A compromise: smaller batches give more steps from the sample, and larger ones spread the cost
/// of updating every weight over more rows. 192 is two of the network kernel's groups of 96 rows.
constexpr Index batch_rows = 192;

/// Adam's initial learning rates for the hidden and the output layer. Each is divided by the square
/// root of a unit's number of inputs, counted as at least 10, and falls linearly to 0.
///
/// Both were chosen by trial on Fashion-MNIST. That they suit other tables rests on these
/// arguments, not on measurement:
///  - The inputs and a regression's target are standardised, so the table's units do not matter.
///  - Adam divides the gradient by its running root mean square, so a step's size is set by the
///    rate and not by the scale of the loss.
///  - The initial weights shrink by the same square root, so at any width the rates are about 10%
///    and 18% of the bound on those weights.
///  - The warm-up only picks the starting point. L-BFGS then minimises the objective on all
///    training rows, with a line search that does not use these rates.
constexpr double first_layer_rate = 0.22;
constexpr double second_layer_rate = 0.4;

/// Caps the gradient of a huge --decay. Adam squares the gradient, and the square must fit a float.
constexpr double most_decay_slope = 1e12;

/// The header that precedes a row's features in a message to the root.
struct RowLabel {
    std::pair<double, Index> order() const { return {key, row}; }

    double key;
    Index row;
    double target;
    double weight;
};

Index rows_in_round(Index inputs) {
    return std::clamp<Index>((Index{1} << 22) / std::max<Index>(inputs, 1), batch_rows,
                             Index{1} << 15);
}

struct WarmUpState {
    Index rounds = 0;
    Index steps = 0;
    kernels::AdamState adam;

    void serialize(Archive& archive) {
        archive("rounds", rounds);
        archive("steps", steps);
        archive("weights", adam.weights);
        archive("means", adam.means);
        archive("squares", adam.squares);
    }
};

}  // namespace

WarmUp::WarmUp(const Table& table, const Objective& objective, const Random& random)
    : table_(table),
      objective_(objective),
      random_(random),
      row_bytes_(table.columns() * bytes_of(table.schema().precision)),
      parts_(ceil_div(table.rows(), rows_in_round(table.columns()))),
      rounds_(table.rows() < fewest_table_rows
                  ? 0
                  : std::min(most_rounds, ceil_div(std::min(most_sampled_rows, 4 * table.rows()),
                                                   table.rows() / parts_))) {}

Index WarmUp::bytes_for(const Table& table, Index inputs) {
    if (table.rows() < fewest_table_rows) return 0;
    return 2 * std::min(table.rows(), rows_in_round(inputs)) *
           (inputs * bytes_of(table.schema().precision) + 2 * Index{sizeof(RowLabel)});
}

/// Collective. Each sweep over the table deals the rows into `parts_` random parts afresh. The root
/// receives the rows of this round's part, without the validation rows.
std::vector<Bytes> WarmUp::gather(Index round) const {
    const Random sweep = random_.stream(round / parts_);
    Bytes mine;
    mine.reserve((table_.partition().my_rows().size() / parts_ * 9 / 8 + 32) *
                 (sizeof(RowLabel) + row_bytes_));
    std::mutex mutex;
    for_each_block(table_, [&](const Block& block) {
        const Scratch<std::uint8_t> is_held(block.rows());
        objective_.holdout().find(block, is_held.data());
        for (Index i = 0; i < block.rows(); ++i) {
            const Index row = block.global_row(i);
            const double key = sweep.uniform(row) * static_cast<double>(parts_);
            if (static_cast<Index>(key) != round % parts_ || is_held[i] != 0) continue;
            const RowLabel label{key, row, block.target[i], block.weight(i)};
            const std::lock_guard lock(mutex);
            for (const std::span<const std::byte> bytes :
                 {std::span<const std::byte>(std::as_bytes(std::span(&label, 1))),
                  block.features.slice(i, 1).bytes()})
                mine.insert(mine.end(), bytes.begin(), bytes.end());
        }
    });
    return table_.communicator().exchange(
        [&](int to) { return to == 0 ? std::move(mine) : Bytes(); });
}

void WarmUp::descend(Index round, const std::vector<Bytes>& gathered, Index& steps,
                     kernels::AdamState& adam) const {
    std::vector<std::pair<RowLabel, const std::byte*>> rows;
    for (const Bytes& bytes : gathered) {
        for (std::size_t at = 0; at < bytes.size(); at += sizeof(RowLabel) + row_bytes_) {
            RowLabel label{};
            std::memcpy(&label, &bytes[at], sizeof(label));
            rows.emplace_back(label, bytes.data() + at + sizeof(label));
        }
    }
    std::ranges::sort(rows, {}, [](const auto& row) { return row.first.order(); });

    const Index batches = ceil_div(std::ssize(rows), batch_rows);
    const Scratch<std::byte> features(batch_rows * row_bytes_);
    Index first = 0;
    const auto batch_of = [&](Index number) {
        first = std::ssize(rows) * number / batches;
        const Index count = std::ssize(rows) * (number + 1) / batches - first;
        for (Index i = 0; i < count; ++i)
            std::memcpy(&features[i * row_bytes_], rows[first + i].second, row_bytes_);

        // Adam's bias correction, for moving averages that start from 0.
        const auto filled = [taken = ++steps](double memory) {
            return 1 - std::pow(memory, static_cast<double>(taken));
        };
        const double done =
            static_cast<double>(round * batches + number) / static_cast<double>(rounds_ * batches);
        const double rate = (1 - done) * std::sqrt(filled(kernels::AdamState::square_memory)) /
                            filled(kernels::AdamState::mean_memory);
        const auto spread = [](Index inputs) {
            return std::sqrt(static_cast<double>(std::max<Index>(inputs, 10)));
        };
        return kernels::Batch{
            Rows(features.data(), table_.schema().precision, count, table_.columns()),
            rate * first_layer_rate / spread(objective_.shape().inputs),
            rate * second_layer_rate / spread(objective_.shape().hidden),
            std::min(objective_.decay_slope(count), most_decay_slope)};
    };
    const auto take = [&](Index i, double* outputs) {
        const RowLabel& label = rows[first + i].first;
        objective_.loss_and_slopes(label.target, label.weight, outputs);
    };
    kernels::take_adam_steps(objective_.network_of(adam.weights), batches, batch_of, take, adam);
}

Vector WarmUp::run(Context& context, Vector start) const {
    if (rounds_ == 0) return start;
    const Vector zeros(start.size());
    WarmUpState state{.adam = {std::move(start), zeros, zeros}};
    Loop loop(context, "warm-up", state, rounds_);
    while (state.rounds < rounds_) {
        const std::vector<Bytes> gathered = gather(state.rounds);
        table_.communicator().on_root(
            [&] { descend(state.rounds, gathered, state.steps, state.adam); });
        loop.step(++state.rounds);
    }
    return std::move(state.adam.weights);
}

}  // namespace shoal::ann
