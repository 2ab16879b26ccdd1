// A result's arrays as NumPy's.

#include "native/bindings.hpp"

namespace shoal::python {
namespace {

/// Numbers as a view that keeps the result alive. Text as a pair: a flat list, and the shape.
nb::object array_at(nb::pointer_and_handle<Result> result, nb::handle path) {
    const Array& array = [&, name = text_of(path)]() -> const Array& {
        const nb::gil_scoped_release released;
        return result.p->at(name);
    }();
    if (array.type() == Type::text) return nb::make_tuple(list_of(array.texts()), array.shape());
    const std::vector<std::size_t> shape(array.shape().begin(), array.shape().end());
    const auto type = visit_type(array.type(), []<class T>(T) { return nb::dtype<T>(); });
    static const double no_values = 0;  // NumPy takes a null address to mean a new array
    const void* const values =
        array.size() == 0 ? static_cast<const void*>(&no_values) : array.bytes().data();
    return nb::cast(
        nb::ndarray<nb::numpy, nb::ro>(values, shape.size(), shape.data(), result.h, nullptr, type),
        nb::rv_policy::reference);
}

nb::str page_of(const Result& result) {
    return str_of([&] {
        const nb::gil_scoped_release released;
        return result.page();
    }());
}

void save(const Result& result, nb::handle path, bool replace) {
    const std::string name = text_of(path);
    const nb::gil_scoped_release released;
    result.save(name, replace);
}

}  // namespace

void bind_result(nb::module_& module) {
    nb::class_<Result>(module, "Result")
        .def_prop_ro("kind", [](const Result& self) { return str_of(name_of(self.kind())); })
        .def_prop_ro("path", [](const Result& self) { return str_of(self.path()); })
        .def_prop_ro("summary", [](const Result& self) { return str_of(self.summary()); })
        .def_prop_ro("warnings", [](const Result& self) { return list_of(self.warnings()); })
        .def("paths", [](const Result& self) { return list_of(self.paths()); })
        .def("contains",
             [](const Result& self, nb::handle path) { return self.contains(text_of(path)); })
        .def("at", array_at)
        .def("page", page_of)
        .def("save", save)
        .def("detached", &Result::detached, nb::call_guard<nb::gil_scoped_release>());
}

}  // namespace shoal::python
