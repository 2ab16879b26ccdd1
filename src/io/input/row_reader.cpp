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
    }
    std::ranges::copy(selection_.keys, std::back_inserter(single_fields_));
    if (selection_.target) single_fields_.push_back(*selection_.target);
    if (selection_.weights) single_fields_.push_back(*selection_.weights);
    for (const Selection::Filter& filter : selection_.filters)
        single_fields_.push_back(filter.field);
}

std::vector<Index> RowReader::fields_in_use() const {
    std::vector<bool> is_used(source_->layout().fields.size());
    for (const auto* list : {&number_fields_, &single_fields_, &selection_.carried}) {
        for (const Index field : *list) is_used[field] = true;
    }
    std::vector<Index> fields;
    for (Index field = 0; field < std::ssize(is_used); ++field) {
        if (is_used[field]) fields.push_back(field);
    }
    return fields;
}

void RowReader::blank_missing(Index rows, Precision precision, void* matrix) const {
    Rows(matrix, precision, rows, number_count()).visit([&](const auto* type) {
        using T = Pointee<decltype(type)>;
        T* value = static_cast<T*>(matrix);
        for (Index i = 0; i < rows; ++i) {
            for (const Index number : number_fields_) {
                const Field& field = source_->layout().fields[number];
                const Type stored = precision == Precision::float32 ? Type::f32 : field.type;
                const bool is_word = field.boolean && field.type == Type::text;
                if (field.date ? missing_.has_date(*value)
                               : !is_word && missing_.has(*value, stored))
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
    std::vector<Array> singles =
        source_->read({rows, in_place == nullptr ? numbers : std::span<const Index>(), precision,
                       matrix, single_fields_});
    if (blanks) blank_missing(rows.size(), precision, matrix);

    RawRows raw{.numbers = {in_place == nullptr ? matrix : in_place, precision, rows.size(),
                            std::ssize(numbers)}};
    if (singles.empty()) return raw;
    raw.kept.assign(rows.size(), 1);
    auto next = singles.begin() + (std::ssize(selection_.features) - number_count());
    std::move(singles.begin(), next, std::back_inserter(raw.categories));
    while (raw.keys.size() < selection_.keys.size()) raw.keys.push_back(std::move(*next++));
    if (selection_.target) raw.target = std::move(*next++);
    if (selection_.weights) raw.weights = cells_as_numbers(*next++, missing_);
    for (const Selection::Filter& filter : selection_.filters)
        raw.filters_matched.push_back(filter.condition.apply(*next++, missing_, raw.kept));
    return raw;
}

}  // namespace shoal
