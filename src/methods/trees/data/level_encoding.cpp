#include "methods/trees/data/level_encoding.hpp"

#include <numeric>

#include "kernels/algebra/columns.hpp"
#include "learn/columns.hpp"

namespace shoal {

void LevelEncoding::serialize(Archive& archive) {
    archive("column", column);
    archive("groups", groups);
    archive.optional("means", means);
}

namespace trees {

bool encodings_fit(Encodings encodings, const Schema& schema) {
    Index previous = -1;
    for (const LevelEncoding& encoding : encodings) {
        if (encoding.column <= previous || encoding.column >= schema.width()) return false;
        previous = encoding.column;
        const Index entries = std::ssize(schema.features[encoding.column].levels) + 1;
        const auto is_group = [&](Index group) { return group >= 0 && group <= entries; };
        if (entries == 1 || std::ssize(encoding.groups) != entries ||
            !std::ranges::all_of(encoding.groups, is_group))
            return false;
        if (!encoding.means.empty() &&
            (encoding.means.rows() != entries || !kernels::all_finite(encoding.means.view())))
            return false;
    }
    return true;
}

Schema encoded_schema(const Schema& schema, Encodings encodings) {
    if (encodings.empty()) return schema;
    std::vector<Column> columns = schema.features;
    for (const LevelEncoding& encoding : encodings) {
        const std::string name = columns[encoding.column].name;
        columns[encoding.column].levels.assign(1 + std::ranges::max(encoding.groups), "");
        columns.resize(columns.size() + encoding.means.columns(), {name});
    }
    return schema.with_features(std::move(columns), Precision::float64);
}

std::vector<Index> source_columns(Index width, Encodings encodings) {
    std::vector<Index> sources(width);
    std::iota(sources.begin(), sources.end(), 0);
    for (const LevelEncoding& encoding : encodings)
        sources.resize(sources.size() + encoding.means.columns(), encoding.column);
    return sources;
}

Vector by_source_column(const Vector& values, Index width, Encodings encodings) {
    const std::vector<Index> sources = source_columns(width, encodings);
    Vector sums(width);
    for (std::size_t j = 0; j < values.size(); ++j) sums[sources[j]] += values[j];
    return sums;
}

void copy_features(const Block& block, Index width, double* rows) {
    for (Index i = 0; i < block.rows(); ++i) block.features.copy_row(i, rows + i * width);
}

RowMap after_encoding(Encodings encodings, Index encoded_width, RowMap map) {
    if (encodings.empty()) return map;
    const auto encode = [=](const Block& block, const RowOutputs& out) {
        copy_features(block, encoded_width, out.get<double>(0));
        for (Index i = 0; i < block.rows(); ++i) {
            double* const row = out.get<double>(0) + i * encoded_width;
            double* mean = row + block.features.columns();
            for (const LevelEncoding& encoding : encodings) {
                const Index entry = entry_of(encoding, row[encoding.column]);
                row[encoding.column] = encoding.groups[entry];
                if (!encoding.means.empty())
                    mean = std::ranges::copy(encoding.means.row(entry), mean).out;
            }
        }
    };
    return chained({{features_output(encoded_width, Precision::float64)}, encode}, std::move(map));
}

}  // namespace trees
}  // namespace shoal
