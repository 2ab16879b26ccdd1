#pragma once

#include "io/source/source.hpp"

namespace shoal {

/// Whether the text has a `*`, `?` or `[`, as the shell's patterns do.
bool is_pattern(const std::string& text);
bool matches_pattern(const std::string& name, const std::string& pattern);

/// Finds the fields of a layout by the names that a user types. `option` is for messages.
class FieldNames {
public:
    explicit FieldNames(const SourceLayout& layout) : layout_(layout) {}

    const SourceLayout& layout() const { return layout_; }
    bool has(const std::string& name) const { return !look_up(name).empty(); }

    /// The field with this name, or all fields of the bundle with this name.
    std::vector<Index> find(const std::string& name, std::string_view option) const;
    Index find_one(const std::string& name, std::string_view option) const;

    /// The entries of a list option, split at commas unless one is a name as it stands.
    std::vector<std::string> separated(const std::vector<std::string>& entries) const;

    /// The fields whose names fit a pattern, in the table's order: of the table's own, joined and
    /// derived columns, or else of the datasets beside it.
    std::vector<Index> matching(const std::string& pattern) const;

    enum class Patterns : std::uint8_t { none, allowed };

    /// The fields of a list option, in the order given, each once.
    std::vector<Index> find_all(const std::vector<std::string>& entries, std::string_view option,
                                Patterns patterns = Patterns::none) const;

private:
    /// Hashes of names, each with its field, in order. Far smaller and sooner made than a map.
    using Entries = std::vector<std::pair<std::size_t, Index>>;

    const Entries& entries() const;
    std::vector<Index> look_up(const std::string& name) const;

    const SourceLayout& layout_;
    mutable Entries entries_;
};

/// Throws the field's `doubt`, if it has one.
void require_no_doubt(const Field& field);

}  // namespace shoal
