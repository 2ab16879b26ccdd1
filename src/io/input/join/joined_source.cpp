#include "io/input/join/joined_source.hpp"

#include "io/input/cells.hpp"

namespace shoal {

std::vector<Array> JoinedSource::read(const ReadRequest& request) const {
    WidenedRead widened(*left_, request);
    if (widened.added().empty()) return left_->read(request);
    widened.read();

    std::vector<Index> fields = widened.added();
    std::ranges::sort(fields);
    fields.erase(std::unique(fields.begin(), fields.end()), fields.end());
    const std::vector<Array> columns = read_added_(layout(), request.rows, fields);
    const auto cells_of = [&](Index field) -> const Array& {
        return columns[std::ranges::lower_bound(fields, field) - fields.begin()];
    };
    const MissingValues no_marks({});
    return widened.finish(
        [&](Index field, double* numbers) {
            std::ranges::copy(cells_as_numbers(cells_of(field), no_marks), numbers);
        },
        cells_of);
}

}  // namespace shoal
