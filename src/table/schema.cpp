#include "shoal/table/schema.hpp"

namespace shoal {

Schema Schema::numbers(Index count, Precision precision) {
    Schema schema;
    schema.precision = precision;
    for (Index j = 0; j < count; ++j) schema.features.push_back({"x" + std::to_string(j), {}});
    return schema;
}

std::vector<std::string> Schema::names() const {
    std::vector<std::string> names;
    names.reserve(features.size());
    for (const Column& column : features) names.push_back(column.name);
    return names;
}

void Schema::serialize(Archive& archive) {
    std::vector<std::string> feature_names = names();
    archive("features", feature_names);
    archive("input/named", named);
    if (archive.loading()) {
        features.clear();
        for (std::string& name : feature_names) features.push_back({std::move(name), {}});
    }
    for (Index j = 0; j < width(); ++j) {
        const std::string path = "input/levels/" + std::to_string(j);
        if (archive.loading() ? archive.has(path) : features[j].is_category()) {
            archive(path, features[j].levels);
        }
    }
}

}  // namespace shoal
