#include "io/source/open_source.hpp"

#include <fmt/format.h>

#include <array>
#include <numeric>

#include "parallel/per_thread.hpp"

namespace shoal {
namespace {

using Paths = std::vector<std::string>;

std::optional<bool> either(bool yes, bool no, std::string_view option) {
    if (yes && no) throw input_error(fmt::format("give only one of --{0} and --no-{0}", option));
    return yes || no ? std::optional(yes) : std::nullopt;
}

std::optional<DateOrder> date_order_of(const FormatOptions& format) {
    if (!format.date_order) return std::nullopt;
    constexpr std::array orders{DateOrder::day_first, DateOrder::month_first,
                                DateOrder::year_first};
    return orders.at(static_cast<std::size_t>(*format.date_order));
}

/// The bytes of the longest text in each field, and 0 for numbers.
std::vector<Index> text_widths(const Team& team, const Partition& cut, const Source& source,
                               const std::vector<Index>& fields) {
    std::vector<Index> widths;
    std::vector<Index> unknown;
    std::vector<Index> places;
    for (const Index index : fields) {
        const Field& field = source.layout().fields[index];
        if (field.type == Type::text && field.text_width == 0) {
            unknown.push_back(index);
            places.push_back(std::ssize(widths));
        }
        widths.push_back(field.type == Type::text ? std::max<Index>(field.text_width, 1) : 0);
    }
    if (unknown.empty()) return widths;

    PerThread<std::vector<Index>> longest(widths);
    team.communicator().agree_on(team.for_each(cut.my_blocks(), [&](Index block) {
        const std::vector<Array> columns =
            source.read({.rows = cut.rows_in(block), .single_fields = unknown});
        std::vector<Index>& mine = longest.mine();
        for (std::size_t j = 0; j < columns.size(); ++j) {
            for (const std::string& text : columns[j].texts())
                mine[places[j]] = std::max(mine[places[j]], std::ssize(text));
        }
    }));
    widths =
        std::move(longest).total([](std::vector<Index>& most, const std::vector<Index>& other) {
            for (std::size_t j = 0; j < most.size(); ++j) most[j] = std::max(most[j], other[j]);
        });
    team.communicator().combine(widths, Communicator::Operation::max);
    return widths;
}

}  // namespace

std::unique_ptr<Source> open_source(Team& team, const Paths& files, const FormatOptions& format,
                                    ColumnRequests columns) {
    const SourceOptions options{
        .wanted = std::move(columns.wanted),
        .verbatim = std::move(columns.verbatim),
        .raw_times = std::move(columns.raw_times),
        .cache_budget = format.memory / 4,
        .dataset = format.dataset,
        .transpose = either(format.transpose, format.no_transpose, "transpose"),
        .delimiter = format.delimiter,
        .decimal = format.decimal,
        .date_order = date_order_of(format),
        .header = either(format.header, format.no_header, "header"),
        .skip = format.skip,
        .encoding = format.encoding,
        .missing = format.na,
        .only_start = format.only_sample};
    if (files.empty()) throw input_error("name a data file");
    const FileKind kind = team.communicator().from_root([&] { return kind_of_file(files[0]); });
    if (kind == FileKind::hdf5) return open_hdf5_source(team, files, options);
    if (format.transpose || (!format.dataset.empty() && kind != FileKind::fits)) {
        throw input_error(fmt::format("{} is for HDF5 files, and {} is a {} table",
                                      format.transpose ? "--transpose" : "--dataset", files[0],
                                      name_of(kind)));
    }
    if (kind == FileKind::fits) return open_fits_source(team, files, options);
    return kind == FileKind::parquet ? open_parquet_source(team, files, options)
                                     : open_text_source(team, files, options);
}

std::vector<Index> all_fields(const SourceLayout& layout) {
    std::vector<Index> fields(layout.fields.size());
    std::iota(fields.begin(), fields.end(), 0);
    return fields;
}

RowMap copy_fields(const Team& team, const Partition& cut, const Source& source,
                   const std::vector<Index>& fields) {
    const std::vector<Index> widths = text_widths(team, cut, source, fields);
    RowMap map{.sees_dropped_rows = true};
    for (std::size_t j = 0; j < fields.size(); ++j) {
        const Field& field = source.layout().fields[fields[j]];
        map.outputs.push_back({field.name, field.type, {}, widths[j]});
    }
    map.apply = [&source, fields, widths](const Block& block, const RowOutputs& out) {
        if (fields.empty()) return;
        const Range rows{block.first_row, block.first_row + block.rows()};
        const std::vector<Array> columns = source.read({.rows = rows, .single_fields = fields});
        for (Index j = 0; j < std::ssize(columns); ++j) {
            std::ranges::copy(columns[j].bytes(), out.get<std::byte>(j));
            const bool is_date = source.layout().fields[fields[j]].date;
            for (Index i = 0; i < std::ssize(columns[j].texts()); ++i) {
                const std::string& text = columns[j].texts()[i];
                store_text(is_date ? padded_iso_text(text, widths[j]) : text, widths[j], out.get(j),
                           i);
            }
        }
    };
    return map;
}

}  // namespace shoal
