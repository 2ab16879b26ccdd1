#include "algebra/spread_basis.hpp"

#include <cmath>

#include "algebra/dense.hpp"
#include "kernels/algebra/tall.hpp"

namespace shoal {
namespace {

constexpr Index panel_entries = 64 * kernels::tile_rows;

}  // namespace

SpreadBasis::SpreadBasis(Team& team, Index order, Index width)
    : team_(team), order_(order), width_(width) {}

Index SpreadBasis::block_bytes(Index order, Index width, int ranks) {
    return ceil_div(ceil_div(order, panel_entries), ranks) * panel_entries * width * 8;
}

Range SpreadBasis::panels_of(int rank) const {
    return team_.communicator().share_of(ceil_div(order_, panel_entries), rank);
}

Range SpreadBasis::entries_of(int rank) const {
    const Range panels = panels_of(rank);
    return {std::min(order_, panels.begin * panel_entries),
            std::min(order_, panels.end * panel_entries)};
}

double* SpreadBasis::panel(Index block, Index number) const {
    return &blocks_[block][(number - my_panels().begin) * panel_entries * width_];
}

void SpreadBasis::append() {
    blocks_.emplace_back(my_panels().size() * panel_entries * width_, 0.0);
}

void SpreadBasis::append(const Matrix& whole) {
    append();
    const Range mine = my_entries();
    std::ranges::copy(whole.values().subspan(mine.begin * width_, mine.size() * width_),
                      blocks_.back().data());
}

std::vector<Index> SpreadBasis::starts(Index doubles) const {
    std::vector<Index> all{0};
    for (int rank = 0; rank < team_.communicator().size(); ++rank)
        all.push_back(entries_of(rank).end * doubles);
    return all;
}

Matrix SpreadBasis::gathered(const double* own, Team::Receivers receivers) const {
    const Communicator& ranks = team_.communicator();
    Matrix whole(receivers == Team::Receivers::all || ranks.is_root() ? order_ : 0, width_);
    ranks.gather_runs(std::span(own, my_entries().size() * width_), whole.values(), starts(width_),
                      receivers);
    return whole;
}

void SpreadBasis::perturb_last(const Vector& lengths, const Random& random) const {
    const double unit = std::sqrt(12 / static_cast<double>(order_));
    const Range mine = my_entries();
    double* entry = blocks_.back().data();
    for (Index j = mine.begin; j < mine.end; ++j) {
        for (Index c = 0; c < width_; ++c)
            *entry++ += unit * lengths[c] * (random.uniform(j * width_ + c) - 0.5);
    }
}

SpreadBasis::Combination SpreadBasis::subtract_and_measure(const Combination& known,
                                                           Range blocks) const {
    const Index square = width_ * width_;
    Matrix negated = known.weights;
    for (double& weight : negated.values()) weight = -weight;
    const auto visit = [&](Index number, Partial products) {
        double* last = panel(this->blocks() - 1, number);
        for (Index i = 0; i < known.blocks.size(); ++i) {
            kernels::add_combinations(panel(known.blocks.begin + i, number),
                                      negated.data() + i * square, panel_entries, width_, last);
        }
        for (Index i = 0; i < blocks.size(); ++i) {
            kernels::tall_inner_products(panel(blocks.begin + i, number), last, panel_entries,
                                         width_, &products[i * square]);
        }
    };
    return {blocks,
            {blocks.size() * width_, width_,
             team_.reduce(my_panels(), blocks.size() * square, visit, PanelMerge::sum(),
                          Team::Receivers::all)}};
}

void SpreadBasis::recombine(Range blocks, const Matrix& weights) {
    const Index made = weights.rows() / width_;
    std::vector<Matrix> combinations;
    for (Index to = 0; to < made; ++to) {
        const auto own =
            weights.values().subspan(to * width_ * weights.columns(), width_ * weights.columns());
        combinations.push_back(transposed({width_, weights.columns(), {own.begin(), own.end()}}));
    }
    const Index length = panel_entries * width_;
    team_.run_all(my_panels().size(), [&](Index at) {
        const Index number = my_panels().begin + at;
        const Scratch<double> sums(made * length, 0);
        for (Index to = 0; to < made; ++to) {
            for (Index i = 0; i < blocks.size(); ++i) {
                kernels::add_combinations(panel(blocks.begin + i, number),
                                          combinations[to].row(i * width_).data(), panel_entries,
                                          width_, &sums[to * length]);
            }
        }
        for (Index to = 0; to < made; ++to)
            std::copy_n(&sums[to * length], length, panel(blocks.begin + to, number));
    });
    blocks_.erase(blocks_.begin() + blocks.begin + made, blocks_.begin() + blocks.end);
}

}  // namespace shoal
