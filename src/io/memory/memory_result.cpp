#include "io/memory/memory_result.hpp"

#include <fmt/format.h>

#include "io/hdf5/forms/forms.hpp"
#include "io/output/result_arrays.hpp"
#include "shoal/core/text.hpp"
#include "table/rows/move_rows.hpp"
#include "table/rows/row_pieces.hpp"
#include "table/rows/synthetic.hpp"
#include "table/rows/text_outputs.hpp"

namespace shoal {
namespace {

std::string path_below(const std::string& group, const std::string& name) {
    return group.empty() ? name : group.substr(1) + '/' + name;
}

/// Collective. All of an array that may lie in a file, or be spread over the ranks.
Array gathered(const Communicator& ranks, const LongArray& array) {
    if (!array.is_spread()) return ranks.from_root([&] { return array.read({0, array.size}); });
    Bytes mine;
    ranks.agree([&] {
        for (const Range run : array.own_runs()) {
            const Array part = array.read(run);
            mine.insert(mine.end(), part.bytes().begin(), part.bytes().end());
        }
    });
    const Bytes all = ranks.concatenate(mine);
    Array whole(array.type, array.shape_of(array.size));
    const Index row_bytes = element_count(array.shape_of(1)) * bytes_of(array.type);
    const std::byte* next = all.data();
    for (const Range run : ranks.concatenate_values(array.own_runs())) {
        std::copy_n(next, run.size() * row_bytes, whole.bytes().begin() + run.begin * row_bytes);
        next += run.size() * row_bytes;
    }
    return whole;
}

/// Copies entries as a map writes them into `array`, from the row `at` on.
void take_entries(const RowOutput& output, const void* entries, Index at, Index rows,
                  Array& array) {
    if (output.type != Type::text) {
        std::copy_n(static_cast<const std::byte*>(entries), rows * output.row_bytes(),
                    array.bytes().begin() + at * output.row_bytes());
        return;
    }
    const Index width = element_count(output.shape);
    for (Index i = 0; i < rows * width; ++i)
        array.texts()[at * width + i] = text_entry(output, entries, i);
}

/// The other way round. `first` is the row with which the array begins.
RowMap map_of(const RowOutput& output, const Array& array, Index first) {
    return {{output}, [&, first](const Block& block, const RowOutputs& out) {
                const Index at = block.first_row - first;
                Array rows = slice_rows(array, {at, at + block.rows()});
                std::ranges::copy(rows.bytes(), out.get<std::byte>(0));
                if (output.type == Type::text) store_texts(std::move(rows), output, out, 0);
            }};
}

Array moved_to(const Communicator& ranks, const Array& mine, Range held, Range wanted) {
    const auto rows_in = [&](Range rows) {
        return slice_rows(mine, counted_from(held.begin, rows));
    };
    return move_rows(ranks, held, rows_in, wanted);
}

/// How a map would have described this per-row array.
RowOutput output_for(const std::string& name, const Array& rows) {
    RowOutput output{name, rows.type(), Shape(rows.shape().begin() + 1, rows.shape().end())};
    if (rows.type() != Type::text) return output;
    Index total = 0;
    output.text_width = 1;
    for (const std::string& text : rows.texts()) {
        output.text_width = std::max(output.text_width, std::ssize(text));
        total += std::ssize(text);
    }
    output.is_varying = padding_is_wasteful(output.text_width, total, rows.size());
    if (output.is_varying) output.text_width = ceil_div(total, rows.size());
    return output;
}

}  // namespace

std::shared_ptr<MemoryResult> MemoryResult::read(const std::string& file, const Communicator& ranks,
                                                 RowShares shares) {
    auto result = std::make_shared<MemoryResult>(Communicator::alone(), RowShares());
    result->write("/model", read_result(Communicator::alone(), file).model);
    for (const std::string& path : paths_in_result(file)) {
        if (path.starts_with("model/")) continue;
        const Shape shape = shape_in_result(file, path).value_or(Shape());
        if (!is_per_row(path) || shape.empty()) {
            result->whole_.put(path, read_from_result(file, path, std::nullopt));
            continue;
        }
        Array mine = read_from_result(file, path, shares.of(ranks, shape.front()));
        const std::size_t name = path.rfind('/') + 1;
        const Index count = mine.shape().front();
        result->rows_[path] = {name == 0 ? "" : '/' + path.substr(0, name - 1),
                               output_for(h5::unescaped_name(path.substr(name)), mine),
                               count,
                               {0, count},
                               std::move(mine)};
    }
    return result;
}

std::shared_ptr<MemoryResult> MemoryResult::detached() const {
    auto result = std::make_shared<MemoryResult>(Communicator::alone(), RowShares());
    result->whole_ = whole_;
    result->rows_ = rows_;
    for (auto& [path, rows] : result->rows_) {
        rows.total = rows.rows.size();
        rows.rows = {0, rows.total};
    }
    return result;
}

std::vector<std::string> MemoryResult::paths() const {
    std::vector<std::string> all;
    for (const auto& [path, array] : whole_.entries()) all.push_back(path);
    for (const auto& [path, array] : whole_.long_entries()) all.push_back(path);
    for (const auto& [path, rows] : rows_) all.push_back(path);
    return all;
}

void MemoryResult::write(const std::string& group, const Record& record) {
    Record roots;
    for (const auto& [name, array] : record.entries()) roots.put(path_below(group, name), array);
    ranks_.broadcast(roots);
    for (const auto& [path, array] : roots.entries()) whole_.put(path, array);
    for (const auto& [name, array] : record.long_entries())
        whole_.put(path_below(group, name), LongArray::of(gathered(ranks_, array)));
}

void MemoryResult::write_rows(const std::string& group, const Table& table,
                              const std::vector<RowMap>& maps) {
    const Index total = table.partition().rows();
    const Range held = table.partition().my_rows();
    const std::vector<RowOutput> outputs = outputs_of(maps);
    std::vector<Array> arrays;
    ranks_.agree([&] {
        for (const RowOutput& output : outputs) {
            Shape shape = output.shape;
            shape.insert(shape.begin(), held.size());
            arrays.emplace_back(output.type, shape);
        }
    });
    ranks_.agree_on(
        for_each_piece(table, maps, ResultWriter::buffer_bytes, [&](const RowPiece& piece) {
            for (std::size_t i = 0; i < outputs.size() && !piece.rows.empty(); ++i)
                take_entries(outputs[i], piece.arrays[i], piece.rows.begin - held.begin,
                             piece.rows.size(), arrays[i]);
            return std::optional<Error>();
        }));
    const Range wanted = shares_.of(ranks_, total);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
        Array mine = std::move(arrays[i]);
        if (ranks_.size() > 1) mine = moved_to(ranks_, mine, held, wanted);
        rows_[path_below(group, h5::escaped_name(outputs[i].name))] = {group, outputs[i], total,
                                                                       wanted, std::move(mine)};
    }
}

const MemoryResult::RowArray* MemoryResult::find_rows(const std::string& path) const {
    const auto found = rows_.find(path);
    return found == rows_.end() ? nullptr : &found->second;
}

const Array* MemoryResult::find(const std::string& path) const {
    if (const RowArray* rows = find_rows(path)) return &rows->mine;
    if (whole_.contains(path)) return &whole_.at(path);
    const auto found = whole_.long_entries().find(path);
    return found == whole_.long_entries().end() ? nullptr : found->second.held_values.get();
}

StoredResult MemoryResult::stored() const {
    StoredResult result{whole_.group("model"), whole_.group("metrics"), whole_.group("run"),
                        whole_.group("sample")};
    for (const auto& [path, rows] : rows_) {
        Shape shape = rows.mine.shape();
        shape.front() = rows.total;
        result.row_outputs.push_back(fmt::format("/{} ({})", path, format_shape(shape)));
    }
    return result;
}

void MemoryResult::save(const Communicator& writers, const std::string& path) const {
    ResultWriter writer(writers, path);
    writer.write("", whole_);
    Team team(writers, 1);
    for (const auto& [name, rows] : rows_) {
        const RowNumbers numbers(team, rows.total, element_count(rows.output.shape));
        const Range wanted = numbers.partition().my_rows();
        const Array mine = moved_to(ranks_, rows.mine, rows.rows, wanted);
        writer.write_rows(rows.group, numbers, {map_of(rows.output, mine, wanted.begin)});
    }
    writer.commit();
}

}  // namespace shoal
