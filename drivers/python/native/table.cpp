// Python's arrays as the library's views.

#include "native/bindings.hpp"

namespace shoal::python {
namespace {

template <class T>
using Contiguous = nb::ndarray<const T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

void add_columns(HeldTable& held, const AnyArray& values, nb::handle names, bool are_beside,
                 ColumnsView::Kind kind, Index ticks_per_second, nb::handle levels) {
    if (values.ndim() != 2) throw input_error("columns must have two axes");
    held.table.parts.push_back({.values = held.arrays.emplace_back(values).data(),
                                .type = type_of(values),
                                .rows = static_cast<Index>(values.shape(0)),
                                .columns = static_cast<Index>(values.shape(1)),
                                .row_stride = values.stride(0),
                                .column_stride = values.stride(1),
                                .names = texts_of(names),
                                .are_beside = are_beside,
                                .kind = kind,
                                .ticks_per_second = ticks_per_second,
                                .levels = held.levels.emplace_back(texts_of(levels))});
}

void set_sparse(HeldTable& held, Index columns, const Contiguous<Index>& starts,
                const Contiguous<std::int32_t>& indices, const AnyArray& values) {
    if (values.ndim() != 1 || values.size() != indices.size() ||
        (values.size() > 1 && values.stride(0) != 1))
        throw input_error("the sparse rows must have a value for each index");
    held.arrays.insert(held.arrays.end(), {AnyArray(starts), AnyArray(indices), values});
    held.table.sparse = SparseView{columns,
                                   {starts.data(), starts.size()},
                                   {indices.data(), indices.size()},
                                   values.data(),
                                   type_of(values)};
}

}  // namespace

Type type_of(const AnyArray& array) {
    for (const Type type : {Type::i8, Type::u8, Type::i16, Type::u16, Type::i32, Type::u32,
                            Type::i64, Type::u64, Type::f32, Type::f64}) {
        if (visit_type(type, []<class T>(T) { return nb::dtype<T>(); }) == array.dtype())
            return type;
    }
    throw input_error("an array must hold integers, float32 or float64");
}

void bind_table(nb::module_& module) {
    nb::enum_<ColumnsView::Kind>(module, "Kind")
        .value("plain", ColumnsView::Kind::plain)
        .value("boolean", ColumnsView::Kind::boolean)
        .value("date", ColumnsView::Kind::date)
        .value("category", ColumnsView::Kind::category);
    nb::class_<HeldTable>(module, "Table")
        .def("__init__",
             [](HeldTable* held, Shape row_shape) {
                 new (held) HeldTable{.table = {.row_shape = std::move(row_shape)}};
             })
        .def("add_columns", add_columns)
        .def("set_sparse", set_sparse);
}

}  // namespace shoal::python
