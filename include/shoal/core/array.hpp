#pragma once

#include <concepts>
#include <span>
#include <string>
#include <vector>

#include "shoal/core/types.hpp"

namespace shoal {

/// The types that a stored value can have. Checkpoints hold these numbers: add at the end.
enum class Type : std::uint8_t { i8, u8, i16, u16, i32, u32, i64, u64, f32, f64, text };

template <class T>
concept Number = std::is_arithmetic_v<T> && !std::same_as<T, bool>;

template <Number T>
constexpr Type type_of() {
    if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? Type::f32 : Type::f64;
    constexpr bool sign = std::is_signed_v<T>;
    if (sizeof(T) == 1) return sign ? Type::i8 : Type::u8;
    if (sizeof(T) == 2) return sign ? Type::i16 : Type::u16;
    if (sizeof(T) == 4) return sign ? Type::i32 : Type::u32;
    return sign ? Type::i64 : Type::u64;
}

constexpr Type type_of(Precision precision) {
    return precision == Precision::float32 ? Type::f32 : Type::f64;
}

/// Calls `use` with a zero of the C++ type that `type` stands for. Text counts as `char`s.
template <class Use>
decltype(auto) visit_type(Type type, Use&& use) {
    // clang-format off
    switch (type) {
        case Type::i8:  return use(std::int8_t{});
        case Type::i16: return use(std::int16_t{});
        case Type::u16: return use(std::uint16_t{});
        case Type::i32: return use(std::int32_t{});
        case Type::u32: return use(std::uint32_t{});
        case Type::i64: return use(std::int64_t{});
        case Type::u64: return use(std::uint64_t{});
        case Type::f32: return use(float{});
        case Type::f64: return use(double{});
        default:        return use(std::uint8_t{});
    }
    // clang-format on
}

inline Index bytes_of(Type type) {
    return visit_type(type, [](auto zero) { return Index{sizeof(zero)}; });
}

constexpr bool is_real(Type type) {
    return type == Type::f32 || type == Type::f64;
}

/// "float32", "text" and so on.
std::string_view name_of(Type type);

Index element_count(const Shape& shape);

/// Numbers of one type, or texts, with a shape: what one HDF5 dataset holds.
class Array {
public:
    Array() : Array(Type::f64, {0}) {}

    /// Zeros or empty texts.
    Array(Type type, Shape shape);
    Array(std::vector<std::string> texts, Shape shape)
        : type_(Type::text), shape_(std::move(shape)), texts_(std::move(texts)) {}

    template <Number T>
    Array(std::span<const T> values, Shape shape) : type_(type_of<T>()), shape_(std::move(shape)) {
        const auto raw = std::as_bytes(values);
        bytes_.assign(raw.begin(), raw.end());
    }

    Type type() const { return type_; }
    const Shape& shape() const { return shape_; }
    Index size() const { return element_count(shape_); }

    std::span<std::byte> bytes() { return bytes_; }
    std::span<const std::byte> bytes() const { return bytes_; }
    std::span<std::string> texts() { return texts_; }
    std::span<const std::string> texts() const { return texts_; }

    /// The numbers in place. `T` must be the array's own type.
    template <Number T>
    T* data() {
        return static_cast<T*>(static_cast<void*>(bytes_.data()));
    }
    template <Number T>
    const T* data() const {
        return static_cast<const T*>(static_cast<const void*>(bytes_.data()));
    }

    /// A copy of the numbers, converted to `T`.
    template <Number T>
    std::vector<T> to_vector() const {
        if (type_ == Type::text) return {};
        return visit_type(type_, [this](auto zero) {
            const auto* first = data<decltype(zero)>();
            return std::vector<T>(first, first + size());
        });
    }

    /// One element as text that reads back to the same value.
    std::string text_at(Index i) const;

    bool operator==(const Array&) const = default;

private:
    Type type_;
    Shape shape_;
    std::vector<std::byte> bytes_;
    std::vector<std::string> texts_;
};

}  // namespace shoal
