#include <cmath>
#include <limits>

#include "io/hdf5/coding.hpp"
#include "shoal/core/text.hpp"

// What the attributes of a dataset say about its values.

namespace shoal::h5 {
namespace {

constexpr Index not_a_time = std::numeric_limits<Index>::min();

/// Missing-value marks may have another type than the values, so they are converted to that type.
void add_missing_marks(const Array& marks, Coding& coding) {
    if (marks.type() == Type::text) {
        Vector numbers;
        for (const std::string& text : marks.texts())
            numbers.push_back(parse_real(text).value_or(NAN));
        add_missing_marks(Array(std::span<const double>(numbers), marks.shape()), coding);
    } else if (is_real(coding.stored)) {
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

/// Marks netCDF's default fill value as missing, for a variable with no `_FillValue`. For bytes,
/// any of which may be data, it counts only if the variable was filled with it, as in
/// netCDF4-python.
void add_default_fill(const Dataset& dataset, Coding& coding) {
    H5D_fill_value_t fill{};
    H5Pfill_value_defined(Id(H5Dget_create_plist(dataset.id)), &fill);
    if (coding.boolean || (coding.size == 1 && fill != H5D_FILL_VALUE_USER_DEFINED)) return;
    visit_type(coding.stored, [&]<class T>(T) {
        using Limits = std::numeric_limits<T>;
        if constexpr (std::is_floating_point_v<T>) {
            coding.missing_reals.push_back(0x1.ep122);  // 9.97e36
        } else {
            constexpr int step = sizeof(T) == 8 ? 1 : 0;
            const auto mark = static_cast<Index>(Limits::is_signed ? Limits::min() + 1 + step
                                                                   : Limits::max() - step);
            if (!coding.levels || !coding.levels->contains(mark))
                coding.missing_integers.push_back(mark);
        }
    });
}

/// CF gives the range in stored numbers. Older files give that of packed integers as reals, which
/// then mean the unpacked values.
void add_valid_range(const Dataset& dataset, bool was_signed, Coding& coding) {
    const auto limit = [&](const char* name, Index count, Index entry, bool is_least) {
        const auto stated = dataset.file.attribute(dataset.path, name);
        if (!stated || stated->type() == Type::text || stated->size() != count) return;
        double value = stated->to_vector<double>()[entry];
        if (coding.stored == Type::f32) value = static_cast<float>(value);
        if (was_signed && value < 0) value += std::ldexp(1, 8 * static_cast<int>(coding.size));
        if (is_real(stated->type()) && !is_real(coding.stored) && coding.is_scaled()) {
            value = std::round((value - coding.offset) / coding.scale);
            is_least = is_least == (coding.scale > 0);
        }
        if (!std::isnan(value)) (is_least ? coding.least_valid : coding.most_valid) = value;
    };
    limit("valid_min", 1, 0, true);
    limit("valid_max", 1, 0, false);
    limit("valid_range", 2, 0, true);
    limit("valid_range", 2, 1, false);
}

/// The variable whose units and calendar apply. In CF, a bounds variable inherits its coordinate's.
std::string holder_of_units(const Dataset& dataset) {
    const InputFile& file = dataset.file;
    if (!file.from_netcdf || dataset.shape.size() != 2 || dataset.shape[1] != 2 ||
        file.has_attribute(dataset.path, "units"))
        return dataset.path;
    const std::string group = parent_path(dataset.path);
    for (const std::string& name : file.members(group)) {
        if (file.text(child_path(group, name), "bounds") == last_name(dataset.path))
            return child_path(group, name);
    }
    return dataset.path;
}

void add_units(const Dataset& dataset, Coding& coding) {
    const InputFile& file = dataset.file;
    const std::string holder = holder_of_units(dataset);
    coding.units = file.text(holder, "units");
    if (!coding.levels) coding.time = TimeUnits::of_cf(coding.units, file.text(holder, "calendar"));
    // xarray writes NaT as the least int64, in durations as well as dates.
    const bool is_duration = TimeUnits::of_cf(coding.units + " since 1970", "").has_value();
    if (coding.stored == Type::i64 && (coding.time || (file.from_netcdf && is_duration)))
        coding.missing_integers.push_back(not_a_time);
}

void apply_cf_attributes(const Dataset& dataset, Coding& coding) {
    const InputFile& file = dataset.file;
    const std::string& path = dataset.path;
    for (const char* name : {"_FillValue", "missing_value"}) {
        if (const auto marks = file.attribute(path, name)) add_missing_marks(*marks, coding);
    }
    const Type as_stored = coding.stored;
    if (parse_boolean(file.text(path, "_Unsigned")) == true) make_unsigned(coding);
    if (file.text(path, "dtype") == "bool") coding.boolean = true;  // as xarray marks its bytes
    if (file.from_netcdf && !file.has_attribute(path, "_FillValue") && coding.stored == as_stored)
        add_default_fill(dataset, coding);
    const auto number = [&](const std::string& name, double otherwise) {
        const auto value = file.attribute(path, name);
        if (!value) return otherwise;
        const Vector numbers = value->to_vector<double>();
        if (numbers.size() == 1 && std::isfinite(numbers[0])) return numbers[0];
        throw input_error(dataset.name() + ": the attribute " + name + " is not one number");
    };
    coding.scale = number("scale_factor", 1);
    coding.offset = number("add_offset", 0);
    add_valid_range(dataset, coding.stored != as_stored, coding);
    add_units(dataset, coding);
}

}  // namespace

void apply_numpy_type(const std::string& type, Coding& coding) {
    const bool is_time = type.starts_with("datetime64");
    if (coding.stored != Type::i64 || (!is_time && !type.starts_with("timedelta64"))) return;
    coding.missing_integers.push_back(not_a_time);
    coding.units = type.ends_with(']') ? type : type + "[ns]";
    coding.time = TimeUnits::of_numpy(type);
}

void apply_attributes(const Dataset& dataset, Coding& coding) {
    const InputFile& file = dataset.file;
    const std::string& path = dataset.path;
    if (coding.stored == Type::text) {
        coding.missing_text = file.text(
            path, file.has_attribute(path, "_FillValue") ? "_FillValue" : "missing_value");
        return;
    }
    apply_cf_attributes(dataset, coding);
    // pandas names the NumPy type in `value_type` for a block, and in `kind` for an index.
    for (const char* name : {"value_type", "kind"}) apply_numpy_type(file.text(path, name), coding);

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
