#include "shoal/table/schema.hpp"

#include <charconv>
#include <set>

#include "shoal/core/error.hpp"
#include "shoal/table/grid.hpp"

namespace shoal {
namespace {

void serialize_features(Archive& archive, Schema& schema) {
    std::vector<std::string> names = schema.names();
    archive("features", names);
    if (archive.loading()) {
        schema.features.clear();
        for (std::string& name : names) schema.features.push_back({std::move(name), {}});
    }
    if (archive.loading() && !archive.has("input/levels")) return;
    for (Index j = 0; j < schema.width(); ++j) {
        const std::string path = "input/levels/" + std::to_string(j);
        // The first release listed levels for dates and Booleans. The path stays, with none.
        Column& column = schema.features[j];
        const bool has_list = column.is_category() || column.kind != Column::Kind::plain;
        if (archive.loading() ? !archive.has(path) : !has_list) continue;
        archive(path, column.levels);
        if (archive.loading() && !column.is_category()) column.kind = Column::Kind::boolean;
    }
}

void serialize_dates(Archive& archive, Schema& schema) {
    std::vector<std::string> dates = schema.dates();
    archive.optional("input/dates", dates);
    const std::set<std::string> names(dates.begin(), dates.end());
    if (!archive.loading()) return;
    for (Column& column : schema.features) {
        if (names.contains(column.name)) column.kind = Column::Kind::date;
    }
    if (schema.target && names.contains(schema.target->name))
        schema.target->kind = Column::Kind::date;
}

void serialize_target(Archive& archive, std::optional<Target>& target) {
    if (archive.loading() && archive.has("target")) target.emplace();
    if (!target) return;
    archive("target", target->name);
    if (archive.loading() ? !archive.has("classes") : !target->is_category()) return;
    Array labels = target->labels();
    archive("classes", labels);
    target->label_type = labels.type();
    for (Index i = 0; i < labels.size() && archive.loading(); ++i)
        target->levels.push_back(labels.text_at(i));
}

void serialize_keys(Archive& archive, std::vector<Key>& keys) {
    for (std::size_t k = 0;; ++k) {
        const std::string path = "input/keys/" + std::to_string(k);
        if (archive.loading() && archive.has(path)) keys.emplace_back();
        if (k == keys.size() || !keys[k].for_model) return;
        archive(path + "/name", keys[k].name);
        archive(path + "/levels", keys[k].levels);
    }
}

}  // namespace

Array Target::labels() const {
    if (label_type == Type::text) return {levels, {std::ssize(levels)}};
    Array labels(label_type, {std::ssize(levels)});
    visit_type(label_type, [&](auto zero) {
        for (std::size_t i = 0; i < levels.size(); ++i) {
            std::from_chars(levels[i].data(), levels[i].data() + levels[i].size(),
                            labels.data<decltype(zero)>()[i]);
        }
    });
    return labels;
}

Schema Schema::numbers(Index count, Precision precision) {
    Schema schema{.precision = precision, .origin = {.shape = {count}}};
    for (Index j = 0; j < count; ++j) {
        schema.features.push_back({"x" + std::to_string(j), {}});
        schema.origin.positions.push_back(j);
    }
    return schema;
}

std::vector<std::string> Schema::names() const {
    std::vector<std::string> names;
    names.reserve(features.size());
    for (const Column& column : features) names.push_back(column.name);
    return names;
}

std::vector<std::string> Schema::dates() const {
    std::vector<std::string> names;
    for (const Column& column : features) {
        if (column.is_date()) names.push_back(column.name);
    }
    if (target && target->is_date()) names.push_back(target->name);
    return names;
}

Index Schema::key_named(const std::string& name) const {
    const auto found = std::ranges::find(keys, name, &Key::name);
    if (found == keys.end()) throw input_error("the table has no key column " + name);
    return found - keys.begin();
}

Schema Schema::with_features(std::vector<Column> columns, Precision held_in,
                             bool stays_sparse) const {
    Schema other = *this;
    other.features = std::move(columns);
    other.precision = held_in;
    if (!stays_sparse) other.sparse_entries.reset();
    if (other.names() == names()) return other;
    other.has_terms = false;
    other.named = true;
    other.origin = numbers(other.width(), held_in).origin;
    other.origin.grid = grid_after(*this, other.features);
    return other;
}

void Schema::serialize(Archive& archive) {
    serialize_features(archive, *this);
    serialize_target(archive, target);
    serialize_keys(archive, keys);
    archive("input/named", named);
    archive("input/shape", origin.shape);
    archive("input/positions", origin.positions);
    archive("input/columns", origin.columns);
    archive("input/places", origin.places);
    archive.optional("input/missing_values", origin.missing_values);
    archive.optional("input/derived", origin.derived);
    serialize_grid(archive, "input/grid", origin.grid);
    archive.optional("input/operands", origin.operands);
    serialize_grid(archive, "input/operand_grid", origin.operand_grid);
    serialize_dates(archive, *this);
    if (!archive.loading()) return;
    double cells = 1;
    for (const Index length : origin.shape)
        cells *= static_cast<double>(std::max<Index>(length, 0));
    const auto is_inside = [&](Index position) {
        return position >= 0 && static_cast<double>(position) < cells;
    };
    const auto is_column = [&](Index place) { return place >= -1 && place < origin.columns; };
    if (std::ssize(origin.places) != (origin.columns > 0 ? width() : 0) ||
        !std::ranges::all_of(origin.places, is_column) || origin.shape.empty() || cells > 0x1p31 ||
        std::ssize(origin.positions) != width() ||
        (origin.grid && std::ssize(origin.grid->cells) != width()) ||
        origin.operands.size() != (origin.operand_grid ? origin.operand_grid->cells.size() : 0) ||
        !std::ranges::all_of(origin.positions, is_inside)) {
        throw input_error("'input' does not fit 'features'");
    }
}

}  // namespace shoal
