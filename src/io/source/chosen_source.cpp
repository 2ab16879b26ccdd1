#include "io/source/chosen_source.hpp"

#include <cstring>

#include "table/rows/dealing.hpp"

namespace shoal {

std::unique_ptr<ChosenSource> ChosenSource::of(const Team& team, const Source& whole,
                                               const std::vector<Index>& rows) {
    const Communicator& ranks = team.communicator();
    SourceLayout layout = whole.layout();
    layout.rows = ranks.combined(std::ssize(rows), Communicator::Operation::sum);
    if (layout.rows == 0) throw input_error("no row is left");
    const Index first = ranks.sum_before(std::ssize(rows));
    const Partition partition = partition_for(team, layout.rows, std::ssize(layout.fields));
    std::vector<Index> mine(partition.my_rows().size());
    move_to_owners(ranks, partition, {first, first + std::ssize(rows)},
                   std::as_bytes(std::span(rows)), sizeof(Index), mine.data());
    whole.fetch(ranks, mine.empty() ? Range() : Range{mine.front(), mine.back() + 1});
    return std::make_unique<ChosenSource>(std::move(layout), whole, partition.my_rows().begin,
                                          std::move(mine));
}

std::vector<Array> ChosenSource::read(const ReadRequest& request) const {
    constexpr Index longest_run = 256;
    std::vector<Array> columns;
    for (const Index field : request.single_fields)
        columns.emplace_back(layout().fields[field].type, Shape{request.rows.size()});
    const std::span wanted =
        std::span(rows_).subspan(request.rows.begin - first_, request.rows.size());
    for (Index begin = 0, end = 0; begin < std::ssize(wanted); begin = end) {
        while (end < std::ssize(wanted) && wanted[end] < wanted[begin] + longest_run) ++end;
        const std::vector<Array> run = whole_.read(
            {.rows = {wanted[begin], wanted[end - 1] + 1}, .single_fields = request.single_fields});
        for (std::size_t j = 0; j < columns.size(); ++j) {
            const Index bytes = bytes_of(run[j].type());
            for (Index i = begin; i < end; ++i) {
                const Index from = wanted[i] - wanted[begin];
                if (run[j].type() == Type::text) {
                    columns[j].texts()[i] = run[j].texts()[from];
                } else {
                    std::memcpy(&columns[j].bytes()[i * bytes], &run[j].bytes()[from * bytes],
                                bytes);
                }
            }
        }
    }
    return columns;
}

}  // namespace shoal
