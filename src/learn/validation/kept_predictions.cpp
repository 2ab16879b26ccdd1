#include "learn/validation/kept_predictions.hpp"

#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <map>

#include "core/files.hpp"
#include "run/checkpoints.hpp"
#include "shoal/core/random.hpp"

namespace shoal {
namespace {

constexpr Index piece_values = Index{1} << 17;

std::string predictions_path(const std::string& folder, const PredictionRun& run) {
    return fmt::format("{}/predictions-{}{}", folder, run.file,
                       run.rank > 0 ? fmt::format("-{}", run.rank) : "");
}

/// A sum, so that it does not matter in which pieces the values come. `offset` is that of the
/// first.
std::uint64_t checksum_of(std::span<const double> values, Index offset) {
    std::uint64_t sum = 0;
    for (const double value : values)
        sum += mix(std::bit_cast<std::uint64_t>(value) + mix(offset += 8));
    return sum;
}

Vector read_values(const File& file, Index offset, Index count) {
    Vector values(count);
    file.read_at(offset, std::as_writable_bytes(std::span(values)));
    return values;
}

/// The entries of one run for one block.
struct RunSlice {
    const File* file;
    Index offset;
    Index entries;
};

struct RunIndex {
    std::map<std::string, File> files;
    std::vector<std::vector<RunSlice>> slices;  // for each of this rank's blocks
};

void index_run(const Partition& partition, const File& file, const PredictionRun& run, Index stride,
               RunIndex& index) {
    const auto offset_of = [&](Index entry) { return run.offset + 8 * stride * entry; };
    const Index entries = run.bytes / 8 / stride;
    const auto first_from = [&](Index row) {
        Range left{0, entries};
        while (!left.empty()) {
            const Index middle = left.begin + left.size() / 2;
            if (static_cast<Index>(read_values(file, offset_of(middle), 1).front()) < row) {
                left.begin = middle + 1;
            } else {
                left.end = middle;
            }
        }
        return left.begin;
    };
    const Index end = first_from(partition.my_rows().end);
    const Index first_block = partition.my_blocks().begin;
    Index last_block = -1;
    for (Index entry = first_from(partition.my_rows().begin); entry < end;) {
        const Vector values = read_values(
            file, offset_of(entry), std::min(end - entry, 1 + piece_values / stride) * stride);
        for (Index at = 0; at < std::ssize(values); at += stride, ++entry) {
            const Index block =
                static_cast<Index>(values[at]) / partition.block_rows() - first_block;
            if (std::exchange(last_block, block) != block)
                index.slices[block].push_back({&file, offset_of(entry), 0});
            ++index.slices[block].back().entries;
        }
    }
}

}  // namespace

void PredictionRuns::serialize(Archive& archive) {
    if (archive.loading() && archive.has("file")) {  // in version 1, one rank wrote all rows
        PredictionRun& run = runs.emplace_back();
        run.rows.end = std::numeric_limits<Index>::max();
        archive("file", run.file);
        archive("offset", run.offset);
        archive("bytes", run.bytes);
        return archive("checksum", run.checksum);
    }
    // As one array, since there is a run for each rank of a group.
    static_assert(std::has_unique_object_representations_v<PredictionRun>);
    std::vector<Index> numbers(runs.size() * (sizeof(PredictionRun) / sizeof(Index)));
    std::ranges::copy(std::as_bytes(std::span(runs)),
                      std::as_writable_bytes(std::span(numbers)).begin());
    archive("runs", numbers);
    if (!archive.loading()) return;
    runs.resize(std::span(numbers).size_bytes() / sizeof(PredictionRun));
    std::ranges::copy(std::as_bytes(std::span(numbers)),
                      std::as_writable_bytes(std::span(runs)).begin());
}

PredictionWriter::PredictionWriter(const std::string& folder, Index file, int rank)
    : run_{file, rank}, path_(predictions_path(folder, run_)) {}

void PredictionWriter::add(std::span<const double> values) {
    if (values.empty()) return;
    const Index end = run_.offset + run_.bytes;
    File::for_writing(path_).write_at(end, std::as_bytes(values));
    run_.checksum += checksum_of(values, end);
    run_.bytes += 8 * std::ssize(values);
}

PredictionRuns PredictionWriter::finish_runs(const Table& table) {
    run_.rows = table.partition().my_rows();
    PredictionRuns all{table.communicator().gather_each(run_)};
    std::erase_if(all.runs, [](const PredictionRun& run) { return run.bytes == 0; });
    run_ = {run_.file, run_.rank, run_.offset + run_.bytes};
    return all;
}

void PredictionWriter::sync() const {
    if (run_.offset + run_.bytes > 0) File::for_writing(path_).sync();
}

void check_predictions(const Communicator& ranks, const std::string& folder,
                       std::span<const PredictionRun> runs) {
    const Range mine = ranks.share_of(std::ssize(runs));
    ranks.agree([&] {
        for (const PredictionRun& run : runs.subspan(mine.begin, mine.size())) {
            const std::string path = predictions_path(folder, run);
            std::uint64_t sum = 0;
            const auto failure = failure_of([&] {
                for (Index at = run.offset, end = run.offset + run.bytes; at < end;
                     at += 8 * piece_values)
                    sum += checksum_of(read_values(File::for_reading(path), at,
                                                   std::min(piece_values, (end - at) / 8)),
                                       at);
            });
            if (failure || sum != run.checksum) throw damaged_part(path);
        }
    });
}

RowMap stored_predictions(const Table& table, const std::string& folder,
                          std::span<const PredictionRun> runs, RowOutput output) {
    const Index width = element_count(output.shape);
    const auto index = std::make_shared<RunIndex>();
    index->slices.resize(table.partition().my_blocks().size());
    table.communicator().agree([&] {
        for (const PredictionRun& run : runs) {
            const Range mine = table.partition().my_rows();
            if (run.bytes == 0 ||
                std::max(mine.begin, run.rows.begin) >= std::min(mine.end, run.rows.end))
                continue;
            const std::string path = predictions_path(folder, run);
            if (!index->files.contains(path)) index->files.emplace(path, File::for_reading(path));
            index_run(table.partition(), index->files.at(path), run, 1 + width, *index);
        }
    });
    const auto fetch = [=, first_block = table.partition().my_blocks().begin](
                           const Block& block, const RowOutputs& out) {
        std::fill_n(out.get<double>(0), block.rows() * width, NAN);
        const std::vector<RunSlice>& slices = index->slices[block.number - first_block];
        for (auto slice = slices.rbegin(); slice != slices.rend(); ++slice) {
            const Vector values =
                read_values(*slice->file, slice->offset, slice->entries * (1 + width));
            Index i = 0;
            for (Index at = 0; at < std::ssize(values); at += 1 + width) {
                while (i < block.rows() && block.global_row(i) != static_cast<Index>(values[at]))
                    ++i;
                if (i == block.rows()) throw input_error("the data changed while it was read");
                std::copy_n(&values[at + 1], width, out.get<double>(0) + i * width);
            }
        }
    };
    return {{std::move(output)}, fetch};
}

RowMap held_predictions(const Table& table, std::span<const Vector* const> folds,
                        RowOutput output) {
    const Index width = element_count(output.shape);
    const Range mine = table.partition().my_rows();
    std::vector<Vector> outgoing(table.communicator().size());
    for (std::size_t fold = 0; fold < folds.size(); ++fold) {
        for (auto entry = folds[fold]->begin(); entry != folds[fold]->end(); entry += 1 + width) {
            Vector& list = outgoing[table.partition().owner_of(static_cast<Index>(*entry))];
            list.push_back(static_cast<double>(fold));
            list.insert(list.end(), entry, entry + 1 + width);
        }
    }
    const Vector arrived = table.communicator().exchange_values(std::move(outgoing));
    const auto values = std::make_shared<Vector>(mine.size() * width, NAN);
    Vector first_folds(mine.size(), HUGE_VAL);
    for (auto entry = arrived.begin(); entry != arrived.end(); entry += 2 + width) {
        const Index place = static_cast<Index>(entry[1]) - mine.begin;
        if (entry[0] >= first_folds[place]) continue;
        first_folds[place] = entry[0];
        std::copy_n(entry + 2, width, values->begin() + place * width);
    }
    const auto fetch = [=](const Block& block, const RowOutputs& out) {
        for (Index i = 0; i < block.rows(); ++i) {
            std::copy_n(values->begin() + (block.global_row(i) - mine.begin) * width, width,
                        out.get<double>(0) + i * width);
        }
    };
    return {{std::move(output)}, fetch};
}

}  // namespace shoal
