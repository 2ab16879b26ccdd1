#include "io/output/result_format.hpp"

namespace shoal {

bool needs_latest_format(const std::string& group, const Record& record) {
    if (!group.empty() && group != "/model") return false;
    const std::string model = group.empty() ? "model/" : "";
    const std::string objective = model + "objective";
    const bool is_squared = record.contains(objective) && record.at(objective).size() == 1 &&
                            record.at(objective).text_at(0) == "squared";
    return record.contains(model + "input/derived") ||
           record.contains(model + "input/grid/slices") ||
           (record.contains_any(objective) && !is_squared);
}

}  // namespace shoal
