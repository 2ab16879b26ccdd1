#include "algebra/symmetric_eigen.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "algebra/dense.hpp"
#include "core/ordered_bits.hpp"
#include "kernels/algebra/householder.hpp"
#include "parallel/shares.hpp"
#include "shoal/core/random.hpp"

namespace shoal {
namespace {

Vector packed_lower(const Matrix& whole) {
    Vector packed;
    for (Index i = 0; i < whole.rows(); ++i)
        packed.insert(packed.end(), whole.row(i).begin(), whole.row(i).begin() + i + 1);
    return packed;
}

using kernels::add_scaled;
using kernels::dot;

constexpr double epsilon = std::numeric_limits<double>::epsilon();

/// T - shift I for a tridiagonal T, factored by Gaussian elimination with row exchanges. A zero
/// pivot becomes a tiny one: inverse iteration wants the solution to blow up, but not to overflow.
class ShiftedTridiagonal {
public:
    ShiftedTridiagonal(const Vector& diagonal, const Vector& off_diagonal, double shift,
                       double tiny)
        : steps_(diagonal.size()) {
        const Index n = std::ssize(diagonal);
        const auto off = [&](Index i) { return i + 1 < n ? off_diagonal[i] : 0.0; };
        double head = diagonal[0] - shift;
        double next = off(0);
        for (Index i = 0; i < n; ++i) {
            Step& step = steps_[i];
            const double below = i + 1 < n ? diagonal[i + 1] - shift : 0.0;
            step.exchange = std::abs(off(i)) > std::max(std::abs(head), tiny);
            if (step.exchange) {
                step = {off(i), below, off(i + 1), head / off(i), true};
                head = next - step.factor * below;
                next = -step.factor * off(i + 1);
            } else {
                const double pivot = std::abs(head) < tiny ? std::copysign(tiny, head) : head;
                step = {pivot, next, 0, off(i) / pivot, false};
                head = below - step.factor * next;
                next = off(i + 1);
            }
        }
    }

    void solve(std::span<double> x) const {
        const Index n = std::ssize(x);
        for (Index i = 0; i + 1 < n; ++i) {
            if (steps_[i].exchange) std::swap(x[i], x[i + 1]);
            x[i + 1] -= steps_[i].factor * x[i];
        }
        for (Index i = n - 1; i >= 0; --i) {
            if (i + 1 < n) x[i] -= steps_[i].first_above * x[i + 1];
            if (i + 2 < n) x[i] -= steps_[i].second_above * x[i + 2];
            x[i] /= steps_[i].pivot;
        }
    }

private:
    struct Step {
        double pivot;
        double first_above;
        double second_above;
        double factor;
        bool exchange;
    };
    std::vector<Step> steps_;
};

/// No eigenvalue of a tridiagonal matrix is larger in size (Gershgorin).
double largest_row_sum(const Vector& diagonal, const Vector& off_diagonal) {
    double largest = 0;
    for (std::size_t i = 0; i < diagonal.size(); ++i) {
        const double before = i > 0 ? std::abs(off_diagonal[i - 1]) : 0;
        const double after = i < off_diagonal.size() ? std::abs(off_diagonal[i]) : 0;
        largest = std::max(largest, before + std::abs(diagonal[i]) + after);
    }
    return largest;
}

/// The largest eigenvalues of a tridiagonal matrix: T - shift I has a positive pivot for each one
/// above the shift. Bisecting the bits keeps the digits of a small value beside a huge one. The
/// searches go in step, so that their divisions overlap.
Vector leading_values(const Vector& diagonal, const Vector& off_diagonal, Index count) {
    const double bound = 2 * largest_row_sum(diagonal, off_diagonal);
    std::vector<Index> low(count, ordered_bits(-bound));
    std::vector<Index> high(count, ordered_bits(bound));
    Vector shifts(count);
    for (int round = 0; round < 64; ++round) {
        for (Index k = 0; k < count; ++k)
            shifts[k] = from_ordered_bits(std::midpoint(low[k], high[k]));
        Vector pivots(count, 1.0);
        std::vector<Index> above(count);
        for (std::size_t i = 0; i < diagonal.size(); ++i) {
            const double square = i > 0 ? off_diagonal[i - 1] * off_diagonal[i - 1] : 0;
            for (Index k = 0; k < count; ++k) {
                const double pivot = diagonal[i] - shifts[k] - square / pivots[k];
                pivots[k] = pivot == 0 ? std::numeric_limits<double>::min() : pivot;
                above[k] += pivot >= 0 ? 1 : 0;
            }
        }
        for (Index k = 0; k < count; ++k)
            (above[k] > k ? low : high)[k] = std::midpoint(low[k], high[k]);
    }
    return shifts;
}

/// Makes row `i` a unit vector at right angles to the rows before it, from `first` on.
void orthonormalize_row(Matrix& vectors, Index i, Index first) {
    const Index n = vectors.columns();
    double* x = vectors.row(i).data();
    for (int sweep = 0; sweep < 2; ++sweep) {
        for (Index j = first; j < i; ++j) {
            const double* earlier = vectors.row(j).data();
            add_scaled(-dot(earlier, x, n), earlier, x, n);
        }
        const double length = std::sqrt(dot(x, x, n));
        for (double& value : vectors.row(i)) value /= length;
    }
}

/// Eigenvectors of a tridiagonal matrix, given its eigenvalues, largest first.
Matrix inverse_iteration(const Vector& diagonal, const Vector& off_diagonal, const Vector& values,
                         double norm) {
    const double tiny = epsilon * norm;
    Matrix vectors(std::ssize(values), std::ssize(diagonal));
    double shift = std::numeric_limits<double>::infinity();
    Index first_close = 0;
    for (Index i = 0; i < vectors.rows(); ++i) {
        // Equal eigenvalues get distinct shifts, so that their vectors do not all turn out alike.
        shift = std::min(values[i], shift - 4 * tiny);
        const ShiftedTridiagonal system(diagonal, off_diagonal, shift, tiny);
        Random(0).stream(i).fill_normal(vectors.row(i));
        // A solve shrinks the parts along the vectors of distant eigenvalues by ten digits, so only
        // the last round needs to look at those.
        while (values[first_close] - values[i] > 1e-6 * norm) ++first_close;
        for (int round = 0; round < 4; ++round) {
            system.solve(vectors.row(i));
            orthonormalize_row(vectors, i, round < 3 ? first_close : 0);
        }
    }
    return vectors;
}

/// The largest entry of T x - value x. NaN counts as large.
double largest_residual(const Vector& diagonal, const Vector& off_diagonal, double value,
                        std::span<const double> x) {
    double largest = 0;
    for (std::size_t i = 0; i < x.size(); ++i) {
        const double before = i > 0 ? off_diagonal[i - 1] * x[i - 1] : 0;
        const double after = i + 1 < x.size() ? off_diagonal[i] * x[i + 1] : 0;
        const double residual = std::abs(before + (diagonal[i] - value) * x[i] + after);
        if (std::isnan(residual)) return HUGE_VAL;
        largest = std::max(largest, residual);
    }
    return largest;
}

}  // namespace

Matrix tridiagonal_eigenvectors(const Vector& diagonal, const Vector& off_diagonal,
                                const Vector& values) {
    const Index order = std::ssize(diagonal);
    const Index count = std::ssize(values);
    const double norm = largest_row_sum(diagonal, off_diagonal);
    // Eigen's QR iteration finds all vectors, in about 6 n^3 operations. Inverse iteration spends
    // up to 16 n count^2 on keeping its vectors apart. Up to a third of the order that is at most
    // 2 n^3, and at an order of 64 either takes under a millisecond.
    if (order > 64 && 3 * count <= order && norm > 0) {
        Matrix vectors = inverse_iteration(diagonal, off_diagonal, values, norm);
        // A backward stable method leaves a small multiple of n roundings of the norm.
        const double allowed = 16 * static_cast<double>(order) * epsilon * norm;
        Index sound = 0;
        while (sound < count && largest_residual(diagonal, off_diagonal, values[sound],
                                                 vectors.row(sound)) <= allowed)
            ++sound;
        if (sound == count) return vectors;
    }
    Matrix vectors = tridiagonal_eigen(diagonal, off_diagonal, Want::vectors).vectors;
    vectors.keep_rows(count);
    return vectors;
}

SymmetricEigen::SymmetricEigen(const Matrix& whole)
    : SymmetricEigen(packed_lower(whole), whole.rows()) {}

SymmetricEigen::SymmetricEigen(Vector packed, Index order, std::optional<Index> wanted,
                               const Team* team)
    : order_(order), team_(team) {
    double largest = 0;
    for (const double entry : packed) largest = std::max(largest, std::abs(entry));
    if (largest > 0) scale_ = std::ldexp(1.0, std::ilogb(largest));
    for (double& entry : packed) entry /= scale_;
    form_ = Tridiagonal::of(std::move(packed), order, team);
    const Index count = wanted.value_or(order);
    // Bisection takes 64 n divisions for each value, which overlap. QR iteration takes a few n^2
    // rotations for all values, each with a root and a division that wait for the one before.
    // So bisection is for a small share of the values.
    values_ = decided([&] {
        return 12 * count <= order
                   ? leading_values(form_.diagonal, form_.off_diagonal, count)
                   : tridiagonal_eigen(form_.diagonal, form_.off_diagonal, Want::values).values;
    });
    values_.resize(count);
    for (double& value : values_) value *= scale_;
}

Matrix SymmetricEigen::tridiagonal_vectors(Index count) const {
    Vector wanted(values_.begin(), values_.begin() + count);
    for (double& value : wanted) value /= scale_;
    return tridiagonal_eigenvectors(form_.diagonal, form_.off_diagonal, wanted);
}

Matrix SymmetricEigen::vectors(Index count) const {
    Matrix vectors = decided([&] { return tridiagonal_vectors(count); });
    if (team_ == nullptr) {
        form_.reflect_back(vectors, {0, count});
        return vectors;
    }
    const Range mine = team_->communicator().share_of(count);
    team_->run_all(team_->threads(), [&](Index thread) {
        const Range own = even_share(thread, team_->threads(), mine.size());
        form_.reflect_back(vectors, {mine.begin + own.begin, mine.begin + own.end});
    });
    const auto own = vectors.values().subspan(mine.begin * order_, mine.size() * order_);
    return {count, order_,
            team_->communicator().concatenate_values(Vector(own.begin(), own.end()))};
}

Eigenpairs leading_directions(const Matrix& a, Index count) {
    const bool is_wide = a.columns() > a.rows();
    const SymmetricEigen eigen(is_wide ? product_in_lanes(a, transposed(a))
                                       : product_in_lanes(transposed(a), a));
    const Matrix vectors = eigen.vectors(count);
    return {eigen.values(), is_wide ? orthonormal_rows(product(vectors, a)) : vectors};
}

}  // namespace shoal
