#include "methods/linear/factor.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "algebra/dense.hpp"
#include "algebra/triangular.hpp"
#include "kernels/algebra/householder.hpp"
#include "kernels/algebra/triangle.hpp"
#include "learn/memory_plan.hpp"
#include "methods/linear/scatter_factor.hpp"
#include "table/rows/coarse_table.hpp"
#include "table/rows/dealing.hpp"

namespace shoal::linear {
namespace {

/// From here on, a triangle is too large for the fastest cache, and its merges are slow.
constexpr Index many_terms = 190;

/// Merging two triangles costs as much as a third as many rows as there are terms.
Index factor_leaf_rows(Index terms, Index parts) {
    return terms >= many_terms ? parts * terms : 0;
}

/// Collective. Only a block's owner in `source` can find its parts, so it sends them along.
FindParts parts_in(const CoarseTable& table, const Table& source, const FindParts& find_parts) {
    if (!find_parts || table.partition().leaves() == source.partition().leaves()) return find_parts;
    std::vector<std::int32_t> found(source.partition().my_rows().size());
    for_each_block(source, [&](const Block& block) {
        find_parts(block, &found[source.partition().local_offset(block.number)]);
    });
    std::vector<std::int32_t> own(table.partition().my_rows().size());
    move_to_owners(table.communicator(), table.partition(), source.partition().my_rows(),
                   std::as_bytes(std::span(found)), sizeof(std::int32_t), own.data());
    return [own = std::move(own), &table](const Block& block, std::int32_t* parts) {
        std::copy_n(&own[table.partition().local_offset(block.number)], block.rows(), parts);
    };
}

std::vector<Factor> factors_by_qr(const Table& table, Index parts, const FindParts& find_parts) {
    const Index p = table.columns();
    const Index size = Factor::size_for(p);
    const auto accumulate = [&](const Block& block, Partial triangles) {
        for_each_part(block, parts, find_parts, [&](Index part, auto members) {
            kernels::add_to_triangle({block.features, block.target, block.weights, members},
                                     &triangles[part * size]);
        });
    };
    const auto merge = [&](Partial triangles, std::span<const double> more) {
        for (Index at = 0; at < parts * size; at += size) {
            if (more[at] != 0) kernels::merge_triangles(p + 2, &triangles[at], &more[at]);
        }
    };
    const Vector all = reduce(table, parts * size, accumulate, merge);
    std::vector<Factor> factors;
    for (Index part = 0; part < parts; ++part)
        factors.emplace_back(p, std::span(all).subspan(part * size, size));
    return factors;
}

}  // namespace

Factor::Factor(Index terms, std::span<const double> values)
    : terms_(terms), values_(values.begin(), values.end()) {
    values_.resize(size_for(terms));
}

double Factor::operator()(Index i, Index j) const {
    return values_[kernels::triangle_row(terms_ + 2, i) + j];
}

double& Factor::at(Index i, Index j) {
    return values_[kernels::triangle_row(terms_ + 2, i) + j];
}

Vector Factor::squares(bool centred) const {
    Vector sums(terms_ + 1);
    for (Index i = centred ? 1 : 0; i < terms_ + 2; ++i) {
        const double* row = &values_[kernels::triangle_row(terms_ + 2, i)];
        for (Index j = std::max<Index>(i, 1); j < terms_ + 2; ++j) sums[j - 1] += row[j] * row[j];
    }
    return sums;
}

double Factor::rss(double intercept, std::span<const double> coefficients) const {
    Vector v{intercept};
    v.insert(v.end(), coefficients.begin(), coefficients.end());
    v.push_back(-1);
    double sum = 0;
    for (Index i = 0; i < terms_ + 2; ++i) {
        const double residual =
            kernels::dot(&values_[kernels::triangle_row(terms_ + 2, i) + i], &v[i], terms_ + 2 - i);
        sum += residual * residual;
    }
    return sum;
}

void Factor::merge(const Factor& other) {
    kernels::merge_triangles(terms_ + 2, values_.data(), other.values_.data());
}

void Factor::add_ridge(double penalty) {
    Factor rows(terms_);
    for (Index j = 1; j <= terms_; ++j) rows.at(j, j) = std::sqrt(penalty);
    merge(rows);
}

void Factor::remove(Index term) {
    const Index order = terms_ + 2;
    const Index own = 1 + term;
    for (Index i = 0; i <= own; ++i) at(i, own) = 0;
    // Givens rotations move the rest of the term's row into the later rows, so that R stays the
    // factor of the remaining columns.
    for (Index j = own + 1; j < order; ++j) {
        if (at(own, j) == 0) continue;
        const double length = std::hypot(at(j, j), at(own, j));
        const double cosine = at(j, j) / length;
        const double sine = at(own, j) / length;
        double* const upper = &at(j, j);
        double* const lower = &at(own, j);
        for (Index k = 0; k < order - j; ++k) {
            const double old = upper[k];
            upper[k] = cosine * old + sine * lower[k];
            lower[k] = cosine * lower[k] - sine * old;
        }
        at(own, j) = 0;
    }
}

void Factor::serialize(Archive& archive) {
    archive("terms", terms_);
    archive("values", values_);
}

void for_each_part(const Block& block, Index parts, const FindParts& find_parts,
                   const std::function<void(Index part, std::span<const std::int32_t>)>& use) {
    const Scratch<std::int32_t> part_of(block.rows(), 0);
    if (find_parts) find_parts(block, part_of.data());
    std::vector<Index> ends(parts + 1);
    for (const Index part : part_of.first(block.rows())) ++ends[part + 1];
    std::partial_sum(ends.begin(), ends.end(), ends.begin());
    const Scratch<std::int32_t> by_part(block.rows());
    for (std::int32_t i = 0; i < block.rows(); ++i) by_part[ends[part_of[i]]++] = i;
    for (Index part = 0, begin = 0; part < parts; begin = ends[part++])
        use(part, by_part.first(ends[part]).subspan(begin));
}

std::vector<Factor> factors_of(const Table& source, Index parts, const FindParts& find_parts) {
    const Index p = source.columns();
    const CoarseTable table(source, factor_leaf_rows(p, parts));
    const FindParts find = parts_in(table, source, find_parts);
    std::vector<Factor> factors;
    if (p >= many_terms && table.rows() >= parts * p)
        factors = factors_by_scatter(table, parts, find);
    if (factors.empty()) factors = factors_by_qr(table, parts, find);

    double weight = 0;
    for (const Factor& factor : factors) {
        weight += factor.weight();
        const Vector squares = factor.squares(false);
        for (Index j = 0; j <= p; ++j) {
            if (std::isfinite(squares[j] * static_cast<double>(parts))) continue;
            throw input_error(fmt::format(
                "the values of column {} are so large that their squares overflow. Rescale it",
                j < p ? table.schema().features[j].name : table.schema().target->name));
        }
    }
    if (weight == 0) throw input_error("no row has a weight above zero");
    return factors;
}

Index factoring_bytes(const Table& table, Index terms) {
    return CoarseTable::bytes_for(table, factor_leaf_rows(terms, 1), terms);
}

std::function<Index(Index, Index)> fold_factors_bytes(const Table& table, Index terms) {
    return [terms, partial_bytes = reduction_bytes(table, 1), partition = table.partition(),
            block_bytes = CoarseTable::block_bytes(table, terms)](Index folds,
                                                                  Index candidates) -> Index {
        const Index size = Factor::size_for(terms);
        if ((folds + 1) * std::max(size, candidates * terms) > most_shortcut_values) return 0;
        return folds * (size * partial_bytes + 3 * 8 * candidates * (2 + terms)) +
               CoarseTable::most_moved_blocks(partition, factor_leaf_rows(terms, folds + 1)) *
                   block_bytes;
    };
}

LeastSquares::LeastSquares(Factor factor, double ridge, Precision precision, bool no_intercept) {
    const Index p = factor.terms();
    if (factor.weight() == 0) throw input_error("no row has a weight above zero");
    const double rounding = precision == Precision::float32 && ridge == 0 ? 0x1p-22 : 0x1p-37;
    const Vector squares = factor.squares(false);
    for (Index j = 0; j < p; ++j) means.push_back(no_intercept ? 0 : factor.mean(j));
    if (no_intercept) factor.remove(-1);
    if (ridge > 0) factor.add_ridge(ridge);
    for (Index j = 0; j < p; ++j) {
        if (std::abs(factor(1 + j, 1 + j)) > rounding * std::sqrt(squares[j])) {
            kept.push_back(j);
        } else {
            factor.remove(j);
        }
    }
    r = Matrix(std::ssize(kept), std::ssize(kept));
    Vector projections(kept.size());
    for (Index a = 0; a < r.rows(); ++a) {
        for (Index b = a; b < r.rows(); ++b) r(a, b) = factor(1 + kept[a], 1 + kept[b]);
        projections[a] = factor(1 + kept[a], 1 + p);
    }
    coefficients = spread(solve_upper(r, projections));
    if (!no_intercept)
        intercept = factor.mean(p) - kernels::dot(means.data(), coefficients.data(), p);
}

Vector LeastSquares::spread(const Vector& on_kept) const {
    Vector all(means.size());
    for (std::size_t a = 0; a < kept.size(); ++a) all[kept[a]] = on_kept[a];
    return all;
}

Matrix LeastSquares::inverse() const {
    Matrix all(std::ssize(means), r.rows());
    if (r.empty()) return all;
    const Matrix on_kept = transposed(inverse_of_lower(transposed(r)));
    for (Index a = 0; a < r.rows(); ++a) all.set_row(kept[a], on_kept.row(a));
    return all;
}

}  // namespace shoal::linear
