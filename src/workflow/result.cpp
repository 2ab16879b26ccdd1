#include <filesystem>
#include <set>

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
    const std::optional<Shape> shape = shape_in_result(state.file(), path);
    return shape && !shape->empty() ? std::optional(shape->front()) : std::nullopt;
}

}  // namespace

const std::string& Result::State::file() const {
    if (!stamp || FileStamp::of(path) == *stamp) return path;
    throw Error(ErrorKind::file, Status::bad_input,
                path + " has been changed or removed since this result was made. Open it again");
}

StoredResult Result::State::stored(const Communicator& readers) const {
    if (memory) return memory->stored();
    if (has_file()) {
        readers.agree([&] { file(); });
        return read_result(readers, path);
    }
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

std::vector<std::string> Result::paths() const {
    std::set<std::string> all;
    for (const auto& [path, array] : state_->at_hand.entries()) all.insert(path);
    if (state_->memory) std::ranges::move(state_->memory->paths(), std::inserter(all, all.end()));
    if (state_->has_file())
        std::ranges::move(paths_in_result(state_->file()), std::inserter(all, all.end()));
    return {all.begin(), all.end()};
}

bool Result::contains(const std::string& path) const {
    const std::string name = without_slash(path);
    return state_->at_hand.contains(name) ||
           (state_->memory && state_->memory->find(name) != nullptr) ||
           (state_->has_file() && shape_in_result(state_->file(), name));
}

const Array& Result::at(const std::string& path) const {
    const std::string name = without_slash(path);
    if (!contains(name)) throw input_error(name_in_errors(*state_) + " has no array " + name);
    if (state_->at_hand.contains(name)) return state_->at_hand.at(name);
    if (state_->memory) return *state_->memory->find(name);
    const std::optional<Index> total = total_rows(*state_, name);
    state_->at_hand.put(name,
                        read_from_result(state_->file(), name,
                                         total ? std::optional(rows_at(name)) : std::nullopt));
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
        return slice_rows(at(path), counted_from(held.begin, rows));
    };
    return move_rows(state_->ranks, held, rows_in, {0, *total});
}

std::unique_ptr<Model> Result::model() const {
    return load_model(state_->stored().model, name_in_errors(*state_));
}

std::string Result::page() const {
    return to_html(
        workflow::page_of(state_->stored(Communicator::alone()), name_in_errors(*state_)));
}

Result Result::detached() const {
    auto copy = std::make_shared<State>(State{.ranks = Communicator::alone(),
                                              .kind = kind(),
                                              .summary = summary(),
                                              .warnings = warnings(),
                                              .metrics = metrics(),
                                              .costs = costs()});
    if (state_->has_file()) {
        copy->memory = MemoryResult::read(state_->file(), state_->ranks, state_->shares);
    } else {
        copy->at_hand = state_->at_hand;
        if (state_->memory) copy->memory = state_->memory->detached();
    }
    return Result(std::move(copy));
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
        if (!std::filesystem::copy_file(state_->file(), copy.path(), failure))
            throw Error(ErrorKind::file, Status::failed,
                        "cannot write " + path + ": " + failure.message());
        copy.commit();
    });
}

}  // namespace shoal
