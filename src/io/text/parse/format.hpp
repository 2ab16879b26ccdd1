#pragma once

#include "io/source/source.hpp"
#include "io/text/parse/syntax.hpp"
#include "io/text/parse/text_file.hpp"

namespace shoal::text {

/// How a table is written, as the options and the top of one file show it. All shards share it.
struct Format {
    char delimiter = ',';
    char decimal = 0;                     ///< 0 leaves it to the numbers of the whole table
    std::optional<DateOrder> date_order;  ///< Unset leaves it to the dates
    std::vector<std::string> missing;

    std::optional<Index> skip;
    Index titles = 0;                 ///< The lines above the table that are not empty
    std::vector<std::string> header;  ///< As the file has it. Empty if there is none
    bool unnamed_labels = false;  ///< Whether the header leaves out the first column, as R's does
    std::vector<std::string> units;  ///< The lines under the header that are no rows

    Index columns = 0;   ///< Any further cells of a row are empty
    Index required = 0;  ///< The cells that a row must have. The rest may be trailing delimiters

    std::vector<std::string> notes;
    std::vector<std::string> warnings;

    void serialize(Archive& archive) {
        archive("delimiter", delimiter);
        archive("decimal", decimal);
        archive("date_order", date_order);
        archive("missing", missing);
        archive("skip", skip);
        archive("titles", titles);
        archive("header", header);
        archive("unnamed_labels", unnamed_labels);
        archive("units", units);
        archive("columns", columns);
        archive("required", required);
        archive("notes", notes);
        archive("warnings", warnings);
    }
};

/// From the first of the files that has rows. No columns mean that all are empty.
Format find_format(const TextFiles& files, const SourceOptions& options);

/// The number of lines above a shard's first row. A header that differs is an `Error`.
Index lines_above_rows(const TextFile& file, const Format& format);

}  // namespace shoal::text
