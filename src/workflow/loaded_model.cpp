#include "workflow/loaded_model.hpp"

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
