#include "learn/traveling_queries.hpp"

#include <cstring>
#include <mutex>

namespace shoal {
namespace {

struct Parcel {
    Array features;
    SparseRows sparse;
    Vector states;

    void serialize(Archive& archive) {
        archive("features", features);
        archive("sparse", sparse);
        archive("states", states);
    }
};

Rows rows_in(const Array& matrix) {
    return {matrix.bytes().data(),
            matrix.type() == Type::f32 ? Precision::float32 : Precision::float64, matrix.shape()[0],
            matrix.shape()[1]};
}

class QueryRing {
public:
    QueryRing(StoredRows rows, QueryTask task, Precision precision)
        : rows_(std::move(rows)), task_(std::move(task)), precision_(precision) {}

    void board(const Block& block) {
        Waiting waiting{.states = Vector(block.rows() * task_.state_size)};
        if (rows_.is_sparse()) {
            waiting.sparse = block.as_sparse();
        } else {
            waiting.features.assign(block.features.bytes().begin(), block.features.bytes().end());
        }
        task_.begin(block, waiting.states.data());
        const std::lock_guard lock(mutex_);
        waiting_[block.number] = std::move(waiting);
    }

    void go_around(const Team& team) {
        const Communicator& ranks = team.communicator();
        const auto waiting = std::exchange(waiting_, {});
        if (std::exchange(sharing_ranks_, ranks.size()) != ranks.size() || !share_)
            load_share(team);

        Parcel parcel{.sparse = {rows_.features.columns}};
        starts_.clear();
        for (const auto& [number, own] : waiting) {
            starts_[number] = std::ssize(parcel.states);
            if (own.sparse) parcel.sparse.append(*own.sparse, {0, own.sparse->rows()});
            parcel.states.insert(parcel.states.end(), own.states.begin(), own.states.end());
        }
        parcel.features =
            Array(type_of(precision_), {std::ssize(parcel.states) / task_.state_size,
                                        rows_.is_sparse() ? 0 : rows_.features.columns});
        auto next = parcel.features.bytes().begin();
        for (const auto& [number, own] : waiting) next = std::ranges::copy(own.features, next).out;

        std::optional<Error> failure;
        for (int stop = 0; stop < ranks.size(); ++stop) {
            if (!failure && !parcel.states.empty() && share_->features.rows() > 0)
                failure = failure_of([&] {
                    task_.visit(team, *share_,
                                {rows_in(parcel.features), parcel.states, &parcel.sparse});
                });
            if (stop + 1 == ranks.size())
                parcel = {.states = std::move(parcel.states)};  // only the answers go home
            if (ranks.size() > 1) parcel = unpack<Parcel>(ranks.pass_on(pack(parcel)));
        }
        ranks.agree_on(failure);
        states_ = std::move(parcel.states);
    }

    void finish(const Block& block, const RowOutputs& out) const {
        task_.finish(block, &states_[starts_.at(block.number)], out);
    }

private:
    struct Waiting {
        Bytes features;
        std::shared_ptr<const SparseRows> sparse;
        Vector states;
    };

    void load_share(const Team& team) {
        const Partition partition = rows_.partition(team);
        const auto read = [&](const LongArray& array) {
            return array.size > 0 ? array.share(partition.my_rows())
                                  : std::make_shared<const Array>();
        };
        share_.reset();
        team.communicator().agree([&] {
            const LongArray& rows = rows_.is_sparse() ? rows_.sparse.ends : rows_.features;
            if (team.communicator().size() == 1 &&
                rows.held.value_or(Range{0, rows.size}).size() < rows.size)
                throw input_error(
                    "this model's rows are spread over the ranks that fitted it, so one "
                    "rank cannot apply it alone. Use shoal::predict");
            if (rows_.is_sparse()) sparse_ = rows_.read_sparse(partition.my_rows());
            held_ = {read(rows_.is_sparse() ? LongArray() : rows_.features), read(rows_.target),
                     read(rows_.weights), read(rows_.tags)};
        });
        const auto column = [&](std::size_t i) {
            return std::span(held_[i]->data<double>(), held_[i]->size());
        };
        share_ = {
            partition.my_rows().begin,
            partition.block_rows(),
            rows_.is_sparse() ? Rows(nullptr, precision_, sparse_.rows(), 0) : rows_in(*held_[0]),
            column(1),
            column(2),
            column(3),
            rows_.is_sparse() ? &sparse_ : nullptr};
    }

    StoredRows rows_;
    QueryTask task_;
    Precision precision_;
    std::array<std::shared_ptr<const Array>, 4> held_;
    SparseRows sparse_;
    std::optional<RowShare> share_;
    int sharing_ranks_ = 0;  // between which the rows were divided for `share_`
    std::mutex mutex_;
    std::map<Index, Waiting> waiting_;  // by block
    std::map<Index, Index> starts_;
    Vector states_;
};

}  // namespace

RowMap traveling_queries(const StoredRows& rows, QueryTask task, Precision precision) {
    RowMap map{.outputs = task.outputs,
               .sweeps = 2,
               .held_bytes = (rows.is_sparse() ? 24 * rows.sparse.values.size / rows.size()
                                               : rows.features.columns * bytes_of(precision)) +
                             8 * task.state_size,
               .is_slow = true};
    const auto ring = std::make_shared<QueryRing>(rows, std::move(task), precision);
    map.apply = [ring](const Block& block, const RowOutputs& out) {
        if (out.sweep() == 0) return ring->board(block);
        ring->finish(block, out);
    };
    map.exchange = [ring](const Team& team) { ring->go_around(team); };
    return applicable_alone(std::move(map));
}

Index traveling_bytes(const Table& table, Index state_size) {
    // Up to five copies of a piece exist while it is passed to the next rank.
    const Index row_bytes = 8 * (table.schema().stored_width() + state_size);
    const Index piece = std::max(Index{8} << 20, table.partition().block_rows() * row_bytes);
    return 5 * std::min(piece, table.partition().most_rows() * row_bytes);
}

}  // namespace shoal
