#include "io/hdf5/slice.hpp"

#include <fmt/format.h>

#include <cmath>

namespace shoal::h5 {

Slice::Slice(const InputFile& file, const Part& part, Range rows, Range columns,
             const std::byte* stored)
    : file_(file),
      part_(part),
      rows_(rows),
      columns_(columns),
      cells_{stored + part.offset + columns.begin * part.coding.size, rows.size(),
             part.store->row_bytes(), columns.size()} {
    if (!part.mask || part.mask->store == part.store) return;
    Leases leases;
    mask_.resize(rows.size() * part.mask->store->row_bytes());
    part.mask->store->read(rows, mask_.data(), leases);
}

bool Slice::is_masked(Index i, Index j) const {
    if (!part_.mask) return false;
    const std::byte* rows = mask_.empty()
                                ? cells_.first - part_.offset - columns_.begin * part_.coding.size
                                : mask_.data();
    return rows[i * part_.mask->store->row_bytes() + part_.mask->offset + columns_.begin + j] !=
           std::byte{0};
}

template <class Use>
void Slice::for_each_cell(Use use) const {
    Index i = 0;
    try {
        for (; i < rows_.size(); ++i) {
            for (Index j = 0; j < columns_.size(); ++j) use(i, j);
        }
    } catch (const Error& error) {
        const Index row = rows_.begin + i;
        throw input_error(
            fmt::format("{}, row {}: {}", file_.name_of(part_.path), row, error.what()), row);
    }
}

double Slice::number_at(Index i, Index j) const {
    if (is_masked(i, j)) return NAN;
    if (part_.coding.time) {
        const std::optional<Instant> instant = part_.coding.instant_at(cell(i, j));
        return instant ? instant->days() : NAN;
    }
    const std::string text = part_.coding.text_at(cell(i, j));
    if (text.empty()) return NAN;
    if (const auto value = number_in(text)) return *value;
    throw input_error(fmt::format("'{}' is not a number", text));
}

template <class T>
void Slice::to_reals(T* out, Index stride) const {
    const Coding& coding = part_.coding;
    if (coding.stored == Type::text || coding.levels || coding.time) {
        return for_each_cell(
            [&](Index i, Index j) { out[i * stride + j] = static_cast<T>(number_at(i, j)); });
    }
    coding.decode_reals(cells_, out, stride);
    if (!part_.mask) return;
    for_each_cell([&](Index i, Index j) {
        if (is_masked(i, j)) out[i * stride + j] = NAN;
    });
}

template void Slice::to_reals(float*, Index) const;
template void Slice::to_reals(double*, Index) const;

void Slice::to_array(Array& out, Index at) const {
    if (out.type() == Type::text) {
        return for_each_cell([&](Index i, Index j) {
            if (!is_masked(i, j)) out.texts()[at + i] = part_.coding.text_at(cell(i, j));
        });
    }
    visit_type(out.type(), [&]<class T>(T) {
        T* values = out.data<T>() + at;
        if constexpr (std::is_floating_point_v<T>) {
            to_reals(values, 1);
        } else {
            for (Index i = 0; i < rows_.size(); ++i)
                values[i] = static_cast<T>(part_.coding.integer_at(cell(i, 0)));
        }
    });
}

}  // namespace shoal::h5
