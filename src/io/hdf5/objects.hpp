#pragma once

#include <optional>
#include <vector>

#include "io/hdf5/handle.hpp"
#include "shoal/core/record.hpp"

// Whole datasets and attributes, for one rank at a time.

namespace shoal::h5 {

bool exists(hid_t location, const std::string& path);

/// The absolute paths of all datasets at or below a group, in the order of their names.
/// `unopened` gets the links that lead to nothing that can be opened.
std::vector<std::string> dataset_paths(hid_t file, const std::string& group = "/",
                                       std::vector<std::string>* unopened = nullptr);

/// The type that holds a stored type's values without loss, if it is a number or text.
std::optional<Type> type_for(hid_t stored);

/// Reads the selection of `space`, which has this shape.
Array read_selection(hid_t dataset, hid_t space, const Shape& shape, const Checker& check);
Array read_array(hid_t file, const std::string& path, const Checker& check);
Record read_group(hid_t file, const std::string& group, const Checker& check);

/// Nothing, if there is no such attribute or it is neither numbers nor text.
std::optional<Array> read_attribute(hid_t object, const std::string& name);

/// A contiguous dataset whose space is set aside at once and not filled.
Id create_dataset(hid_t file, const std::string& path, hid_t type, const Shape& shape,
                  const Checker& check);
void write_array(hid_t file, const std::string& path, const Array& array, const Checker& check);
void write_varying_texts(hid_t dataset, Index first_row, const Array& texts, const Checker& check);
void write_attribute(hid_t object, const std::string& name, const Array& array,
                     const Checker& check);

}  // namespace shoal::h5
