#include "io/input/row_reader.hpp"

#include <limits>

namespace shoal {

RowReader::RowReader(std::shared_ptr<const Source> source, Selection selection,
                     std::vector<std::string> missing_values)
    : source_(std::move(source)),
      selection_(std::move(selection)),
      missing_(std::move(missing_values)) {
    for (const Selection::Feature& feature : selection_.features) {
        (feature.is_category ? single_fields_ : number_fields_).push_back(feature.field);
    }
    if (source_->layout().sparse_entries) {
        feature_of_field_.assign(source_->layout().fields.size(), -1);
        for (Index j = 0; j < number_count(); ++j) feature_of_field_[number_fields_[j]] = j;
        // The source would make each row dense in all its columns first.
        const std::vector<Field>& fields = source_->layout().fields;
        picks_from_sparse_ = 2 * number_count() < element_count(source_->layout().row_shape) &&
                             std::ranges::all_of(number_fields_, [&](Index field) {
                                 return fields[field].role == Field::Role::value;
                             });
    }
    std::ranges::copy(selection_.keys, std::back_inserter(single_fields_));
    if (selection_.target) single_fields_.push_back(*selection_.target);
    if (selection_.weights) single_fields_.push_back(*selection_.weights);
    for (const Condition& condition : selection_.conditions)
        std::ranges::copy(condition.fields(), std::back_inserter(single_fields_));
}

void RowReader::read_sparse_as_dense(Range rows, Precision precision, void* matrix) const {
    SparseRows stored;
    source_->read({.rows = rows, .sparse = &stored});
    Rows(matrix, precision, rows.size(), number_count()).visit([&](const auto* type) {
        using T = Pointee<decltype(type)>;
        T* row = static_cast<T*>(matrix);
        std::fill_n(row, rows.size() * number_count(), T{0});
        for (Index i = 0; i < stored.rows(); ++i, row += number_count()) {
            stored.for_each(i, [&](Index field, double x) {
                if (feature_of_field_[field] >= 0)
                    row[feature_of_field_[field]] = static_cast<T>(x);
            });
        }
    });
}

void RowReader::blank_missing(Index rows, Precision precision, void* matrix) const {
    Rows(matrix, precision, rows, number_count()).visit([&](const auto* type) {
        using T = Pointee<decltype(type)>;
        T* value = static_cast<T*>(matrix);
        for (Index i = 0; i < rows; ++i) {
            for (const Index number : number_fields_) {
                const Field& field = source_->layout().fields[number];
                const MissingValues& missing = missing_.of(field);
                const Type stored = precision == Precision::float32 ? Type::f32 : field.type;
                const bool is_word = field.boolean && field.type == Type::text;
                if (field.date ? missing.has_date(*value) : !is_word && missing.has(*value, stored))
                    *value = std::numeric_limits<T>::quiet_NaN();
                ++value;
            }
        }
    });
}

SparseRows RowReader::read_sparse(Range rows, Precision precision) const {
    SparseRows stored;
    source_->read({.rows = rows, .sparse = &stored});
    SparseRows features{number_count()};
    features.indices.reserve(stored.indices.size());
    features.values.reserve(stored.values.size());
    for (Index i = 0; i < stored.rows(); ++i) {
        stored.for_each(i, [&](Index field, double x) {
            if (feature_of_field_[field] >= 0)
                features.add(feature_of_field_[field],
                             precision == Precision::float32 ? static_cast<float>(x) : x);
        });
        features.end_row();
    }
    return features;
}

RawRows RowReader::read(Range rows, Precision precision, void* matrix) const {
    const std::span<const Index> numbers =
        matrix == nullptr ? std::span<const Index>() : number_fields_;
    const bool blanks = matrix != nullptr && (missing_.has_numbers() || missing_.has_dates());
    const void* const in_place =
        blanks ? nullptr : source_->matrix_in_place(rows, numbers, precision);
    const bool picks = picks_from_sparse_ && !numbers.empty();
    if (picks) read_sparse_as_dense(rows, precision, matrix);
    std::vector<Array> singles =
        source_->read({rows, in_place == nullptr && !picks ? numbers : std::span<const Index>(),
                       precision, matrix, single_fields_});
    if (blanks) blank_missing(rows.size(), precision, matrix);

    RawRows raw{.numbers = {in_place == nullptr ? matrix : in_place, precision, rows.size(),
                            std::ssize(numbers)}};
    if (singles.empty() && selection_.conditions.empty()) return raw;
    raw.kept.assign(rows.size(), 1);
    std::size_t next = 0;
    const auto take = [&] {
        const Field& field = source_->layout().fields[single_fields_[next]];
        return MarkedCells{std::move(singles[next++]), &missing_.of(field)};
    };
    while (std::ssize(raw.categories) < std::ssize(selection_.features) - number_count())
        raw.categories.push_back(take());
    while (raw.keys.size() < selection_.keys.size()) raw.keys.push_back(take());
    if (selection_.target) raw.target = take();
    if (selection_.weights) raw.weights = cells_as_numbers(take());
    for (const Condition& condition : selection_.conditions) {
        const std::size_t count = condition.fields().size();
        raw.found.resize(raw.found.size() + condition.warnings().size());
        condition.apply(*source_, rows, std::span(singles).subspan(next, count), missing_, raw.kept,
                        std::span(raw.found).last(condition.warnings().size()));
        next += count;
    }
    return raw;
}

}  // namespace shoal
