#include "workflow/commands/document_operands.hpp"

namespace shoal::workflow {

words::Documents open_documents(Job& job, Operands operands, const std::string& column,
                                const FormatOptions& format) {
    const Words paths = paths_among(operands);
    if (paths.size() == operands.size())
        return words::open_documents(job.team(), paths, column, format);
    const TableOperand table(job.world(), operands);
    if (table.rows_in_memory() == nullptr)
        throw input_error("documents must be files, or texts in memory");
    const std::vector<ColumnsView>& parts = table.rows_in_memory()->parts;
    const bool is_only_one = column.empty() && parts.size() == 1 && parts[0].names.size() == 1;
    const std::string name = is_only_one ? parts[0].names[0] : column;
    return words::documents_in(table.open(job.team(), format, {{name}, {name}}), name);
}

}  // namespace shoal::workflow
