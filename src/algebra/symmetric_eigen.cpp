#include "algebra/symmetric_eigen.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "algebra/dense.hpp"
#include "core/ordered_bits.hpp"
#include "kernels/householder.hpp"
#include "kernels/scatter.hpp"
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
using kernels::packed_size;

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

/// Makes row `i` a unit vector at right angles to the rows before it.
void orthonormalize_row(Matrix& vectors, Index i) {
    const Index n = vectors.columns();
    double* x = vectors.row(i).data();
    for (int sweep = 0; sweep < 2; ++sweep) {
        for (Index j = 0; j < i; ++j) {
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
    for (Index i = 0; i < vectors.rows(); ++i) {
        // Equal eigenvalues get distinct shifts, so that their vectors do not all turn out alike.
        shift = std::min(values[i], shift - 4 * tiny);
        const ShiftedTridiagonal system(diagonal, off_diagonal, shift, tiny);
        Random(0).stream(i).fill_normal(vectors.row(i));
        for (int round = 0; round < 4; ++round) {
            system.solve(vectors.row(i));
            orthonormalize_row(vectors, i);
        }
    }
    return vectors;
}

}  // namespace

SymmetricEigen::SymmetricEigen(const Matrix& whole)
    : SymmetricEigen(packed_lower(whole), whole.rows()) {}

SymmetricEigen::SymmetricEigen(Vector packed, Index order, std::optional<Index> wanted)
    : order_(order), reflectors_(std::move(packed)), diagonal_(order), off_diagonal_(order - 1) {
    double largest = 0;
    for (const double entry : reflectors_) largest = std::max(largest, std::abs(entry));
    if (largest > 0) scale_ = std::ldexp(1.0, std::ilogb(largest));
    for (double& entry : reflectors_) entry /= scale_;
    tridiagonalize();
    const Index count = wanted.value_or(order);
    values_ = 12 * count <= order
                  ? leading_values(diagonal_, off_diagonal_, count)
                  : tridiagonal_eigen(diagonal_, off_diagonal_, Want::values).values;
    values_.resize(count);
    for (double& value : values_) value *= scale_;
}

void SymmetricEigen::tridiagonalize() {
    // From the last row up, a reflection clears all of a row but the entry beside the diagonal. Its
    // effect on the rows above, A -= u w' + w u', is put off until the next sweep over them.
    Vector u(order_);
    Vector w(order_);
    Vector y(order_);
    for (Index i = order_ - 1; i >= 0; --i) {
        double* v = reflectors_.data() + packed_size(i);
        add_scaled(-u[i], w.data(), v, i + 1);
        add_scaled(-w[i], u.data(), v, i + 1);
        diagonal_[i] = v[i];
        if (i == 0) break;

        const double last = v[i - 1];
        const double rest = dot(v, v, i - 1);
        if (rest < 0x1p-500) {
            off_diagonal_[i - 1] = last;
            std::fill_n(v, i, 0.0);
        } else {
            const double length = std::copysign(std::sqrt(rest + last * last), last);
            off_diagonal_[i - 1] = -length;
            v[i - 1] += length;
            const double to_root_two = 1 / std::sqrt(length * v[i - 1]);
            for (Index j = 0; j < i; ++j) v[j] *= to_root_two;
        }
        kernels::update_and_multiply(reflectors_.data(), i, u.data(), w.data(), v, y.data());
        add_scaled(-dot(v, y.data(), i) / 2, v, y.data(), i);
        std::copy_n(v, i, u.begin());
        w.swap(y);
    }
}

Matrix SymmetricEigen::vectors(Index count) const {
    Matrix vectors;
    const double norm = largest_row_sum(diagonal_, off_diagonal_);
    if (order_ <= 64 || 3 * count > order_ || norm == 0) {
        vectors = tridiagonal_eigen(diagonal_, off_diagonal_, Want::vectors).vectors;
        vectors.keep_rows(count);
    } else {
        Vector wanted(values_.begin(), values_.begin() + count);
        for (double& value : wanted) value /= scale_;
        vectors = inverse_iteration(diagonal_, off_diagonal_, wanted, norm);
    }
    for (Index i = 1; i < order_; ++i) {
        const double* v = reflectors_.data() + packed_size(i);
        for (Index row = 0; row < count; ++row) {
            double* x = vectors.row(row).data();
            add_scaled(-dot(v, x, i), v, x, i);
        }
    }
    return vectors;
}

Eigenpairs leading_directions(const Matrix& a, Index count) {
    const bool is_wide = a.columns() > a.rows();
    const SymmetricEigen eigen(is_wide ? product_in_lanes(a, transposed(a))
                                       : product_in_lanes(transposed(a), a));
    const Matrix vectors = eigen.vectors(count);
    return {eigen.values(), is_wide ? orthonormal_rows(product(vectors, a)) : vectors};
}

}  // namespace shoal
