#include <fmt/format.h>

#include <numeric>

#include "io/hdf5/storage/band_cache.hpp"
#include "io/hdf5/storage/sparse_store.hpp"

namespace shoal::h5 {
namespace {

constexpr Index entry_bytes = sizeof(std::int32_t) + sizeof(double);
constexpr Index scanned_entries = Index{1} << 15;
constexpr Index most_buckets = Index{1} << 16;

/// The rows of a matrix that is stored by columns. A row has entries anywhere in the file, and
/// SciPy does not promise their order within a column. So a band of rows is gathered by a counting
/// sort over all entries. Bands are as large as a rank's share, or as memory allows.
class CscStore final : public SparseStore {
public:
    CscStore(CompressedMatrix stored, const ReadingResources& resources)
        : SparseStore(std::move(stored)),
          most_bands_(resources.threads + 1),
          band_bytes_(ceil_div(matrix_bytes(), resources.ranks)) {
        // Threads mostly work near each other, but each may need a band of its own.
        if (matrix_bytes() > resources.cache_budget)
            band_bytes_ = std::min(band_bytes_, resources.cache_budget / most_bands_);
    }

    void read_sparse(Range rows, SparseRows& out) const override {
        const std::vector<Index>& cuts = band_starts();
        while (!rows.empty()) {
            const auto end = std::ranges::upper_bound(cuts, rows.begin);
            const Range whole{end[-1], *end};
            const Range piece{rows.begin, std::min(rows.end, whole.end)};
            const auto band =
                bands_.at(whole, piece.size(), most_bands_, [&] { return gather(whole); });
            for (Index row = piece.begin; row < piece.end; ++row) {
                band->for_each(row - whole.begin, [&](Index j, double x) { out.add(j, x); });
                out.end_row();
            }
            rows.begin = piece.end;
        }
    }

    Index cache_bytes() const override {
        const Index scanning = most_bands_ * 3 * scanned_entries * Index{sizeof(double)};
        return std::min(matrix_bytes(), most_bands_ * band_bytes_) + scanning +
               matrix().cache_bytes();
    }

private:
    Index matrix_bytes() const {
        return matrix().values.size() * entry_bytes + rows() * Index{sizeof(Index)};
    }

    /// Calls `use(row, column, value)` for all entries, column by column.
    template <class Use>
    void scan(bool with_values, Use use) const {
        const std::vector<Index> starts = matrix().starts_of({0, matrix().shape[1]});
        Scratch<double> indices;
        Scratch<double> values;
        Index column = 0;
        for (Index first = starts.front(); first < starts.back(); first += scanned_entries) {
            const Range run{first, std::min(first + scanned_entries, starts.back())};
            matrix().indices.read(run, indices);
            if (with_values) matrix().values.read(run, values);
            for (Index k = 0; k < run.size(); ++k) {
                while (starts[column + 1] <= first + k) ++column;
                if (indices[k] < 0 || indices[k] >= static_cast<double>(rows())) {
                    throw input_error(fmt::format("{}, column {} is damaged: there is no row {}",
                                                  matrix().name, column, indices[k]));
                }
                use(static_cast<Index>(indices[k]), column, with_values ? values[k] : 0);
            }
        }
    }

    /// Each band's first row, then the total row count. The first call may scan all entries.
    const std::vector<Index>& band_starts() const {
        const std::lock_guard lock(mutex_);
        if (!band_starts_.empty()) return band_starts_;
        std::vector<Index> cuts{0};
        if (band_bytes_ < matrix_bytes()) {
            const Index bucket_rows = ceil_div(rows(), most_buckets);
            std::vector<Index> bytes(ceil_div(rows(), bucket_rows),
                                     bucket_rows * Index{sizeof(Index)});
            scan(false, [&](Index row, Index, double) { bytes[row / bucket_rows] += entry_bytes; });
            for (Index bucket = 0, held = 0; bucket < std::ssize(bytes); held += bytes[bucket++]) {
                if (held == 0 || held + bytes[bucket] <= band_bytes_) continue;
                cuts.push_back(bucket * bucket_rows);
                held = 0;
            }
        }
        cuts.push_back(rows());
        return band_starts_ = std::move(cuts);
    }

    /// Collects a band's entries. Its rows may have explicit zeros and duplicate columns.
    std::shared_ptr<const SparseRows> gather(Range rows) const {
        auto band = std::make_shared<SparseRows>();
        // Counts are stored two places on, so that starts[row + 1] serves as the row's write cursor
        // and ends up as the next row's start.
        std::vector<Index>& starts = band->starts;
        starts.resize(rows.size() + 2);
        scan(false, [&](Index row, Index, double) {
            if (rows.contains(row)) ++starts[row - rows.begin + 2];
        });
        std::partial_sum(starts.begin(), starts.end(), starts.begin());
        band->indices.resize(starts.back());
        band->values.resize(starts.back());
        starts.pop_back();
        scan(true, [&](Index row, Index column, double value) {
            if (!rows.contains(row)) return;
            const Index at = starts[row - rows.begin + 1]++;
            if (at >= std::ssize(band->values))
                throw input_error(matrix().name + " changed while it was read");
            band->indices[at] = static_cast<std::int32_t>(column);
            band->values[at] = value;
        });
        return band;
    }

    Index most_bands_;
    Index band_bytes_;
    mutable std::mutex mutex_;
    mutable std::vector<Index> band_starts_;
    mutable BandCache<SparseRows> bands_;
};

}  // namespace

std::unique_ptr<RowStore> open_csc(CompressedMatrix matrix, const ReadingResources& resources) {
    return std::make_unique<CscStore>(std::move(matrix), resources);
}

}  // namespace shoal::h5
