#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "learn/scores.hpp"
#include "methods/densities/kernel_sums.hpp"
#include "shoal/core/text.hpp"
#include "statistics/moments.hpp"
#include "table/rows/sampling.hpp"
#include "table/views.hpp"

namespace shoal {
namespace {

using densities::OrderlessSum;

constexpr Index most_held_out_rows = 4000;
constexpr Index bandwidths_at_once = 13;

/// n^(-1 / (p + 4)) times the root of the columns' mean variance. A box of the same variance is √12
/// times as wide.
double scotts_bandwidth(const ColumnMoments& moments, Index rows, KernelDensity::Kernel kernel) {
    const auto p = static_cast<double>(moments.mean.size());
    const double variance = std::accumulate(moments.squares.begin(), moments.squares.end(), 0.0) /
                            p / variance_divisor(moments.weight);
    return (variance > 0 ? std::sqrt(variance) : 1) *
           std::pow(static_cast<double>(rows), -1 / (p + 4)) *
           (kernel == KernelDensity::Kernel::box ? std::sqrt(12.0) : 1);
}

double floored(const KernelDensity::Model& model, double log_density) {
    return model.kernel == KernelDensity::Kernel::box && std::isinf(log_density) ? model.log_floor
                                                                                 : log_density;
}

/// The log-density of half a row, spread over a box of ±3 standard deviations in each column.
double log_floor_of(const ColumnMoments& moments, Index rows) {
    double floor = std::log(0.5 / static_cast<double>(rows));
    for (const double squares : moments.squares)
        floor -= squares > 0 ? std::log(6 * std::sqrt(squares / moments.weight)) : 0;
    return floor;
}

/// Collective. For each bandwidth, the mean leave-one-out log-density of the rows of `held`.
Vector held_out_likelihoods(const Table& held, const KernelDensity::Model& model,
                            const Vector& bandwidths) {
    const Index count = std::ssize(bandwidths);
    QueryTask sums = densities::kernel_sums(model.kernel, bandwidths);
    const Index size = sums.state_size;
    sums.begin = [size, clear = sums.begin](const Block& block, double* states) {
        clear(block, states);
        for (Index i = 0; i < block.rows(); ++i)
            states[i * size] = static_cast<double>(block.global_row(i));
    };
    Matrix by_block(held.partition().my_blocks().size(), count + 1);
    sums.outputs = {{"unused"}};
    sums.finish = [&](const Block& block, const double* states, const RowOutputs& /*out*/) {
        const Partial partial = by_block.row(block.number - held.partition().my_blocks().begin);
        for (Index i = 0; i < block.rows(); ++i) {
            for (Index b = 0; b < count; ++b) {
                const double sum =
                    OrderlessSum::log_of(states + i * size + 1 + b * OrderlessSum::size);
                const double divisor =
                    std::log(model.weight - block.weight(i)) +
                    densities::log_volume(model.kernel, bandwidths[b], held.columns());
                partial[b] += block.weight(i) * floored(model, sum - divisor);
            }
            partial[count] += block.weight(i);
        }
    };
    for_each_prediction(held, traveling_queries(model.rows, sums, held.schema().precision),
                        [](const Block&, const double*) {});
    Vector totals = reduce_block_partials(held, by_block);
    const double weight = totals.back();
    totals.pop_back();
    for (double& total : totals) total /= weight;
    return totals;
}

struct BandwidthSearch {
    Vector bandwidths;
    Vector likelihoods;

    Index best() const { return std::ranges::max_element(likelihoods) - likelihoods.begin(); }
    void serialize(Archive& archive) {
        archive("bandwidths", bandwidths);
        archive("likelihoods", likelihoods);
    }
};

/// Tries powers of 2 from 1/256 to 16 times Scott's bandwidth, and then steps of 2^(1/7) around the
/// best.
double bandwidth_by_cv(Context& context, const Table& table, const KernelDensity::Model& model,
                       Record& metrics) {
    if (model.rows.size() < 2) throw input_error("--bandwidth cv needs at least 2 rows");
    const Random random = context.random.stream("bandwidth");
    std::vector<Index> rows = random_rows(table, most_held_out_rows, random);
    std::ranges::sort(rows);
    const SubsetTable held(
        table,
        [&](const Block& block, std::uint8_t* draws) {
            for (Index i = 0; i < block.rows(); ++i)
                draws[i] = std::ranges::binary_search(rows, block.global_row(i)) ? 1 : 0;
        },
        std::ssize(rows), false);

    BandwidthSearch search;
    Loop loop(context, "bandwidths", search, 2);
    for (Index round = std::ssize(search.bandwidths) / bandwidths_at_once; round < 2; ++round) {
        Vector bandwidths = counting_from(round == 0 ? -8 : -6, bandwidths_at_once);
        for (double& value : bandwidths)
            value = round == 0 ? model.bandwidth * std::exp2(value)
                               : search.bandwidths[search.best()] * std::exp2(value / 7);
        table.communicator().broadcast(bandwidths);
        std::ranges::copy(held_out_likelihoods(held, model, bandwidths),
                          std::back_inserter(search.likelihoods));
        std::ranges::copy(bandwidths, std::back_inserter(search.bandwidths));
        loop.step(round + 1);
    }
    const double best = search.bandwidths[search.best()];
    if (best <= search.bandwidths.front())
        context.log.warn(
            "the held-out likelihood grows as the bandwidth shrinks, as it does if rows repeat. "
            "Give --bandwidth a number");
    metrics.set("bandwidths", search.bandwidths);
    metrics.set("held_out_log_density", search.likelihoods);
    return best;
}

RowMap kde_logs(const KernelDensity::Model& model, Precision precision, bool as_loss) {
    QueryTask sums = densities::kernel_sums(model.kernel, {model.bandwidth});
    sums.outputs = {{as_loss ? "loss" : "log_density"}};
    const double divisor =
        std::log(model.weight) +
        densities::log_volume(model.kernel, model.bandwidth, model.rows.features.columns);
    sums.finish = [=, &model, size = sums.state_size](const Block& block, const double* states,
                                                      const RowOutputs& out) {
        for (Index i = 0; i < block.rows(); ++i) {
            const double sum = OrderlessSum::log_of(states + i * size + 1);
            out.get<double>(0)[i] = as_loss ? -floored(model, sum - divisor) : sum - divisor;
        }
    };
    return traveling_queries(model.rows, std::move(sums), precision);
}

}  // namespace

void KernelDensity::Options::describe(OptionList& options) {
    options.choice("kernel", kernel, {"gaussian", "box"},
                   "A normal density of deviation H, or a cube of side H");
    options
        .real("bandwidth", bandwidth,
              "H. cv maximises the likelihood of held-out rows. Default: Scott's rule")
        .at_least(1e-150)
        .at_most(1e150)
        .called("H")
        .or_word("cv", bandwidth_by_cv);
}

void KernelDensity::Model::serialize(Archive& archive) {
    bool is_box = kernel == Kernel::box;
    archive("box", is_box);
    kernel = is_box ? Kernel::box : Kernel::gaussian;
    archive("bandwidth", bandwidth);
    archive("weight", weight);
    archive("largest_weight", largest_weight);
    archive("log_floor", log_floor);
    archive("training", rows);
}

bool KernelDensity::Model::fits(const Schema& schema) const {
    return rows.fits(schema) && bandwidth > 0 && weight > 0 && largest_weight > 0 &&
           largest_weight <= weight;
}

Traits KernelDensity::traits() {
    return {.name = "kde",
            .purpose = "A density as the mean of a kernel around each row",
            .example = "--step standardize --bandwidth cv",
            .loss = "negative log-density",
            .plots_features = true};
}

Footprint KernelDensity::footprint(const Table& table, const Options& /*options*/) {
    return {StoredRows::bytes_for(table) +
                traveling_bytes(table, 1 + bandwidths_at_once * OrderlessSum::size),
            4};
}

KernelDensity::Model KernelDensity::fit(Context& context, const Table& table,
                                        const Options& options, Record& metrics) {
    const auto row_numbers = [](const Block& block, double* tags) {
        for (Index i = 0; i < block.rows(); ++i) tags[i] = static_cast<double>(block.global_row(i));
    };
    const ColumnMoments moments = column_moments(table).without_rounding(table.schema().precision);
    Model model{.kernel = options.kernel,
                .weight = moments.weight,
                .rows = StoredRows::of(
                    table, options.bandwidth_by_cv ? StoredRows::Tag(row_numbers) : nullptr)};
    if (table.schema().weighted) {
        const Vector weights = model.rows.weights.held_values->to_vector<double>();
        model.largest_weight =
            -table.communicator().least(weights.empty() ? 0 : -std::ranges::max(weights), 0).first;
    }
    model.log_floor =
        table.communicator().from_root([&] { return log_floor_of(moments, model.rows.size()); });
    model.bandwidth = table.communicator().from_root(
        [&] { return scotts_bandwidth(moments, model.rows.size(), options.kernel); });
    model.bandwidth = options.bandwidth_by_cv ? bandwidth_by_cv(context, table, model, metrics)
                                              : options.bandwidth.value_or(model.bandwidth);
    metrics.set("bandwidth", model.bandwidth);
    metrics.set("chosen_by", std::string(options.bandwidth_by_cv ? "cross-validation"
                                         : options.bandwidth     ? "the user"
                                                                 : "Scott's rule"));
    return model;
}

RowMap KernelDensity::predictor(const Model& model, const Schema& /*schema*/, Precision precision,
                                Index /*memory*/) {
    return kde_logs(model, precision, false);
}

RowMap KernelDensity::row_loss(const Model& model, Precision precision) {
    return kde_logs(model, precision, true);
}

RowMap KernelDensity::sampler(const Model& model, Precision precision, const Random& random) {
    const Index p = model.rows.features.columns;
    return {{{"X", type_of(precision), {p}}},
            [=, &model](const Block& block, const RowOutputs& out) {
                Vector noise(p);
                for (Index i = 0; i < block.rows(); ++i) {
                    const Random own = random.stream(block.global_row(i));
                    const Random choice = own.stream("row");
                    // Rejection sampling: a training row is drawn in proportion to its weight.
                    Index row = 0;
                    for (Index attempt = 0;; attempt += 2) {
                        row = choice.below(model.rows.size(), attempt);
                        if (model.rows.weights.size == 0 ||
                            choice.uniform(attempt + 1) * model.largest_weight <
                                *model.rows.weights.read({row, row + 1}).data<double>())
                            break;
                    }
                    Vector x = model.rows.features.read({row, row + 1}).to_vector<double>();
                    own.fill_normal(noise);
                    for (Index j = 0; j < p; ++j)
                        x[j] += model.bandwidth *
                                (model.kernel == Kernel::box ? own.uniform(j) - 0.5 : noise[j]);
                    store_reals(x, precision, out.get(0), i * p);
                }
            }};
}

}  // namespace shoal
