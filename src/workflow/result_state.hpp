#pragma once

#include "core/files.hpp"
#include "io/memory/memory_result.hpp"
#include "shoal/workflow/result.hpp"
#include "workflow/loaded_model.hpp"

namespace shoal {

struct Result::State {
    Communicator ranks;
    ResultKind kind = ResultKind::none;
    RowShares shares;

    // At most one of these is set. With neither, there are only the metrics.
    std::string path;
    std::shared_ptr<const MemoryResult> memory;
    bool is_text = false;            ///< Whether the file is CSV, BIF or HTML
    std::optional<FileStamp> stamp;  ///< Of the file, on the root

    std::string summary;
    std::vector<std::string> warnings;
    Record metrics;
    Costs costs;

    /// Arrays that are in no file, such as the hits of a search, and those that were read from one.
    mutable Record at_hand;
    mutable std::shared_ptr<workflow::LoadedModel> loaded_model;

    /// Whether its arrays can be read from a file.
    bool has_file() const { return !path.empty() && !is_text; }

    /// The path to read from. Throws an `Error` if that is no longer the same file.
    const std::string& file() const;

    /// Collective over `readers`. All but the rows.
    StoredResult stored(const Communicator& readers) const;
    StoredResult stored() const { return stored(ranks); }
};

}  // namespace shoal
