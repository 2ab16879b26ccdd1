#include "cli/json.hpp"

#include <nlohmann/json.hpp>

#include "core/text.hpp"

namespace shoal::cli {
namespace {

using Json = nlohmann::json;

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

std::string json_report(const Record& facts, const Record& metrics,
                        const std::vector<std::string>& warnings) {
    Json report = scalars_of(facts);
    report["metrics"] = scalars_of(metrics);
    report["warnings"] = warnings;
    return report.dump(2, ' ', false, Json::error_handler_t::replace);
}

}  // namespace shoal::cli
