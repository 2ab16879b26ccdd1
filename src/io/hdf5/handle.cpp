#include "io/hdf5/handle.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <filesystem>

#include "io/hdf5/crashes.hpp"
#include "io/hdf5/signature.hpp"

namespace shoal::h5 {
namespace {

std::recursive_mutex library_mutex;

/// A writer marks a file in its superblock, from version 3 on: with the bit 1, and in the mode for
/// one writer and many readers (SWMR) also with the bit 4.
int writer_marks(const std::string& path) {
    const File file = File::for_reading(path);
    const std::optional<Index> start = find_superblock(file);
    const std::string block = start ? file.bytes_at(*start, 12) : "";
    return block.size() == 12 && block[8] >= 3 ? block[11] & 5 : 0;
}

}  // namespace

std::string last_reason() {
    std::string reason = "HDF5 gives no reason";
    const auto take_first = [](unsigned depth, const H5E_error2_t* entry, void* out) -> herr_t {
        if (depth == 0 && entry->desc != nullptr) *static_cast<std::string*>(out) = entry->desc;
        return 0;
    };
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, take_first, &reason);
    H5Eclear2(H5E_DEFAULT);
    // A failed system call comes with a dump of its arguments, of which one part matters.
    constexpr std::string_view marker = "error message = '";
    if (const std::size_t at = reason.find(marker); at != std::string::npos) {
        const std::size_t begin = at + marker.size();
        return reason.substr(begin, reason.find('\'', begin) - begin);
    }
    return reason;
}

Lock::Lock() : guard_(library_mutex) {
    H5Eget_auto2(H5E_DEFAULT, &host_handler_, &host_data_);
    if (host_handler_ != nullptr) H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
}

Lock::~Lock() {
    if (host_handler_ != nullptr) H5Eset_auto2(H5E_DEFAULT, host_handler_, host_data_);
}

Id::~Id() {
    if (!valid()) return;
    const auto held = lock();
    H5Idec_ref(id_);
}

void Checker::fail() const {
    throw Error(ErrorKind::file, status_, fmt::format("{}: {}", doing_, last_reason()));
}

Checker reading(std::string_view what) {
    return {fmt::format("cannot read {}", what), Status::bad_input};
}

Checker writing(std::string_view what) {
    return {fmt::format("cannot write {}", what), Status::failed};
}

Id file_access() {
    const auto held = lock();
    Id access(H5Pcreate(H5P_FILE_ACCESS));
    H5Pset_file_locking(access, false, true);
    return access;
}

namespace {

/// A host that shares this HDF5, as h5py does, may have the file open with other settings, and
/// HDF5 then refuses to open it again. This joins the host's handle. Invalid, if there is none.
Id join_open_file(const std::string& path) {
    std::vector<hid_t> files(std::max<ssize_t>(0, H5Fget_obj_count(H5F_OBJ_ALL, H5F_OBJ_FILE)));
    if (!files.empty()) H5Fget_obj_ids(H5F_OBJ_ALL, H5F_OBJ_FILE, files.size(), files.data());
    for (const hid_t file : files) {
        std::string name(PATH_MAX, '\0');
        name.resize(std::clamp<ssize_t>(H5Fget_name(file, name.data(), name.size()), 0, PATH_MAX));
        if (std::error_code absent; !std::filesystem::equivalent(name, path, absent)) continue;
        H5Fflush(file, H5F_SCOPE_LOCAL);  // some values are read without HDF5
        return Id(H5Freopen(file));
    }
    return Id(H5I_INVALID_HID);
}

}  // namespace

Id open_file(const std::string& path) {
    if (access(path.c_str(), R_OK) != 0) {
        throw system_error(fmt::format("cannot open {}", path), Status::bad_input);
    }
    if (std::filesystem::is_directory(path)) {
        throw input_error(fmt::format("{} is a folder, not an HDF5 file", path));
    }
    const auto held = lock();
    note_opened_file(path);
    const Id properties = file_access();
    Id file(H5Fopen(path.c_str(), H5F_ACC_RDONLY, properties));
    if (file.valid()) return file;
    const std::string reason = last_reason();
    file = join_open_file(path);
    if (file.valid()) return file;
    if (writer_marks(path) == 0)
        throw input_error(
            fmt::format("{} is damaged, cut short or not an HDF5 file: {}", path, reason));
    file = Id(H5Fopen(path.c_str(), H5F_ACC_RDONLY | H5F_ACC_SWMR_READ, properties));
    if (file.valid()) return file;
    throw input_error(fmt::format(
        "{0} is being written by another program. If that has ended without closing it, run "
        "'h5clear -s {0}'",
        path));
}

bool is_being_written(hid_t file) {
    unsigned intent = 0;
    return H5Fget_intent(file, &intent) >= 0 && (intent & H5F_ACC_SWMR_READ) != 0;
}

Id dataset_access() {
    // With no cache, HDF5 reads the values of an uncompressed chunk one run at a time. One chunk is
    // enough, since a `RowStore` asks for each only once.
    Id access(H5Pcreate(H5P_DATASET_ACCESS));
    H5Pset_chunk_cache(access, 1, std::size_t{1} << 28, 1);
    return access;
}

Shape chunk_shape(hid_t creation) {
    if (H5Pget_layout(creation) != H5D_CHUNKED) return {};
    std::array<hsize_t, H5S_MAX_RANK> lengths{};
    const int axes = H5Pget_chunk(creation, H5S_MAX_RANK, lengths.data());
    return {lengths.begin(), lengths.begin() + std::max(axes, 0)};
}

hid_t native_type(Type type) {
    const std::array types{H5T_NATIVE_INT8,  H5T_NATIVE_UINT8,  H5T_NATIVE_INT16, H5T_NATIVE_UINT16,
                           H5T_NATIVE_INT32, H5T_NATIVE_UINT32, H5T_NATIVE_INT64, H5T_NATIVE_UINT64,
                           H5T_NATIVE_FLOAT, H5T_NATIVE_DOUBLE};
    return types.at(static_cast<std::size_t>(type));
}

Id text_type(Index bytes) {
    Id type(H5Tcopy(H5T_C_S1));
    H5Tset_size(type, std::max<Index>(bytes, 1));
    H5Tset_cset(type, H5T_CSET_UTF8);
    H5Tset_strpad(type, H5T_STR_NULLPAD);
    return type;
}

Id varying_text_type() {
    Id type = text_type(1);
    H5Tset_size(type, H5T_VARIABLE);
    return type;
}

Id make_space(const Shape& shape) {
    const std::vector<hsize_t> lengths(shape.begin(), shape.end());
    return Id(H5Screate_simple(static_cast<int>(lengths.size()), lengths.data(), nullptr));
}

Shape shape_of_space(hid_t space) {
    if (H5Sget_simple_extent_type(space) == H5S_NULL) return {0};
    std::vector<hsize_t> lengths(std::max(0, H5Sget_simple_extent_ndims(space)));
    H5Sget_simple_extent_dims(space, lengths.data(), nullptr);
    return {lengths.begin(), lengths.end()};
}

void select_rows(hid_t space, Range rows) {
    select_runs(space, {&rows, 1});
}

void select_runs(hid_t space, std::span<const Range> runs) {
    const Shape shape = shape_of_space(space);
    std::vector<hsize_t> start(shape.size());
    std::vector<hsize_t> count(shape.begin(), shape.end());
    H5Sselect_none(space);
    for (const Range rows : runs) {
        start[0] = rows.begin;
        count[0] = rows.size();
        if (!rows.empty())
            H5Sselect_hyperslab(space, H5S_SELECT_OR, start.data(), nullptr, count.data(), nullptr);
    }
}

}  // namespace shoal::h5
