#include <algorithm>
#include <cmath>

#include "report/drawings.hpp"
#include "report/palette.hpp"

namespace shoal::report {
namespace {

constexpr double box_height = 36;
constexpr double line_pitch = 44;
constexpr double layer_gap = 30;
constexpr Index most_box_letters = 30;

/// Each box goes one layer past its last parent, and as near to the middle of its children as there
/// is room. For a tree, no lines cross.
class Layers {
public:
    explicit Layers(const Diagram& diagram)
        : layer(diagram.boxes.size()),
          line(diagram.boxes.size(), -1),
          children_(diagram.boxes.size()) {
        for (std::size_t i = 0; i < layer.size(); ++i) {
            for (const Index parent : diagram.boxes[i].parents) {
                layer[i] = std::max(layer[i], layer[parent] + 1);
                children_[parent].push_back(static_cast<Index>(i));
            }
        }
        first_free_.resize(std::ranges::max(layer) + 1);
        for (Index i = 0; i < std::ssize(layer); ++i) place(i);
    }

    Index count() const { return std::ssize(first_free_); }

    std::vector<Index> layer;
    Vector line;

private:
    void place(Index box) {
        if (line[box] >= 0) return;
        for (const Index child : children_[box]) place(child);
        double wanted = 0;
        for (const Index child : children_[box])
            wanted += line[child] / static_cast<double>(children_[box].size());
        if (children_[box].empty()) wanted = next_end_++;
        line[box] = std::max(wanted, first_free_[layer[box]]);
        first_free_[layer[box]] = line[box] + 1;
    }

    std::vector<std::vector<Index>> children_;
    Vector first_free_;
    double next_end_ = 0;
};

}  // namespace

Drawing draw(const Diagram& diagram, Size /*size*/) {
    if (diagram.boxes.empty()) return {};
    const Layers layers(diagram);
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
    Markup boxes;
    for (Index i = 0; i < std::ssize(diagram.boxes); ++i) {
        const Diagram::Box& box = diagram.boxes[i];
        const double left = lefts[layers.layer[i]];
        for (const Index parent : box.parents) {
            const double from = lefts[layers.layer[parent] + 1] - layer_gap;
            arrows.add("M{0} {1}C{2} {1} {3} {4} {5} {4}l-5-3m5 3-5 3", from,
                       top_of(parent) + box_height / 2, from + layer_gap / 2,
                       left - layer_gap / 1.5, top_of(i) + box_height / 2, left);
        }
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
