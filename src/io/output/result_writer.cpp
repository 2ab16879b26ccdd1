#include "shoal/io/result_file.hpp"

#include <fmt/format.h>

#include "core/files.hpp"
#include "io/hdf5/forms/forms.hpp"
#include "io/hdf5/objects.hpp"
#include "io/output/result_format.hpp"
#include "io/output/varying_columns.hpp"
#include "parallel/shared_file.hpp"
#include "shoal/core/text.hpp"
#include "table/rows/row_pieces.hpp"

namespace shoal {
namespace {

/// Opens the file on this rank alone, and reports a failure to close it, which flushes.
void edit(const std::string& path, const h5::Checker& check,
          const std::function<void(hid_t)>& work) {
    const auto held = h5::lock();
    h5::Id file = check.own(H5Fopen(path.c_str(), H5F_ACC_RDWR, h5::file_access()));
    work(file);
    check(H5Fclose(file.release()));
}

void write_format_version(hid_t file, Index version, const h5::Checker& check) {
    constexpr const char* name = "format_version";
    if (H5Aexists(file, name) > 0) check(H5Adelete(file, name));
    h5::write_attribute(file, name, Array(std::span<const Index>(&version, 1), {}), check);
}

h5::Id stored_type_of(const RowOutput& output) {
    if (output.type != Type::text) return h5::Id(H5Tcopy(h5::native_type(output.type)));
    return output.is_varying ? h5::varying_text_type() : h5::text_type(output.text_width);
}

Shape dataset_shape(const RowOutput& output, Index rows) {
    Shape shape = output.shape;
    shape.insert(shape.begin(), rows);
    return shape;
}

/// Where in the file a dataset's values begin. They lie in one run, in the machine's own types, so
/// any rank can write them without HDF5.
Index offset_of(hid_t dataset) {
    return static_cast<Index>(H5Dget_offset(dataset));
}

/// Keeps the first of a rank's failures.
void note_failure(std::optional<Error>& first, std::optional<Error> next) {
    if (!first) first = std::move(next);
}

Index rows_in_slice(const LongArray& array) {
    return ceil_div(Index{1} << 20, element_count(array.shape_of(1)) * bytes_of(array.type));
}

/// Collective. Each rank writes what it holds of the arrays, which begin at `offsets`.
void fill_from_holders(const Communicator& ranks, const std::string& path,
                       const std::vector<const LongArray*>& arrays,
                       const std::vector<Index>& offsets) {
    struct Slice {
        std::size_t array;
        Range rows;
    };
    // Each slice may leave two pages held back, so the file is relieved after each lot of them.
    constexpr Index slices_in_lot = 64;
    std::vector<Slice> slices;
    for (std::size_t i = 0; i < arrays.size(); ++i) {
        const Index length = rows_in_slice(*arrays[i]);
        for (const Range run : arrays[i]->own_runs()) {
            for (Index first = run.begin; first < run.end; first += length)
                slices.push_back({i, {first, std::min(run.end, first + length)}});
        }
    }
    SharedFile file(ranks, path);
    std::optional<Error> failure;
    const Index most = ranks.combined(std::ssize(slices), Communicator::Operation::max);
    for (Index number = 0; number < most; ++number) {
        if (number > 0 && number % slices_in_lot == 0) note_failure(failure, file.relieve());
        if (failure || number >= std::ssize(slices)) continue;
        failure = failure_of([&] {
            const Slice slice = slices[number];
            const LongArray& array = *arrays[slice.array];
            file.write(offsets[slice.array] +
                           element_count(array.shape_of(slice.rows.begin)) * bytes_of(array.type),
                       array.read(slice.rows).bytes());
        });
    }
    note_failure(failure, file.finish());
    ranks.agree_on(failure);
}

/// Returns its offset. One that is spread is left for the ranks that hold it to fill.
Index write_long_array(hid_t file, const std::string& path, const LongArray& array,
                       const h5::Checker& check) {
    const hid_t type = h5::native_type(array.type);
    const h5::Id dataset = h5::create_dataset(file, path, type, array.shape_of(array.size), check);
    constexpr Index yes = 1;
    h5::write_attribute(dataset, sliced_attribute, Array(std::span(&yes, 1), {}), check);
    const h5::Id space(H5Dget_space(dataset));
    const Index length = rows_in_slice(array);
    for (Index first = 0; first < array.size && !array.is_spread(); first += length) {
        const Range range{first, std::min(array.size, first + length)};
        h5::select_rows(space, range);
        check(H5Dwrite(dataset, type, h5::make_space(array.shape_of(range.size())), space,
                       H5P_DEFAULT, array.read(range).bytes().data()));
    }
    return offset_of(dataset);
}

}  // namespace

ResultWriter::ResultWriter(Communicator communicator, std::string path, Index piece_bytes)
    : communicator_(std::move(communicator)), path_(std::move(path)), piece_bytes_(piece_bytes) {
    temporary_path_ = communicator_.from_root([&] {
        const auto held = h5::lock();
        pending_ = std::make_unique<PendingFile>(path_);
        const h5::Checker check = h5::writing(path_);
        h5::Id file = check.own(
            H5Fcreate(pending_->path().c_str(), H5F_ACC_EXCL, H5P_DEFAULT, h5::file_access()));
        h5::write_attribute(file, "format", Array(std::vector{std::string(format_name)}, {}),
                            check);
        write_format_version(file, usual_format_version, check);
        check(H5Fclose(file.release()));
        return pending_->path();
    });
}

ResultWriter::~ResultWriter() = default;

void ResultWriter::write(const std::string& group, const Record& record) {
    std::vector<Index> offsets;
    communicator_.on_root([&] {
        if (record.entries().empty() && record.long_entries().empty()) return;
        const h5::Checker check = h5::writing(path_);
        edit(temporary_path_, check, [&](hid_t file) {
            if (needs_latest_format(group, record))
                write_format_version(file, format_version, check);
            for (const auto& [name, array] : record.entries()) {
                h5::write_array(file, fmt::format("{}/{}", group, name), array, check);
            }
            for (const auto& [name, array] : record.long_entries()) {
                const Index offset =
                    write_long_array(file, fmt::format("{}/{}", group, name), array, check);
                if (array.is_spread()) offsets.push_back(offset);
            }
        });
        if (!offsets.empty()) File::for_writing(temporary_path_).claim_space();
    });
    std::vector<const LongArray*> spread;
    for (const auto& [name, array] : record.long_entries()) {
        if (array.is_spread()) spread.push_back(&array);
    }
    if (spread.empty()) return;
    communicator_.broadcast(offsets);
    fill_from_holders(communicator_, temporary_path_, spread, offsets);
}

void ResultWriter::write_rows(const std::string& group, const Table& table,
                              const std::vector<RowMap>& maps) {
    const std::vector<RowOutput> outputs = outputs_of(maps);
    std::vector<std::string> paths;
    paths.reserve(outputs.size());
    for (const RowOutput& output : outputs)
        paths.push_back(group + '/' + h5::escaped_name(output.name));

    const h5::Checker check = h5::writing(path_);
    const std::vector<Index> offsets = communicator_.from_root([&] {
        std::vector<Index> found;
        edit(temporary_path_, check, [&](hid_t file) {
            for (std::size_t i = 0; i < outputs.size(); ++i)
                found.push_back(offset_of(h5::create_dataset(
                    file, paths[i], stored_type_of(outputs[i]),
                    dataset_shape(outputs[i], table.partition().rows()), check)));
        });
        File::for_writing(temporary_path_).claim_space();
        return found;
    });

    VaryingColumns varying(communicator_, temporary_path_, outputs, paths, check);
    SharedFile file(communicator_, temporary_path_,
                    varying.empty() ? SharedFile::Owners::all : SharedFile::Owners::root);
    std::optional<Error> failure =
        for_each_piece(table, maps, piece_bytes_, [&](const RowPiece& piece) {
            std::optional<Error> own = failure_of([&] {
                for (std::size_t i = 0; i < outputs.size(); ++i) {
                    if (outputs[i].is_varying) continue;
                    const Index bytes = outputs[i].row_bytes();
                    file.write(offsets[i] + piece.rows.begin * bytes,
                               std::span(static_cast<const std::byte*>(piece.arrays[i]),
                                         piece.rows.size() * bytes));
                }
            });
            note_failure(own, varying.write(piece));
            note_failure(own, file.relieve());
            return own;
        });
    note_failure(failure, varying.close());
    note_failure(failure, file.finish());
    communicator_.agree_on(failure);
}

void ResultWriter::commit() {
    communicator_.on_root([&] { pending_->commit(); });
}

}  // namespace shoal
