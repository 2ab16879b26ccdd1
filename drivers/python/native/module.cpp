#include <array>

#include "native/bindings.hpp"

namespace shoal::python {
namespace {

/// An `Error` becomes a `Failure` with the arguments message, kind and row.
void bind_failure(nb::module_& module) {
    PyObject* const failure = PyErr_NewException("shoal._native.Failure", nullptr, nullptr);
    module.attr("Failure") = nb::handle(failure);
    nb::register_exception_translator(
        [](const std::exception_ptr& thrown, void* type) {
            constexpr std::array kinds{"request",    "row",    "table", "file",
                                       "checkpoint", "system", "stop"};
            try {
                std::rethrow_exception(thrown);
            } catch (const Error& error) {
                const nb::tuple arguments =
                    nb::make_tuple(str_of(error.what()),
                                   kinds.at(static_cast<std::size_t>(error.kind())), error.row());
                PyErr_SetObject(static_cast<PyObject*>(type), arguments.ptr());
            }
        },
        failure);
}

}  // namespace

nb::str str_of(std::string_view text) {
    PyObject* const str = PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "surrogateescape");
    if (str == nullptr) throw nb::python_error();
    return nb::steal<nb::str>(str);
}

std::string text_of(nb::handle str) {
    const auto bytes =
        nb::steal<nb::bytes>(PyUnicode_AsEncodedString(str.ptr(), "utf-8", "surrogateescape"));
    if (!bytes.is_valid()) throw nb::python_error();
    return {bytes.c_str(), bytes.size()};
}

nb::list list_of(std::span<const std::string> texts) {
    nb::list list;
    for (const std::string& text : texts) list.append(str_of(text));
    return list;
}

std::vector<std::string> texts_of(nb::handle strs) {
    std::vector<std::string> texts;
    for (const nb::handle str : strs) texts.push_back(text_of(str));
    return texts;
}

}  // namespace shoal::python

NB_MODULE(_native, module) {  // NOLINT: the macro's own names and parameters
    using namespace shoal::python;
    nb::set_leak_warnings(false);  // a result may well be alive when Python ends
    bind_failure(module);
    bind_descriptions(module);
    bind_ranks(module);
    bind_table(module);
    bind_result(module);
    bind_run(module);
}
