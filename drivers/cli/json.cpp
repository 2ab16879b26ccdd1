#include "cli/json.hpp"

#include <nlohmann/json.hpp>

#include "shoal/core/text.hpp"

namespace shoal::cli {
namespace {

using Json = nlohmann::json;

std::string dumped(const Json& value) {
    return value.dump(2, ' ', false, Json::error_handler_t::replace);
}

Json scalars_of(const Record& record) {
    Json object = Json::object();
    for (const auto& [path, array] : record.entries()) {
        if (!array.shape().empty()) continue;
        Json* place = &object;
        for (const std::string& name : split(path, '/')) place = &(*place)[name];
        if (array.type() == Type::text) {
            *place = array.texts().front();
        } else if (is_real(array.type())) {
            *place = array.to_vector<double>().front();
        } else {
            *place = array.to_vector<Index>().front();
        }
    }
    return object;
}

}  // namespace

std::string json_of(const std::vector<SearchResult>& results) {
    Json list = Json::array();
    for (const SearchResult& result : results) {
        list.push_back({{"row", result.row},
                        {"score", result.score},
                        {"name", result.name},
                        {"opening", result.opening}});
        if (result.cluster) list.back()["cluster"] = *result.cluster;
    }
    return dumped(list);
}

std::string json_of(const BeliefNetwork& network, const std::vector<Vector>& beliefs) {
    Json object = Json::object();
    for (Index v = 0; v < network.size(); ++v) {
        for (std::size_t value = 0; value < beliefs[v].size(); ++value)
            object[network.variables[v].name][network.variables[v].values[value]] =
                beliefs[v][value];
    }
    return dumped(object);
}

std::string json_report(const Record& facts, const Record& metrics,
                        const std::vector<std::string>& warnings, const JsonMember& more) {
    Json report = scalars_of(facts);
    report["metrics"] = scalars_of(metrics);
    report["warnings"] = warnings;
    if (!more.name.empty()) report[more.name] = Json::parse(more.json);
    return dumped(report);
}

}  // namespace shoal::cli
