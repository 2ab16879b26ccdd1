#include "workflow/loaded_model.hpp"

#include <fmt/format.h>

#include "learn/traveling_queries.hpp"
#include "shoal/methods/learners.hpp"

namespace shoal::workflow {

LoadedModel::LoadedModel(StoredResult stored, const std::string& name, bool is_kept)
    : stored_(std::move(stored)), is_kept_(is_kept) {
    if (is_kept) {
        for (const auto& [path, array] : Record::LongEntries(stored_.model.long_entries())) {
            if (!array.held_values)
                stored_.model.put(path, LongArray::of(array.read({0, array.size})));
        }
    }
    model_ = load_model(stored_.model, name);
}

Index LoadedModel::bytes_to_keep(const StoredResult& stored) {
    Index bytes = 0;
    for (const auto& [path, array] : stored.model.entries()) bytes += std::ssize(array.bytes());
    for (const auto& [path, array] : stored.model.long_entries())
        bytes += element_count(array.shape_of(array.size)) * bytes_of(array.type);
    return 4 * bytes;  // as stored, as a model, and laid out for each precision
}

Footprint LoadedModel::footprint(const Table& table) const {
    const Record& saved = stored_.model;
    Footprint own{.bytes = table.schema().classes() > 0 ? table.team().threads() << 21 : 0,
                  .passes = 0};
    for (const auto& [path, array] : saved.entries()) own.bytes += std::ssize(array.bytes());
    for (const auto& [path, array] : saved.long_entries()) {
        const Index bytes = element_count(array.shape_of(array.size)) * bytes_of(array.type);
        if (path.starts_with("training/")) {  // each rank loads its share, and queries travel
            own.bytes += ceil_div(bytes, table.partition().ranks());
            if (path.ends_with("/features") || path.ends_with("/values"))
                own.bytes += traveling_bytes(table, 0);
        } else {
            own.cache_bytes += 5 * bytes / 2;
        }
    }
    return own;
}

// No two fits have the same `/run`, with its times, so the stored rows need not be read for this.
std::string LoadedModel::identity() const {
    return fmt::format("the fit with the hash {:x}", hash_bytes(pack(stored_.run)));
}

RowMap LoadedModel::predictor_for(const Table& table, Index memory) {
    const Precision precision = table.schema().precision;
    if (const auto found = predictors_.find(precision); found != predictors_.end())
        return found->second;
    RowMap map = model_->predictor_for(table, precision, memory);
    // Any other map holds rows, or a part of the model, from one sweep to the next.
    if (is_kept_ && map.sweeps == 1) predictors_[precision] = map;
    return map;
}

}  // namespace shoal::workflow
