// Cross-validation of linear regression without a pass over the rows for each fold: from merged QR
// factors of the folds, from the inner products of a wide table's rows, or for leave-one-out from
// the leverages.

#include <atomic>
#include <cmath>

#include "kernels/algebra/householder.hpp"
#include "kernels/algebra/projection.hpp"
#include "learn/scores.hpp"
#include "methods/linear/dual_ridge.hpp"
#include "methods/linear/dual_validation.hpp"
#include "methods/linear/terms.hpp"
#include "shoal/learn/folds.hpp"
#include "shoal/methods/linear.hpp"

namespace shoal {
namespace {

using linear::Factor;
using RidgeCandidates = std::span<const LinearRegression::Options>;

/// Calls `use` with the factor of the training rows of each `wanted` fold in `folds`. `shared` is
/// the factor of the rows that all of `folds` train on. Recursive halving takes K log K merges in
/// place of K².
void for_each_training(const std::vector<Factor>& parts, bool ordered, Range folds,
                       const Factor& shared, Range wanted,
                       const std::function<void(Index fold, const Factor&)>& use) {
    if (folds.end <= wanted.begin || folds.begin >= wanted.end) return;
    if (folds.size() == 1) return use(folds.begin, shared);
    const Index middle = folds.begin + folds.size() / 2;
    const Range early{folds.begin, middle};
    const Range late{middle, folds.end};
    for (const auto& [own, other] : {std::pair(early, late), std::pair(late, early)}) {
        Factor more = shared;
        for (Index part = other.begin; part < other.end && !(ordered && other == late); ++part)
            more.merge(parts[part]);
        for_each_training(parts, ordered, own, more, wanted, use);
    }
}

/// Collective. A row for each fold of one repeat and each candidate: the test error, the intercept
/// and the coefficients. The intercept is NaN if the fold has no training rows.
Matrix solve_folds(RidgeCandidates candidates, const Table& terms, const Folds& folds,
                   Index repeat) {
    // The last part has the rows that are never tested.
    const std::vector<Factor> parts = linear::factors_of(
        terms, folds.parts() + 1, [&](const Block& block, std::int32_t* part_of) {
            folds.find_parts(repeat, block, part_of);
            std::replace(part_of, part_of + block.rows(), -1,
                         static_cast<std::int32_t>(folds.parts()));
        });
    const Index count = std::ssize(candidates);
    const Index width = 2 + terms.columns();
    const Range mine = terms.communicator().share_of(folds.parts() * count);
    Vector rows(mine.size() * width, NAN);
    const auto solve_fold = [&](Index fold, const Factor& training) {
        const Range own{std::max(mine.begin, fold * count), std::min(mine.end, (fold + 1) * count)};
        terms.team().run_all(training.weight() > 0 ? own.size() : 0, [&](Index at) {
            const LinearRegression::Options& options = candidates[(own.begin + at) % count];
            const linear::LeastSquares fit(training, options.ridge, terms.schema().precision,
                                           options.no_intercept);
            double* row = &rows[(own.begin + at - mine.begin) * width];
            row[0] = parts[fold].weight() > 0
                         ? parts[fold].rss(fit.intercept, fit.coefficients) / parts[fold].weight()
                         : NAN;
            row[1] = fit.intercept;
            std::ranges::copy(fit.coefficients, row + 2);
        });
    };
    terms.communicator().agree([&] {
        if (!mine.empty())
            for_each_training(parts, folds.is_ordered(), {0, folds.parts()}, parts.back(),
                              {mine.begin / count, ceil_div(mine.end, count)}, solve_fold);
    });
    return {folds.parts() * count, width, terms.communicator().concatenate_values(rows)};
}

/// `solve` gives what `solve_folds` does for a repeat, or nothing, and then so does this.
std::vector<Trial> from_fold_fits(Index count, const Folds& folds,
                                  const std::function<Matrix(Index repeat)>& solve) {
    std::vector<Trial> trials(count);
    for (Index repeat = 0; repeat < folds.repeats(); ++repeat) {
        const auto fits = std::make_shared<const Matrix>(solve(repeat));
        if (fits->empty()) return {};
        for (Index row = 0; row < fits->rows(); ++row) {
            trials[row % count].errors.push_back((*fits)(row, 0));
            if (std::isnan((*fits)(row, 1)))
                trials[row % count].failure = "a fold leaves no rows to train on";
        }
        for (Index candidate = 0; candidate < count && repeat == 0; ++candidate) {
            const auto predict = [=, &folds](const Block& block, const RowOutputs& out) {
                const Scratch<std::int32_t> fold_of(block.rows());
                folds.find_parts(0, block, fold_of.data());
                Vector x(block.features.columns());
                for (Index i = 0; i < block.rows(); ++i) {
                    block.features.copy_row(i, x.data());
                    const double* fit =
                        fits->row(std::max(fold_of[i], 0) * count + candidate).data();
                    out.get<double>(0)[i] =
                        fold_of[i] < 0 ? NAN
                                       : fit[1] + kernels::dot(fit + 2, x.data(), std::ssize(x));
                }
            };
            trials[candidate].out_of_fold = {{raw_prediction(0)}, predict};
        }
    }
    return trials;
}

/// Predicts each row as if the fit had left it out: its residual grows by 1 / (1 - h), where h is
/// its leverage. That gives NaN for a row without which some term would be dependent.
RowMap without_own_row(const Factor& factor, const LinearRegression::Options& options,
                       Precision precision) {
    const auto make_map = [=] {
        const linear::LeastSquares fit(factor, options.ridge, precision, options.no_intercept);
        const Matrix inverse = fit.inverse();
        Matrix both(inverse.rows(), 1 + inverse.columns());
        for (Index j = 0; j < both.rows(); ++j) {
            both(j, 0) = fit.coefficients[j];
            std::ranges::copy(inverse.row(j), both.row(j).begin() + 1);
        }
        return kernels::AffineMap(both, fit.means,
                                  {options.no_intercept ? 0 : factor.mean(factor.terms())});
    };
    const auto predict = [map = std::make_shared<kernels::AffineMap>(make_map()),
                          of_intercept = options.no_intercept ? 0 : 1 / factor.weight()](
                             const Block& block, const RowOutputs& out) {
        const Index width = map->matrix.columns();
        const Scratch<double> images(block.rows() * width);
        kernels::apply_map_in_double(*map, block.features, images.data());
        for (Index i = 0; i < block.rows(); ++i) {
            const double* image = &images[i * width];
            const double rest =
                1 -
                block.weight(i) * (of_intercept + kernels::dot(image + 1, image + 1, width - 1));
            out.get<double>(0)[i] =
                rest > 1e-7 ? block.target[i] - (block.target[i] - image[0]) / rest : NAN;
        }
    };
    return {{raw_prediction(0)}, predict};
}

std::vector<Trial> from_leverages(RidgeCandidates candidates, const Table& terms) {
    const Factor factor = linear::factors_of(terms).front();
    const Range mine = terms.partition().my_blocks();
    std::vector<Trial> trials;
    for (const LinearRegression::Options& options : candidates) {
        const RowMap map = without_own_row(factor, options, terms.schema().precision);
        std::vector<Vector> by_block(mine.size());
        std::atomic<Index> undefined = 0;
        for_each_prediction(terms, map, [&](const Block& block, const double* predictions) {
            for (Index i = 0; i < block.rows(); ++i) {
                const double miss = block.target[i] - predictions[i];
                by_block[block.number - mine.begin].push_back(block.weight(i) > 0 ? miss * miss
                                                                                  : NAN);
                undefined += std::isnan(miss) && block.weight(i) > 0 ? 1 : 0;
            }
        });
        if (terms.communicator().combined(undefined, Communicator::Operation::max) > 0) return {};
        Vector errors;
        for (const Vector& own : by_block) errors.insert(errors.end(), own.begin(), own.end());
        trials.push_back({terms.communicator().concatenate_values(errors), "", map});
    }
    return trials;
}

/// Nothing, if no shortcut suits.
std::vector<Trial> trials_on_terms(RidgeCandidates candidates, const Table& terms,
                                   const Folds& folds, Log& log) {
    const Index p = terms.columns();
    const Index count = std::ssize(candidates);
    const auto is_dual = [&](const LinearRegression::Options& options) {
        return linear::suits_dual_ridge(terms.rows(), p, options.ridge);
    };
    if (!folds.tests_single_rows() && std::ranges::all_of(candidates, is_dual)) {
        // So many coefficients still fit in the memory that a dual fit has for copies of the rows.
        if (2 * folds.parts() * count > terms.rows()) return {};
        const linear::DualValidation dual(terms, candidates.front().no_intercept);
        return from_fold_fits(count, folds, [&](Index repeat) {
            return dual.solve_folds(candidates, folds, repeat);
        });
    }
    const Index values = folds.tests_single_rows()
                             ? count * Factor::size_for(p)
                             : (folds.parts() + 1) * std::max(Factor::size_for(p), count * p);
    if (values > linear::most_shortcut_values) return {};
    const PassProgress progress(log, terms.team(), "QR of the folds");
    if (folds.tests_single_rows()) return from_leverages(candidates, terms);
    return from_fold_fits(
        count, folds, [&](Index repeat) { return solve_folds(candidates, terms, folds, repeat); });
}

}  // namespace

std::vector<Trial> LinearRegression::cross_validate(std::span<const Options> candidates,
                                                    Context& context, const Table& table,
                                                    const Folds& folds) {
    footprint(table, {});
    // Candidates can share factors only if they agree on the intercept, which changes how
    // categories are coded as terms.
    const bool no_intercept = candidates.front().no_intercept;
    if (std::ranges::count(candidates, !no_intercept, &Options::no_intercept) > 0) return {};
    if (folds.is_bootstrap()) return {};
    const linear::TermTable terms(table, no_intercept);
    std::vector<Trial> trials = trials_on_terms(candidates, *terms, folds, context.log);
    for (Trial& trial : trials)
        trial.out_of_fold = linear::on_columns(std::move(trial.out_of_fold), table.schema(),
                                               table.schema().precision, no_intercept);
    return trials;
}

}  // namespace shoal
