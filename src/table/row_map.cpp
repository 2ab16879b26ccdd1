#include "shoal/table/row_map.hpp"

#include <limits>

namespace shoal {

std::vector<RowOutput> outputs_of(const std::vector<RowMap>& maps) {
    std::vector<RowOutput> outputs;
    for (const RowMap& map : maps)
        outputs.insert(outputs.end(), map.outputs.begin(), map.outputs.end());
    return outputs;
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
