#include "shoal/table/row_map.hpp"

#include <limits>

namespace shoal {

std::vector<RowOutput> outputs_of(const std::vector<RowMap>& maps) {
    std::vector<RowOutput> outputs;
    for (const RowMap& map : maps)
        outputs.insert(outputs.end(), map.outputs.begin(), map.outputs.end());
    return outputs;
}

Block map_features(const RowMap& map, Block block, void* features) {
    if (block.rows() > 0) map.apply(block, RowOutputs({&features, 1}));
    block.features = {features, precision_of(map), block.rows(),
                      element_count(map.outputs.front().shape)};
    return block;
}

RowMap chained(RowMap first, RowMap second) {
    second.apply = [first = std::move(first), apply = std::move(second.apply)](
                       const Block& block, const RowOutputs& out) {
        const Scratch<std::byte> features(block.rows() * first.outputs.front().row_bytes());
        apply(map_features(first, block, features.data()), out);
    };
    return second;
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
