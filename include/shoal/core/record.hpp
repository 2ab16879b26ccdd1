#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "shoal/core/array.hpp"
#include "shoal/core/error.hpp"
#include "shoal/core/long_array.hpp"
#include "shoal/core/matrix.hpp"

namespace shoal {

/// Arrays by path, such as "centers" or "best/sse": the one form in which models, metrics and
/// state reach a result file, a checkpoint or another rank.
class Record {
public:
    using Entries = std::map<std::string, Array, std::less<>>;

    /// Stores anything that an `Archive` takes.
    template <class T>
    void set(std::string_view path, const T& value);

    template <class T>
    T get(std::string_view path) const;

    /// Gets a vector, and throws an `Error` unless it has this length, as in a damaged file.
    template <class List>
    List list(std::string_view path, Index length) const {
        auto values = get<List>(path);
        if (std::ssize(values) != length)
            throw input_error("'" + std::string(path) + "' has the wrong length");
        return values;
    }

    bool contains(std::string_view path) const { return entries_.contains(path); }

    /// Whether `path` is an array, or a group with an array in it.
    bool contains_any(std::string_view path) const;

    /// Throws an `Error` if the array is not there.
    const Array& at(std::string_view path) const;
    void put(std::string path, Array array) { entries_[std::move(path)] = std::move(array); }

    /// The arrays below `path`, with that prefix taken off.
    Record group(std::string_view path) const;
    void put_group(std::string_view path, const Record& group);

    const Entries& entries() const { return entries_; }

    /// Long arrays are not read until a result file is written. `pack_record` leaves them out.
    using LongEntries = std::map<std::string, LongArray, std::less<>>;
    const LongEntries& long_entries() const { return long_entries_; }
    void put(std::string path, LongArray array) {
        long_entries_[std::move(path)] = std::move(array);
    }

private:
    Entries entries_;
    LongEntries long_entries_;
};

/// Moves named fields into a `Record`, or out of one. A type lists its fields once, for both ways:
///
///     void serialize(Archive& archive) {
///         archive("centers", centers);
///         archive("sse", sse);
///     }
class Archive {
public:
    static Archive saving_to(Record& record) { return {&record, nullptr, {}}; }
    static Archive loading_from(const Record& record) { return {nullptr, &record, {}}; }

    bool loading() const { return source_ != nullptr; }

    /// Whether a record that is being loaded has the field: one from an earlier release may not.
    bool has(std::string_view name) const { return source_->contains_any(path(name)); }

    void operator()(std::string_view name, Array& value);
    void operator()(std::string_view name, LongArray& value);
    void operator()(std::string_view name, Matrix& value);
    void operator()(std::string_view name, Record& value);
    void operator()(std::string_view name, Range& value);
    void operator()(std::string_view name, bool& value);
    void operator()(std::string_view name, std::string& value);
    void operator()(std::string_view name, std::vector<std::string>& value);

    template <Number T>
    void operator()(std::string_view name, T& value) {
        if (!loading()) return save(name, Array(std::span<const T>(&value, 1), {}));
        value = load(name, Content::numbers, 0).to_vector<T>().front();
    }

    template <class T>
    requires std::is_enum_v<T>
    void operator()(std::string_view name, T& value) {
        auto number = static_cast<std::underlying_type_t<T>>(value);
        (*this)(name, number);
        if (loading()) value = static_cast<T>(number);
    }

    template <Number T>
    void operator()(std::string_view name, std::vector<T>& values) {
        if (!loading()) return save(name, Array(std::span<const T>(values), {std::ssize(values)}));
        values = load(name, Content::numbers, 1).to_vector<T>();
    }

    template <class T>
    requires requires(T& value, Archive& archive) { value.serialize(archive); }
    void operator()(std::string_view name, T& value) {
        Archive inner(target_, source_, path(name));
        value.serialize(inner);
    }

    template <class T>
    void operator()(std::string_view name, std::vector<T>& values) {
        Archive inner(target_, source_, path(name));
        Index count = std::ssize(values);
        inner("count", count);
        if (loading()) values.clear();
        for (Index i = 0; i < count; ++i) {
            inner(std::to_string(i), loading() ? values.emplace_back() : values[i]);
        }
    }

    template <class T>
    void operator()(std::string_view name, std::optional<T>& value) {
        if (loading()) value = has(name) ? std::optional<T>(std::in_place) : std::nullopt;
        if (value) (*this)(name, *value);
    }

    /// A list that is stored only if it has entries, or a flag only if it is set.
    template <class T>
    void optional(std::string_view name, T& value) {
        if (loading() ? has(name) : !value.empty()) (*this)(name, value);
    }
    void optional(std::string_view name, bool& value) {
        if (loading() ? has(name) : value) (*this)(name, value);
    }

private:
    enum class Content : std::uint8_t { numbers, text };

    Archive(Record* target, const Record* source, std::string prefix)
        : target_(target), source_(source), prefix_(std::move(prefix)) {}

    std::string path(std::string_view name) const;
    void save(std::string_view name, Array array) { target_->put(path(name), std::move(array)); }
    const Array& load(std::string_view name, Content content, Index axes) const;

    Record* target_;
    const Record* source_;
    std::string prefix_;
};

template <class T>
void Record::set(std::string_view path, const T& value) {
    Archive archive = Archive::saving_to(*this);
    // One `serialize` serves both ways, so it is not const. Saving changes nothing.
    archive(path, const_cast<T&>(value));
}

template <class T>
T Record::get(std::string_view path) const {
    T value{};
    Archive archive = Archive::loading_from(*this);
    archive(path, value);
    return value;
}

using Bytes = std::vector<std::byte>;

/// A record as a Boost.Serialization archive, for messages and checkpoints. It is not portable, and
/// `unpack_record` trusts it: check a file's checksum first.
Bytes pack_record(const Record& record);
Record unpack_record(std::span<const std::byte> bytes);

template <class T>
Bytes pack(const T& value) {
    Record record;
    record.set("value", value);
    return pack_record(record);
}

template <class T>
T unpack(std::span<const std::byte> bytes) {
    return unpack_record(bytes).get<T>("value");
}

}  // namespace shoal
