#include "io/shards/column_shard.hpp"

#include <fmt/format.h>

#include <cmath>
#include <map>

#include "shoal/core/text.hpp"

namespace shoal {

void ColumnShard::add_column(const Field& field, std::optional<Index> width) {
    if (std::ssize(places_) + width.value_or(1) > most_columns) {
        throw input_error(fmt::format("{} is past the limit of {}", layout().name,
                                      counted(most_columns, "column")));
    }
    for (Index entry = 0; entry < width.value_or(1); ++entry) {
        places_.push_back({columns_, entry, width.value_or(1)});
        Field& added = layout().fields.emplace_back(field);
        if (!width) continue;
        added.name = fmt::format("{}[{}]", field.name, entry);
        added.bundle = field.name;
        added.cache_bytes = ceil_div(field.cache_bytes, *width);
    }
    ++columns_;
}

void ColumnShard::finish_columns() {
    std::vector<Field>& fields = layout().fields;
    if (fields.empty()) throw input_error(layout().name + " has no columns");
    const auto column_name = [&](std::size_t j) {
        return fields[j].bundle.empty() ? fields[j].name : fields[j].bundle.str();
    };
    std::map<std::string, Place> booleans;
    for (std::size_t j = 0; j < fields.size(); ++j) {
        if (fields[j].boolean) booleans.emplace(column_name(j), places_[j]);
    }
    std::set<Index> masks;
    for (std::size_t j = 0; j < fields.size(); ++j) {
        const auto mask = booleans.find(column_name(j) + ".mask");
        if (mask == booleans.end() || mask->second.width != places_[j].width) continue;
        masks.insert(places_[j].mask = mask->second.column);
        fields[j].allow_gaps();
    }
    std::vector<Field> kept;
    for (std::size_t j = 0; j < fields.size(); ++j) {
        if (!masks.contains(places_[j].column)) kept.push_back(std::move(fields[j]));
    }
    fields = std::move(kept);
    std::erase_if(places_, [&](const Place& place) { return masks.contains(place.column); });
    number_repeated_names(layout());
}

Array ColumnShard::masked_column(Place place, Range rows, bool as_numbers) const {
    Array cells = read_column(place.column, rows, as_numbers);
    if (place.mask < 0) return cells;
    const Array mask = read_column(place.mask, rows, true);
    if (cells.type() != Type::f64 && cells.type() != Type::text) {
        Array texts(Type::text, cells.shape());
        for (Index i = 0; i < cells.size(); ++i) texts.texts()[i] = cells.text_at(i);
        cells = std::move(texts);
    }
    for (Index i = 0; i < cells.size(); ++i) {
        if (mask.text_at(i) != "1") continue;
        if (cells.type() == Type::text) {
            cells.texts()[i].clear();
        } else {
            cells.data<double>()[i] = NAN;
        }
    }
    return cells;
}

template <class T>
void ColumnShard::store_numbers(const Array& cells, Place place, Range rows, T* out,
                                Index stride) const {
    if (cells.type() != Type::text) {
        return visit_type(cells.type(), [&]<class Stored>(Stored) {
            const Stored* values = cells.data<Stored>() + place.entry;
            for (Index i = 0; i < rows.size(); ++i)
                out[i * stride] = static_cast<T>(+values[i * place.width]);
        });
    }
    for (Index i = 0; i < rows.size(); ++i) {
        const std::string& text = cells.texts()[i * place.width + place.entry];
        if constexpr (std::is_integral_v<T>) {
            // Past 2^63, the bits of an unsigned number are kept.
            out[i * stride] = static_cast<T>(std::strtoull(text.c_str(), nullptr, 10));
        } else {
            out[i * stride] = static_cast<T>(number_in(text).value_or(NAN));
        }
    }
}

void ColumnShard::read(const ReadRequest& request, std::span<Array> singles, Index at) const {
    for (Index done = 0; done < request.rows.size(); done += rows_at_a_time())
        read_rows(request.part({done, std::min(done + rows_at_a_time(), request.rows.size())}),
                  singles, at + done);
}

void ColumnShard::read_rows(const ReadRequest& request, std::span<Array> singles, Index at) const {
    // Fields of one stored column are usually adjacent, so keep the last column read.
    Array cells;
    Index column_read = -1;
    const auto fetch = [&](Index field, bool as_numbers) {
        const Place place = places_[field];
        if (std::exchange(column_read, place.column) != place.column)
            cells = masked_column(place, request.rows, as_numbers);
        return place;
    };
    const Index width = std::ssize(request.matrix_fields);
    for (Index j = 0; j < width; ++j) {
        const Place place = fetch(request.matrix_fields[j], true);
        if (request.precision == Precision::float32) {
            store_numbers(cells, place, request.rows, static_cast<float*>(request.matrix) + j,
                          width);
        } else {
            store_numbers(cells, place, request.rows, static_cast<double*>(request.matrix) + j,
                          width);
        }
    }
    column_read = -1;
    for (std::size_t k = 0; k < singles.size(); ++k) {
        const Place place = fetch(request.single_fields[k], false);
        if (singles[k].type() != Type::text) {
            visit_type(singles[k].type(), [&]<class T>(T) {
                store_numbers(cells, place, request.rows, singles[k].data<T>() + at, 1);
            });
            continue;
        }
        for (Index i = 0; i < request.rows.size(); ++i) {
            std::string text = cells.text_at(i * place.width + place.entry);
            if (!is_real(cells.type()) || !text.ends_with("nan"))
                singles[k].texts()[at + i] = std::move(text);
        }
    }
}

}  // namespace shoal
