#include "io/input/widened_read.hpp"

#include <algorithm>

namespace shoal {
namespace {

/// Columns are copied for this many rows at a time, which stay in the first-level cache meanwhile.
constexpr Index cached_rows = 64;

Index place_among(std::vector<Index>& fields, Index field) {
    const Index place = std::ranges::find(fields, field) - fields.begin();
    if (place == std::ssize(fields)) fields.push_back(field);
    return place;
}

}  // namespace

WidenedRead::WidenedRead(const Source& inner, const ReadRequest& request)
    : inner_(inner), request_(request), first_added_(std::ssize(inner.layout().fields)) {
    for (const Index field : request.matrix_fields)
        (field < first_added_ ? matrix_fields_ : added_).push_back(field);
    for (const Index field : request.single_fields)
        (field < first_added_ ? single_fields_ : added_).push_back(field);
}

Index WidenedRead::add_to_matrix(Index field) {
    return place_among(matrix_fields_, field);
}

Index WidenedRead::add_single(Index field) {
    return place_among(single_fields_, field);
}

void WidenedRead::read() {
    const Index rows = request_.rows.size();
    const Index width = std::ssize(matrix_fields_);
    const Precision precision = request_.precision;
    const bool is_as_asked = std::ranges::equal(matrix_fields_, request_.matrix_fields);
    const void* const in_place =
        is_as_asked || width == 0
            ? nullptr
            : inner_.matrix_in_place(request_.rows, matrix_fields_, precision);
    ReadRequest own = request_;
    if (!is_as_asked) own.matrix = room_.reserve(1 + rows * width * bytes_of(precision));
    own.matrix_fields = in_place == nullptr ? matrix_fields_ : std::span<const Index>();
    own.single_fields = single_fields_;
    singles_ = inner_.read(own);
    matrix_ = {in_place == nullptr ? own.matrix : in_place, precision, rows, width};
}

void WidenedRead::copy_columns(std::span<const Index> places, double* numbers) const {
    const Index rows = matrix_.rows();
    const Index width = matrix_.columns();
    matrix_.visit([&](const auto* values) {
        for (Index first = 0; first < rows; first += cached_rows) {
            const Index end = std::min(first + cached_rows, rows);
            for (Index k = 0; k < std::ssize(places); ++k) {
                const auto* const column = values + places[k];
#pragma GCC unroll 8
                for (Index i = first; i < end; ++i) numbers[k * rows + i] = column[i * width];
            }
        }
    });
}

template <class T>
void WidenedRead::fill_matrix(const std::function<void(Index, double*)>& numbers_of) const {
    const std::span<const Index> fields = request_.matrix_fields;
    const Index rows = request_.rows.size();
    const Index width = std::ssize(fields);
    const Index inner_width = matrix_.columns();
    const auto is_added = [&](Index field) { return field >= first_added_; };
    const Scratch<double> numbers(1 + rows * std::ranges::count_if(fields, is_added));
    std::vector<Range> runs;  // of slots: one added field, or neighbouring inner ones
    for (Index slot = 0, added = 0; slot < width; ++slot) {
        if (is_added(fields[slot])) numbers_of(fields[slot], &numbers[rows * added++]);
        if (slot == 0 || is_added(fields[slot]) || is_added(fields[slot - 1]))
            runs.push_back({slot, slot});
        ++runs.back().end;
    }

    for (Index first = 0; first < rows; first += cached_rows) {
        const Index end = std::min(first + cached_rows, rows);
        const T* inner = static_cast<const T*>(static_cast<const void*>(matrix_.bytes().data()));
        const double* added = numbers.data();
        for (const Range run : runs) {
            T* const out = static_cast<T*>(request_.matrix) + run.begin;
            if (is_added(fields[run.begin])) {
#pragma GCC unroll 8
                for (Index i = first; i < end; ++i) out[i * width] = static_cast<T>(added[i]);
                added += rows;
            } else {
                for (Index i = first; i < end; ++i)
                    std::copy_n(inner + i * inner_width, run.size(), out + i * width);
                inner += run.size();
            }
        }
    }
}

std::vector<Array> WidenedRead::finish(const std::function<void(Index, double*)>& numbers_of,
                                       const std::function<Array(Index)>& cells_of) {
    if (!std::ranges::equal(matrix_fields_, request_.matrix_fields)) {
        request_.precision == Precision::float32 ? fill_matrix<float>(numbers_of)
                                                 : fill_matrix<double>(numbers_of);
    }
    // The inner fields move only once the added ones no longer need them.
    const std::span<const Index> fields = request_.single_fields;
    std::vector<Array> answer(fields.size());
    for (std::size_t k = 0; k < fields.size(); ++k) {
        if (fields[k] >= first_added_) answer[k] = cells_of(fields[k]);
    }
    auto next = singles_.begin();
    for (std::size_t k = 0; k < fields.size(); ++k) {
        if (fields[k] < first_added_) answer[k] = std::move(*next++);
    }
    return answer;
}

const void* inner_matrix_in_place(const Source& inner, Range rows, std::span<const Index> fields,
                                  Precision precision) {
    const auto is_inner = [&](Index field) { return field < std::ssize(inner.layout().fields); };
    return std::ranges::all_of(fields, is_inner) ? inner.matrix_in_place(rows, fields, precision)
                                                 : nullptr;
}

}  // namespace shoal
