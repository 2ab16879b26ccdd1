#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace shoal::h5 {

/// A Python text or number, or a list or tuple of such values.
struct PickledValue {
    std::optional<std::string> text;
    std::vector<std::shared_ptr<PickledValue>> items;
};

/// Reads pickle's protocol 0, in which PyTables stores lists as attributes. Null for anything but
/// the values above: nothing is ever run.
std::shared_ptr<const PickledValue> unpickle(std::string_view bytes);

}  // namespace shoal::h5
