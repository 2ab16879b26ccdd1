#include "workflow/output_choice.hpp"

#include <fmt/format.h>

#include "shoal/core/text.hpp"
#include "table/rows/chosen_outputs.hpp"

namespace shoal::workflow {
namespace {

std::vector<std::string> asked_outputs(const CommonOptions& options) {
    std::vector<std::string> names;
    for (const std::string& entry : options.outputs) {
        for (std::string& name : split(entry, ','))
            names.push_back(name.erase(0, name.find_first_not_of(' ')));
    }
    return names;
}

}  // namespace

void require_use_for_outputs(const CommonOptions& options, std::string_view command) {
    if (options.outputs.empty()) return;
    if (command != "fit" && command != "cv" && command != "predict")
        throw input_error(fmt::format(
            "--outputs chooses among a method's outputs in fit, cv and predict, and not in {}",
            command));
    if (options.no_rows) throw input_error("give only one of --outputs and --no-rows");
}

void require_known_outputs(const CommonOptions& options, const std::vector<std::string>& offered) {
    for (const std::string& name : asked_outputs(options)) {
        if (std::ranges::count(offered, name) > 0) continue;
        throw input_error(
            fmt::format("--outputs: there is no output '{}'.{} This job gives {}, and always any "
                        "--carry columns",
                        name, suggestion(name, offered), listed(offered)));
    }
}

RowMap chosen_outputs(const CommonOptions& options, RowMap map) {
    if (options.outputs.empty()) return map;
    std::vector<std::string> offered;
    offered.reserve(map.outputs.size());
    for (const RowOutput& output : map.outputs) offered.push_back(output.name);
    require_known_outputs(options, offered);
    return with_outputs(std::move(map), asked_outputs(options));
}

}  // namespace shoal::workflow
