#pragma once

#include <atomic>
#include <mutex>
#include <unordered_map>

#include "io/input/cells.hpp"
#include "shoal/io/input.hpp"
#include "shoal/run/log.hpp"

namespace shoal::workflow {

/// Counts a clustering's rows by the labels of `--target`. The table does not hold those, so they
/// cannot touch the fit. They are read from the source while the rows get their clusters, and only
/// the counts are kept.
class LabelCounter {
public:
    static constexpr Index most_labels = 10'000;
    static constexpr Index most_cells = Index{1} << 22;  ///< Of the table of clusters by labels

    /// `memory` is the most that the counts may take on a rank.
    LabelCounter(const Input& input, const DataOptions& options, Index memory);

    /// Wraps a clustering's map, so that its `cluster` output is counted by label. A block that
    /// comes again, as for a CSV file, is ignored.
    RowMap watching(RowMap map);

    /// Collective, once the map has seen all rows. The metrics of a `Contingency`, or none if the
    /// column holds no labels or too many. The log then says so.
    Record finish(const Table& table, Log& log);

    /// Collective, after `finish`. Gives the rows of `/sample` their labels.
    void label_sample(const Table& table, Record& sample) const;

private:
    const Field& column() const { return source_->layout().fields[field_]; }
    Vector read_codes(Range rows, std::span<const std::uint8_t> wanted,
                      const std::function<double(const std::string&)>& code_of) const;
    void count(const Block& block, const std::int32_t* clusters);
    void require_room(Index bytes) const;
    /// The label's position among all ranks' labels, or -1.
    Index place_of(const std::string& label) const;

    std::shared_ptr<const Source> source_;
    Index field_;
    MissingValues missing_;
    bool may_be_quantity_;  // whether a fraction shows that the column holds no labels
    Index memory_;
    Index clusters_ = 0;
    Index label_limit_ = 0;

    Index first_block_;
    std::vector<std::uint8_t> is_counted_;  // for each of this rank's blocks

    std::mutex mutex_;
    std::unordered_map<std::string, Index> numbers_;  // of this rank's labels, as they came
    std::unordered_map<Index, Index> counts_;         // by label number * clusters + cluster
    bool has_fraction_ = false;
    std::atomic<bool> has_given_up_ = false;  // on a fraction, or past the limit

    // `finish` sets these.
    std::vector<std::string> labels_;
    std::unordered_map<std::string, Index> places_;
};

/// Collective. The numbers of the rows in `/sample`, which only the root holds.
std::vector<Index> sampled_rows(const Communicator& ranks, const Record& sample);

}  // namespace shoal::workflow
