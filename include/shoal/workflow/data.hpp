#pragma once

#include <ranges>
#include <variant>

#include "shoal/io/local_table.hpp"
#include "shoal/workflow/result.hpp"

namespace shoal {

/// A `std::vector` or a span of numbers or of `std::string`s.
template <class Values>
concept ColumnValues = std::ranges::contiguous_range<Values> &&
    (Number<std::ranges::range_value_t<Values>> ||
     std::same_as<std::ranges::range_value_t<Values>, std::string>);

/// What a call works on: files, an earlier result, or rows in memory. Rows in memory are not
/// copied, and must outlive the call. Each rank gives its own, and gets their outputs back.
class Data {
public:
    using Paths = std::vector<std::string>;

    /// A table in memory that has no columns yet.
    Data() = default;

    /// Files, folders or patterns.
    Data(Paths paths) : content_(std::move(paths)) {}
    Data(const std::string& path) : content_(Paths{path}) {}
    Data(const char* path) : content_(Paths{path}) {}

    Data(Result result) : content_(std::move(result)) {}

    Data(LocalTable table) : content_(std::move(table)) {}
    Data(const Rows& matrix, std::vector<std::string> names = {});
    Data(const Matrix& matrix, std::vector<std::string> names = {})
        : Data(matrix.view(), std::move(names)) {}
    Data(const SparseRows& matrix) : content_(LocalTable{SparseView::of(matrix)}) {}

    /// The same table with a column for a target, weights, a condition or the like.
    template <ColumnValues Values>
    Data with(std::string name, const Values& values) const {
        return joined(view_of(std::move(name), values, true));
    }

    /// The same table with one more feature.
    template <ColumnValues Values>
    Data with_feature(std::string name, const Values& values) const {
        return joined(view_of(std::move(name), values, false));
    }

    /// The same table with any further columns.
    Data joined(ColumnsView columns) const;

    // One of these three is not null.
    const Paths* paths() const { return std::get_if<Paths>(&content_); }
    const Result* result() const { return std::get_if<Result>(&content_); }
    const LocalTable* table() const { return std::get_if<LocalTable>(&content_); }

private:
    template <class Values>
    static ColumnsView view_of(std::string name, const Values& values, bool is_beside) {
        ColumnsView view{.values = std::ranges::data(values),
                         .type = Type::text,
                         .rows = std::ssize(values),
                         .names = {std::move(name)},
                         .are_beside = is_beside};
        using Value = std::ranges::range_value_t<Values>;
        if constexpr (Number<Value>) view.type = type_of<Value>();
        return view;
    }

    std::variant<LocalTable, Paths, Result> content_;
};

}  // namespace shoal
