#include "io/source/open_source.hpp"

#include <fmt/format.h>

#include <array>
#include <numeric>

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
        .slices = format.slice,
        .fitted_grid = std::move(columns.fitted_grid),
        .wants_time = columns.wants_time,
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
    if (!format.slice.empty()) {
        throw input_error(fmt::format(
            "--slice is for netCDF grids, and {} is a {} table. Choose its columns with "
            "--columns, and its rows with --where",
            files[0], name_of(kind)));
    }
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

}  // namespace shoal
