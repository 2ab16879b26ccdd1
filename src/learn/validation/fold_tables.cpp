#include "learn/validation/fold_tables.hpp"

#include <numeric>

#include "parallel/per_thread.hpp"
#include "table/views.hpp"

namespace shoal {
namespace {

enum FoldCount : std::uint8_t { training_rows, test_rows, first_class };

void count_uses(const Block& block, const std::uint8_t* uses, std::vector<Index>& counts) {
    for (Index i = 0; i < block.rows(); ++i) {
        if (uses[i] == 0) continue;
        ++counts[uses[i] == Folds::tested ? test_rows : training_rows];
        if (uses[i] != Folds::tested && counts.size() > first_class && block.weight(i) > 0)
            ++counts[first_class + static_cast<Index>(block.target[i])];
    }
}

}  // namespace

class FoldTables::PartTable final : public Table {
public:
    PartTable(const FoldTables& owner, std::size_t part, Index rows)
        : Table(owner.whole_.team(), owner.whole_.schema(), owner.whole_.partition(), rows),
          parts_(owner.parts_),
          part_(part),
          first_block_(partition().my_blocks().begin) {}

    Block read(Index number, const BlockSpace& /*space*/) const override {
        return parts_[number - first_block_].at(part_);
    }

private:
    const std::vector<Parts>& parts_;
    std::size_t part_;
    Index first_block_;
};

/// As `Folds::assign`, for a block of the whole table.
void FoldTables::assign(Index fold, const Block& block, std::uint8_t* uses) const {
    if (!within_) return folds_.assign(fold, block, uses);
    within_->outer->assign(within_->fold, block, uses);
    const Scratch<std::int32_t> rows(block.rows() + 1);
    Index count = 0;
    for (std::int32_t i = 0; i < block.rows(); ++i) {
        rows[count] = i;
        count += std::exchange(uses[i], 0) == 1 ? 1 : 0;
    }
    // The inner folds know the block by those rows alone, and need none of their features.
    Block bare = block;
    bare.features = {nullptr, block.features.precision(), block.rows(), 0};
    bare.sparse = nullptr;
    const ScratchBlock scratch(whole_);
    const Scratch<std::uint8_t> inner_uses(count + 1);
    folds_.assign(fold, copy_rows(bare, rows.first(count), scratch.space()), inner_uses.data());
    for (Index i = 0; i < count; ++i) uses[rows[i]] = inner_uses[i];
}

Block FoldTables::unsorted(Index number, const BlockSpace& space) const {
    Block block = whole_.read(number, space);
    if (sorted_ == nullptr) return block;
    // The three parts are contiguous, so they read as one block of permuted rows. Undo that order.
    const Index n = block.rows();
    const Scratch<std::int32_t> order(n);
    std::iota(order.data(), order.data() + n, 0);
    if (fold_ >= 0) {
        block.offsets = std::span(sorted_->space_of(number).offsets, n);
        const Scratch<std::int32_t> at_offset(whole_.partition().block_rows(), -1);
        for (std::int32_t i = 0; i < n; ++i) at_offset[block.offsets[i]] = i;
        std::remove_copy(at_offset.data(), at_offset.data() + whole_.partition().block_rows(),
                         order.data(), -1);
    }
    return copy_rows(block, order.first(n), space);
}

void FoldTables::sort_block(const Block& block, const std::uint8_t* uses) {
    Parts& parts = parts_[block.number - whole_.partition().my_blocks().begin];
    BlockSpace space = sorted_->space_of(block.number);
    const Scratch<std::int32_t> rows(block.rows() + 1);
    const std::array<std::uint8_t, 3> wanted{1, Folds::tested, 0};
    for (std::size_t part = 0; part < parts.size(); ++part) {
        Index count = 0;
        for (std::int32_t i = 0; i < block.rows(); ++i) {
            rows[count] = i;
            count += uses[i] == wanted.at(part) ? 1 : 0;
        }
        parts.at(part) = copy_rows(block, rows.first(count), space);
        space = space.after(count, whole_.schema());
    }
}

void FoldTables::turn_to(Index fold) {
    if (fold == fold_) return;
    const Range mine = whole_.partition().my_blocks();
    parts_.resize(sorted_ == nullptr ? 0 : mine.size());
    PerThread<std::vector<Index>> seen{std::vector<Index>(first_class + whole_.schema().classes())};
    whole_.communicator().agree_on(whole_.team().for_each(mine, [&](Index number) {
        const ScratchBlock scratch(whole_);
        const Block block = unsorted(number, scratch.space());
        const Scratch<std::uint8_t> uses(block.rows());
        assign(fold, block, uses.data());
        count_uses(block, uses.data(), seen.mine());
        if (sorted_ != nullptr) sort_block(block, uses.data());
    }));
    fold_ = fold;
    std::vector<Index> counts = std::move(seen).total(add_counts);
    whole_.communicator().combine(counts, Communicator::Operation::sum);

    absent_classes_.clear();
    for (Index c = 0; c < whole_.schema().classes(); ++c) {
        if (counts[first_class + c] == 0)
            absent_classes_.push_back(whole_.schema().target->levels[c]);
    }
    const auto table_of = [&](FoldCount part) -> std::unique_ptr<Table> {
        if (sorted_ != nullptr) return std::make_unique<PartTable>(*this, part, counts[part]);
        const auto draws = [this, fold, part](const Block& block, std::uint8_t* uses) {
            assign(fold, block, uses);
            for (std::uint8_t& use : std::span(uses, block.rows())) {
                if ((use == Folds::tested) != (part == test_rows)) use = 0;
            }
        };
        return std::make_unique<SubsetTable>(whole_, draws, counts[part],
                                             part == training_rows && folds_.is_bootstrap());
    };
    training_ = table_of(training_rows);
    testing_ = table_of(test_rows);
}

void FoldTables::restore() {
    const Range mine = whole_.partition().my_blocks();
    if (sorted_ != nullptr && fold_ >= 0) {
        whole_.team().run_all(mine.size(), [&](Index at) {
            const ScratchBlock scratch(whole_);
            Block block = unsorted(mine.begin + at, scratch.space());
            if (block.rows() == whole_.partition().rows_in(block.number).size()) block.offsets = {};
            sorted_->put(block);
        });
    }
    fold_ = -1;
}

}  // namespace shoal
