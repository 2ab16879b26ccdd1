#include <algorithm>
#include <cmath>
#include <map>

#include "report/drawings.hpp"
#include "report/palette.hpp"

namespace shoal::report {
namespace {

constexpr double box_height = 36;
constexpr double line_pitch = 44;
constexpr Index most_box_letters = 30;

/// A layered layout. Each box goes one layer past its deepest parent, as near to the middle of its
/// children as there is room, so no lines cross in a tree. An arrow that skips layers gets a dummy
/// node, a lane, in each of them, so that it does not run into a box. Lanes are numbered after the
/// boxes.
class Layers {
public:
    explicit Layers(const Diagram& diagram)
        : layer(diagram.boxes.size()),
          children(diagram.boxes.size()),
          boxes_(std::ssize(diagram.boxes)) {
        std::map<std::pair<Index, Index>, Index> lanes;  // by parent and layer
        for (Index i = 0; i < boxes_; ++i) {
            for (const Index parent : diagram.boxes[i].parents)
                layer[i] = std::max(layer[i], layer[parent] + 1);
            for (const Index parent : diagram.boxes[i].parents) {
                Index last = parent;
                for (Index between = layer[parent] + 1; between < layer[i]; ++between) {
                    const auto [lane, is_new] =
                        lanes.try_emplace({parent, between}, std::ssize(layer));
                    if (is_new) {
                        layer.push_back(between);
                        children.emplace_back();
                        children[last].push_back(lane->second);
                    }
                    last = lane->second;
                }
                children[last].push_back(i);
            }
        }
        line.assign(layer.size(), -1);
        first_free_.resize(std::ranges::max(layer) + 1);
        for (Index i = 0; i < boxes_; ++i) place(i);
    }

    Index count() const { return std::ssize(first_free_); }
    bool is_lane(Index node) const { return node >= boxes_; }

    std::vector<Index> layer;
    std::vector<std::vector<Index>> children;  // in the next layer
    Vector line;

private:
    void place(Index node) {
        if (line[node] >= 0) return;
        for (const Index child : children[node]) place(child);
        double wanted = 0;
        for (const Index child : children[node])
            wanted += line[child] / static_cast<double>(children[node].size());
        if (children[node].empty()) wanted = next_end_++;
        const double height = is_lane(node) ? 0.25 : 1;
        line[node] = std::max(wanted, first_free_[layer[node]] + (height - 1) / 2);
        first_free_[layer[node]] = line[node] + (height + 1) / 2;
    }

    Index boxes_;
    Vector first_free_;
    double next_end_ = 0;
};

}  // namespace

Drawing draw(const Diagram& diagram, Size /*size*/) {
    if (diagram.boxes.empty()) return {};
    const Layers layers(diagram);
    // Arrows that cross need more room.
    const bool is_tree = std::ranges::all_of(
        diagram.boxes, [](const Diagram::Box& box) { return box.parents.size() < 2; });
    const double layer_gap = is_tree ? 30 : 72;
    Vector widths(layers.count());
    for (std::size_t i = 0; i < diagram.boxes.size(); ++i) {
        const Diagram::Box& box = diagram.boxes[i];
        const Index letters =
            std::min(most_box_letters, std::max(letters_in(box.heading), letters_in(box.detail)));
        double& width = widths[layers.layer[i]];
        width = std::max(width, std::round(letter_width * static_cast<double>(letters)) + 18);
    }
    Vector lefts{1};
    for (const double width : widths) lefts.push_back(lefts.back() + width + layer_gap);
    const auto top_of = [&](Index box) { return 1 + std::round(line_pitch * layers.line[box]); };

    Markup arrows;
    for (Index node = 0; node < std::ssize(layers.layer); ++node) {
        const double to = lefts[layers.layer[node] + 1];
        const double from = to - layer_gap;
        const double middle = top_of(node) + box_height / 2;
        if (layers.is_lane(node)) arrows.add("M{} {}H{}", lefts[layers.layer[node]], middle, from);
        for (const Index child : layers.children[node]) {
            arrows.add("M{0} {1}C{2} {1} {3} {4} {5} {4}", from, middle, from + layer_gap / 2,
                       to - layer_gap / 1.5, top_of(child) + box_height / 2, to);
            if (!layers.is_lane(child)) arrows.add("l-5-3m5 3-5 3");
        }
    }
    Markup boxes;
    for (Index i = 0; i < std::ssize(diagram.boxes); ++i) {
        const Diagram::Box& box = diagram.boxes[i];
        const double left = lefts[layers.layer[i]];
        boxes.add(
            R"svg(<g class="node" transform="translate({} {})"><title>{}&#10;{}</title><rect width="{}" height="{}" rx="3"/>)svg",
            left, top_of(i), shortened(box.heading, 400), shortened(box.detail, 400),
            widths[layers.layer[i]], box_height);
        if (box.group >= 0)
            boxes.add(R"(<path fill="{}" d="M0 0h5v{}H0"/>)", color_of(box.group), box_height);
        boxes.add(R"(<text x="11" y="15">{}</text><text x="11" y="29" class="soft">{}</text></g>)",
                  shortened(box.heading, most_box_letters),
                  shortened(box.detail, most_box_letters));
    }
    return {lefts.back() - layer_gap + 1,
            std::round(line_pitch * std::ranges::max(layers.line)) + box_height + 2,
            Markup().add(R"(<path class="arrow" d="{}"/>{})", arrows, boxes)};
}

}  // namespace shoal::report
