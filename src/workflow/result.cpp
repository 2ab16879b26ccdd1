#include <filesystem>

#include "core/files.hpp"
#include "io/output/result_arrays.hpp"
#include "shoal/methods/learners.hpp"
#include "table/rows/move_rows.hpp"
#include "workflow/output_names.hpp"
#include "workflow/result_report.hpp"
#include "workflow/result_state.hpp"

namespace shoal {
namespace {

std::string without_slash(const std::string& path) {
    return path.substr(path.starts_with('/') ? 1 : 0);
}

std::string name_in_errors(const Result::State& state) {
    return state.path.empty() ? "the result in memory" : state.path;
}

/// The length of a per-row array. Nothing, for any other path.
std::optional<Index> total_rows(const Result::State& state, const std::string& path) {
    if (state.memory) {
        const MemoryResult::RowArray* rows = state.memory->find_rows(path);
        return rows == nullptr ? std::nullopt : std::optional(rows->total);
    }
    if (!state.has_file() || !is_per_row(path)) return std::nullopt;
    const std::optional<Shape> shape = shape_in_result(state.path, path);
    return shape && !shape->empty() ? std::optional(shape->front()) : std::nullopt;
}

}  // namespace

StoredResult Result::State::stored() const {
    if (memory) return memory->stored();
    if (has_file()) return read_result(ranks, path);
    throw input_error("this result has only a summary and metrics, and no model or table");
}

ResultKind Result::kind() const {
    return state_->kind;
}

const std::string& Result::path() const {
    return state_->path;
}

const std::string& Result::summary() const {
    return state_->summary;
}

const std::vector<std::string>& Result::warnings() const {
    return state_->warnings;
}

const Record& Result::metrics() const {
    return state_->metrics;
}

const Costs& Result::costs() const {
    return state_->costs;
}

bool Result::contains(const std::string& path) const {
    const std::string name = without_slash(path);
    return state_->at_hand.contains(name) ||
           (state_->memory && state_->memory->find(name) != nullptr) ||
           (state_->has_file() && shape_in_result(state_->path, name));
}

const Array& Result::at(const std::string& path) const {
    const std::string name = without_slash(path);
    if (!contains(name)) throw input_error(name_in_errors(*state_) + " has no array " + name);
    if (state_->at_hand.contains(name)) return state_->at_hand.at(name);
    if (state_->memory) return *state_->memory->find(name);
    const std::optional<Index> total = total_rows(*state_, name);
    state_->at_hand.put(
        name,
        read_from_result(state_->path, name, total ? std::optional(rows_at(name)) : std::nullopt));
    return state_->at_hand.at(name);
}

Range Result::rows_at(const std::string& path) const {
    if (const auto total = total_rows(*state_, without_slash(path)))
        return state_->shares.of(state_->ranks, *total);
    const Shape& shape = at(path).shape();
    return {0, shape.empty() ? 1 : shape.front()};
}

Array Result::gather(const std::string& path) const {
    state_->ranks.require_same({"the path " + path});
    std::optional<Index> total;
    Range held;
    state_->ranks.agree([&] {
        at(path);
        total = total_rows(*state_, without_slash(path));
        held = rows_at(path);
    });
    if (!total) return at(path);
    const auto rows_in = [&](Range rows) {
        return slice_rows(at(path), {rows.begin - held.begin, rows.end - held.begin});
    };
    return move_rows(state_->ranks, held, rows_in, {0, *total});
}

std::unique_ptr<Model> Result::model() const {
    return load_model(state_->stored().model, name_in_errors(*state_));
}

std::string Result::page() const {
    const StoredResult stored = state_->stored();
    return state_->ranks.from_root(
        [&] { return to_html(workflow::page_of(stored, name_in_errors(*state_))); });
}

void Result::save(const std::string& path, bool replace) const {
    const Communicator& ranks = state_->ranks;
    ranks.require_same({"the path " + path});
    if (!state_->memory && !state_->has_file()) state_->stored();  // which says why not
    workflow::require_fitting_name(path, workflow::Output::hdf5, "save");
    ranks.on_root([&] { check_output(path, {state_->path}, replace, "save"); });
    if (state_->memory) return state_->memory->save(ranks, path);
    ranks.on_root([&] {
        PendingFile copy(path);
        std::error_code failure;
        if (!std::filesystem::copy_file(state_->path, copy.path(), failure))
            throw Error(ErrorKind::file, Status::failed,
                        "cannot write " + path + ": " + failure.message());
        copy.commit();
    });
}

}  // namespace shoal
