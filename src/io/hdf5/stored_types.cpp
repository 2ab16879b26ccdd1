#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>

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

/// The marks may have another type than the values, and are compared as the values would hold them.
void add_missing_marks(const Array& marks, Coding& coding) {
    if (is_real(coding.stored)) {
        for (const double mark : marks.to_vector<double>()) {
            if (std::isnan(mark)) continue;
            coding.missing_reals.push_back(coding.stored == Type::f32 ? static_cast<float>(mark)
                                                                      : mark);
        }
    } else if (is_real(marks.type())) {
        for (const double mark : marks.to_vector<double>()) {
            if (mark != std::floor(mark) || std::abs(mark) >= 0x1p63) continue;
            coding.missing_integers.push_back(static_cast<Index>(mark));
        }
    } else {
        std::ranges::copy(marks.to_vector<Index>(), std::back_inserter(coding.missing_integers));
    }
}

/// netCDF's classic model has no unsigned types, so values and marks are stored as signed.
void make_unsigned(Coding& coding) {
    coding.stored = visit_type(coding.stored, [&]<class T>(T) {
        if constexpr (std::is_integral_v<T>) {
            using Unsigned = std::make_unsigned_t<T>;
            for (Index& mark : coding.missing_integers) {
                if (mark < 0) mark = static_cast<Index>(static_cast<Unsigned>(mark));
            }
            return type_of<Unsigned>();
        } else {
            return type_of<T>();
        }
    });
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

void apply_attributes(const Dataset& dataset, Coding& coding) {
    if (coding.stored == Type::text) return;
    const InputFile& file = dataset.file;
    const std::string& path = dataset.path;
    for (const char* name : {"_FillValue", "missing_value"}) {
        if (const auto marks = file.attribute(path, name)) add_missing_marks(*marks, coding);
    }
    if (const std::string flag = file.text(path, "_Unsigned"); flag == "true" || flag == "True") {
        make_unsigned(coding);
    }
    const auto number = [&](const std::string& name, double otherwise) {
        const auto value = file.attribute(path, name);
        if (!value) return otherwise;
        const Vector numbers = value->to_vector<double>();
        if (numbers.size() == 1 && std::isfinite(numbers[0])) return numbers[0];
        throw input_error(dataset.name() + ": the attribute " + name + " is not one number");
    };
    coding.scale = number("scale_factor", 1);
    coding.offset = number("add_offset", 0);

    const bool r_logical = file.text(path, "storage.mode") == "logical";
    if (r_logical || file.text(path, "MATLAB_class") == "logical") coding.boolean = true;
    if (!file.has_attribute(path, "rhdf5-NA.OK")) return;
    // R's NA is the least integer of its type.
    if (coding.stored == Type::i32) {
        coding.missing_integers.push_back(std::numeric_limits<std::int32_t>::min());
    } else if (coding.stored == Type::i8 && r_logical) {
        coding.missing_integers.push_back(-128);
    }
}

}  // namespace shoal::h5
