#include <algorithm>
#include <array>
#include <bit>

#include "io/hdf5/coding.hpp"

namespace shoal::h5 {
namespace {

bool fills_its_bytes(hid_t type) {
    const std::size_t size = H5Tget_size(type);
    return std::has_single_bit(size) && size <= 8 && H5Tget_precision(type) == 8 * size;
}

bool is_ieee(hid_t type) {
    std::array<std::size_t, 5> fields{};
    auto& [sign_at, exponent_at, exponent_bits, mantissa_at, mantissa_bits] = fields;
    H5Tget_fields(type, &sign_at, &exponent_at, &exponent_bits, &mantissa_at, &mantissa_bits);
    const auto is = [&](std::size_t size, std::size_t mantissa) {
        const std::size_t exponent = 8 * size - 1 - mantissa;
        return H5Tget_size(type) == size && H5Tget_ebias(type) == (1U << (exponent - 1)) - 1 &&
               fields == std::array<std::size_t, 5>{8 * size - 1, mantissa, exponent, 0, mantissa};
    };
    return H5Tget_order(type) != H5T_ORDER_VAX && (is(2, 10) || is(4, 23) || is(8, 52));
}

Coding enum_coding(hid_t type) {
    Coding coding = coding_of(Id(H5Tget_super(type)));
    std::map<Index, std::string> levels;
    for (int i = 0; i < H5Tget_nmembers(type); ++i) {
        std::array<std::byte, 8> value{};
        H5Tget_member_value(type, i, value.data());
        char* name = H5Tget_member_name(type, i);
        if (name != nullptr) levels[coding.integer_at(value.data())] = name;
        H5free_memory(name);
    }
    coding.boolean = levels == std::map<Index, std::string>{{0, "FALSE"}, {1, "TRUE"}};
    if (!coding.boolean) coding.levels = std::move(levels);
    return coding;
}

}  // namespace

Id readable_type(hid_t stored) {
    switch (H5Tget_class(stored)) {
        case H5T_STRING:
            return Id(H5Tcopy(stored));
        case H5T_FLOAT:
            return Id(H5Tcopy(is_ieee(stored) ? stored : native_type(*type_for(stored))));
        case H5T_INTEGER:
            return Id(H5Tcopy(fills_its_bytes(stored) ? stored : native_type(*type_for(stored))));
        case H5T_BITFIELD:
            return fills_its_bytes(stored) ? Id(H5Tcopy(stored)) : Id();
        case H5T_ENUM:
            return fills_its_bytes(Id(H5Tget_super(stored))) ? Id(H5Tcopy(stored)) : Id();
        case H5T_ARRAY: {
            const Id element = readable_type(Id(H5Tget_super(stored)));
            if (!element.valid()) return {};
            std::array<hsize_t, H5S_MAX_RANK> lengths{};
            const int axes = H5Tget_array_dims2(stored, lengths.data());
            return Id(H5Tarray_create2(element, axes, lengths.data()));
        }
        default:
            return {};
    }
}

bool has_fixed_size(hid_t type) {
    switch (H5Tget_class(type)) {
        case H5T_STRING:
            return H5Tis_variable_str(type) == 0;
        case H5T_ARRAY:
            return has_fixed_size(Id(H5Tget_super(type)));
        case H5T_COMPOUND:
            for (int i = 0; i < H5Tget_nmembers(type); ++i) {
                if (!has_fixed_size(Id(H5Tget_member_type(type, i)))) return false;
            }
            return true;
        case H5T_VLEN:
        case H5T_REFERENCE:
            return false;
        default:
            return true;
    }
}

Coding coding_of(hid_t type) {
    const H5T_class_t kind = H5Tget_class(type);
    if (kind == H5T_ENUM) return enum_coding(type);
    Coding coding;
    coding.size = static_cast<Index>(H5Tget_size(type));
    if (kind == H5T_STRING) {
        coding.stored = Type::text;
        coding.variable = H5Tis_variable_str(type) > 0;
        coding.space_padded = H5Tget_strpad(type) == H5T_STR_SPACEPAD;
        return coding;
    }
    if (kind == H5T_BITFIELD) {
        constexpr std::array types{Type::u8, Type::u16, Type::u32, Type::u64};
        coding.stored = types.at(std::countr_zero(H5Tget_size(type)));
        coding.boolean = coding.size == 1;  // as PyTables writes them
    } else {
        coding.stored = *type_for(type);
    }
    coding.swapped = coding.size > 1 && H5Tget_order(type) != H5Tget_order(H5T_NATIVE_INT);
    coding.narrow = coding.stored == Type::f32 || coding.size <= 2;
    return coding;
}

}  // namespace shoal::h5
