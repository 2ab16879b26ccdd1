#pragma once

#include "algebra/quadrature.hpp"
#include "methods/trees/model/tree.hpp"

// Exact SHAP values of one tree.
//
// The players are the input's columns. A coalition's worth for a row is the tree's mean answer when
// the row follows the splits on the coalition's columns, and at any other split goes both ways in
// the shares that the background rows do. On the path to a leaf of value v, let z(j) be the product
// of the shares at the splits on column j, and o(j) be 1 if the row follows all those splits and
// else 0. Shapley's weights are Beta integrals, so the leaf gives column i
//
//     v (o(i) - z(i)) times the integral over [0, 1] of the product of f(j, t) for all j but i,
//     where f(j, t) = z(j) (1 - t) + o(j) t.
//
// That is a polynomial in t, which a few points of Gauss's rule integrate exactly. One walk keeps
// the product of all f at those points on its way down, and sums it over the leaves on its way up.
// An edge on column i gains that sum times the change in (o(i) - z(i)) / f(i, t) along the edge, so
// that the edges of a path that split on one column add up to the formula above.
//
// A row thus costs nodes x points, with a point for every two columns on a path. The products have
// no negative factor and nothing is divided by a share, so depth loses no digits.

namespace shoal::trees {

class ShapTree {
public:
    /// `players` has the player for each column that the tree may split on. `leaf_weights` has the
    /// weight of the background rows that end in each node, which is 0 for a split. Below a node
    /// that no background row reaches, all leaves count equally.
    ShapTree(Tree tree, std::span<const Index> players, std::span<const Index> leaf_weights);

    /// Which number of a leaf is explained, and by what it is multiplied.
    struct Answer {
        Index classes = 0;  ///< As for `Tree::add_leaf`
        Index of_class = 0;
        double scale = 1;
    };

    /// The mean answer for the background rows.
    double expectation(const Answer& answer) const;

    /// Adds to the contributions of `kernels::shap_rows` rows. `columns` has a run of that many
    /// values for each column, and `contributions` for each player. Both begin on a cache line.
    void add_contributions(const Answer& answer, const double* columns,
                           double* contributions) const;

private:
    class Walk;

    double value_of(Index leaf, const Answer& answer) const;

    Tree tree_;
    std::vector<std::int32_t> players_;  // for each node, the number of its player in this tree
    std::vector<Index> own_players_;     // and for each of those numbers, the player
    Vector shares_;                      // for each node, the part of its parent's weight
    Index depth_ = 0;
    Quadrature rule_;
};

}  // namespace shoal::trees
