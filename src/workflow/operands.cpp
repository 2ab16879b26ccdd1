#include "workflow/operands.hpp"

#include <cstdlib>
#include <filesystem>

#include "io/memory/memory_source.hpp"
#include "workflow/result_state.hpp"

namespace shoal {

Data::Data(const Rows& matrix, std::vector<std::string> names)
    : content_(
          LocalTable{.parts = {{matrix.bytes().data(), type_of(matrix.precision()), matrix.rows(),
                                matrix.columns(), matrix.columns(), 1, std::move(names)}}}) {}

Data Data::joined(ColumnsView columns) const {
    if (table() == nullptr) throw input_error("only rows in memory can be given further columns");
    LocalTable wider = *table();
    wider.parts.push_back(std::move(columns));
    return wider;
}

}  // namespace shoal

namespace shoal::workflow {

class TableOperand::TemporaryFolder {
public:
    TemporaryFolder() : path_(std::filesystem::temp_directory_path() / "shoal-XXXXXX") {
        if (mkdtemp(path_.data()) == nullptr) throw system_error("cannot make the folder " + path_);
    }
    TemporaryFolder(const TemporaryFolder&) = delete;
    TemporaryFolder& operator=(const TemporaryFolder&) = delete;
    ~TemporaryFolder() {
        std::error_code ignored;
        std::filesystem::remove_all(path_, ignored);
    }

    const std::string& path() const { return path_; }

private:
    std::string path_;
};

std::string name_of(const Data& operand) {
    if (operand.table() != nullptr) return "the table in memory";
    const Words paths = paths_among({&operand, 1});
    return paths.empty() ? "the result in memory" : paths.front();
}

std::string word_of(const Data& operand) {
    if (operand.paths() == nullptr)
        throw input_error(name_of(operand) + " stands where a word or a path must");
    return operand.paths()->front();
}

Words paths_among(Operands operands) {
    Words paths;
    for (const Data& operand : operands) {
        if (operand.paths() != nullptr) paths.push_back(operand.paths()->front());
        if (operand.result() != nullptr && !operand.result()->path().empty())
            paths.push_back(operand.result()->path());
    }
    return paths;
}

StoredResult read_operand(const Communicator& ranks, const Data& operand) {
    if (operand.table() != nullptr) throw input_error("rows in memory stand where a result must");
    return operand.result() != nullptr ? operand.result()->state().stored(ranks)
                                       : read_result(ranks, word_of(operand));
}

TableOperand::TableOperand(const Communicator& ranks, Operands operands, Words* warnings) {
    const Words paths = paths_among(operands);
    if (paths.size() == operands.size()) {
        for (const Data& operand : operands) {
            if (operand.result() != nullptr) ranks.agree([&] { operand.result()->state().file(); });
        }
        files_ = find_files(ranks, paths, warnings);
        return;
    }
    if (operands.size() > 1)
        throw input_error("a table in memory cannot be joined with other data");
    rows_ = operands[0].table();
    if (rows_ != nullptr) return;
    const Result::State& result = operands[0].result()->state();
    if (!result.memory) result.stored();  // which says why not
    if (result.ranks.size() > 1 && result.ranks.size() != ranks.size())
        throw input_error("the rows of the result in memory lie on other ranks than this call's");
    ranks.agree([&] { folder_ = std::make_shared<const TemporaryFolder>(); });
    files_ = {folder_->path() + "/result.h5"};
    ranks.agree([&] { result.memory->save(Communicator::alone(), files_[0]); });
}

Words TableOperand::columns_beside() const {
    Words names;
    if (rows_ == nullptr) return names;
    for (const ColumnsView& view : rows_->parts) {
        if (view.are_beside) names.insert(names.end(), view.names.begin(), view.names.end());
    }
    return names;
}

std::unique_ptr<Source> TableOperand::open(Team& team, const FormatOptions& format,
                                           ColumnRequests columns) const {
    if (rows_ == nullptr) return open_source(team, files_, format, std::move(columns));
    if (!format.dataset.empty() || format.transpose)
        throw input_error("--dataset and --transpose are for files, and the table is in memory");
    if (!format.slice.empty())
        throw input_error("--slice is for netCDF files, and the table is in memory");
    return open_memory_source(
        team, *rows_,
        {.wanted = std::move(columns.wanted), .verbatim = std::move(columns.verbatim)});
}

std::optional<StoredResult> TableOperand::as_result(const Communicator& ranks) const {
    std::optional<StoredResult> result;
    if (!files_.empty()) failure_of([&] { result = read_result(ranks, files_.front()); });
    return result;
}

}  // namespace shoal::workflow
