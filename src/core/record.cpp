#include "shoal/core/record.hpp"

#include <fmt/format.h>

#include <memory>

#include "shoal/core/error.hpp"

namespace shoal {

bool Record::contains_any(std::string_view path) const {
    const std::string prefix = std::string(path) + '/';
    const auto is_among = [&](const auto& entries) {
        const auto next = entries.lower_bound(prefix);
        return entries.contains(path) || (next != entries.end() && next->first.starts_with(prefix));
    };
    return is_among(entries_) || is_among(long_entries_);
}

const Array& Record::at(std::string_view path) const {
    const auto found = entries_.find(path);
    if (found == entries_.end()) throw input_error(fmt::format("'{}' is missing", path));
    return found->second;
}

Record Record::group(std::string_view path) const {
    const std::string prefix = std::string(path) + '/';
    Record group;
    const auto take_from = [&](const auto& entries) {
        for (auto entry = entries.lower_bound(prefix);
             entry != entries.end() && entry->first.starts_with(prefix); ++entry) {
            group.put(entry->first.substr(prefix.size()), entry->second);
        }
    };
    take_from(entries_);
    take_from(long_entries_);
    return group;
}

void Record::put_group(std::string_view path, const Record& group) {
    for (const auto& [name, array] : group.entries())
        put(path.empty() ? name : fmt::format("{}/{}", path, name), array);
}

std::string Archive::path(std::string_view name) const {
    return prefix_.empty() ? std::string(name) : fmt::format("{}/{}", prefix_, name);
}

const Array& Archive::load(std::string_view name, Content content, Index axes) const {
    const Array& array = source_->at(path(name));
    if ((array.type() == Type::text) != (content == Content::text) ||
        std::ssize(array.shape()) != axes) {
        throw input_error(fmt::format("'{}' has the wrong type or shape", path(name)));
    }
    return array;
}

void Archive::operator()(std::string_view name, Array& value) {
    if (!loading()) return save(name, value);
    value = source_->at(path(name));
}

void Archive::operator()(std::string_view name, LongArray& value) {
    if (!loading()) return target_->put(path(name), value);
    if (const auto found = source_->long_entries().find(path(name));
        found != source_->long_entries().end()) {
        value = found->second;
        return;
    }
    const bool is_matrix = source_->at(path(name)).shape().size() == 2;
    value = LongArray::of(load(name, Content::numbers, is_matrix ? 2 : 1));
}

void Archive::operator()(std::string_view name, Matrix& value) {
    if (!loading()) {
        return save(
            name, Array(std::span<const double>(value.values()), {value.rows(), value.columns()}));
    }
    const Array& array = load(name, Content::numbers, 2);
    value = Matrix(array.shape()[0], array.shape()[1], array.to_vector<double>());
}

void Archive::operator()(std::string_view name, Record& value) {
    if (!loading()) return target_->put_group(path(name), value);
    value = source_->group(path(name));
}

void Archive::operator()(std::string_view name, Range& value) {
    Archive inner(target_, source_, path(name));
    inner("begin", value.begin);
    inner("end", value.end);
}

void Archive::operator()(std::string_view name, bool& value) {
    std::int8_t number = value ? 1 : 0;
    (*this)(name, number);
    if (loading()) value = number != 0;
}

void Archive::operator()(std::string_view name, std::string& value) {
    if (!loading()) return save(name, Array(std::vector{value}, {}));
    value = load(name, Content::text, 0).texts().front();
}

void Archive::operator()(std::string_view name, std::vector<std::string>& value) {
    if (!loading()) return save(name, Array(value, {std::ssize(value)}));
    const auto texts = load(name, Content::text, 1).texts();
    value.assign(texts.begin(), texts.end());
}

}  // namespace shoal
