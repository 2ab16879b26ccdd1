#include "methods/kmeans/assigner.hpp"

#include <numeric>

namespace shoal::kmeans {
namespace {

Index lower_bounds_per_row(Assigner::Memory memory, Index k) {
    if (memory == Assigner::Memory::center_bounds) return round_up(k, kernels::line_length<float>);
    return memory == Assigner::Memory::row_bounds ? 1 : 0;
}

}  // namespace

Assigner::Memory Assigner::choose(const Table& table, Index k, Index spare_bytes) {
    const Index words = spare_bytes / 4 / std::max<Index>(1, table.partition().most_rows());
    // Updating Elkan's k bounds moves 8 k bytes a row through memory. For short rows, computing all
    // k distances costs no more.
    const bool long_rows = table.columns() >= 96 && k >= 12;
    if (long_rows && words >= 2 + lower_bounds_per_row(Memory::center_bounds, k)) {
        return Memory::center_bounds;
    }
    if (words >= 3) return Memory::row_bounds;
    return words >= 1 ? Memory::labels : Memory::nothing;
}

Index Assigner::most_bytes(const Table& table, Index k) {
    return 4 * table.partition().most_rows() *
           (2 + lower_bounds_per_row(choose(table, k, Index{1} << 60), k));
}

Assigner::Assigner(const Table& table, Index k, Memory memory, const LabelledRows* pinned)
    : table_(table),
      pinned_(pinned),
      memory_(memory),
      lower_bounds_(lower_bounds_per_row(memory, k)) {
    const Index rows = table.partition().my_rows().size();
    table.communicator().agree([&] {
        if (memory != Memory::nothing) labels_.reserve(rows);
        if (lower_bounds_ > 0) upper_.reserve(rows);
        lower_.reserve(rows * lower_bounds_);
    });
}

void Assigner::move_to(const Matrix& centers) {
    previous_ = std::move(current_);
    const auto scale = round_ > 0 ? std::optional(previous_.scale) : std::nullopt;
    current_ = kernels::CenterPanel(centers, table_.schema().precision, scale);
    if (round_ > 0) drift_ = kernels::Drift(previous_, current_);
    ++round_;
}

void Assigner::assign(const Block& block, const Use& use) const {
    if (pinned_ == nullptr) return assign_nearest(block, use);
    assign_nearest(block, [&](const std::int32_t* before, const std::int32_t* now) {
        const auto with_pins = [&](const std::int32_t* nearest) {
            std::vector<std::int32_t> labels(nearest, nearest + block.rows());
            pinned_->pin(block, labels.data());
            return labels;
        };
        use(before == nullptr ? nullptr : with_pins(before).data(), with_pins(now).data());
    });
}

void Assigner::assign_nearest(const Block& block, const Use& use) const {
    const Index n = block.rows();
    const bool first_round = round_ == 1;
    const Index offset = table_.partition().local_offset(block.number);
    const Scratch<std::int32_t> before(n);
    const Scratch<std::int32_t> spare(n);
    std::int32_t* now = memory_ == Memory::nothing ? spare.data() : &labels_[offset];

    if (!first_round && memory_ == Memory::nothing) {
        kernels::find_nearest(previous_, block.features, before.data());
    } else if (!first_round) {
        std::copy_n(now, n, before.data());
    }

    if (lower_bounds_ == 0) {
        kernels::find_nearest(current_, block.features, now);
    } else {
        const kernels::Assignment known{now, &upper_[offset], &lower_[offset * lower_bounds_],
                                        memory_ == Memory::center_bounds};
        if (first_round) {
            std::iota(spare.data(), spare.data() + n, 0);
            kernels::find_nearest(current_, block.features, spare.first(n), known);
        } else {
            kernels::reassign(current_, drift_, block.features, known);
        }
    }
    use(first_round ? nullptr : before.data(), now);
}

}  // namespace shoal::kmeans
