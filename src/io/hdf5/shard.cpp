#include "io/hdf5/shard.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <set>

#include "core/text.hpp"
#include "shoal/core/buffer.hpp"

namespace shoal::h5 {
namespace {

/// Stored rows are decoded a slice at a time, which stays in the processor's cache.
constexpr Index stored_slice_bytes = Index{1} << 20;

/// Some rows of some columns of a part.
class Slice {
public:
    Slice(const InputFile& file, const Part& part, Range rows, const Cells& cells)
        : file_(file), part_(part), rows_(rows), cells_(cells) {
        if (!part.mask) return;
        Leases leases;
        mask_.resize(rows.size());
        part.mask->read(rows, mask_.data(), leases);
    }

    template <class T>
    void to_reals(T* out, Index stride) const {
        if (part_.coding.stored == Type::text) {
            for (Index i = 0; i < rows_.size(); ++i) {
                for (Index j = 0; j < cells_.columns; ++j) {
                    out[i * stride + j] = static_cast<T>(parsed(i, j));
                }
            }
            return;
        }
        part_.coding.decode_reals(cells_, out, stride);
        for (Index i = 0; i < std::ssize(mask_); ++i) {
            if (is_masked(i)) out[i * stride] = std::numeric_limits<T>::quiet_NaN();
        }
    }

    void to_array(Array& out, Index at) const {
        if (out.type() == Type::text) {
            for (Index i = 0; i < rows_.size(); ++i) out.texts()[at + i] = text(i, 0);
            return;
        }
        visit_type(out.type(), [&]<class T>(T) {
            T* values = out.data<T>() + at;
            if constexpr (std::is_floating_point_v<T>) {
                to_reals(values, 1);
            } else {
                for (Index i = 0; i < rows_.size(); ++i) {
                    values[i] = static_cast<T>(part_.coding.integer_at(cell(i, 0)));
                }
            }
        });
    }

private:
    bool is_masked(Index i) const { return !mask_.empty() && mask_[i] != std::byte{0}; }

    const std::byte* cell(Index i, Index j) const {
        return cells_.first + i * cells_.row_bytes + j * part_.coding.size;
    }

    std::string text(Index i, Index j) const {
        try {
            return is_masked(i) ? "" : part_.coding.text_at(cell(i, j));
        } catch (const Error& error) {
            throw fault(i, error.what());
        }
    }

    double parsed(Index i, Index j) const {
        const std::string digits = text(i, j);
        if (digits.empty()) return std::numeric_limits<double>::quiet_NaN();
        if (const auto value = parse_real(digits)) return *value;
        throw fault(i, fmt::format("'{}' is not a number", digits));
    }

    Error fault(Index i, const std::string& what) const {
        const Index row = rows_.begin + i;
        return input_error(fmt::format("{}, row {}: {}", file_.name_of(part_.path), row, what),
                           row);
    }

    const InputFile& file_;
    const Part& part_;
    Range rows_;
    Cells cells_;
    std::vector<std::byte> mask_;
};

}  // namespace

Index Shard::add_part(Part part) {
    const std::string name = file_.name_of(part.path);
    if (part.store && part.store->rows() != layout_.rows) {
        throw input_error(fmt::format("{} has {}, but {} has {}", name,
                                      counted(part.store->rows(), "row"), layout_.name,
                                      format_count(layout_.rows)));
    }
    if (part.coding.size > longest_text) {
        throw input_error(fmt::format("{} has texts of {}, past the limit of {}", name,
                                      format_size(part.coding.size), format_size(longest_text)));
    }
    if (std::ssize(places_) + part.columns() > most_columns && part.columns() > 1) {
        throw input_error(fmt::format("{} is past the limit of {}", layout_.name,
                                      counted(most_columns, "column")));
    }
    parts_.push_back(std::move(part));
    return std::ssize(parts_) - 1;
}

Field& Shard::add_field(std::string name, Index part, Index column) {
    if (column < 0 || column >= parts_[part].columns()) {
        throw input_error(fmt::format("{} is damaged: it lacks the column {}",
                                      file_.name_of(parts_[part].path), name));
    }
    places_.push_back({part, column});
    Field& field = layout_.fields.emplace_back(parts_[part].coding.field());
    field.name = std::move(name);
    return field;
}

void Shard::add_member(const std::string& name, Part part, Field::Role role) {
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

std::vector<Shard::Run> Shard::runs_for(const ReadRequest& request) const {
    std::vector<Run> runs;
    const auto add = [&](std::span<const Index> fields, bool single) {
        for (Index slot = 0, count = 1; slot < std::ssize(fields); slot += count) {
            const Place place = places_[fields[slot]];
            for (count = 1; !single && slot + count < std::ssize(fields); ++count) {
                const Place next = places_[fields[slot + count]];
                if (next.part != place.part || next.column != place.column + count) break;
            }
            if (!parts_[place.part].store) throw input_error(layout_.fields[fields[slot]].doubt);
            runs.push_back({&parts_[place.part], place.column, count, slot, single});
        }
    };
    add(request.matrix_fields, false);
    add(request.single_fields, true);
    return runs;
}

void Shard::read(const ReadRequest& request, std::span<Array> singles, Index at) const {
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

void Shard::read_store(std::span<const Run> runs, const ReadRequest& request,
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
            const Index offset = run.part->offset + run.column * run.part->coding.size;
            const Slice slice(file_, *run.part, rows,
                              {bytes.data() + offset, rows.size(), row_bytes, run.count});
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

Index Shard::cache_bytes() const {
    std::set<const RowStore*> stores;
    for (const Part& part : parts_) stores.insert({part.store.get(), part.mask.get()});
    stores.erase(nullptr);
    Index bytes = 0;
    for (const RowStore* store : stores) bytes += store->cache_bytes();
    return bytes;
}

}  // namespace shoal::h5
