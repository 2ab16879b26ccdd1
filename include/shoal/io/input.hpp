#pragma once

#include <memory>

#include "shoal/core/options.hpp"
#include "shoal/table/table.hpp"

namespace shoal {

/// Which part of the input files is the table, and how to read it.
struct DataOptions {
    std::string dataset;
    std::string weights;
    std::optional<Precision> precision;

    void describe(OptionList& options);
};

/// Collective. The root inspects the file; each rank later reads its own blocks, as they are asked
/// for.
std::unique_ptr<Table> open_table(Team& team, const std::vector<std::string>& files,
                                  const DataOptions& options);

/// Collective. A small dataset of finite numbers, whole, on every rank. A vector is one column.
Matrix read_matrix(const Communicator& communicator, const DatasetName& name);

}  // namespace shoal
