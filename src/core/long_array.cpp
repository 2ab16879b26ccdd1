#include "shoal/core/long_array.hpp"

#include <stdexcept>

namespace shoal {

Shape LongArray::shape_of(Index rows) const {
    return columns > 0 ? Shape{rows, columns} : Shape{rows};
}

std::vector<Range> LongArray::own_runs() const {
    return held_runs.value_or(std::vector{held.value_or(Range{0, size})});
}

LongArray LongArray::of(Array whole) {
    const Index rows = whole.shape()[0];
    LongArray array = in_shares(std::move(whole), 0, rows);
    array.held.reset();
    return array;
}

LongArray LongArray::in_shares(Array mine, Index first, Index size) {
    LongArray array{.type = mine.type(),
                    .size = size,
                    .columns = mine.shape().size() > 1 ? mine.shape()[1] : 0};
    array.held = {first, first + mine.shape()[0]};
    array.held_values = std::make_shared<const Array>(std::move(mine));
    array.read = [outline = array](Range range) {
        if (!range.empty() && (range.begin < outline.held->begin || range.end > outline.held->end))
            throw std::logic_error("a model's rows were asked of a rank that lacks them");
        Array slice(outline.type, outline.shape_of(range.size()));
        if (range.empty()) return slice;
        const Index row_bytes = std::ssize(slice.bytes()) / range.size();
        std::ranges::copy(
            outline.held_values->bytes().subspan((range.begin - outline.held->begin) * row_bytes,
                                                 slice.bytes().size()),
            slice.bytes().begin());
        return slice;
    };
    return array;
}

std::shared_ptr<const Array> LongArray::share(Range range) const {
    return held == range ? held_values : std::make_shared<const Array>(read(range));
}

}  // namespace shoal
