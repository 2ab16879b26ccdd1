#include "methods/spline/smoother.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace shoal::spline {

void IntervalSums::add(double t, double y, double weight, double* sums) {
    double term = weight;
    for (Index k = 0; k < products; ++k, term *= t) {
        sums[powers + k] += term;
        if (k < squares - products) sums[products + k] += term * y;
    }
    sums[squares] += weight * y * y;
}

/// Row k has the coefficient of t^k in each of the interval's four B-splines, by de Boor's
/// recursion.
std::array<Smoother::Four, 4> Smoother::cubics_of(Index interval) const {
    const auto knot = [&](Index i) {
        return knots_[std::clamp<Index>(i, 0, std::ssize(knots_) - 1)] - knots_[interval];
    };
    const double width = knot(interval + 1);
    std::array<Four, 4> splines{{{1}}};  // each as a polynomial
    for (Index degree = 1; degree <= 3; ++degree) {
        std::array<Four, 4> raised{};
        for (Index s = 0; s < degree; ++s) {
            const double from = knot(interval + s + 1 - degree);
            const double to = knot(interval + s + 1);
            for (Index k = 0; k < degree; ++k) {
                const double share = splines[s][k] / (to - from);
                raised[s][k] += share * to;
                raised[s][k + 1] -= share * width;
                raised[s + 1][k] -= share * from;
                raised[s + 1][k + 1] += share * width;
            }
        }
        splines = raised;
    }
    std::array<Four, 4> by_power{};
    for (Index i = 0; i < 16; ++i) by_power[i / 4][i % 4] = splines[i % 4][i / 4];
    return by_power;
}

/// The Cholesky factor of the interval's moments gives up to four equations that stand for all its
/// rows.
void Smoother::add_data(Index interval, const std::array<Four, 4>& cubics, const double* sums) {
    std::array<std::array<double, 5>, 4> rest{};
    for (Index a = 0; a < 4; ++a)
        rest[a] = {sums[a], sums[a + 1], sums[a + 2], sums[a + 3],
                   sums[IntervalSums::products + a]};
    double squares = sums[IntervalSums::squares];
    for (Index a = 0; a < 4 && rest[a][a] > 1e-10 * sums[2 * a]; ++a) {
        const double root = std::sqrt(rest[a][a]);
        Equation equation{interval, {}, rest[a][4] / root, false};
        for (Index b = a; b < 4; ++b) {
            for (Index s = 0; s < 4; ++s) equation.entries[s] += rest[a][b] / root * cubics[b][s];
            for (Index c = b; c < 5 && b > a; ++c)
                rest[b][c] -= rest[a][b] / rest[a][a] * rest[a][c];
        }
        squares -= equation.value * equation.value;
        equations_.push_back(equation);
    }
    unexplained_ += std::max(squares, 0.0);
}

Smoother::Smoother(Vector knots, std::span<const double> sums) : knots_(std::move(knots)) {
    const Index last = std::ssize(knots_) - 2;
    for (Index i = 0; i <= last; ++i) {
        const std::array<Four, 4> cubics = cubics_of(i);
        add_data(i, cubics, &sums[i * IntervalSums::size]);
        // The second derivative is linear on an interval, so its integrated square is a sum of two
        // squares, one from its mean and one from its slope. Each becomes a penalty equation.
        const double unit = std::pow(knots_[i + 1] - knots_[i], -1.5);
        Equation mean{.first = i, .is_penalty = true};
        Equation slope = mean;
        for (Index s = 0; s < 4; ++s) {
            mean.entries[s] = unit * (2 * cubics[2][s] + 3 * cubics[3][s]);
            slope.entries[s] = unit * std::sqrt(3.0) * cubics[3][s];
        }
        equations_.insert(equations_.end(), {mean, slope});
    }
    add_data(last, {{{0, 0, 0, 1}}}, &sums[(last + 1) * IntervalSums::size]);
}

/// The trace of the hat matrix, from the band of the inverse of R'R (Takahashi's recursion).
double Smoother::trace_of(const std::vector<Four>& triangle) const {
    const Index order = std::ssize(triangle);
    std::vector<std::array<long double, 4>> band(order + 3);
    const auto inverse = [&](Index i, Index j) { return band[std::min(i, j)][std::abs(i - j)]; };
    for (Index i = order - 1; i >= 0; --i) {
        for (Index k = 3; k >= 0; --k) {
            long double sum = k == 0 ? 1.0L / triangle[i][0] : 0;
            for (Index s = 1; s < 4; ++s) sum -= triangle[i][s] * inverse(i + s, i + k);
            band[i][k] = sum / triangle[i][0];
        }
    }
    long double trace = 0;
    for (const Equation& equation : equations_) {
        for (Index i = 0; i < 16 && !equation.is_penalty; ++i)
            trace += equation.entries[i / 4] *
                     inverse(equation.first + i / 4, equation.first + i % 4) *
                     equation.entries[i % 4];
    }
    return static_cast<double>(trace);
}

Smoother::Fit Smoother::fit(double penalty) const {
    const Index order = std::ssize(knots_) + 2;
    std::vector<Four> triangle(order);  // each row from its diagonal on
    Vector solution(order + 3);
    for (Equation equation : equations_) {
        Four& row = equation.entries;
        for (double& entry : row) entry *= equation.is_penalty ? std::sqrt(penalty) : 1;
        for (Index i = equation.first; i < equation.first + 4;
             ++i, row = {row[1], row[2], row[3], 0}) {
            if (row[0] == 0) continue;
            const double length = std::hypot(triangle[i][0], row[0]);
            const auto rotate = [cos = triangle[i][0] / length, sin = row[0] / length](
                                    double& kept, double& rest) {
                rest = cos * rest - sin * std::exchange(kept, cos * kept + sin * rest);
            };
            for (Index s = 0; s < 4; ++s) rotate(triangle[i][s], row[s]);
            rotate(solution[i], equation.value);
        }
    }
    for (Index i = order - 1; i >= 0; --i)
        solution[i] = (solution[i] - std::inner_product(triangle[i].begin() + 1, triangle[i].end(),
                                                        &solution[i + 1], 0.0)) /
                      triangle[i][0];

    double rss = unexplained_;
    for (const Equation& equation : equations_) {
        const double miss =
            equation.value - std::inner_product(equation.entries.begin(), equation.entries.end(),
                                                &solution[equation.first], 0.0);
        rss += equation.is_penalty ? 0 : miss * miss;
    }
    return {std::move(solution), trace_of(triangle), rss};
}

SmoothingSpline::Model Smoother::curve_of(const Fit& fit) const {
    SmoothingSpline::Model model{knots_};
    const Index last = std::ssize(knots_) - 2;
    for (Index i = 0; i <= last; ++i) {
        const std::array<Four, 4> cubics = cubics_of(i);
        Four terms{};
        for (Index k = 0; k < 4; ++k)
            terms[k] =
                std::inner_product(cubics[k].begin(), cubics[k].end(), &fit.coefficients[i], 0.0);
        const double width = knots_[i + 1] - knots_[i];
        model.values.push_back(terms[0]);
        model.slopes.push_back(terms[1] / width);
        if (i < last) continue;
        model.values.push_back(fit.coefficients[i + 3]);
        model.slopes.push_back((terms[1] + 2 * terms[2] + 3 * terms[3]) / width);
    }
    return model;
}

}  // namespace shoal::spline
