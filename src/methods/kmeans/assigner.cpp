#include "methods/kmeans/assigner.hpp"

#include <numeric>

#include "parallel/shares.hpp"

namespace shoal::kmeans {

Assigner::Plan Assigner::choose(const Table& table, Index k, Index spare_bytes) {
    const Index p = table.columns();
    const Index rows = std::max<Index>(1, table.partition().most_rows());
    const Index words = spare_bytes / 4 / rows;
    if (words < 3) return {words >= 1 ? Memory::labels : Memory::nothing};

    // Updating Elkan's k bounds moves 8 k bytes a row through memory. For short rows, computing all
    // k distances costs no more.
    constexpr Index line = kernels::line_length<float>;
    if (p >= 96 && k >= 12 && k <= p && words >= 2 + round_up(k, line))
        return {Memory::center_bounds, round_up(k, line)};

    // A search of a few dozen centres is as fast as choosing among them.
    if (k < 4 * kernels::Neighborhoods::size) return {Memory::row_bounds, 1};

    // Each rank finds all neighbourhoods, which pays only if it has many rows for each centre.
    if (p <= 6) return {rows >= 16 * k ? Memory::neighborhoods : Memory::row_bounds, 1};

    const Index most_groups = std::min(std::max(p, line), words - 2) / line * line;
    if (most_groups == 0) return {Memory::row_bounds, 1};
    return {Memory::group_bounds, kernels::CenterGroups::width_for(k, most_groups)};
}

Index Assigner::most_bytes(const Table& table, Index k) {
    return 4 * table.partition().most_rows() * (2 + choose(table, k, Index{1} << 60).lower_bounds);
}

Assigner::Assigner(const Table& table, Plan plan, const LabelledRows* pinned)
    : table_(table), pinned_(pinned), memory_(plan.memory), lower_bounds_(plan.lower_bounds) {
    const Index rows = table.partition().my_rows().size();
    table.communicator().agree([&] {
        if (memory_ != Memory::nothing) labels_.reserve(rows);
        if (lower_bounds_ > 0) upper_.reserve(rows);
        lower_.reserve(rows * lower_bounds_);
    });
}

void Assigner::move_to(const Matrix& centers) {
    previous_ = std::move(current_);
    const auto scale = round_ > 0 ? std::optional(previous_.scale) : std::nullopt;
    using enum kernels::CenterPanel::Screens;
    current_ = kernels::CenterPanel(centers, table_.schema().precision, scale,
                                    lower_bounds_ > 1 ? floats_only : lattice_first);
    if (round_ > 0) drift_ = kernels::Drift(previous_, current_);
    if (memory_ == Memory::group_bounds) {
        if (!groups_) groups_.emplace(centers, lower_bounds_);
        if (!axes_) axes_.emplace(current_, table_.partition().my_rows().size());
        groups_->update(current_, drift_.own, axes_->for_panel(current_));
    }
    if (memory_ == Memory::neighborhoods && round_ > 0) {
        if (!neighborhoods_) neighborhoods_.emplace(centers.rows(), centers.columns());
        const Team& team = table_.team();
        team.run_all(team.threads(), [&](Index thread) {
            neighborhoods_->update(current_, even_share(thread, team.threads(), centers.rows()));
        });
        drift_.confine_to(*neighborhoods_);
    }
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
        if (groups_) {
            kernels::reassign_by_groups(current_, *groups_, drift_.own, block.features, known);
        } else if (first_round) {
            std::iota(spare.data(), spare.data() + n, 0);
            kernels::find_nearest(current_, block.features, spare.first(n), known);
        } else {
            kernels::reassign(current_, drift_, block.features, known,
                              neighborhoods_ ? &*neighborhoods_ : nullptr);
        }
    }
    use(first_round ? nullptr : before.data(), now);
}

}  // namespace shoal::kmeans
