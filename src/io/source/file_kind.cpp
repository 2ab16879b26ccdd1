#include "io/source/file_kind.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>

#include "core/unicode.hpp"
#include "io/gzip/inflater.hpp"
#include "io/hdf5/signature.hpp"

namespace shoal {
namespace {

using namespace std::string_view_literals;

struct Signature {
    std::size_t offset;
    std::string_view bytes;
    std::string_view format;
    std::string_view advice;
};

constexpr std::string_view unpack_it = "Unpack it first; of packed text, shoal reads only gzip";
constexpr std::string_view save_as_table = "Save the table as HDF5, CSV or FITS";
constexpr std::string_view use_nccopy = "Convert it: nccopy -k nc4 OLD NEW";
constexpr std::string_view use_h5py = "Save it with h5py: h5py.File('data.h5', 'w')['X'] = array";
constexpr std::string_view save_frames = "Save the coordinates as HDF5, with a row for each frame";

// clang-format off
constexpr std::array foreign_signatures = std::to_array<Signature>({
    {0, "CDF\x01", "netCDF-3, which is not HDF5", use_nccopy},
    {0, "CDF\x02", "netCDF-3, which is not HDF5", use_nccopy},
    {0, "CDF\x05", "netCDF-3, which is not HDF5", use_nccopy},
    {0, "MATLAB 5.0 MAT", "in an older format of MATLAB", "Save it with -v7.3"},
    {0, "\x0e\x03\x13\x01", "an HDF4 file", "Convert it with h4toh5"},
    {0, "\x93NUMPY", "a NumPy .npy file", use_h5py},
    {0, "\x80\x02", "a Python pickle", save_as_table},
    {0, "\x80\x03", "a Python pickle", save_as_table},
    {0, "\x80\x04\x95", "a Python pickle", save_as_table},
    {0, "\x80\x05\x95", "a Python pickle", save_as_table},
    {0, "PK\x03\x04", "a ZIP archive, as .zip, .npz and .xlsx files are", "Unpack it, or save the table as HDF5 or CSV"},
    {0, "\xd0\xcf\x11\xe0", "a Microsoft Office file, such as .xls", "Save the table as CSV"},
    {0, "\x1f\x8b\x08", "gzipped twice", "Unpack it once"},
    {4, "1AY&SY", "a bzip2 file", unpack_it},
    {0, "\xfd""7zXZ", "an xz file", unpack_it},
    {0, "\x28\xb5\x2f\xfd", "a Zstandard file", unpack_it},
    {0, "\x04\x22\x4d\x18", "an LZ4 file", unpack_it},
    {0, "7z\xbc\xaf", "a 7-Zip archive", unpack_it},
    {0, "Rar!\x1a", "a RAR archive", unpack_it},
    {257, "ustar\0"sv, "a tar archive", "Unpack it first"},
    {257, "ustar  \0"sv, "a tar archive", "Unpack it first"},
    {0, "ARROW1\0"sv, "an Arrow (Feather) file", save_as_table},
    {0, "SQLite format 3\0"sv, "an SQLite database", save_as_table},
    {0, "X\n\0\0\0"sv, "an RDS file of R", save_as_table},
    {0, "RDX2\n", "an RData file of R", save_as_table},
    {0, "RDX3\n", "an RData file of R", save_as_table},
    {0, "<stata_dta>", "a Stata file", save_as_table},
    {0, "$FL2@", "an SPSS file", save_as_table},
    {12, "\xc2\xea\x81\x60", "a SAS file", save_as_table},
    {0, "root\0"sv, "a ROOT file", save_as_table},
    {0, "GRIB\0"sv, "a GRIB file", "Convert it to netCDF-4"},
    {0, "GRIB\xff", "a GRIB file", "Convert it to netCDF-4"},
    {0, "T\0\0\0CORD"sv, "a DCD trajectory", save_frames},
    {0, "\0\0\0TCORD"sv, "a DCD trajectory", save_frames},
    {0, "\0\0\x07\xcb"sv, "an XTC trajectory", save_frames},
    {0, "\0\0\x07\xc9"sv, "a TRR trajectory", save_frames},
    {0, "BAM\x01", "a BAM file", save_as_table},
    {0, "%%MatrixMarket", "a Matrix Market file", "Save it as AnnData's .h5ad"},
    {0, "%PDF-", "a PDF document", save_as_table},
    {0, "\x89PNG", "a PNG image", use_h5py},
    {0, "\xff\xd8\xff", "a JPEG image", use_h5py},
    {0, "II*\0"sv, "a TIFF image", use_h5py},
    {0, "MM\0*"sv, "a TIFF image", use_h5py},
    {0, "\x7f""ELF", "a program", "Name a data file"},
});
// clang-format on

bool is_control(std::uint32_t code) {
    return code < ' ' && "\t\n\v\f\r\x1a\x1b"sv.find(static_cast<char>(code)) == std::string::npos;
}

/// Whether it reads as mostly ASCII, with no control characters, in code units of `unit` bytes.
bool is_wide_text(std::string_view start, std::size_t unit, bool big_endian) {
    std::size_t plain = 0;
    for (std::size_t at = 0; at + unit <= start.size(); at += unit) {
        std::uint32_t code = 0;
        for (std::size_t k = 0; k < unit; ++k)
            code = code << 8 | (start[at + (big_endian ? k : unit - 1 - k)] & 0xff);
        if (is_control(code)) return false;
        plain += code < 0x80 ? unit : 0;
    }
    return 2 * plain >= start.size();
}

/// A tenth of random bytes are control characters. Just a few suggest a damaged text file.
bool looks_binary(std::string_view start) {
    const Index controls =
        std::ranges::count_if(start, [](char byte) { return is_control(byte & 0xff); });
    if (controls < 4 || 50 * controls < std::ssize(start)) return false;
    if (start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff") ||
        start.starts_with("\0\0\xfe\xff"sv))
        return false;
    return !is_wide_text(start, 2, false) && !is_wide_text(start, 2, true) &&
           !is_wide_text(start, 4, false) && !is_wide_text(start, 4, true);
}

std::optional<FileKind> kind_by_signature(std::string_view start) {
    if (start.starts_with(h5::signature)) return FileKind::hdf5;
    if (start.starts_with("PAR1") && looks_binary(start.substr(0, 64))) return FileKind::parquet;
    if (start.starts_with("SIMPLE  = ")) return FileKind::fits;
    return std::nullopt;
}

void refuse_known_format(const std::string& path, std::string_view start) {
    for (const Signature& signature : foreign_signatures) {
        if (start.substr(std::min(signature.offset, start.size())).starts_with(signature.bytes))
            throw input_error(
                fmt::format("{} is {}. {}", path, signature.format, signature.advice));
    }
}

FileKind kind_inside_gzip(const std::string& path) {
    std::string start(sniffed_bytes, '\0');
    start.resize(gzip::Inflater(path).read(std::as_writable_bytes(std::span(start))));
    if (const auto kind = kind_by_signature(start)) {
        throw input_error(
            fmt::format("{} is a gzipped {} file, which cannot be read in parts. Unpack it with "
                        "gunzip first",
                        path, name_of(*kind)));
    }
    require_text_file(path, start);
    return FileKind::text;
}

}  // namespace

std::string_view name_of(FileKind kind) {
    constexpr std::array names{"HDF5"sv, "Parquet"sv, "FITS"sv, "text"sv};
    return names.at(static_cast<std::size_t>(kind));
}

FileKind kind_of_file(const std::string& path) {
    std::error_code absent;
    if (std::filesystem::is_other(path, absent)) {
        throw input_error(
            path +
            " is a pipe or a device, and ranks read a table in parts. Save it to a file first");
    }
    const File file = File::for_reading(path);
    if (gzip::has_signature(file)) return kind_inside_gzip(path);
    const std::string start = file.bytes_at(0, sniffed_bytes);
    if (const auto kind = kind_by_signature(start)) return *kind;
    if (h5::find_superblock(file)) return FileKind::hdf5;
    refuse_known_format(path, start);
    // Trust a binary format's extension, so that its reader reports the file as damaged.
    if (const auto named = kind_by_name(path); named && named != FileKind::text) return *named;
    require_text_file(path, start);
    return FileKind::text;
}

void require_text_file(const std::string& path, std::string_view start) {
    if (const auto kind = kind_by_signature(start))
        throw input_error(
            fmt::format("{} is in the {} format, where text is expected", path, name_of(*kind)));
    refuse_known_format(path, start);
    if (looks_binary(start)) {
        throw input_error(fmt::format("{} is a binary file of a kind that shoal does not know. {}",
                                      path, save_as_table));
    }
}

std::string ending_of(const std::string& path) {
    std::filesystem::path name = case_folded(path);
    if (name.extension() == ".gz") name.replace_extension();
    return name.extension();
}

std::optional<FileKind> kind_by_name(const std::string& path) {
    using enum FileKind;
    static const std::map<std::string, FileKind> kinds{
        {".h5", hdf5},    {".hdf5", hdf5},       {".hdf", hdf5},     {".he5", hdf5},
        {".h5ad", hdf5},  {".nc", hdf5},         {".nc4", hdf5},     {".mat", hdf5},
        {".pq", parquet}, {".parquet", parquet}, {".parq", parquet}, {".fits", fits},
        {".fit", fits},   {".fts", fits},        {".csv", text},     {".tsv", text},
        {".txt", text},   {".dat", text},        {".data", text}};
    const auto found = kinds.find(ending_of(path));
    return found == kinds.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace shoal
