#pragma once

#include <map>

#include "shoal/io/result_file.hpp"
#include "shoal/learn/learner.hpp"

namespace shoal::workflow {

/// A result's model, ready to be applied. To load a forest and lay it out takes far longer than to
/// predict a few rows, so a `Result` keeps this from one call to the next.
class LoadedModel {
public:
    /// `name` is for messages. A model that `is_kept` is read whole, and leaves no file open.
    LoadedModel(StoredResult stored, const std::string& name, bool is_kept);

    /// The memory that a kept model may take, with its predictor.
    static Index bytes_to_keep(const StoredResult& stored);

    const StoredResult& stored() const { return stored_; }
    const Model& model() const { return *model_; }

    /// What it takes on a rank as it is applied to a table, with the counts for its scores.
    Footprint footprint(const Table& table) const;

    /// For a checkpoint: a text that differs between any two fits.
    std::string identity() const;

    /// Collective. As `Model::predictor_for`, in the table's precision.
    RowMap predictor_for(const Table& table, Index memory);

private:
    StoredResult stored_;
    std::unique_ptr<Model> model_;
    bool is_kept_;
    std::map<Precision, RowMap> predictors_;
};

}  // namespace shoal::workflow
