#pragma once

#include "shoal/core/options.hpp"
#include "shoal/core/random.hpp"
#include "shoal/table/table.hpp"

namespace shoal {

struct FoldOptions {
    std::optional<Index> folds;
    bool leave_one_out = false;
    std::optional<double> holdout;
    Index repeats = 1;
    std::optional<Index> bootstrap;
    std::string fold_column;
    std::string group;
    bool ordered = false;

    void describe(OptionList& options);
    /// The number of folds, as far as a table's shape tells. Throws an `Error` if the options do
    /// not go together, or ask for more folds than there are rows.
    Index count_for(const Table& table) const;
};

/// Says which rows each fold trains on and tests. Nothing is stored per row: a row's part is
/// computed from the seed and the row's position within its class, so it does not depend on the
/// number of ranks.
///
/// A repeat cuts the rows into parts, and each fold of the repeat tests one part. The functions
/// take whole blocks of the table given to the constructor, or of a view of it with other features.
class Folds {
public:
    /// Collective.
    Folds(const Table& table, const FoldOptions& options, const Random& random);

    /// For given folds: makes `parts` folds of them, each a run of whole ones.
    void join_given_folds(Index parts);
    /// Collective. For a table that lacks some of the groups or given folds that its schema lists:
    /// leaves out the folds that would test no row.
    void drop_empty_parts(const Table& table);

    Index count() const { return repeats_ * parts_; }
    Index repeats() const { return repeats_; }
    Index parts() const { return parts_; }

    bool is_bootstrap() const { return options_.bootstrap.has_value(); }
    /// Whether a fold trains only on the parts before its own.
    bool is_ordered() const { return options_.ordered; }
    bool tests_single_rows() const { return options_.leave_one_out && !key_ && !is_ordered(); }
    /// Whether this is leave-one-out: by `--folds loo`, or because there is a part for each row.
    bool leaves_one_out() const { return options_.leave_one_out || parts_ >= rows_; }
    /// Collective. The weight of each fold's test row, for leave-one-out on a weighted table.
    /// Otherwise empty.
    Vector weights_of_single_rows(const Table& table) const;
    /// Such as "10 stratified folds".
    std::string name() const;

    /// Each row's part, or -1 for a row that is always trained on.
    void find_parts(Index repeat, const Block& block, std::int32_t* parts) const;

    static constexpr std::uint8_t tested = 255;
    /// For each row: `tested`, or how often the fold trains on it.
    void assign(Index fold, const Block& block, std::uint8_t* uses) const;

    /// The first fold that tests each row, which is below `shown()`, or -1 if there is none.
    void find_first_folds(const Block& block, std::int32_t* folds) const;
    Index shown() const { return is_bootstrap() ? count() : parts_; }

private:
    /// Where a stratum's rows in a block begin, among all rows of that stratum.
    struct Start {
        Index stratum;
        Index index;
    };

    Index stratum_of(const Block& block, Index i) const;
    void count_strata(const Table& table);
    void number_given_folds(const Table& table);
    void deal_groups(const Table& table);
    void find_places(Index repeat, const Block& block, Index* places) const;
    std::int32_t part_at(Index place) const;
    std::int32_t part_of_key(Index repeat, double key) const;

    FoldOptions options_;
    Random random_;
    Index rows_;  // those with weight, unless each row has a fold of its own
    Index repeats_;
    Index parts_ = 0;
    Index held_rows_ = 0;
    bool stratified_ = false;
    Index strata_ = 1;
    bool has_weightless_ = false;

    Index first_block_;
    std::vector<std::vector<Start>> starts_;  // for each of this rank's blocks
    std::vector<Index> stratum_begins_;       // each stratum's start, then the end of the last

    std::optional<Index> key_;
    std::vector<std::vector<std::int32_t>> part_of_level_;  // by repeat; empty for a hashed key
};

}  // namespace shoal
