#include "algebra/tridiagonal.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/algebra/householder.hpp"
#include "kernels/algebra/scatter.hpp"

namespace shoal {
namespace {

using kernels::Sweep;

/// Below this order, communication costs more than sharing a sweep saves.
constexpr Index least_shared_order = 448;

/// A shared sweep does twice the arithmetic, so it takes this many cores to gain.
constexpr Index fewest_sharing_cores = 4;

/// Householder sweeps shared among ranks. The bands are dealt round-robin, and a rank updates both
/// the rows and the columns of its bands. It can then compute their entries of y alone, so no sum
/// crosses ranks and the bits do not depend on the number of ranks.
class SharedSweeps {
public:
    SharedSweeps(const Team& team, Vector& packed, Index order)
        : team_(team), ranks_(team.communicator()), packed_(packed) {
        for (Index band = ranks_.rank(); band * Sweep::band < order; band += ranks_.size()) {
            Vector& columns = columns_.emplace_back();
            for (Index i = (band + 1) * Sweep::band; i < order; ++i) {
                const double* entries = &packed[kernels::packed_size(i) + band * Sweep::band];
                columns.insert(columns.end(), entries, entries + Sweep::band);
            }
        }
    }

    /// Collective. Gives every rank y, and the last of the swept rows, which is reflected next.
    void run(const Sweep& sweep, double* y) {
        constexpr Index length = 2 * Sweep::band;  // a band's entries of y and of the last row
        const Index last = sweep.order - 1;
        double* const last_row = &packed_[kernels::packed_size(last)];
        starts_.assign(1, 0);
        for (int rank = 0; rank < ranks_.size(); ++rank)
            starts_.push_back(starts_.back() + length * bands_of(rank, sweep.bands()));

        mine_.resize(length * bands_of(ranks_.rank(), sweep.bands()));
        team_.run_all(std::ssize(mine_) / length, [&](Index at) {
            const Index band = ranks_.rank() + at * ranks_.size();
            const Index first = band * Sweep::band;
            kernels::update_and_multiply_band(sweep, band, packed_.data(), columns_[at].data(),
                                              &mine_[at * length]);
            const double* entries = last < first + Sweep::band
                                        ? last_row + first
                                        : &columns_[at][(last - first - Sweep::band) * Sweep::band];
            std::copy_n(entries, std::min(Sweep::band, sweep.order - first),
                        &mine_[at * length + Sweep::band]);
        });
        all_.resize(starts_.back());
        ranks_.gather_runs(mine_, all_, starts_, Team::Receivers::all);

        for (Index band = 0; band < sweep.bands(); ++band) {
            const double* own =
                &all_[starts_[band % ranks_.size()] + band / ranks_.size() * length];
            const Index first = band * Sweep::band;
            const Index count = std::min(Sweep::band, sweep.order - first);
            std::copy_n(own, count, y + first);
            std::copy_n(own + Sweep::band, count, last_row + first);
        }
    }

    /// Collective. Brings the first `order` rows up to date on every rank. `order` must be a
    /// multiple of `Sweep::band`.
    void share_rows(Index order) {
        const auto for_each_band = [&](int rank, auto use) {
            for (Index band = rank; band * Sweep::band < order; band += ranks_.size()) {
                use(std::span(packed_)
                        .first(kernels::packed_size((band + 1) * Sweep::band))
                        .subspan(kernels::packed_size(band * Sweep::band)));
            }
        };
        Vector rows;
        for_each_band(ranks_.rank(), [&](std::span<double> entries) {
            rows.insert(rows.end(), entries.begin(), entries.end());
        });
        rows = ranks_.concatenate_values(rows);
        const double* next = rows.data();
        for (int rank = 0; rank < ranks_.size(); ++rank) {
            for_each_band(rank, [&](std::span<double> entries) {
                std::copy_n(next, entries.size(), entries.begin());
                next += entries.size();
            });
        }
    }

private:
    Index bands_of(int rank, Index bands) const {
        return (bands + ranks_.size() - 1 - rank) / ranks_.size();
    }

    const Team& team_;
    const Communicator& ranks_;
    Vector& packed_;
    std::vector<Vector> columns_;  // for each own band, its columns below its rows
    std::vector<Index> starts_;
    Vector mine_;
    Vector all_;
};

/// Overwrites a row's entries left of the diagonal with the Householder vector v that zeroes all of
/// them but the last. Returns the value of that last entry after the reflection.
double make_reflector(double* v, Index length) {
    const double last = v[length - 1];
    const double rest = kernels::dot(v, v, length - 1);
    if (rest < 0x1p-500) {
        std::fill_n(v, length, 0.0);
        return last;
    }
    const double norm = std::copysign(std::sqrt(rest + last * last), last);
    v[length - 1] += norm;
    const double to_root_two = 1 / std::sqrt(norm * v[length - 1]);
    for (Index j = 0; j < length; ++j) v[j] *= to_root_two;
    return -norm;
}

}  // namespace

int Tridiagonal::useful_ranks(const Team& team, Index order) {
    const Index ranks = std::min<Index>(team.communicator().size(), order / (4 * Sweep::band));
    return order > least_shared_order && ranks >= fewest_sharing_cores ? static_cast<int>(ranks)
                                                                       : 1;
}

Tridiagonal Tridiagonal::of(Vector packed, Index order, const Team* team) {
    static_assert(least_shared_order % Sweep::band == 0);
    using kernels::add_scaled;
    Tridiagonal result{Vector(order), Vector(order - 1), std::move(packed)};
    std::optional<SharedSweeps> shared;
    if (team != nullptr && order > least_shared_order &&
        (team->communicator().size() > 1 || team->threads() >= fewest_sharing_cores))
        shared.emplace(*team, result.reflectors, order);

    // From the last row up, a reflection clears all of a row but the entry beside the diagonal. Its
    // effect on the rows above, A -= u w' + w u', is put off until the next sweep over them.
    Vector u(order);
    Vector w(order);
    Vector y(order);
    for (Index i = order - 1; i >= 0; --i) {
        double* v = result.reflectors.data() + kernels::packed_size(i);
        add_scaled(-u[i], w.data(), v, i + 1);
        add_scaled(-w[i], u.data(), v, i + 1);
        result.diagonal[i] = v[i];
        if (i == 0) break;
        result.off_diagonal[i - 1] = make_reflector(v, i);

        const Sweep sweep{i, u.data(), w.data(), v};
        if (shared && i == least_shared_order) {
            shared->share_rows(i);
            shared.reset();
        }
        shared ? shared->run(sweep, y.data())
               : kernels::update_and_multiply(sweep, result.reflectors.data(), y.data());
        add_scaled(-kernels::dot(v, y.data(), i) / 2, v, y.data(), i);
        std::copy_n(v, i, u.begin());
        w.swap(y);
    }
    return result;
}

void Tridiagonal::reflect_back(Matrix& vectors, Range rows) const {
    const Index order = std::ssize(diagonal);
    const Index together = std::max<Index>(8, (Index{1} << 15) / order);  // they stay in the cache
    for (Index first = rows.begin; first < rows.end; first += together) {
        for (Index i = 1; i < order; ++i) {
            const double* v = reflectors.data() + kernels::packed_size(i);
            for (Index row = first; row < std::min(rows.end, first + together); ++row) {
                double* x = vectors.row(row).data();
                kernels::add_scaled(-kernels::dot(v, x, i), v, x, i);
            }
        }
    }
}

}  // namespace shoal
