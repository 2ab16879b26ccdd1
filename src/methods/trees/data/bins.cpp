#include "methods/trees/data/bins.hpp"

#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "core/radix_sort.hpp"
#include "methods/trees/data/cuts.hpp"
#include "methods/trees/data/distinct_values.hpp"
#include "parallel/all_to_all.hpp"
#include "parallel/per_thread.hpp"

namespace shoal::trees {
namespace {

constexpr double largest_double = std::numeric_limits<double>::max();

using AllDistinct = std::vector<DistinctValues>;

void add_columns(AllDistinct& sum, const AllDistinct& more) {
    for (std::size_t j = 0; j < sum.size(); ++j) sum[j].add(more[j]);
}

ColumnBins category_bins(const Column& column, bool has_missing, bool has_halves) {
    ColumnBins bins{.is_category = true,
                    .has_missing = has_missing,
                    .is_exact = true,
                    .has_halves = has_halves};
    bins.count = std::ssize(column.levels) * (has_halves ? 2 : 1);
    for (Index code = 0; code < bins.count; ++code)
        bins.tops.push_back(static_cast<double>(code) * (has_halves ? 0.5 : 1));
    return bins;
}

ColumnBins number_bins(const DistinctValues& distinct, Vector sample,
                       const TreeMethod::TreeOptions& options) {
    ColumnBins bins{.has_missing = distinct.has_missing, .is_exact = !distinct.overflowed};
    if (bins.is_exact) {
        bins.tops = distinct.values();
        std::ranges::sort(bins.tops);
    } else {
        std::erase_if(sample, [](double value) { return std::isnan(value); });
        radix_sort(sample);
        const Index count = std::max<Index>(2, options.bins - (bins.has_missing ? 1 : 0));
        bins.tops = options.cuts == TreeMethod::Cuts::quantile
                        ? quantile_tops(sample, count)
                        : adaptive_tops(std::move(sample), distinct.least, distinct.largest, count);
    }
    if (bins.tops.empty()) bins.tops.push_back(0);
    bins.count = std::ssize(bins.tops);
    return bins;
}

/// All sampled rows, but only this rank's share of the columns.
class DealtSample {
public:
    /// Collective. `by_block` has the sampled rows of each of this rank's blocks, row-major.
    DealtSample(const Communicator& ranks, std::vector<Vector> by_block, Index columns)
        : messages_(ranks), own_(ranks.share_of(columns)) {
        Index rows = 0;
        for (const Vector& values : by_block) rows += std::ssize(values) / columns;
        std::vector<Index> sizes(ranks.size());
        for (int rank = 0; rank < ranks.size(); ++rank)
            sizes[rank] = 8 * rows * ranks.share_of(columns, rank).size();
        ranks.agree([&] { messages_.prepare(std::move(sizes)); });
        for (int rank = 0; rank < ranks.size(); ++rank) {
            const Range theirs = ranks.share_of(columns, rank);
            auto* next = reinterpret_cast<double*>(messages_.outgoing(rank).data());
            for (std::size_t block = 0; block < by_block.size() && !theirs.empty(); ++block) {
                for (auto row = by_block[block].begin(); row != by_block[block].end();
                     row += columns)
                    next = std::copy(row + theirs.begin, row + theirs.end, next);
            }
        }
        by_block.clear();
        messages_.run();
        for (int rank = 0; rank < ranks.size(); ++rank) {
            std::span<const std::byte> message = messages_.incoming(rank);
            parts_.push_back(take_values<const double>(message, std::ssize(message) / 8));
            values_ += std::ssize(parts_.back());
        }
    }

    Vector column(Index j) const {
        Vector values(values_ / own_.size());
        auto next = values.begin();
        for (const std::span<const double> part : parts_) {
            for (Index at = j - own_.begin; at < std::ssize(part); at += own_.size())
                *next++ = part[at];
        }
        return values;
    }

private:
    AllToAll messages_;
    Range own_;
    std::vector<std::span<const double>> parts_;  // each rank's rows, in its message
    Index values_ = 0;
};

/// Collective. The bins of all ranks' columns. They travel as two arrays, since a record for each
/// column of a wide table takes longer to pack than the bins took to find.
std::vector<ColumnBins> gather_bins(const Communicator& ranks, std::vector<ColumnBins> own) {
    if (ranks.size() == 1) return own;
    struct Outline {
        std::int32_t count;
        bool is_category;
        bool has_missing;
        bool is_exact;
        bool has_halves;
    };
    std::vector<Outline> outlines;
    Index own_tops = 0;
    for (const ColumnBins& bins : own) {
        outlines.push_back({static_cast<std::int32_t>(bins.count), bins.is_category,
                            bins.has_missing, bins.is_exact, bins.has_halves});
        own_tops += bins.count;
    }
    Vector tops;
    tops.reserve(own_tops);
    for (const ColumnBins& bins : own) tops.insert(tops.end(), bins.tops.begin(), bins.tops.end());
    own = {};

    const Bytes all_tops = ranks.concatenate(std::as_bytes(std::span(tops)));
    std::span<const std::byte> rest = all_tops;
    std::vector<ColumnBins> all;
    for (const Outline& outline : ranks.concatenate_values(outlines)) {
        const auto values = take_values<const double>(rest, outline.count);
        all.push_back({outline.is_category,
                       outline.has_missing,
                       outline.is_exact,
                       outline.count,
                       outline.has_halves,
                       {values.begin(), values.end()}});
    }
    return all;
}

}  // namespace

double ColumnBins::threshold(Index last_left, Index first_right) const {
    if (first_right == count) return largest_double;  // only the missing go right
    return is_exact ? midpoint_of(tops[last_left], tops[first_right])
                    : tops[(last_left + first_right - 1) / 2];
}

Index ColumnBins::codes_up_to(double threshold) const {
    return std::ranges::upper_bound(tops, threshold) - tops.begin();
}

StandIns::StandIns(std::span<const ColumnBins> columns) {
    with_missing_.reserve(std::ranges::count(columns, true, &ColumnBins::has_missing));
    for (const ColumnBins& bins : columns) {
        if (bins.has_missing)
            with_missing_.emplace_back(bins.tops).push_back(
                std::numeric_limits<double>::quiet_NaN());
        values_.push_back((bins.has_missing ? with_missing_.back() : bins.tops).data());
    }
}

void Binning::add_means(std::vector<Index>& chosen) const {
    const auto means = std::span(sources).subspan(input_columns);
    for (std::size_t at = 0, count = chosen.size(); at < count && !means.empty(); ++at) {
        auto mean = std::ranges::lower_bound(means, chosen[at]);
        for (; mean != means.end() && *mean == chosen[at]; ++mean)
            chosen.push_back(input_columns + (mean - means.begin()));
    }
}

bool Binning::fits_bytes() const {
    return std::ranges::all_of(columns, [](const ColumnBins& bins) { return bins.codes() <= 256; });
}

Index sample_rows(const Table& table, Index most_bins) {
    const Index affordable = std::max<Index>(1024, (Index{1} << 21) / table.columns());
    return std::min(table.rows(), std::max(std::min<Index>(32768, affordable), 2 * most_bins));
}

Binning find_bins(const Table& table, Encodings encodings, const TreeMethod::TreeOptions& options,
                  const Random& random) {
    const Index most_bins = options.bins;
    const Communicator& communicator = table.communicator();
    const Index p = table.columns();
    const Range mine = table.partition().my_blocks();
    const double sampled_share =
        static_cast<double>(sample_rows(table, most_bins)) / static_cast<double>(table.rows());

    Binning binning{.block_starts = std::vector<Index>(mine.size() + 1)};
    binning.input_columns = p;
    for (const LevelEncoding& encoding : encodings)
        binning.input_columns -= encoding.means.columns();
    binning.sources = source_columns(binning.input_columns, encodings);
    std::vector<Vector> sampled(mine.size());
    std::vector<std::vector<Index>> places(mine.size());
    // A sample of all rows shows the distinct values too, one column at a time and so in the cache.
    const bool samples_all = sampled_share == 1;
    PerThread<AllDistinct> seen{AllDistinct(samples_all ? 0 : p, DistinctValues(most_bins))};
    for_each_block(table, [&](const Block& block) {
        const Index n = block.rows();
        binning.block_starts[block.number - mine.begin + 1] = n;
        AllDistinct& distinct = seen.mine();
        block.features.visit([&](const auto* x) {
            for (Index j = 0; j < std::ssize(distinct); ++j) distinct[j].add_column(x + j, p, n);
            std::vector<Index>& drawn = places[block.number - mine.begin];
            for (Index i = 0; i < n; ++i) {
                if (random.uniform(block.global_row(i)) < sampled_share) drawn.push_back(i);
            }
            Vector& rows = sampled[block.number - mine.begin];
            rows.reserve(drawn.size() * p);
            for (const Index i : drawn) rows.insert(rows.end(), x + i * p, x + (i + 1) * p);
        });
    });
    std::partial_sum(binning.block_starts.begin(), binning.block_starts.end(),
                     binning.block_starts.begin());
    AllDistinct distinct = std::move(seen).total(add_columns);
    communicator.fold(distinct, add_columns);

    for (Index at = 0; at < mine.size(); ++at) {
        for (const Index i : places[at])
            binning.sampled_rows.push_back(binning.block_starts[at] + i);
    }

    // Each rank sorts and cuts only its share of the columns.
    const DealtSample sample(communicator, std::move(sampled), p);
    const Range own = communicator.share_of(p);
    std::vector<ColumnBins> bins(own.size());
    communicator.agree_on(table.team().for_each(own, [&](Index j) {
        Vector values = samples_all || distinct[j].overflowed ? sample.column(j) : Vector();
        DistinctValues found = samples_all ? DistinctValues(most_bins) : std::move(distinct[j]);
        if (samples_all) {
            found.reserve(std::ssize(values));
            found.add_column(values.data(), 1, std::ssize(values));
        }
        if (const Column& column = table.schema().features[j]; column.is_category()) {
            const bool is_encoded =
                std::ranges::binary_search(encodings, j, {}, &LevelEncoding::column);
            bins[j - own.begin] = category_bins(column, found.has_missing, is_encoded);
            return;
        }
        bins[j - own.begin] = number_bins(found, std::move(values), options);
    }));
    binning.columns = gather_bins(communicator, std::move(bins));
    return binning;
}

Index binning_bytes(const Table& table, Index most_bins) {
    const Index lists = table.team().threads() + (table.partition().ranks() > 1 ? 2 : 0);
    const Index distinct = 48 * std::min(most_bins, table.rows()) * lists;
    const Index own_columns = ceil_div(table.columns(), table.partition().ranks());
    return table.columns() * distinct + 32 * own_columns * sample_rows(table, most_bins);
}

}  // namespace shoal::trees
