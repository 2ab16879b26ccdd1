#include "shoal/io/result_file.hpp"

#include <fmt/format.h>

#include "core/files.hpp"
#include "io/hdf5/forms/forms.hpp"
#include "io/hdf5/objects.hpp"
#include "io/output/result_format.hpp"
#include "shoal/core/text.hpp"
#include "shoal/parallel/mpi.hpp"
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

Shape dataset_shape(const RowOutput& output, Index rows) {
    Shape shape = output.shape;
    shape.insert(shape.begin(), rows);
    return shape;
}

/// Datasets of a file that all ranks have open.
class SharedDatasets {
public:
    SharedDatasets(const Communicator& communicator, const std::string& path,
                   const std::vector<std::string>& names, const h5::Checker& check)
        : check_(check) {
        const auto held = h5::lock();
        transfer_ = h5::Id(H5Pcreate(H5P_DATASET_XFER));
        const h5::Id access = h5::file_access();
        if (communicator.size() > 1) {
            H5Pset_fapl_mpio(access, native(communicator), MPI_INFO_NULL);
            H5Pset_all_coll_metadata_ops(access, true);
            H5Pset_dxpl_mpio(transfer_, H5FD_MPIO_COLLECTIVE);
        }
        communicator.agree([&] {
            file_ = check(H5Fopen(path.c_str(), H5F_ACC_RDWR, access));
            for (const std::string& name : names)
                datasets_.push_back(check.own(H5Dopen2(file_, name.c_str(), H5P_DEFAULT)));
        });
    }

    /// Collective, also for a rank with no rows. `values` has the rows of the rising `runs`, one
    /// after another.
    std::optional<Error> write(Index dataset, std::span<const Range> runs,
                               const void* values) const {
        const auto held = h5::lock();
        const h5::Id space(H5Dget_space(datasets_[dataset]));
        const h5::Id type(H5Dget_type(datasets_[dataset]));
        Shape shape = h5::shape_of_space(space);
        shape.front() = 0;
        for (const Range run : runs) shape.front() += run.size();
        h5::select_runs(space, runs);
        const double nothing = 0;  // HDF5 refuses a null buffer
        const herr_t status = H5Dwrite(datasets_[dataset], type, h5::make_space(shape), space,
                                       transfer_, values != nullptr ? values : &nothing);
        return failure_of([&] { check_(status); });
    }

    /// The same for all datasets. One failure does not keep it from the other writes.
    std::optional<Error> write(const RowPiece& piece) const {
        std::optional<Error> failure;
        for (Index i = 0; i < std::ssize(datasets_); ++i) {
            const auto refusal = write(i, {&piece.rows, 1}, piece.arrays[i]);
            if (!failure) failure = refusal;
        }
        return failure;
    }

    /// Collective, and so not left to a destructor.
    void close() {
        const auto held = h5::lock();
        datasets_.clear();
        // The root's sync at the end does not reach what other nodes have in their caches.
        const herr_t flushed = H5Fflush(file_, H5F_SCOPE_LOCAL);
        check_(std::min(flushed, H5Fclose(file_)));
    }

private:
    const h5::Checker& check_;
    h5::Id transfer_;
    hid_t file_ = H5I_INVALID_HID;
    std::vector<h5::Id> datasets_;
};

Index rows_in_slice(const LongArray& array) {
    return ceil_div(ResultWriter::buffer_bytes,
                    element_count(array.shape_of(1)) * bytes_of(array.type));
}

/// This rank's runs of a spread array, in lots that fill the buffer for writing.
std::vector<std::vector<Range>> lots_of(const LongArray& array) {
    std::vector<std::vector<Range>> lots;
    Index room = 0;
    for (Range rest : array.own_runs()) {
        while (!rest.empty()) {
            if (room == 0) {
                lots.emplace_back();
                room = rows_in_slice(array);
            }
            const Index count = std::min(room, rest.size());
            lots.back().push_back({rest.begin, rest.begin + count});
            rest.begin += count;
            room -= count;
        }
    }
    return lots;
}

/// Collective. Each rank writes what it holds of the arrays.
void fill_from_holders(const Communicator& ranks, const std::string& file,
                       const std::vector<std::string>& names,
                       const std::vector<const LongArray*>& arrays, const h5::Checker& check) {
    SharedDatasets datasets(ranks, file, names, check);
    std::optional<Error> failure;
    Bytes values;
    for (Index i = 0; i < std::ssize(arrays); ++i) {
        std::vector<std::vector<Range>> lots = lots_of(*arrays[i]);
        lots.resize(ranks.combined(std::ssize(lots), Communicator::Operation::max));
        for (std::vector<Range>& lot : lots) {
            const auto read_lot = [&] {
                values.clear();
                for (const Range run : lot) {
                    const Array part = arrays[i]->read(run);
                    values.insert(values.end(), part.bytes().begin(), part.bytes().end());
                }
            };
            if (!failure) failure = failure_of(read_lot);
            if (failure) lot.clear();
            const auto refusal = datasets.write(i, lot, values.data());
            if (!failure) failure = refusal;
        }
    }
    const auto closing = failure_of([&] { datasets.close(); });
    ranks.agree_on(failure ? failure : closing);
}

void write_long_array(hid_t file, const std::string& path, const LongArray& array,
                      const h5::Checker& check) {
    const hid_t type = h5::native_type(array.type);
    const h5::Id dataset = h5::create_dataset(file, path, type, array.shape_of(array.size), check);
    constexpr Index yes = 1;
    h5::write_attribute(dataset, sliced_attribute, Array(std::span(&yes, 1), {}), check);
    if (array.is_spread()) return;  // the ranks that hold it fill it
    const h5::Id space(H5Dget_space(dataset));
    const Index length = rows_in_slice(array);
    for (Index first = 0; first < array.size; first += length) {
        const Range range{first, std::min(array.size, first + length)};
        h5::select_rows(space, range);
        check(H5Dwrite(dataset, type, h5::make_space(array.shape_of(range.size())), space,
                       H5P_DEFAULT, array.read(range).bytes().data()));
    }
}

}  // namespace

ResultWriter::ResultWriter(Communicator communicator, std::string path)
    : communicator_(std::move(communicator)), path_(std::move(path)) {
    temporary_path_ = communicator_.from_root([&] {
        const auto held = h5::lock();
        pending_ = std::make_unique<PendingFile>(path_);
        const h5::Checker check = h5::writing(path_);
        h5::Id file = check.own(
            H5Fcreate(pending_->path().c_str(), H5F_ACC_EXCL, H5P_DEFAULT, h5::file_access()));
        h5::write_attribute(file, "format", Array(std::vector{std::string(format_name)}, {}),
                            check);
        h5::write_attribute(file, "format_version", Array(std::span(&format_version, 1), {}),
                            check);
        check(H5Fclose(file.release()));
        return pending_->path();
    });
}

ResultWriter::~ResultWriter() = default;

void ResultWriter::write(const std::string& group, const Record& record) {
    communicator_.on_root([&] {
        if (record.entries().empty() && record.long_entries().empty()) return;
        const h5::Checker check = h5::writing(path_);
        edit(temporary_path_, check, [&](hid_t file) {
            for (const auto& [name, array] : record.entries()) {
                h5::write_array(file, fmt::format("{}/{}", group, name), array, check);
            }
            for (const auto& [name, array] : record.long_entries())
                write_long_array(file, fmt::format("{}/{}", group, name), array, check);
        });
    });
    std::vector<std::string> names;
    std::vector<const LongArray*> spread;
    for (const auto& [name, array] : record.long_entries()) {
        if (!array.is_spread()) continue;
        names.push_back(fmt::format("{}/{}", group, name));
        spread.push_back(&array);
    }
    if (spread.empty()) return;
    communicator_.on_root([&] { File::for_writing(temporary_path_).claim_space(); });
    fill_from_holders(communicator_, temporary_path_, names, spread, h5::writing(path_));
}

void ResultWriter::write_rows(const std::string& group, const Table& table,
                              const std::vector<RowMap>& maps) {
    const std::vector<RowOutput> outputs = outputs_of(maps);
    const h5::Checker check = h5::writing(path_);
    communicator_.on_root([&] {
        edit(temporary_path_, check, [&](hid_t file) {
            for (const RowOutput& output : outputs) {
                const h5::Id type = output.type == Type::text
                                        ? h5::text_type(output.text_width)
                                        : h5::Id(H5Tcopy(h5::native_type(output.type)));
                h5::create_dataset(file, group + '/' + h5::escaped_name(output.name), type,
                                   dataset_shape(output, table.partition().rows()), check);
            }
        });
        File::for_writing(temporary_path_).claim_space();
    });

    std::vector<std::string> names;
    names.reserve(outputs.size());
    for (const RowOutput& output : outputs)
        names.push_back(group + '/' + h5::escaped_name(output.name));
    SharedDatasets datasets(communicator_, temporary_path_, names, check);
    const auto failure = for_each_piece(
        table, maps, buffer_bytes, [&](const RowPiece& piece) { return datasets.write(piece); });
    const auto closing = failure_of([&] { datasets.close(); });
    communicator_.agree_on(failure ? failure : closing);
}

void ResultWriter::commit() {
    communicator_.on_root([&] { pending_->commit(); });
}

}  // namespace shoal
