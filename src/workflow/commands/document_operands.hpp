#pragma once

#include "corpus/documents.hpp"
#include "workflow/job.hpp"

namespace shoal::workflow {

/// Collective. The documents that the operands stand for: files, the lines of one file, or a column
/// of a table. Of a table in memory that has one column, `column` need not name it.
words::Documents open_documents(Job& job, Operands operands, const std::string& column,
                                const FormatOptions& format);

}  // namespace shoal::workflow
