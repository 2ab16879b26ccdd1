#include "methods/linear/logistic_fit.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "algebra/dense.hpp"
#include "algebra/minimizer.hpp"
#include "algebra/triangular.hpp"
#include "kernels/algebra/householder.hpp"
#include "learn/memory_plan.hpp"
#include "methods/linear/factor.hpp"
#include "methods/linear/likelihood.hpp"
#include "methods/linear/scatter_factor.hpp"
#include "statistics/moments.hpp"

namespace shoal::linear {
namespace {

constexpr Index remembered_steps = 20;
/// No row's p (1 - p) is larger.
constexpr double most_curvature = 0.25;

bool takes_newton_steps(Index terms, Index scores) {
    return scores <= 16 && scores * (1 + terms) <= 512;
}

bool gets_standard_errors(Index terms, Index scores) {
    return scores <= 32 && scores * (1 + terms) <= 2048;
}

/// Only the root rank updates the members after `class_weights`.
struct LogisticState {
    std::optional<Factor> factor;
    bool factor_has_ridge = false;
    Vector class_weights;
    Minimizer minimizer;
    double deviance = 0;
    double misses = 0;
    bool samples = false;               // whether the next Hessian is the sample's
    std::optional<Index> last_sampled;  // the last step that began with such a Hessian

    void serialize(Archive& archive) {
        archive.optional("samples", samples);
        archive("last_sampled", last_sampled);
        archive("factor", factor);
        archive.optional("factor_has_ridge", factor_has_ridge);
        archive("class_weights", class_weights);
        archive("minimizer", minimizer);
        archive("deviance", deviance);
        archive("misses", misses);
    }
};

/// What the root broadcasts after each pass: where to evaluate next, and whether to stop.
struct NextPass {
    Vector point;
    Index steps = 0;
    bool settled = false;
    bool samples = false;
    bool knows_hessian = false;  // of all rows, at the last accepted point

    void serialize(Archive& archive) {
        archive("samples", samples);
        archive("knows_hessian", knows_hessian);
        archive("point", point);
        archive("steps", steps);
        archive("settled", settled);
    }
};

/// The root's side of a fit.
class LogisticSolver {
public:
    LogisticSolver(const Table& terms, const LogisticState& state,
                   const LogisticRegression::Options& options, std::vector<Index> score_of)
        : options_(options),
          p_(terms.columns()),
          weight_(std::accumulate(state.class_weights.begin(), state.class_weights.end(), 0.0)),
          row_weight_(weight_ / static_cast<double>(terms.rows())),
          score_of_(std::move(score_of)),
          scores_(1 + std::ranges::max(score_of_)),
          design_(*state.factor, state.factor_has_ridge ? 0 : options.ridge / most_curvature,
                  state.factor_has_ridge ? Precision::float64 : terms.schema().precision,
                  options.no_intercept) {}

    /// Starts with zero slopes, and with intercepts, if any, that reproduce the classes'
    /// frequencies.
    Minimizer start(const Vector& class_weights) const {
        Vector point(scores_ * (1 + p_));
        double base = 0;  // the score of the reference class, or else the mean of all
        for (std::size_t c = 0; c < score_of_.size(); ++c) {
            if (score_of_[c] >= 0)
                base += (point[score_of_[c] * (1 + p_)] = std::log(class_weights[c])) /
                        static_cast<double>(scores_);
        }
        for (std::size_t c = 0; c < score_of_.size(); ++c) {
            if (score_of_[c] < 0 && class_weights[c] > 0) base = std::log(class_weights[c]);
        }
        for (Index score = 0; score < scores_; ++score) point[score * (1 + p_)] -= base;
        if (options_.no_intercept) std::ranges::fill(point, 0.0);
        return {point, takes_newton_steps(p_, scores_) ? 0 : remembered_steps};
    }

    void advance(Likelihood::Derivatives found, LogisticState& state) {
        for (Index at = 0; at < std::ssize(found.gradient); ++at)
            found.gradient[at] = is_free(at) ? found.gradient[at] : 0;
        const Index steps = state.minimizer.steps();
        const double promised = steps < 0 ? HUGE_VAL : state.minimizer.promise();
        state.minimizer.advance(found.value, found.gradient, [&](Vector vector) {
            return found.hessian.empty()
                       ? by_scatter(std::move(vector))
                       : solve_normal(transposed(root_of(found.hessian)), std::move(vector));
        });
        if (state.minimizer.steps() == steps) {
            state.samples = false;
            return;
        }
        state.deviance = found.deviance;
        state.misses = found.misses;
        hessian_ = state.samples ? Matrix() : std::move(found.hessian);
        if (!state.samples) return;
        // All rows take over near the minimum, or when the steps are slow, as with a rare term.
        state.last_sampled = state.minimizer.steps();
        state.samples = !is_close(state.minimizer) && state.minimizer.promise() < promised / 2;
    }

    NextPass next_pass(const LogisticState& state) const {
        const Minimizer& minimizer = state.minimizer;
        const Index exact_steps =
            state.last_sampled ? minimizer.steps() - *state.last_sampled - 1 : 1;
        const bool settled = minimizer.has_settled(least_gain(minimizer)) &&
                             (exact_steps > 0 || (exact_steps == 0 && is_close(minimizer)));
        return {settled || minimizer.steps() >= options_.max_iter ? minimizer.point()
                                                                  : minimizer.trial(),
                minimizer.steps(), settled, state.samples, !hessian_.empty()};
    }

    /// Gives the Hessian at the last point, where `advance` has not seen it.
    void set_hessian(Matrix hessian) { hessian_ = std::move(hessian); }

    LogisticSolution finish(const LogisticState& state, Index rows_of_model) const {
        const Index classes = std::ssize(score_of_);
        LogisticSolution solution{
            .model = {Vector(rows_of_model), Matrix(rows_of_model, p_),
                      Matrix(rows_of_model, 1 + p_, Vector(rows_of_model * (1 + p_), NAN))},
            .kept = design_.kept,
            .deviance = state.deviance};
        solution.model.no_intercept = options_.no_intercept;
        const auto present =
            static_cast<double>(classes - std::ranges::count(state.class_weights, 0.0));
        const Matrix inverse_root =
            hessian_.empty() ? Matrix() : transposed(inverse_of_lower(root_of(hessian_)));
        for (Index c = 0; c < classes; ++c) {
            const double weight = state.class_weights[c];
            solution.model.seen.push_back(weight > 0 ? 1 : 0);
            const double odds = options_.no_intercept ? present : weight_ / weight;
            solution.null_deviance += weight > 0 ? 2 * weight * std::log(odds) : 0;
            if (score_of_[c] >= 0)
                fill_row(state.minimizer.point(), inverse_root, score_of_[c],
                         c - (classes - rows_of_model), solution.model);
        }
        if (options_.ridge == 0 && scores_ > 0) find_separation(state, solution);
        return solution;
    }

private:
    double least_gain(const Minimizer& minimizer) const {
        return options_.tol * (minimizer.value() + 0.1 * row_weight_);
    }

    /// Whether the point is about as near the minimum as after a last step of Newton's method.
    bool is_close(const Minimizer& minimizer) const {
        return minimizer.promise() <= 1e-4 * least_gain(minimizer);
    }

    bool is_free(Index parameter) const {
        if (parameter % (1 + p_) == 0) return !options_.no_intercept;
        return std::ranges::binary_search(design_.kept, parameter % (1 + p_) - 1);
    }

    /// The Hessian's lower Cholesky factor. Parameters that are held at 0, such as those of
    /// dependent terms, get the row and column of the identity matrix.
    Matrix root_of(Matrix hessian) const {
        for (Index a = 0; a < hessian.rows(); ++a) {
            for (Index b = 0; b < hessian.rows() && !is_free(a); ++b)
                hessian(a, b) = hessian(b, a) = a == b ? 1 : 0;
        }
        return damped_cholesky(hessian);
    }

    Vector kept_slopes(const Vector& parameters, Index score) const {
        Vector slopes;
        slopes.reserve(design_.kept.size());
        for (const Index j : design_.kept) slopes.push_back(parameters[score * (1 + p_) + 1 + j]);
        return slopes;
    }

    Vector by_scatter(Vector vector) const {
        for (Index score = 0; score < scores_; ++score) {
            vector[score * (1 + p_)] /= weight_;
            std::ranges::copy(design_.spread(solve_normal(design_.r, kept_slopes(vector, score))),
                              &vector[score * (1 + p_) + 1]);
        }
        for (double& value : vector) value /= most_curvature;
        return vector;
    }

    /// The parameters' covariance is `inverse_root` times its transpose.
    void fill_row(const Vector& point, const Matrix& inverse_root, Index score, Index row,
                  LogisticRegression::Model& model) const {
        const Index first = score * (1 + p_);
        model.coefficients.set_row(row, std::span(point).subspan(first + 1, p_));
        model.intercepts[row] =
            point[first] - kernels::dot(design_.means.data(), &point[first + 1], p_);
        if (inverse_root.empty()) return;
        const Index n = inverse_root.columns();
        Vector of_intercept(inverse_root.row(first).begin(), inverse_root.row(first).end());
        for (const Index j : design_.kept) {
            const double* own = inverse_root.row(first + 1 + j).data();
            model.standard_errors(row, 1 + j) = std::sqrt(kernels::dot(own, own, n));
            kernels::add_scaled(-design_.means[j], own, of_intercept.data(), n);
        }
        if (options_.no_intercept) return;
        model.standard_errors(row, 0) =
            std::sqrt(kernels::dot(of_intercept.data(), of_intercept.data(), n));
    }

    /// Detects separation. At a finite minimum Newton's step vanishes. If some rows are separated,
    /// each step still moves their scores by about 1, although the deviance has settled.
    void find_separation(const LogisticState& state, LogisticSolution& solution) const {
        solution.separated = state.misses == 0;
        if (!takes_newton_steps(p_, scores_) || !next_pass(state).settled || options_.tol > 1e-6)
            return;
        double moved = 0;
        const Vector squares = state.factor->squares(!options_.no_intercept);
        Vector reach(design_.kept.size());  // each term's step, scaled by its spread
        for (Index score = 0; score < scores_; ++score) {
            const Vector step = kept_slopes(state.minimizer.direction(), score);
            for (Index a = 0; a < std::ssize(step); ++a) {
                moved += std::pow(
                    kernels::dot(design_.r.row(a).data(), step.data(), std::ssize(step)), 2);
                reach[a] =
                    std::max(reach[a], std::abs(step[a]) * std::sqrt(squares[design_.kept[a]]));
            }
        }
        solution.separated = solution.separated || moved > 0.1 * row_weight_;
        for (std::size_t a = 0; a < reach.size() && solution.separated; ++a) {
            if (reach[a] >= 0.1 * std::ranges::max(reach))
                solution.diverging.push_back(design_.kept[a]);
        }
    }

    const LogisticRegression::Options& options_;
    Index p_;
    double weight_;
    double row_weight_;
    std::vector<Index> score_of_;
    Index scores_;
    LeastSquares design_;
    Matrix hessian_;  // of all rows at the last accepted point, or empty
};

/// Numbers the scores of the classes that have rows. The others get -1, and so does the first with
/// rows if it is the reference class.
std::vector<Index> number_scores(const Vector& class_weights, bool has_reference) {
    std::vector<Index> score_of;
    Index next = has_reference ? -1 : 0;
    for (const double weight : class_weights) score_of.push_back(weight > 0 ? next++ : -1);
    return score_of;
}

}  // namespace

void LogisticSolution::serialize(Archive& archive) {
    archive("model", model);
    archive("kept", kept);
    archive("deviance", deviance);
    archive("null_deviance", null_deviance);
    archive("separated", separated);
    archive("diverging", diverging);
}

LogisticSolution fit_logistic(Context& context, const Table& terms,
                              const LogisticRegression::Options& options) {
    const Communicator& ranks = terms.communicator();
    const Index classes = terms.schema().classes();
    const Index p = terms.columns();
    LogisticState state;
    Loop loop(context, "step", state, options.max_iter, Progress::Length::at_most);
    const bool is_new = !state.factor;
    if (is_new) {
        state.class_weights = reduce(terms, classes, [](const Block& block, Partial weights) {
            for (Index i = 0; i < block.rows(); ++i)
                weights[static_cast<Index>(block.target[i])] += block.weight(i);
        });
    }
    const bool has_reference = classes <= 2 || options.ridge == 0;
    const std::vector<Index> score_of = number_scores(state.class_weights, has_reference);
    const Index scores = 1 + std::ranges::max(score_of);
    const Thinning sample = takes_newton_steps(p, scores)
                                ? hessian_sample(terms, scores, context.random.stream("hessian"))
                                : Thinning();
    if (is_new) {
        if (takes_newton_steps(p, scores)) {
            state.factor = factor_of_sample(terms, sample, options.no_intercept);
            state.samples = state.factor.has_value();
        } else if (options.ridge > 0) {
            state.factor = rough_ridge_factor(terms, options.ridge / most_curvature);
            state.factor_has_ridge = state.factor.has_value();
        }
        if (!state.factor) state.factor = factors_of(terms).front();
    }
    Vector means(p);
    for (Index j = 0; j < p && !options.no_intercept; ++j) means[j] = state.factor->mean(j);
    const Likelihood likelihood(terms, score_of, means, options.ridge, has_reference);

    std::optional<LogisticSolver> solver;
    NextPass next = ranks.from_root([&] {
        solver.emplace(terms, state, options, score_of);
        if (is_new) state.minimizer = solver->start(state.class_weights);
        return scores == 0 ? NextPass{.settled = true} : solver->next_pass(state);
    });
    while (!next.settled && next.steps < options.max_iter) {
        Likelihood::Derivatives found = likelihood.at(
            next.point, next.samples ? sample : Thinning{takes_newton_steps(p, scores) ? 1 : 0});
        next = ranks.from_root([&] {
            solver->advance(std::move(found), state);
            return solver->next_pass(state);
        });
        if (next.settled) loop.mark_last();
        loop.step(next.steps, fmt::format("deviance {:.8g}", state.deviance));
    }

    if (scores > 0 && gets_standard_errors(p, scores) && !next.knows_hessian &&
        !context.only_predicts) {
        Matrix hessian = likelihood.at(next.point, {}).hessian;
        if (solver) solver->set_hessian(std::move(hessian));
    }
    LogisticSolution solution =
        ranks.from_root([&] { return solver->finish(state, classes - (has_reference ? 1 : 0)); });
    solution.iterations = next.steps;
    solution.converged = next.settled;
    return solution;
}

Index logistic_bytes(const Table& table, Index terms) {
    const Index scores = table.schema().classes();
    const Index parameters = scores * (1 + terms);
    const bool with_hessian = gets_standard_errors(terms, std::max<Index>(1, scores - 1));
    const Index partial =
        std::max(Factor::size_for(terms), Likelihood::partial_size(terms, scores, with_hessian));
    const Index block = table.partition().block_rows() * (2 * scores + (with_hessian ? terms : 0));
    return reduction_bytes(table, partial) +
           std::max(factoring_bytes(table, terms), scatter_moving_bytes(table, terms)) +
           8 * (4 * terms * terms + (with_hessian ? 5 * parameters * parameters : 0) +
                (2 * remembered_steps + 10) * parameters + table.team().threads() * block);
}

}  // namespace shoal::linear
