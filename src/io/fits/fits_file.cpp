#include "io/fits/fits_file.hpp"

#include <fmt/format.h>

#include <array>
#include <filesystem>

#include "core/unicode.hpp"
#include "shoal/core/text.hpp"

namespace shoal::fits {

FitsFile::FitsFile(std::string path, int unit) : path_(std::move(path)) {
    // Not fits_open_file, which takes brackets in a name for filters, and a URL for a download.
    fitsfile* opened = nullptr;
    int status = 0;
    fits_open_diskfile(&opened, std::filesystem::absolute(path_).c_str(), READONLY, &status);
    check(status);
    file_.reset(opened);
    if (!move_to(unit)) throw input_error(path_ + " changed while it was read");
}

void FitsFile::Close::operator()(fitsfile* file) const {
    int status = 0;
    fits_close_file(file, &status);
}

void FitsFile::check(int status) const {
    if (status == 0) return;
    std::array<char, FLEN_STATUS> reason{};
    fits_get_errstatus(status, reason.data());
    throw input_error(
        fmt::format("{} is damaged, cut short or not a FITS file: {}", path_, reason.data()));
}

bool FitsFile::move_to(int unit) const {
    int status = 0;
    if (fits_movabs_hdu(file_.get(), unit + 1, nullptr, &status) == END_OF_FILE) return false;
    check(status);
    return true;
}

std::string FitsFile::keyword(const std::string& name) const {
    std::array<char, FLEN_VALUE> value{};
    int status = 0;
    fits_read_key_str(file_.get(), name.c_str(), value.data(), nullptr, &status);
    return status == 0 ? value.data() : "";
}

std::string name_of_unit(const FitsFile& file, int unit) {
    const std::string name = file.keyword("EXTNAME");
    return name.empty() ? std::to_string(unit) : name;
}

int find_table(const std::string& path, const std::string& dataset) {
    const FitsFile file(path, 0);
    std::vector<std::string> tables;
    std::vector<int> matches;
    for (int unit = 0; file.move_to(unit); ++unit) {
        int kind = 0;
        file.call(fits_get_hdu_type, &kind);
        if (kind != BINARY_TBL) continue;
        const std::string name = name_of_unit(file, unit);
        const std::string number = std::to_string(unit);
        tables.push_back(name == number ? name : fmt::format("{} ({})", number, name));
        if (dataset.empty() || dataset == number || case_folded(dataset) == case_folded(name))
            matches.push_back(unit);
    }
    if (matches.size() == 1) return matches[0];
    if (tables.empty()) {
        throw input_error(path +
                          " is a FITS file without a binary table. Images and ASCII tables are not "
                          "read: save those as HDF5 or as a binary table");
    }
    throw input_error(fmt::format("{} has {}. Choose one of these with --dataset: {}", path,
                                  matches.empty() ? "no binary table " + dataset : "several tables",
                                  listed(tables)));
}

}  // namespace shoal::fits
