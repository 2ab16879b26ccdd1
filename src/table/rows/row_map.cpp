#include "shoal/table/row_map.hpp"

#include <limits>
#include <mutex>

namespace shoal {

std::vector<RowOutput> outputs_of(const std::vector<RowMap>& maps) {
    std::vector<RowOutput> outputs;
    for (const RowMap& map : maps)
        outputs.insert(outputs.end(), map.outputs.begin(), map.outputs.end());
    return outputs;
}

Block map_features(const RowMap& map, Block block, void* features) {
    if (block.sparse && map.keep_sparse) {
        block.sparse = std::make_shared<const SparseRows>(map.keep_sparse(block));
        block.features = {nullptr, precision_of(map), block.rows(), 0};
        return block;
    }
    if (block.rows() > 0) map.apply(block, RowOutputs({&features, 1}));
    block.sparse = nullptr;
    block.features = {features, precision_of(map), block.rows(),
                      element_count(map.outputs.front().shape)};
    return block;
}

RowMap applicable_alone(RowMap map) {
    const auto mutex = std::make_shared<std::mutex>();
    map.apply = [whole = map, mutex](const Block& block, const RowOutputs& out) {
        if (out.is_in_pass()) return whole.apply(block, out);
        const std::lock_guard lock(*mutex);
        for (Index sweep = 0; sweep < whole.sweeps; ++sweep) {
            if (whole.exchange && sweep > 0) whole.exchange(Team(Communicator::alone(), 1));
            if (whole.begin_sweep) whole.begin_sweep(sweep);
            whole.apply(block, out.for_sweep(sweep));
        }
    };
    return map;
}

RowMap on_dense_rows(RowMap map) {
    map.apply = [outputs = map.outputs, apply = std::move(map.apply)](const Block& block,
                                                                      const RowOutputs& out) {
        if (!block.sparse) return apply(block, out);
        const Index p = block.sparse->columns;
        const Precision precision = block.features.precision();
        const Index step = std::min(block.rows(), ceil_div(Index{1} << 20, p));
        const Scratch<std::byte> dense(step * p * bytes_of(precision));
        Vector row(p);
        for (Index first = 0; first < block.rows(); first += step) {
            const Index count = std::min(step, block.rows() - first);
            for (Index i = 0; i < count; ++i) {
                block.copy_row(first + i, row.data());
                store_reals(row, precision, dense.data(), i * p);
            }
            std::vector<void*> arrays(outputs.size());
            for (Index at = 0; at < std::ssize(arrays); ++at)
                arrays[at] = out.get<std::byte>(at) + first * outputs[at].row_bytes();
            apply({block.number, block.global_row(first), {dense.data(), precision, count, p}},
                  RowOutputs(arrays));
        }
    };
    return map;
}

RowMap chained(RowMap first, RowMap second) {
    if (first.keep_sparse && second.keep_sparse) {
        second.keep_sparse = [first, keep = std::move(second.keep_sparse)](const Block& block) {
            return keep(map_features(first, block, nullptr));
        };
    } else {
        second.keep_sparse = nullptr;
    }
    second.apply = [first = std::move(first), apply = std::move(second.apply)](
                       const Block& block, const RowOutputs& out) {
        const Scratch<std::byte> features(block.sparse && first.keep_sparse
                                              ? 0
                                              : block.rows() * first.outputs.front().row_bytes());
        apply(map_features(first, block, features.data()), out);
    };
    return second;
}

RowMap followed_by(RowMap map, std::function<void(const Block&, const RowOutputs&)> then) {
    map.apply = [last_sweep = map.sweeps - 1, apply = std::move(map.apply), then = std::move(then)](
                    const Block& block, const RowOutputs& out) {
        apply(block, out);
        if (!out.is_in_pass() || out.sweep() == last_sweep) then(block, out);
    };
    return map;
}

RowMap in_input_shape(RowMap map, const Origin& origin) {
    const RowOutput narrow = map.outputs.front();
    map.outputs.front().shape = origin.shape;
    map.apply = [narrow, origin, apply = std::move(map.apply)](const Block& block,
                                                               const RowOutputs& out) {
        const Scratch<std::byte> computed(block.rows() * narrow.row_bytes());
        void* const array = computed.data();
        apply(block, RowOutputs({&array, 1}));
        visit_type(narrow.type, [&](auto zero) {
            using T = decltype(zero);
            const Index width = element_count(origin.shape);
            const T* value = static_cast<const T*>(array);
            std::fill_n(out.get<T>(0), block.rows() * width, std::numeric_limits<T>::quiet_NaN());
            for (Index i = 0; i < block.rows(); ++i) {
                for (const Index position : origin.positions)
                    out.get<T>(0)[i * width + position] = *value++;
            }
        });
    };
    return map;
}

}  // namespace shoal
