#pragma once

#include "io/input/cells.hpp"
#include "io/input/field_names.hpp"
#include "io/source/open_source.hpp"

namespace shoal {

/// --join: a table with the columns of a second one beside its own, matched by a key.
class Join {
public:
    /// The names of the key in the first table and in the second, which "A=B" gives apart.
    static std::vector<std::string> key_names(const std::string& on);

    /// A table's field of that name. As in a result, "id" also stands for the row labels.
    static Index find_key(const FieldNames& names, const std::string& name);

    /// Collective. Opens the second table, and reads none of its rows.
    Join(Team& team, std::shared_ptr<const Source> left, const DataOptions& options,
         ColumnRequests requests);

    /// The joined table with the rows paired by their place, for a plan.
    std::shared_ptr<const Source> outline() const;

    /// Collective. Finds the rows' partners. Of the second table's columns, the result can read
    /// only those among `fields`. With `needs_partners`, it is an error if no row has one.
    std::shared_ptr<const Source> run(std::span<const Index> fields, bool needs_partners) const;

private:
    SourceLayout joined_layout() const;

    Team& team_;
    std::shared_ptr<const Source> left_;
    std::shared_ptr<const Source> right_;
    std::vector<std::string> right_files_;
    std::vector<std::string> warnings_;
    MissingValues missing_;
    Index memory_;
    Index left_key_ = 0;
    Index right_key_ = 0;
    std::vector<Index> added_;  // the second table's fields, without its key and its row labels
};

}  // namespace shoal
