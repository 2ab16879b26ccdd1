#include "shoal/core/array.hpp"

#include <fmt/format.h>

#include <array>

namespace shoal {

std::string_view name_of(Type type) {
    constexpr std::array names{"int8",  "uint8",  "int16",   "uint16",  "int32", "uint32",
                               "int64", "uint64", "float32", "float64", "text"};
    return names.at(static_cast<std::size_t>(type));
}

Index element_count(const Shape& shape) {
    Index count = 1;
    for (const Index length : shape) count *= length;
    return count;
}

Array::Array(Type type, Shape shape) : type_(type), shape_(std::move(shape)) {
    if (type == Type::text) {
        texts_.resize(size());
    } else {
        bytes_.resize(size() * bytes_of(type));
    }
}

std::string Array::text_at(Index i) const {
    if (type_ == Type::text) return texts_[i];
    return visit_type(type_,
                      [&](auto zero) { return fmt::format("{}", data<decltype(zero)>()[i]); });
}

}  // namespace shoal
