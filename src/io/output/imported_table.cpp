#include "io/output/imported_table.hpp"

#include <cmath>
#include <cstring>
#include <map>
#include <set>

#include "io/input/cells.hpp"
#include "io/source/copy_fields.hpp"
#include "table/rows/text_outputs.hpp"

namespace shoal {
namespace {

/// Where a column goes: an output, and its column there, or -1 for a text vector.
struct Place {
    Index output;
    Index position;
};

Record layout_record(const SourceLayout& layout, const std::vector<Index>& fields,
                     const std::vector<RowOutput>& outputs, const std::vector<Place>& places) {
    std::vector<std::string> names;
    std::vector<std::string> datasets;
    std::vector<Index> positions;
    std::map<std::string, std::vector<std::int8_t>> flags;
    for (std::size_t j = 0; j < places.size(); ++j) {
        const Field& field = layout.fields[fields[j]];
        names.push_back(field.name);
        datasets.push_back("/table/" + outputs[places[j].output].name);
        positions.push_back(places[j].position);
        for (const auto& [flag, value] : {std::pair{"numeric", field.numeric},
                                          {"label", field.role == Field::Role::label},
                                          {"boolean", field.boolean},
                                          {"date", field.date},
                                          {"narrow", field.narrow}}) {
            flags[flag].push_back(value ? 1 : 0);
        }
    }
    Record record;
    record.set("names", names);
    record.set("datasets", datasets);
    record.set("positions", positions);
    record.set("named", layout.named);
    for (const auto& [flag, values] : flags) record.set(flag, values);
    return record;
}

void store_column(Array cells, const MissingValues& missing, const RowOutput& output, Place place,
                  const RowOutputs& out) {
    if (output.type == Type::text) {
        for (std::string& text : cells.texts()) {
            if (missing.has(text)) text.clear();
        }
        return store_texts(std::move(cells), output, out, place.output);
    }
    void* const array = out.get(place.output);
    const Index position = place.position;
    const Index stride = output.shape[0];
    if (missing.has_numbers() && output.type == Type::f64) {
        const Vector numbers = cells_as_numbers(cells, missing);
        for (Index i = 0; i < cells.size(); ++i)
            static_cast<double*>(array)[i * stride + position] = numbers[i];
        return;
    }
    visit_type(output.type, [&](auto zero) {
        using T = decltype(zero);
        const T* values = cells.data<T>();
        for (Index i = 0, n = cells.size(); i < n; ++i)
            static_cast<T*>(array)[i * stride + position] = values[i];
    });
}

}  // namespace

std::vector<Index> distinct_fields(const SourceLayout& layout) {
    std::vector<Index> fields;
    std::set<std::string> sides;
    for (Index j = 0; j < std::ssize(layout.fields); ++j) {
        const Field& field = layout.fields[j];
        if (field.role != Field::Role::side ||
            sides.insert(field.name.substr(field.name.starts_with('/') ? 1 : 0)).second)
            fields.push_back(j);
    }
    return fields;
}

void write_imported_table(ResultSink& writer, const Table& rows, const Source& source,
                          const std::vector<std::string>& missing_values) {
    const MissingValues missing(missing_values);
    std::vector<Index> fields;
    for (const Index j : distinct_fields(source.layout())) {
        const Field& field = source.layout().fields[j];
        if (field.role != Field::Role::side) {
            fields.push_back(j);
            continue;
        }
        const std::string path = (field.name.starts_with('/') ? "" : "/") + field.name;
        RowMap copy = copy_fields(rows.team(), rows.partition(), source, {j});
        copy.outputs[0].name = path.substr(path.rfind('/') + 1);
        writer.write_rows(path.substr(0, path.rfind('/')), rows, {copy});
    }

    RowMap map;
    std::vector<Place> places;
    std::map<Type, Index> matrices;
    for (RowOutput column : copy_fields(rows.team(), rows.partition(), source, fields).outputs) {
        if (column.type == Type::text) {
            places.push_back({std::ssize(map.outputs), -1});
            column.name = "text" + std::to_string(map.outputs.size() - matrices.size());
            map.outputs.push_back(column);
            continue;
        }
        // A number given to --na becomes NaN, so its column must be of doubles. In a text table,
        // 64-bit integer columns with such values have been converted already.
        const bool may_need_nan =
            missing.has_numbers() && (is_real(column.type) || bytes_of(column.type) < 8);
        const Type type = may_need_nan ? Type::f64 : column.type;
        const auto [matrix, is_new] = matrices.try_emplace(type, std::ssize(map.outputs));
        if (is_new) map.outputs.push_back({std::string(name_of(type)), type, {0}});
        places.push_back({matrix->second, map.outputs[matrix->second].shape[0]++});
    }
    map.apply = [&, outputs = map.outputs](const Block& block, const RowOutputs& out) {
        std::vector<Array> columns = source.read(
            {.rows = {block.first_row, block.first_row + block.rows()}, .single_fields = fields});
        for (std::size_t j = 0; j < columns.size(); ++j) {
            store_column(std::move(columns[j]), missing.of(source.layout().fields[fields[j]]),
                         outputs[places[j].output], places[j], out);
        }
    };
    writer.write("/layout", layout_record(source.layout(), fields, map.outputs, places));
    writer.write_rows("/table", rows, {map});
}

}  // namespace shoal
