#include <array>

#include "shoal/io/result_file.hpp"

namespace shoal {
namespace {

constexpr std::array<std::string_view, 12> kind_names{
    "none",  "fit",    "cross-validation", "prediction",  "description", "comparison",
    "table", "corpus", "search",           "explanation", "beliefs",     "plan"};

/// The first release stored no kind, and nor does a program that writes with `ResultWriter` itself.
ResultKind kind_by_contents(const StoredResult& result) {
    const Record& metrics = result.metrics;
    if (result.model.contains("method"))
        return metrics.contains("cv_error") ? ResultKind::cross_validation : ResultKind::fit;
    if (result.model.contains_any("vocabulary")) return ResultKind::corpus;
    if (metrics.contains("p_one_sided")) return ResultKind::comparison;
    if (metrics.contains("median")) return ResultKind::description;
    if (metrics.contains("hits")) return ResultKind::search;
    return metrics.contains("rows") ? ResultKind::prediction : ResultKind::table;
}

}  // namespace

std::string_view name_of(ResultKind kind) {
    return kind_names.at(static_cast<std::size_t>(kind));
}

ResultKind StoredResult::kind() const {
    if (!run.contains("kind")) return kind_by_contents(*this);
    const auto* const found = std::ranges::find(kind_names, run.get<std::string>("kind"));
    return found == kind_names.end() ? ResultKind::none
                                     : static_cast<ResultKind>(found - kind_names.begin());
}

}  // namespace shoal
