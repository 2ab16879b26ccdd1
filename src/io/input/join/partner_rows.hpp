#pragma once

#include <map>

#include "io/input/join/spill.hpp"
#include "io/source/source.hpp"

namespace shoal {

/// Appends row `i` of some columns to a string, as the values that a join carries.
void append_partner(std::string& values, std::span<const Array> columns, Index i);

/// The joined values of each row of the left table, in pages that are spread over the ranks.
class PartnerRows {
public:
    static constexpr Index page_rows = 256;

    /// `types` are those of the columns that `append_partner` is given.
    PartnerRows(const Communicator& ranks, Index rows, std::vector<Type> types, Index memory);

    /// The pages that this rank makes, and their rows.
    Range own_pages() const { return own_pages_; }
    Range rows_in(Range pages) const;

    /// The values of the next of this rank's rows. Empty, if it has no partner.
    void append(std::string_view values);

    /// Collective. Brings the pages of these rows here, as `Source::fetch` asks.
    void fetch(const Communicator& ranks, Range rows);

    /// The columns for these rows, each in the type that `wanted` has for it. That type must have
    /// a missing value, unless all rows have a partner. One that is not wanted stays empty.
    std::vector<Array> read(Range rows, std::span<const std::optional<Type>> wanted) const;

    /// The most memory that it takes on a rank. Collective.
    Index cache_bytes(const Communicator& ranks) const;
    Index bytes_on_disk() const { return spill_.bytes_on_disk(); }

private:
    Range place_of(Index page) const;

    Index rows_;
    std::vector<Type> types_;
    Index memory_;
    Range own_pages_;
    Spill spill_;
    std::vector<Range> own_;          // the places of the pages in the spill
    std::map<Index, Range> fetched_;  // the same for other ranks' pages
    std::string open_page_;
    Index appended_ = 0;
    Index own_bytes_ = 0;
};

}  // namespace shoal
