#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <deque>

#include "shoal/workflow/call.hpp"

// The module `shoal._native`. `shoal/_native.pyi` has its interface as Python sees it.

namespace shoal::python {

namespace nb = nanobind;

// Names in files need not be UTF-8. Python spells any other byte as a lone surrogate, as it does in
// paths, and these two keep it.
nb::str str_of(std::string_view text);
std::string text_of(nb::handle str);

nb::list list_of(std::span<const std::string> texts);
std::vector<std::string> texts_of(nb::handle strs);

/// Any array in main memory, with any strides. It is never converted or copied.
using AnyArray = nb::ndarray<nb::ro, nb::device::cpu>;

Type type_of(const AnyArray& array);

/// A `LocalTable` over Python's arrays, which it keeps alive.
struct HeldTable {
    LocalTable table;
    std::vector<AnyArray> arrays;
    std::deque<std::vector<std::string>> levels;
};

void bind_descriptions(nb::module_& module);
void bind_ranks(nb::module_& module);
void bind_table(nb::module_& module);
void bind_result(nb::module_& module);
void bind_run(nb::module_& module);

}  // namespace shoal::python
