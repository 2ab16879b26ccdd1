#include "algebra/triangular.hpp"

#include "kernels/algebra/householder.hpp"

namespace shoal {

Vector solve_upper(const Matrix& r, Vector b) {
    const Index n = std::ssize(b);
    for (Index i = n - 1; i >= 0; --i)
        b[i] =
            (b[i] - kernels::dot(r.row(i).data() + i + 1, b.data() + i + 1, n - i - 1)) / r(i, i);
    return b;
}

Vector solve_normal(const Matrix& r, Vector b) {
    const Index n = std::ssize(b);
    for (Index i = 0; i < n; ++i) {
        b[i] /= r(i, i);
        kernels::add_scaled(-b[i], r.row(i).data() + i + 1, b.data() + i + 1, n - i - 1);
    }
    return solve_upper(r, std::move(b));
}

}  // namespace shoal
