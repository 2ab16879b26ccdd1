#include "io/source/source.hpp"

// Takes the place of the folder `parquet` in a build without Arrow.

namespace shoal {

bool reads_parquet() {
    return false;
}

std::unique_ptr<Source> open_parquet_source(Team& /*team*/, const std::vector<std::string>& files,
                                            const SourceOptions& /*options*/) {
    throw input_error(files.front() +
                      " is a Parquet file, and this shoal was built without Apache Arrow. In its "
                      "source folder, 'scripts/build.sh conda' makes one that reads Parquet");
}

}  // namespace shoal
