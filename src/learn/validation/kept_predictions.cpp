#include "learn/validation/kept_predictions.hpp"

#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <map>

#include "io/files.hpp"
#include "shoal/core/random.hpp"

namespace shoal {
namespace {

constexpr Index piece_values = Index{1} << 17;

std::string predictions_path(const std::string& folder, Index file) {
    return fmt::format("{}/predictions-{}", folder, file);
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
    std::map<Index, File> files;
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

void PredictionRun::serialize(Archive& archive) {
    archive("file", file);
    archive("offset", offset);
    archive("bytes", bytes);
    archive("checksum", checksum);
}

PredictionWriter::PredictionWriter(const std::string& folder, Index file)
    : path_(predictions_path(folder, file)), run_{file} {}

void PredictionWriter::begin_run(const Communicator& ranks, Index values) {
    run_ = {run_.file, run_.offset + run_.bytes,
            8 * ranks.combined(values, Communicator::Operation::sum)};
    next_offset_ = run_.offset + 8 * ranks.sum_before(values);
}

std::optional<Error> PredictionWriter::add(const Communicator& ranks, Vector values) {
    const Index offset = std::exchange(next_offset_, next_offset_ + 8 * std::ssize(values));
    const std::vector<Range> places =
        ranks.concatenate_values(std::vector{Range{offset, next_offset_}});
    if (!ranks.is_root()) ranks.send(std::as_bytes(std::span(values)), 0);

    // One writer, since not every shared file system keeps apart what two nodes write to one page.
    std::optional<Error> failure;
    for (int rank = 0; rank < ranks.size() && ranks.is_root(); ++rank) {
        values.resize(places[rank].size() / 8);
        if (rank > 0) ranks.receive(std::as_writable_bytes(std::span(values)), rank);
        run_.checksum += checksum_of(values, places[rank].begin);
        if (failure || values.empty()) continue;
        failure = failure_of([&] {
            File::for_writing(path_).write_at(places[rank].begin, std::as_bytes(std::span(values)));
        });
    }
    return failure;
}

void PredictionWriter::sync() const {
    if (run_.offset + run_.bytes > 0) File::for_writing(path_).sync();
}

void check_predictions(const Communicator& ranks, const std::string& folder,
                       std::span<const PredictionRun> runs) {
    const Range mine = ranks.share_of(std::ssize(runs));
    ranks.agree([&] {
        for (const PredictionRun& run : runs.subspan(mine.begin, mine.size())) {
            const std::string path = predictions_path(folder, run.file);
            std::uint64_t sum = 0;
            const auto failure = failure_of([&] {
                for (Index at = run.offset, end = run.offset + run.bytes; at < end;
                     at += 8 * piece_values)
                    sum += checksum_of(read_values(File::for_reading(path), at,
                                                   std::min(piece_values, (end - at) / 8)),
                                       at);
            });
            if (!failure && sum == run.checksum) continue;
            throw input_error(
                fmt::format("{}, which is part of the checkpoint, is lost or damaged. Remove the "
                            "checkpoint to start afresh",
                            path));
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
            if (run.bytes == 0) continue;
            if (!index->files.contains(run.file))
                index->files.emplace(run.file,
                                     File::for_reading(predictions_path(folder, run.file)));
            index_run(table.partition(), index->files.at(run.file), run, 1 + width, *index);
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

}  // namespace shoal
