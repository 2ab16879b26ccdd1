#include <fmt/format.h>

#include <algorithm>
#include <mutex>

#include "io/shards/matching.hpp"
#include "io/shards/value_kinds.hpp"
#include "shoal/core/text.hpp"

namespace shoal {
namespace {

/// Opens files as they are needed, and keeps the latest few open.
class OpenShards {
public:
    OpenShards(std::vector<std::string> files, std::string suffix, OpenShard open, Index most_open)
        : files_(std::move(files)),
          suffix_(std::move(suffix)),
          open_shard_(std::move(open)),
          most_open_(most_open) {}

    Index count() const { return std::ssize(files_); }
    const std::string& file(Index number) const { return files_[number]; }
    std::string name_of(Index number) const { return files_[number] + suffix_; }

    std::shared_ptr<Shard> at(Index number) {
        if (auto shard = find(number)) return shard;
        const std::lock_guard one_at_a_time(opening_);
        if (auto shard = find(number)) return shard;  // another thread was opening it
        std::shared_ptr<Shard> shard = open_shard_(files_[number]);
        const std::lock_guard guard(mutex_);
        if (std::ssize(open_) == most_open_) open_.erase(open_.begin());
        open_.emplace_back(number, shard);
        return shard;
    }

private:
    using Entry = std::pair<Index, std::shared_ptr<Shard>>;

    std::shared_ptr<Shard> find(Index number) {
        const std::lock_guard guard(mutex_);
        const auto found = std::ranges::find(open_, number, &Entry::first);
        if (found == open_.end()) return nullptr;
        std::rotate(found, found + 1, open_.end());
        return open_.back().second;
    }

    std::vector<std::string> files_;
    std::string suffix_;
    OpenShard open_shard_;
    Index most_open_;
    std::mutex opening_;
    std::mutex mutex_;
    std::vector<Entry> open_;  // most recently used last
};

class ShardedSource final : public Source {
public:
    ShardedSource(SourceLayout layout, std::unique_ptr<OpenShards> shards,
                  std::vector<Index> starts, Index cache_bytes)
        : Source(std::move(layout)),
          shards_(std::move(shards)),
          starts_(std::move(starts)),
          cache_bytes_(cache_bytes),
          only_(shards_->count() == 1 ? unchanged(0) : nullptr) {
        if (only_) shards_->at(0)->forget_fields();
    }

    std::vector<Array> read(const ReadRequest& request) const override {
        std::vector<Array> singles;
        for (const Index field : request.single_fields) {
            singles.emplace_back(layout().fields[field].type, Shape{request.rows.size()});
        }
        for (Index row = request.rows.begin; row < request.rows.end;) {
            const Index number = shard_with(row);
            const Index start = starts_[number];
            const Index done = row - request.rows.begin;
            const Index end = std::min(request.rows.end, starts_[number + 1]);
            ReadRequest piece = request.part({done, end - request.rows.begin});
            piece.rows = {row - start, end - start};
            try {
                (only_ ? *only_ : *unchanged(number)).read(piece, singles, done);
            } catch (const Error& error) {
                throw error.at_row(std::max(row, start + error.row()));
            }
            row += piece.rows.size();
        }
        for (std::size_t k = 0; k < singles.size(); ++k) {
            if (written_dates_.contains(request.single_fields[k]))
                respell_dates(singles[k].texts());
        }
        return singles;
    }

    std::string place(Index row) const override {
        const Index number = shard_with(std::clamp<Index>(row, 0, layout().rows - 1));
        return fmt::format("{}, row {}", shards_->name_of(number), row - starts_[number]);
    }

    Index cache_bytes() const override { return cache_bytes_; }

    /// Replaces the fields by those from `fields_by_values`.
    void refine(const std::map<Index, Field>& fields) {
        for (const auto& [j, field] : fields) {
            if (field.date && !layout().fields[j].date) written_dates_.insert(j);
            own_fields()[j] = field;
        }
    }

private:
    Index shard_with(Index row) const {
        return std::ranges::upper_bound(starts_, row) - starts_.begin() - 1;
    }

    std::shared_ptr<const Shard> unchanged(Index number) const {
        auto shard = shards_->at(number);
        const Index new_rows = shard->layout().rows - (starts_[number + 1] - starts_[number]);
        const Index further_fields =
            std::ssize(shard->layout().fields) - std::ssize(layout().fields);
        if (new_rows < 0 || (new_rows > 0 && !shard->may_grow()) || further_fields < 0 ||
            further_fields > (shards_->count() == 1 ? 1 : 0)) {
            throw input_error(shard->layout().name + " changed while it was read");
        }
        return shard;
    }

    std::unique_ptr<OpenShards> shards_;
    std::vector<Index> starts_;  // each shard's first row, then the total row count
    Index cache_bytes_;
    std::set<Index> written_dates_;      // stored as text, in any of the forms of ISO 8601
    std::shared_ptr<const Shard> only_;  // spares a single file the search and its mutex
};

/// What the first shard with rows says, which the others must match.
struct FirstShard {
    SourceLayout layout;
    std::vector<Coordinate> grid;
    bool states_kinds = false;

    void serialize(Archive& archive) {
        archive("layout", layout);
        archive("grid", grid);
        archive("states_kinds", states_kinds);
    }
};

/// Collective.
FirstShard first_shard(const Communicator& communicator, OpenShards& shards, Range mine) {
    // A faulty shard ends the search too. Its error counts only if no shard before it has rows.
    Index found = mine.begin;
    const auto failure = failure_of([&] {
        while (found < mine.end && shards.at(found)->layout().rows == 0) ++found;
    });
    const int owner = static_cast<int>(
        communicator.combined(found < mine.end ? communicator.rank() : communicator.size(),
                              Communicator::Operation::min));
    if (owner == communicator.size()) {
        throw input_error(shards.name_of(0) + " is empty" +
                          (shards.count() > 1 ? ", and so are the other shards" : ""));
    }
    FirstShard first;
    communicator.agree([&] {
        if (communicator.rank() != owner) return;
        if (failure) throw failure->at_row(-1);
        const auto shard = shards.at(found);
        first = {shard->table_layout(shards.count()), {}, shard->states_kinds()};
        if (shards.count() > 1) first.grid = shard->grid();
    });
    communicator.broadcast(first, owner);
    return first;
}

/// Row counts, types and cache sizes of some shards, in a form that merges in any order.
class ShardTotals {
public:
    ShardTotals(Index shards, Index fields)
        : rows_(shards), types_(fields), cache_bytes_(fields + 1) {}

    void add(Index number, const std::string& file, const Shard& shard) {
        const SourceLayout& layout = shard.layout();
        rows_[number] = layout.rows;
        sparse_[layout.sparse_entries ? 0 : 1] += layout.sparse_entries.value_or(1);
        for (std::size_t j = 0; j < types_.size(); ++j) {
            types_[j] |= type_bits(layout.fields[j]);
            cache_bytes_[j] = std::max(cache_bytes_[j], layout.fields[j].cache_bytes);
        }
        cache_bytes_.back() = std::max(cache_bytes_.back(), shard.cache_bytes());
        add_warnings(warnings_, layout.warnings);
        std::ranges::copy(shard.linked_files(), std::back_inserter(linked_files_));
        if (shard.may_grow()) growing_files_.push_back(file);
    }

    /// Collective.
    void merge(const Communicator& ranks) {
        using Operation = Communicator::Operation;
        ranks.combine(rows_, Operation::sum);
        ranks.combine(sparse_, Operation::sum);
        ranks.combine(types_, Operation::bit_or);
        ranks.combine(cache_bytes_, Operation::max);
        if (rows_.size() > 1) ranks.fold(warnings_, add_warnings);
        if (ranks.combined(std::ssize(linked_files_) + std::ssize(growing_files_),
                           Operation::max) == 0)
            return;
        linked_files_ = ranks.gather_lists(std::move(linked_files_));
        growing_files_ = ranks.gather_lists(std::move(growing_files_));
    }

    /// Completes the first shard's layout. Returns each shard's first row, then the total row
    /// count.
    std::vector<Index> apply_to(SourceLayout& layout, Index open_shards) const {
        layout.sparse_entries = sparse_[1] == 0 ? std::optional(sparse_[0]) : std::nullopt;
        add_warnings(layout.warnings, warnings_);
        layout.linked_files = linked_files_;
        layout.growing_files = growing_files_;
        for (std::size_t j = 0; j < types_.size(); ++j) {
            widen(layout.fields[j], types_[j]);
            layout.fields[j].cache_bytes = open_shards * cache_bytes_[j];
        }
        // A single file may have grown since its layout was taken.
        if (rows_.size() == 1) return {0, layout.rows};
        std::vector<Index> starts{0};
        for (const Index rows : rows_) {
            starts.push_back(starts.back() + rows);
            if (starts.back() <= most_rows) continue;
            throw input_error(
                fmt::format("{} are past the limit of {}", layout.name, counted(most_rows, "row")));
        }
        layout.rows = starts.back();
        return starts;
    }

    Index shard_cache_bytes() const { return cache_bytes_.back(); }

private:
    static void add_warnings(std::vector<std::string>& all, const std::vector<std::string>& more) {
        constexpr std::size_t most = 12;
        for (const std::string& warning : more) {
            if (all.size() < most && std::ranges::count(all, warning) == 0) all.push_back(warning);
        }
    }

    std::vector<Index> rows_;
    std::array<Index, 2> sparse_{};  // the entries of the sparse shards, and the number of others
    std::vector<Index> types_;
    std::vector<Index> cache_bytes_;  // of each field, and then of the rest of a shard
    std::vector<std::string> warnings_;
    std::vector<std::string> linked_files_;
    std::vector<std::string> growing_files_;
};

}  // namespace

std::unique_ptr<Source> join_shards(Team& team, const std::vector<std::string>& files,
                                    const std::string& suffix, const SourceOptions& options,
                                    OpenShard open) {
    const Communicator& ranks = team.communicator();
    const Index count = std::ssize(files);
    const Index most_open = most_open_shards(team, count);
    auto shards = std::make_unique<OpenShards>(files, suffix, std::move(open), most_open);
    const Range mine = ranks.share_of(count);
    FirstShard first = first_shard(ranks, *shards, mine);
    SourceLayout& layout = first.layout;

    ShardTotals totals(count, std::ssize(layout.fields));
    auto failure = failure_of([&] {
        for (Index number = mine.begin; number < mine.end; ++number) {
            const auto shard = shards->at(number);
            if (shard->layout().rows == 0) continue;
            if (count > 1) {
                require_same_columns(layout, shard->layout());
                require_same_grid(layout, first.grid, *shard);
            }
            totals.add(number, shards->file(number), *shard);
        }
    });
    // Drop the error's row, so that the lowest rank's error wins: it has the first faulty file.
    if (failure) failure = failure->at_row(-1);
    ranks.agree_on(failure);
    totals.merge(ranks);
    layout.name = name_of_shards(shards->name_of(0), count);
    std::vector<Index> starts = totals.apply_to(layout, most_open);

    std::unique_ptr<ShardedSource> source;
    ranks.agree([&] {
        source =
            std::make_unique<ShardedSource>(std::move(layout), std::move(shards), std::move(starts),
                                            most_open * totals.shard_cache_bytes());
    });
    source->refine(fields_by_values(team, *source, options, !first.states_kinds));
    return source;
}

}  // namespace shoal
