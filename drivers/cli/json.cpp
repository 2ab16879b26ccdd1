#include "cli/json.hpp"

#include <nlohmann/json.hpp>

#include "shoal/core/text.hpp"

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

Json hits_of(const Result& result) {
    Json list = Json::array();
    for (Index i = 0; i < result.at("hits/row").size(); ++i) {
        list.push_back({{"row", result.at("hits/row").data<Index>()[i]},
                        {"score", result.at("hits/score").data<double>()[i]},
                        {"name", result.at("hits/name").text_at(i)},
                        {"opening", result.at("hits/opening").text_at(i)}});
        if (result.contains("hits/cluster"))
            list.back()["cluster"] = result.at("hits/cluster").data<Index>()[i];
    }
    return list;
}

Json beliefs_of(const Result& result) {
    Json object = Json::object();
    const Array& probabilities = result.at("beliefs/probability");
    for (Index i = 0; i < probabilities.size(); ++i)
        object[result.at("beliefs/variable").text_at(i)][result.at("beliefs/value").text_at(i)] =
            probabilities.data<double>()[i];
    return object;
}

}  // namespace

std::string json_report(const Call& call, const Result& result) {
    Json report{{"command", call.info().name},
                {"peak_bytes", result.costs().peak_bytes},
                {"most_bytes_sent", result.costs().bytes_sent},
                {"metrics", scalars_of(result.metrics())},
                {"warnings", result.warnings()}};
    if (!call.common().output.empty() && !call.common().dry_run)
        report["output"] = call.common().output;
    for (const auto& [phase, seconds] : result.costs().seconds) report["seconds"][phase] = seconds;
    // show gives a stored search again, whose file has no list of hits.
    if (result.kind() == ResultKind::search && call.info().name == "search")
        report["results"] = hits_of(result);
    if (result.kind() == ResultKind::beliefs) report["beliefs"] = beliefs_of(result);
    // In ASCII, so that no name can drive the terminal.
    return report.dump(2, ' ', true, Json::error_handler_t::replace);
}

}  // namespace shoal::cli
