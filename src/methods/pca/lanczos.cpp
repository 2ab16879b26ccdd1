#include "methods/pca/lanczos.hpp"

#include <fmt/format.h>

#include <utility>

#include "methods/pca/covariance.hpp"
#include "run/checkpoints.hpp"

namespace shoal::pca {
namespace {

constexpr Index most_lanczos_passes = 500;

/// Products in float are off by a share of the largest variance. A variance under this share of
/// the largest would not be right to a millionth, so the last passes are then made in double.
constexpr double least_share_in_float = 1.0 / 256;

struct LanczosState {
    Index passes = 0;
    Precision precision = Precision::float64;
    BlockLanczos::State solver;
    Matrix guesses;  // the estimates in a checkpoint of the first release

    void serialize(Archive& archive) {
        archive("passes", passes);
        if (archive.loading() && archive.has("solver/basis"))
            return archive("solver/basis", guesses);
        archive("precision", precision);
        archive("lanczos", solver);
    }
};

/// How many passes cost as much as forming and decomposing the scatter matrix.
double passes_to_match_scatter(Index length, Index order, Index count) {
    const auto n = static_cast<double>(length);
    const auto p = static_cast<double>(order);
    const auto width = static_cast<double>(BlockLanczos::width(count));
    // In operations of a matrix product. A decomposition waits for memory, and runs far slower.
    const auto decomposing = [](double size) { return 16 * size * size * size; };
    const double pass = 4 * n * p * width + 100 * p * width * width + decomposing(6 * width);
    return (n * p * p + decomposing(p)) / pass;
}

}  // namespace

std::optional<Lanczos> Lanczos::for_table(const Table& table, std::optional<Index> count) {
    const Index p = table.columns();
    if (!count || p <= 512 || 16 * *count > p) return std::nullopt;
    // Past a few thousand columns the scatter matrix is too large to hold, merge and decompose.
    if (p > (table.schema().sparse_entries ? 1024 : 4096))
        return Lanczos{*count, most_lanczos_passes, false};
    return for_shape(table.rows(), p, *count);
}

std::optional<Lanczos> Lanczos::for_shape(Index length, Index order, Index count) {
    constexpr Index usual_passes = 12;
    const auto passes = static_cast<Index>(passes_to_match_scatter(length, order, count));
    if (passes < usual_passes) return std::nullopt;
    return Lanczos{count, std::min(passes, most_lanczos_passes), true};
}

Index Lanczos::bytes(const Table& table) const {
    const Index width = BlockLanczos::width(count);
    const Index own = SpreadBasis::block_bytes(table.columns(), width, table.partition().ranks());
    const Index whole = SpreadBasis::block_bytes(table.columns(), width, 1);
    // For a checkpoint, the root gathers the basis and packs a copy of it.
    const Index saving = 2 * (BlockLanczos::most_blocks - 1) * whole;
    return BlockLanczos::most_blocks * own +
           std::max({Covariance::bytes(table, width), saving + 2 * whole,
                     falls_back ? scatter_matrix_bytes(table) : 0});
}

BlockLanczos Lanczos::solver_for(const Context& context, const Table& table, Index order) const {
    using Goal = BlockLanczos::Goal;
    return {table.team(), order, count,
            table.schema().precision == Precision::float32 ? Goal::values : Goal::vectors,
            context.random.stream("subspace")};
}

std::optional<Precision> Lanczos::iterate(Context& context, const std::string& name,
                                          BlockLanczos& solver, Precision precision,
                                          const Multiply& multiply,
                                          const std::function<void()>& fall_back) const {
    LanczosState state{.precision = precision};
    Loop loop(context, name, state, most_passes, Progress::Length::at_most);
    if (state.solver.blocks.empty()) {
        state.passes = 0;
        solver.start(std::exchange(state.guesses, {}));
    } else {
        solver.restore(std::exchange(state.solver, {}));
    }
    const Checkpoints::BeforeSaving gathering(context.checkpoints,
                                              [&] { state.solver = solver.save(); });

    while (!solver.converged() && state.passes < most_passes) {
        solver.step(
            [&](const double* block, double* images) { multiply(state.precision, block, images); });
        const std::string detail = fmt::format("residual {:.2g} times its goal", solver.excess());
        if (++state.passes < most_passes && solver.converged() &&
            state.precision == Precision::float32 &&
            solver.values().back() < least_share_in_float * solver.values().front()) {
            state.precision = Precision::float64;
            solver.start(solver.finish());
        }
        if (solver.converged()) loop.mark_last();
        loop.step(state.passes, detail);
        state.solver = {};
    }

    // Inside the loop's scope, so that a resumed job does not repeat the passes.
    if (state.passes == most_passes) {
        if (falls_back) {
            fall_back();
            return std::nullopt;
        }
        context.log.warn(fmt::format(
            "the last components are inexact: their variances are too close to the next ones to "
            "separate in {} passes",
            most_passes));
    }
    return state.precision;
}

Spectrum Lanczos::run(Context& context, const Table& table, const Scaling& scaling) const {
    const Precision precision = table.schema().precision;
    const ColumnMoments moments = column_moments(table);
    Spectrum spectrum = Spectrum::of_columns(moments, scaling, precision);
    BlockLanczos solver = solver_for(context, table, table.columns());
    Covariance covariance(table, spectrum, moments.weight, solver.basis());
    const auto multiply = [&](Precision in, const double* block, double* images) {
        covariance.multiply(in, block, images);
    };
    const auto fall_back = [&] { spectrum = by_scatter_matrix(context, table, scaling, {count}); };
    if (!iterate(context, "subspace pass", solver,
                 covariance.suits_float() ? precision : Precision::float64, multiply, fall_back))
        return spectrum;
    for (const double value : solver.values())
        spectrum.variances.push_back(value * covariance.trace());
    spectrum.components = solver.finish();
    return spectrum;
}

}  // namespace shoal::pca
