#include "io/input/field_names.hpp"

#include <fmt/format.h>
#include <fnmatch.h>

#include "core/unicode.hpp"
#include "shoal/core/text.hpp"

namespace shoal {
namespace {

std::string lead_of(std::string_view option) {
    return option.empty() ? "" : fmt::format("{}: ", option);
}

}  // namespace

bool is_pattern(const std::string& text) {
    return text.find_first_of("*?[") != std::string::npos;
}

bool matches_pattern(const std::string& name, const std::string& pattern) {
    return fnmatch(composed(pattern).c_str(), composed(name).c_str(), 0) == 0;
}

void require_no_doubt(const Field& field) {
    if (!field.doubt.empty()) throw input_error(field.doubt);
}

std::vector<Index> FieldNames::find(const std::string& name, std::string_view option) const {
    if (std::vector<Index> found = look_up(name); !found.empty()) return found;
    std::vector<std::string> known;
    for (const Field& field : layout_.fields) known.push_back(field.name);
    const std::string others =
        layout_.others.empty() ? ""
                               : ". Datasets with an entry for each row: " + listed(layout_.others);
    throw input_error(fmt::format("{}{} has no column '{}'.{} Its columns are {}{}",
                                  lead_of(option), layout_.name, name, suggestion(name, known),
                                  listed(known), others));
}

Index FieldNames::find_one(const std::string& name, std::string_view option) const {
    const std::vector<Index> found = find(name, option);
    if (found.size() == 1) return found.front();
    throw input_error(fmt::format("{}'{}' is {} columns. Name one, such as '{}'", lead_of(option),
                                  name, found.size(), layout_.fields[found.front()].name));
}

std::vector<std::string> FieldNames::separated(const std::vector<std::string>& entries) const {
    std::vector<std::string> names;
    for (const std::string& entry : entries) {
        for (std::string name : has(entry) ? std::vector{entry} : split(entry, ',')) {
            if (!has(name)) name.erase(0, name.find_first_not_of(' '));
            names.push_back(std::move(name));
        }
    }
    return names;
}

std::vector<Index> FieldNames::matching(const std::string& pattern) const {
    std::vector<Index> columns;
    std::vector<Index> beside;
    for (Index i = 0; i < std::ssize(layout_.fields); ++i) {
        const Field& field = layout_.fields[i];
        if (field.role != Field::Role::label && matches_pattern(field.name, pattern))
            (field.role == Field::Role::side ? beside : columns).push_back(i);
    }
    return columns.empty() ? beside : columns;
}

std::vector<Index> FieldNames::find_all(const std::vector<std::string>& entries,
                                        std::string_view option, Patterns patterns) const {
    std::vector<Index> all;
    std::set<Index> seen;
    for (const std::string& name : separated(entries)) {
        std::vector<Index> found;
        if (patterns == Patterns::allowed && is_pattern(name) && !has(name)) found = matching(name);
        for (const Index field : found.empty() ? find(name, option) : found) {
            if (seen.insert(field).second) all.push_back(field);
        }
    }
    return all;
}

/// Of a million columns most jobs name none, so the entries are made when first needed.
const FieldNames::Entries& FieldNames::entries() const {
    if (!entries_.empty()) return entries_;
    const std::hash<std::string> hash;
    for (Index i = 0; i < std::ssize(layout_.fields); ++i) {
        const Field& field = layout_.fields[i];
        entries_.emplace_back(hash(composed(field.name)), i);
        if (!field.bundle.empty()) entries_.emplace_back(hash(composed(field.bundle.str())), i);
    }
    std::sort(entries_.begin(), entries_.end());
    return entries_;
}

/// A name may be typed in another Unicode form than the file has, but the exact one wins.
std::vector<Index> FieldNames::look_up(const std::string& name) const {
    const std::string plain = composed(name);
    const std::size_t hash = std::hash<std::string>()(plain);
    std::vector<Index> exact;
    std::vector<Index> alike;
    std::vector<Index> bundled;
    for (auto entry =
             std::lower_bound(entries().begin(), entries().end(), std::pair(hash, Index{0}));
         entry != entries().end() && entry->first == hash; ++entry) {
        const Field& field = layout_.fields[entry->second];
        if (field.name == name) exact = {entry->second};
        if (alike.empty() && composed(field.name) == plain) alike = {entry->second};
        if (field.bundle == name && !name.empty()) bundled.push_back(entry->second);
    }
    return !exact.empty() ? exact : !alike.empty() ? alike : bundled;
}

}  // namespace shoal
