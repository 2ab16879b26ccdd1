#include "io/source/copy_fields.hpp"

#include "parallel/per_thread.hpp"
#include "table/rows/text_outputs.hpp"

namespace shoal {
namespace {

/// In bytes, with an entry for each of some fields of text.
struct TextSizes {
    std::vector<Index> longest;
    std::vector<Index> total;
    std::vector<Index> fullest_block;
};

/// Collective.
TextSizes measure_texts(const Team& team, const Partition& cut, const Source& source,
                        const std::vector<Index>& fields) {
    const std::vector<Index> zeros(fields.size());
    PerThread<TextSizes> all(TextSizes{zeros, zeros, zeros});
    team.communicator().agree_on(team.for_each(cut.my_blocks(), [&](Index block) {
        const std::vector<Array> columns =
            source.read({.rows = cut.rows_in(block), .single_fields = fields});
        TextSizes& mine = all.mine();
        for (std::size_t j = 0; j < columns.size(); ++j) {
            Index bytes = 0;
            for (const std::string& text : columns[j].texts()) {
                mine.longest[j] = std::max(mine.longest[j], std::ssize(text));
                bytes += std::ssize(text);
            }
            mine.total[j] += bytes;
            mine.fullest_block[j] = std::max(mine.fullest_block[j], bytes);
        }
    }));
    TextSizes sizes = std::move(all).total([](TextSizes& sum, const TextSizes& more) {
        for (std::size_t j = 0; j < sum.total.size(); ++j) {
            sum.longest[j] = std::max(sum.longest[j], more.longest[j]);
            sum.total[j] += more.total[j];
            sum.fullest_block[j] = std::max(sum.fullest_block[j], more.fullest_block[j]);
        }
    });
    team.communicator().combine(sizes.longest, Communicator::Operation::max);
    team.communicator().combine(sizes.total, Communicator::Operation::sum);
    team.communicator().combine(sizes.fullest_block, Communicator::Operation::max);
    return sizes;
}

/// Collective.
std::vector<RowOutput> outputs_for(const Team& team, const Partition& cut, const Source& source,
                                   const std::vector<Index>& fields, Padding padding) {
    std::vector<RowOutput> outputs;
    std::vector<Index> unknown;
    std::vector<std::size_t> places;
    for (const Index index : fields) {
        const Field& field = source.layout().fields[index];
        const bool is_text = field.type == Type::text;
        if (is_text && (field.text_width == 0 || field.text_width > widest_always_padded)) {
            unknown.push_back(index);
            places.push_back(outputs.size());
        }
        outputs.push_back(
            {field.name, field.type, {}, is_text ? std::max<Index>(field.text_width, 1) : 0});
    }
    if (unknown.empty()) return outputs;

    const TextSizes sizes = measure_texts(team, cut, source, unknown);
    for (std::size_t j = 0; j < places.size(); ++j) {
        RowOutput& output = outputs[places[j]];
        output.text_width = std::max(output.text_width, sizes.longest[j]);
        output.is_varying = padding == Padding::unless_wasteful &&
                            padding_is_wasteful(output.text_width, sizes.total[j], cut.rows());
        if (output.is_varying)
            output.text_width = ceil_div(sizes.fullest_block[j], cut.block_rows());
    }
    return outputs;
}

}  // namespace

RowMap copy_fields(const Team& team, const Partition& cut, const Source& source,
                   const std::vector<Index>& fields, Padding padding) {
    RowMap map{.outputs = outputs_for(team, cut, source, fields, padding),
               .sees_dropped_rows = true};
    map.apply = [&source, fields, outputs = map.outputs](const Block& block,
                                                         const RowOutputs& out) {
        if (fields.empty()) return;
        const Range rows{block.first_row, block.first_row + block.rows()};
        std::vector<Array> columns = source.read({.rows = rows, .single_fields = fields});
        for (Index j = 0; j < std::ssize(columns); ++j) {
            std::ranges::copy(columns[j].bytes(), out.get<std::byte>(j));
            if (columns[j].type() != Type::text) continue;
            if (source.layout().fields[fields[j]].date) {
                for (std::string& text : columns[j].texts())
                    text = padded_iso_text(text, outputs[j].text_width);
            }
            store_texts(std::move(columns[j]), outputs[j], out, j);
        }
    };
    return map;
}

}  // namespace shoal
