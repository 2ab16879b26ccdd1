#include "io/hdf5/shard.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "io/hdf5/forms/forms.hpp"
#include "io/hdf5/forms/netcdf.hpp"
#include "io/hdf5/forms/netcdf_grid.hpp"
#include "io/hdf5/slice.hpp"
#include "shoal/core/buffer.hpp"
#include "shoal/core/text.hpp"
#include "shoal/table/grid.hpp"

namespace shoal::h5 {
namespace {

/// Stored rows are decoded a slice at a time, which stays in the processor's cache.
constexpr Index stored_slice_bytes = Index{1} << 20;

/// Whether the last field is 0, 1, 2 and so on.
bool only_counts_rows(const Shard& shard) {
    const SourceLayout& layout = shard.layout();
    if (!layout.fields.back().numeric || layout.fields.back().date) return false;
    const Index field = std::ssize(layout.fields) - 1;
    Vector values(1 << 16);
    for (Index begin = 0; begin < layout.rows; begin += std::ssize(values)) {
        const Range rows{begin, std::min(begin + std::ssize(values), layout.rows)};
        shard.read({rows, {&field, 1}, Precision::float64, values.data()}, {}, 0);
        for (Index i = 0; i < rows.size(); ++i) {
            if (values[i] != static_cast<double>(begin + i)) return false;
        }
    }
    return true;
}

}  // namespace

std::vector<std::string> texts_of(const Part& part) {
    const auto all_rows = [](const Part& of, Leases& leases) {
        std::vector<std::byte> bytes(of.store->rows() * of.store->row_bytes());
        of.store->read({0, of.store->rows()}, bytes.data(), leases);
        return bytes;
    };
    Leases leases;
    const std::vector<std::byte> bytes = all_rows(part, leases);
    const std::vector<std::byte> mask = part.mask ? all_rows(*part.mask, leases) : Bytes();
    std::vector<std::string> texts;
    for (Index i = 0; i < part.store->rows(); ++i) {
        for (Index j = 0; j < part.columns(); ++j) {
            std::string& text = texts.emplace_back(part.coding.text_at(
                &bytes[i * part.store->row_bytes() + part.offset + j * part.coding.size]));
            if (part.coding.boolean) text = text == "0" ? "False" : "True";
            if (part.mask &&
                mask[i * part.mask->store->row_bytes() + part.mask->offset + j] != std::byte{0})
                text.clear();
        }
    }
    return texts;
}

Index Hdf5Shard::add_unreadable_part(const std::string& path, Index columns) {
    return add_part({.path = path, .coding = {.stored = Type::text}, .row_shape = {columns}});
}

void Hdf5Shard::use_stored_numbers(Index field) {
    Part numbers = part_of(field);
    numbers.coding.time.reset();
    Field& dates = layout().fields[field];
    Field plain = numbers.coding.field();
    plain.name = dates.name;
    plain.bundle = dates.bundle;
    plain.role = dates.role;
    dates = plain;
    places_[field].part = std::ssize(parts_);
    parts_.push_back(std::move(numbers));
}

std::vector<Coordinate> Hdf5Shard::grid() const {
    const auto held = lock();
    std::vector<Coordinate> all;
    for (const Part& part : parts_) {
        if (file_.from_netcdf && !part.row_shape.empty() && file_.has_dataset(part.path))
            std::ranges::move(grid_of(Dataset(file_, part.path), row_dimension),
                              std::back_inserter(all));
    }
    return all;
}

SourceLayout Hdf5Shard::table_layout(Index files) const {
    SourceLayout whole = layout();
    whole.others = other_columns(*this);
    if (files == 1 && ends_with_index && only_counts_rows(*this)) whole.fields.pop_back();
    const auto held = lock();
    whole.grid = grid_of_fields(*this);
    whole.dimensions = dimensions_of_first_field(*this);
    if (whole.grid && !whole.grid->slices.empty())
        whole.notes.push_back(note_of_slices(*whole.grid));
    return whole;
}

void Hdf5Shard::forget_fields() {
    // Reading needs a field only to say why its part cannot be read.
    if (std::ranges::all_of(parts_, [](const Part& part) { return part.store != nullptr; }))
        layout().fields = std::vector<Field>();
}

Index Hdf5Shard::add_part(Part part) {
    const std::string name = file_.name_of(part.path);
    if (part.store && part.store->rows() != layout().rows) {
        throw input_error(fmt::format("{} has {}, but {} has {}", name,
                                      counted(part.store->rows(), "row"), layout().name,
                                      format_count(layout().rows)));
    }
    if (part.coding.size > longest_text) {
        throw input_error(fmt::format("{} has texts of {}, past the limit of {}", name,
                                      format_size(part.coding.size), format_size(longest_text)));
    }
    if (std::ssize(places_) + part.columns() > most_columns && part.columns() > 1) {
        throw input_error(fmt::format("{} is past the limit of {}", layout().name,
                                      counted(most_columns, "column")));
    }
    parts_.push_back(std::move(part));
    return std::ssize(parts_) - 1;
}

Field& Hdf5Shard::add_field(std::string name, Index part, Index column) {
    if (column < 0 || column >= parts_[part].columns()) {
        throw input_error(fmt::format("{} is damaged: it lacks the column {}",
                                      file_.name_of(parts_[part].path), name));
    }
    places_.push_back({part, column});
    Field& field = layout().fields.emplace_back(parts_[part].coding.field());
    field.name = std::move(name);
    return field;
}

void Hdf5Shard::add_member(const std::string& name, Part part, Field::Role role) {
    const Index columns = part.columns();
    const Index number = add_part(std::move(part));
    if (columns == 1) {
        add_field(name, number).role = role;
        return;
    }
    for (Index j = 0; j < columns; ++j) {
        add_field(fmt::format("{}[{}]", name, j), number, j).bundle = name;
    }
}

std::vector<Hdf5Shard::Run> Hdf5Shard::runs_for(const ReadRequest& request) const {
    std::vector<Run> runs;
    const auto add = [&](std::span<const Index> fields, bool single) {
        for (Index slot = 0, count = 1; slot < std::ssize(fields); slot += count) {
            const Place place = places_[fields[slot]];
            for (count = 1; !single && slot + count < std::ssize(fields); ++count) {
                const Place next = places_[fields[slot + count]];
                if (next.part != place.part || next.column != place.column + count) break;
            }
            if (!parts_[place.part].store) throw input_error(layout().fields[fields[slot]].doubt);
            runs.push_back({&parts_[place.part], place.column, count, slot, single});
        }
    };
    add(request.matrix_fields, false);
    add(request.single_fields, true);
    return runs;
}

void Hdf5Shard::read(const ReadRequest& request, std::span<Array> singles, Index at) const {
    if (request.sparse != nullptr) parts_.front().store->read_sparse(request.rows, *request.sparse);
    std::vector<Run> runs = runs_for(request);
    // Each store is read once, in an order that does not depend on addresses.
    std::ranges::sort(runs, {}, [](const Run& run) { return std::tie(run.part, run.slot); });
    for (auto first = runs.begin(); first != runs.end();) {
        const auto last = std::find_if(first, runs.end(), [&](const Run& run) {
            return run.part->store != first->part->store;
        });
        read_store({first, last}, request, singles, at);
        first = last;
    }
}

void Hdf5Shard::read_store(std::span<const Run> runs, const ReadRequest& request,
                           std::span<Array> singles, Index at) const {
    const Part& first = *runs[0].part;
    const Index row_bytes = first.store->row_bytes();
    const Index width = std::ssize(request.matrix_fields);
    Leases leases;
    if (runs.size() == 1 && !runs[0].single && runs[0].count == width &&
        first.coding.is_native(type_of(request.precision)) &&
        row_bytes == width * first.coding.size) {
        return first.store->read(request.rows, static_cast<std::byte*>(request.matrix), leases);
    }
    const Index step = std::min(ceil_div(stored_slice_bytes, row_bytes), request.rows.size());
    const Scratch<std::byte> bytes(step * row_bytes);
    for (Index done = 0; done < request.rows.size(); done += step) {
        const Index begin = request.rows.begin + done;
        const Range rows{begin, std::min(begin + step, request.rows.end)};
        leases.clear();
        first.store->read(rows, bytes.data(), leases);
        for (const Run& run : runs) {
            const Slice slice(file_, *run.part, rows, {run.column, run.column + run.count},
                              bytes.data());
            const Index corner = done * width + run.slot;
            if (run.single) {
                slice.to_array(singles[run.slot], at + done);
            } else if (request.precision == Precision::float32) {
                slice.to_reals(static_cast<float*>(request.matrix) + corner, width);
            } else {
                slice.to_reals(static_cast<double*>(request.matrix) + corner, width);
            }
        }
    }
}

Index Hdf5Shard::cache_bytes() const {
    std::set<const RowStore*> stores;
    for (const Part& part : parts_)
        stores.insert({part.store.get(), part.mask ? part.mask->store.get() : nullptr});
    stores.erase(nullptr);
    Index bytes = 0;
    for (const RowStore* store : stores) bytes += store->cache_bytes();
    return bytes;
}

}  // namespace shoal::h5
