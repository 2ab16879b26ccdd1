#include "io/source/open_source.hpp"

#include <fmt/format.h>

#include <array>
#include <numeric>

#include "parallel/shares.hpp"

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

std::unique_ptr<Source> open_as(FileKind kind, Team& team, const Paths& files,
                                const SourceOptions& options) {
    if (kind == FileKind::hdf5) return open_hdf5_source(team, files, options);
    if (kind == FileKind::fits) return open_fits_source(team, files, options);
    return kind == FileKind::parquet ? open_parquet_source(team, files, options)
                                     : open_text_source(team, files, options);
}

/// Collective. Throws an `Error` that names the first file of another format than `kind`.
void require_one_format(const Communicator& ranks, const Paths& files, FileKind kind) {
    const Range own = even_share(ranks.rank(), ranks.size(), std::ssize(files));
    Index odd = std::ssize(files);
    for (Index i = own.begin; i < own.end && odd == std::ssize(files); ++i) {
        bool differs = true;  // also if shoal cannot read it, which is then said below
        failure_of([&] { differs = kind_of_file(files[i]) != kind; });
        if (differs) odd = i;
    }
    odd = ranks.combined(odd, Communicator::Operation::min);
    if (odd == std::ssize(files)) return;
    const FileKind other = ranks.from_root([&] { return kind_of_file(files[odd]); });
    throw input_error(fmt::format(
        "{} is {} and {} is {}, but the files of a table must have one format. Leave one out, or "
        "convert to HDF5 with 'shoal import'",
        files[0], name_of(kind), files[odd], name_of(other)));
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
    if (kind != FileKind::hdf5 && !format.slice.empty()) {
        throw input_error(fmt::format(
            "--slice is for netCDF grids, and {} is a {} table. Choose its columns with "
            "--columns, and its rows with --where",
            files[0], name_of(kind)));
    }
    if (kind != FileKind::hdf5 &&
        (format.transpose || (!format.dataset.empty() && kind != FileKind::fits))) {
        throw input_error(fmt::format("{} is for HDF5 files, and {} is a {} table",
                                      format.transpose ? "--transpose" : "--dataset", files[0],
                                      name_of(kind)));
    }
    try {
        return open_as(kind, team, files, options);
    } catch (const Error& error) {
        // A reader calls a file of another format damaged. Looking only now spares a sound table
        // a second visit to each of its files.
        if (files.size() > 1 && error.status() == Status::bad_input)
            require_one_format(team.communicator(), files, kind);
        throw;
    }
}

std::vector<Index> all_fields(const SourceLayout& layout) {
    std::vector<Index> fields(layout.fields.size());
    std::iota(fields.begin(), fields.end(), 0);
    return fields;
}

}  // namespace shoal
