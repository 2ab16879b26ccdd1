#include "workflow/output_names.hpp"

#include <fmt/format.h>
#include <strings.h>

#include <algorithm>
#include <filesystem>

#include "shoal/core/error.hpp"

namespace shoal::workflow {

std::string usual_name(Output kind) {
    if (kind == Output::page) return "page.html";
    return kind == Output::text ? "table.csv" : "result.h5";
}

void require_fitting_name(const std::string& path, Output kind, const std::string& writer) {
    const auto ends_in = [ending = std::filesystem::path(path).extension()](
                             std::initializer_list<const char*> endings) {
        return std::ranges::any_of(
            endings, [&](const char* one) { return strcasecmp(ending.c_str(), one) == 0; });
    };
    const bool is_text = kind == Output::text;
    const bool is_page = kind == Output::page;
    const bool misleads =
        ends_in({".arrow",       ".bz2",  ".db",      ".docx", ".feather", ".fits",  ".gif",
                 ".gz",          ".h5ad", ".jpeg",    ".jpg",  ".joblib",  ".json",  ".keras",
                 ".loom",        ".mat",  ".md",      ".mtx",  ".npy",     ".npz",   ".ods",
                 ".onnx",        ".parq", ".parquet", ".pdf",  ".pickle",  ".pkl",   ".pmml",
                 ".png",         ".pq",   ".pt",      ".pth",  ".rda",     ".rdata", ".rds",
                 ".safetensors", ".sav",  ".sqlite",  ".svg",  ".tar",     ".tgz",   ".tif",
                 ".tiff",        ".toml", ".tsv",     ".xls",  ".xlsx",    ".xml",   ".xz",
                 ".yaml",        ".yml",  ".zarr",    ".zip",  ".zst"}) ||
        (ends_in({".h5", ".hdf", ".hdf5", ".he5"}) && (is_text || is_page)) ||
        (ends_in({".csv"}) && !is_text && kind != Output::hdf5_or_csv) ||
        (ends_in({".bif", ".nc", ".nc4", ".txt"}) && !is_text) ||
        (ends_in({".htm", ".html"}) && !is_page);
    if (!misleads) return;
    const char* formats = is_page                       ? "HTML"
                          : is_text                     ? "CSV, netCDF or BIF"
                          : kind == Output::hdf5_or_csv ? "HDF5 or CSV"
                                                        : "HDF5";
    throw input_error(fmt::format("{} writes {}. In the place of {}, give a name such as {}{}",
                                  writer, formats, path, usual_name(kind),
                                  kind == Output::hdf5 || kind == Output::optional
                                      ? "; 'shoal export' makes CSV, netCDF or BIF of that"
                                      : ""));
}

}  // namespace shoal::workflow
