#include "methods/trees/data/tree_group.hpp"

#include <utility>

#include "parallel/shares.hpp"

namespace shoal::trees {
namespace {

Index copied_row_bytes(const CodedTable& coded) {
    const Table& table = coded.table();
    const Index doubles =
        1 + (coded.frame().weights != nullptr ? 1 : 0) + (table.schema().weighted ? 1 : 0);
    return 8 * doubles + table.columns() * coded.frame().code_bytes;
}

}  // namespace

TreeGroup::TreeGroup(const CodedTable& coded, Index groups, bool shares_all_rows)
    : coded_(coded),
      world_(coded.table().communicator()),
      groups_(groups),
      team_(coded.table().team().split(part_with(world_.rank(), groups, world_.size()))),
      row_starts_(world_.gather_each(coded.first_row())),
      shard_(coded.shard()) {
    row_starts_.push_back(coded.table().rows());
    if (world_.size() == 1 || (groups == 1 && !shares_all_rows)) return;
    const Range own{row_starts_[owners().begin], row_starts_[owners().end]};
    const Range held = shares_all_rows ? Range{0, coded.table().rows()} : own;
    shard_.first_row = held.begin;
    shard_.frame.rows = held.size();
    shard_.rows = {own.begin - held.begin, own.end - held.begin};
    shard_.is_shared = shares_all_rows;
    shares_all_rows ? share_on_nodes() : deal_rows();
}

Index TreeGroup::shared_bytes(const CodedTable& coded) {
    if (coded.table().partition().ranks() == 1) return 0;
    return round_up(coded.table().rows() * copied_row_bytes(coded), 8);
}

Index TreeGroup::member_bytes(const CodedTable& coded, Index groups) {
    return groups == 1 ? 0 : 2 * member_rows(coded.table(), groups) * copied_row_bytes(coded);
}

Index TreeGroup::member_rows(const Table& table, Index groups) {
    const Index ranks = table.partition().ranks();
    return std::min(table.rows(), ceil_div(ranks, ranks / groups) * table.partition().most_rows());
}

Range TreeGroup::trees_of(Index batch_trees, std::optional<Index> group) const {
    return even_share(group.value_or(part_with(world_.rank(), groups_, world_.size())), groups_,
                      batch_trees);
}

Range TreeGroup::owners() const {
    return team_.communicator().share_of(world_.size());
}

Index TreeGroup::most_rows_of_an_owner() const {
    Index most = 0;
    for (int owner = 0; owner < world_.size(); ++owner)
        most = std::max(most, rows_of(owner).size());
    return most;
}

int TreeGroup::holder_in(Index group) const {
    const Range members = even_share(group, groups_, world_.size());
    return static_cast<int>(members.begin) +
           part_with(world_.rank(), members.size(), world_.size());
}

/// Lays the shard's arrays out in `memory`, and returns them for filling: the target, any weights,
/// and then each column of codes.
std::vector<TreeGroup::RowArray> TreeGroup::lay_out_copy(std::byte* memory) {
    const Shard own = coded_.shard();
    const Index n = shard_.frame.rows;
    std::vector<RowArray> arrays;
    const auto place = [&]<class T>(const T* values, Index entry_bytes = sizeof(T)) {
        arrays.push_back({reinterpret_cast<const std::byte*>(values), memory, entry_bytes});
        return reinterpret_cast<const T*>(std::exchange(memory, memory + n * entry_bytes));
    };
    shard_.target = std::span(place(own.target.data()), n);
    if (coded_.table().schema().weighted)
        shard_.given_weights = std::span(place(own.given_weights.data()), n);
    if (own.frame.weights != nullptr) shard_.frame.weights = place(own.frame.weights);
    shard_.frame.codes = memory;
    for (Index j = 0; j < coded_.table().columns(); ++j)
        place(own.frame.codes + j * own.frame.rows * own.frame.code_bytes, own.frame.code_bytes);
    return arrays;
}

void TreeGroup::share_on_nodes() {
    const NodeMemory& memory = node_copy_.emplace(world_, shared_bytes(coded_));
    for (const auto& [own, copy, entry_bytes] : lay_out_copy(memory.data()))
        std::copy_n(own, coded_.rows() * entry_bytes, copy + coded_.first_row() * entry_bytes);
    memory.merge_nodes();
}

void TreeGroup::deal_rows() {
    const Index row_bytes = copied_row_bytes(coded_);
    Buffer<std::byte> received;
    Bytes packed;
    std::vector<RowArray> arrays;
    world_.agree([&] {
        arrays = lay_out_copy(own_copy_.reserve(shard_.frame.rows * row_bytes + 8));
        received.reserve(shard_.frame.rows * row_bytes);
        packed.reserve(coded_.rows() * row_bytes);
        for (const RowArray& array : arrays)
            packed.insert(packed.end(), array.own, array.own + coded_.rows() * array.entry_bytes);
    });

    std::vector<Communicator::Outgoing> outgoing;
    outgoing.reserve(groups_);
    for (Index group = 0; group < groups_; ++group)
        outgoing.push_back({holder_in((group + world_.rank()) % groups_), packed});
    std::vector<Communicator::Incoming> incoming;
    for (Index owner = owners().begin; owner < owners().end; ++owner) {
        const Range rows = rows_of(owner);
        incoming.push_back({static_cast<int>(owner),
                            std::span(received.data() + (rows.begin - shard_.first_row) * row_bytes,
                                      rows.size() * row_bytes)});
    }
    world_.transfer(outgoing, incoming);

    for (const auto& [owner, message] : incoming) {
        const Range rows = rows_of(owner);
        const std::byte* next = message.data();
        for (const auto& [own, copy, entry_bytes] : arrays) {
            std::copy_n(std::exchange(next, next + rows.size() * entry_bytes),
                        rows.size() * entry_bytes,
                        copy + (rows.begin - shard_.first_row) * entry_bytes);
        }
    }
}

}  // namespace shoal::trees
