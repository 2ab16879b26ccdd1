#include "methods/trees/split/node.hpp"

#include <cmath>
#include <numeric>
#include <tuple>

#include "core/ordered_bits.hpp"

namespace shoal::trees {
namespace {

/// A child's totals, from its parent's and its sibling's in the same units.
std::vector<Index> remainder_of(std::vector<Index> whole, const std::vector<Index>& part) {
    std::ranges::transform(whole, part, whole.begin(), std::minus());
    return whole;
}

}  // namespace

void Scale::narrow_to(double least, double most) {
    if (!(least < most)) return;
    const double middle = least / 2 + most / 2;
    const auto exponent_about = [=](double point) {
        return std::max(-1020, std::ilogb(std::max(most - point, point - least)) + 1);
    };
    const int needed = exponent_about(middle);
    if (needed + 10 > exponent) return;
    // The centre is rounded, so that two scales with the same exponent differ by a whole number of
    // fixed-point units. `carry_histograms` is fast only then.
    center = std::ldexp(std::trunc(std::ldexp(middle, 16 - needed)), needed - 16);
    exponent = exponent_about(center);
}

Quantizer::Quantizer(const Scale& scale)
    : center_(scale.center), factor_(scale == Scale{} ? 0 : std::ldexp(1.0, -scale.exponent)) {}

Index Node::weight(const Rules& rules) const {
    return rules.classes == 0 ? totals[1]
                              : std::accumulate(totals.begin() + 1, totals.end(), Index{0});
}

double Node::mean() const {
    if (least == most) return least + 0.0;
    const double offset =
        std::ldexp(static_cast<double>(totals[2]) / static_cast<double>(totals[1]), scale.exponent);
    constexpr double largest = std::numeric_limits<double>::max();
    return std::clamp(scale.center + offset, -largest, largest) + 0.0;
}

bool Node::can_split(const Rules& rules) const {
    return least < most && depth < rules.max_depth && count() / 2 >= rules.min_leaf &&
           count() >= rules.min_split && columns_tried < rules.input_columns() &&
           (rules.least_weight == 0 ||
            static_cast<double>(weight(rules)) >= 2 * rules.least_weight);
}

void find_range(const Rules& rules, Samples samples, Node& node) {
    if (rules.has_hessians) {  // the bounds of any gradient, so that all nodes share one scale
        node.least = -1;
        node.most = 1;
        return;
    }
    const double enough = rules.classes > 0 ? 0 : std::ldexp(1.0, node.scale.exponent - 9);
    if (const BareSamples* bare = samples.bare(); bare != nullptr && std::isinf(enough)) {
        std::tie(node.least, node.most) = kernels::range_of(bare->y, bare->rows_in(node.samples));
        return;
    }
    double least = HUGE_VAL;
    double most = -HUGE_VAL;
    samples.visit([&, range = node.samples](auto own) {
        // The range is tested after runs of doubling length, so the test costs little when all
        // samples have to be read.
        for (Index i = range.begin; i < range.end && !(most - least > enough);) {
            for (const Index end = std::min(range.end, 2 * i - range.begin + 2); i < end; ++i) {
                least = std::min(least, own[i].y);
                most = std::max(most, own[i].y);
            }
        }
    });
    node.least = least;
    node.most = most;
}

Node root_node(const Rules& rules, Samples samples, Index count, std::uint64_t key) {
    Node node{.samples = {0, count}, .key = key};
    find_range(rules, samples, node);
    return node;
}

void add_up(const Frame& frame, const Rules& rules, Samples samples, Node& node) {
    const Range range = node.samples;
    node.totals.assign(rules.classes == 0 ? 3 : 1 + rules.classes, 0);
    node.totals[0] = range.size();
    if (rules.classes > 0) {
        return samples.visit([&](auto own) {
            for (Index i = range.begin; i < range.end; ++i)
                node.totals[1 + static_cast<Index>(own[i].y)] +=
                    own[i].draws * frame.weight(own[i].row);
        });
    }
    node.scale.narrow_to(node.least, node.most);
    if (rules.has_hessians) {
        for (const std::uint32_t row : samples.bare()->rows_in(range)) {
            node.totals[1] += samples.bare()->derivatives[row].hessian;
            node.totals[2] += samples.bare()->derivatives[row].slope;
        }
        return;
    }
    const Quantizer quantize(node.scale);
    if (const BareSamples* bare = samples.bare(); bare != nullptr && frame.weights == nullptr) {
        node.totals[1] = range.size() * frame.unit_weight;
        node.totals[2] = kernels::sum_in_fixed_point(bare->y, bare->rows_in(range),
                                                     quantize.for_weight(frame.unit_weight));
        return;
    }
    samples.visit([&, quantize](auto own) {
        Index weights = 0;
        Index amounts = 0;
        for (Index i = range.begin; i < range.end; ++i) {
            const Index weight = own[i].draws * frame.weight(own[i].row);
            weights += weight;
            amounts += quantize(own[i].y, weight);
        }
        node.totals[1] = weights;
        node.totals[2] = amounts;
    });
}

void add_up_children(const Frame& frame, const Rules& rules, Samples samples, const Node& parent,
                     Node& left, Node& right) {
    const bool left_is_smaller = left.samples.size() < right.samples.size();
    Node& smaller = left_is_smaller ? left : right;
    Node& larger = left_is_smaller ? right : left;
    add_up(frame, rules, samples, smaller);
    if (rules.classes == 0) larger.scale.narrow_to(larger.least, larger.most);
    if (smaller.scale != parent.scale || larger.scale != parent.scale)
        return add_up(frame, rules, samples, larger);
    larger.totals = remainder_of(parent.totals, smaller.totals);
}

void range_together(const Team& team, const Rules& rules, std::span<const SharedNode> nodes) {
    std::vector<Index> numbers;
    for (const auto& [node, samples] : nodes)
        numbers.insert(numbers.end(), {ordered_bits(node->least), ~ordered_bits(node->most)});
    team.communicator().combine(numbers, Communicator::Operation::min);
    for (std::size_t i = 0; i < nodes.size(); ++i) {
        Node& node = *nodes[i].node;
        node.least = from_ordered_bits(numbers[2 * i]);
        node.most = from_ordered_bits(~numbers[2 * i + 1]);
        if (rules.classes == 0) node.scale.narrow_to(node.least, node.most);
    }
}

void add_up_together(const Team& team, const Frame& frame, const Rules& rules,
                     std::span<const SharedNode> nodes, std::span<const Node* const> parents) {
    // If two children keep their parent's scale, the one with more samples on this rank gets its
    // local totals by subtracting its sibling's from the parent's.
    const auto is_remainder = [&](Index i) {
        if (parents.empty()) return false;
        const Node& parent = *parents[i / 2];
        const Node& left = *nodes[i / 2 * 2].node;
        const Node& right = *nodes[i / 2 * 2 + 1].node;
        return !parent.own_totals.empty() && left.scale == parent.scale &&
               right.scale == parent.scale &&
               (i % 2 == 1) == (left.samples.size() < right.samples.size());
    };
    std::vector<Index> remainders;
    for (Index i = 0; i < std::ssize(nodes); ++i) {
        if (is_remainder(i)) remainders.push_back(i);
    }
    team.run_all(std::ssize(nodes), [&](Index i) {
        if (!std::ranges::binary_search(remainders, i))
            add_up(frame, rules, nodes[i].samples, *nodes[i].node);
    });
    for (const Index i : remainders)
        nodes[i].node->totals = remainder_of(parents[i / 2]->own_totals, nodes[i ^ 1].node->totals);
    for (const auto& [node, samples] : nodes) node->own_totals = node->totals;

    std::vector<Index> numbers;
    for (const auto& [node, samples] : nodes)
        numbers.insert(numbers.end(), node->totals.begin(), node->totals.end());
    team.communicator().combine(numbers, Communicator::Operation::sum);
    auto next = numbers.begin();
    for (const auto& [node, samples] : nodes) {
        for (Index& total : node->totals) total = *next++;
    }
}

std::vector<Index> draw_columns(const Rules& rules, Node& node) {
    const Index p = rules.input_columns();
    const Index first = node.columns_tried;
    node.columns_tried = std::min(p, first + rules.mtry);

    // The first steps of a Fisher-Yates shuffle, which are then undone, so that a draw does not
    // take O(p) time.
    thread_local std::vector<Index> deck;
    if (std::ssize(deck) != p) {
        deck.resize(p);
        std::iota(deck.begin(), deck.end(), 0);
    }
    const Random random(node.key);
    const Index steps = rules.mtry < p ? node.columns_tried : 0;
    for (Index i = 0; i < steps; ++i) std::swap(deck[i], deck[i + random.below(p - i, i)]);
    std::vector<Index> columns(deck.begin() + first, deck.begin() + node.columns_tried);
    for (Index i = steps - 1; i >= 0; --i) std::swap(deck[i], deck[i + random.below(p - i, i)]);
    rules.binning->add_means(columns);
    return columns;
}

}  // namespace shoal::trees
