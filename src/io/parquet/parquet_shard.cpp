#include <arrow/memory_pool.h>
#include <arrow/record_batch.h>
#include <arrow/util/key_value_metadata.h>
#include <fmt/format.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/exception.h>
#include <parquet/file_reader.h>
#include <parquet/statistics.h>

#include <filesystem>
#include <nlohmann/json.hpp>
#include <numeric>

#include "io/parquet/arrow_cells.hpp"
#include "io/shards/column_shard.hpp"
#include "io/source/stream_pages.hpp"
#include "shoal/core/text.hpp"

namespace shoal::pq {
namespace {

using Batch = std::shared_ptr<arrow::Array>;
using parquet::arrow::SchemaField;

constexpr std::string_view unnamed_index = "__index_level_0__";
constexpr Index file_buffer_bytes = Index{1} << 16;

/// A decoder holds a dictionary and a page, each as read, as unpacked and as decoded. Writers aim
/// at 1 MiB for each.
constexpr Index usual_decoder_bytes = Index{6} << 20;

template <class T>
T value_of(arrow::Result<T> result) {
    if (!result.ok()) throw input_error(result.status().message());
    return std::move(result).ValueUnsafe();
}

/// One leaf of the file's schema.
struct Leaf {
    int number = 0;
    std::string name;
    Type type = Type::f64;
    bool is_text = false;
    std::optional<Index> width;  ///< If it is a list: of all its rows
    std::unique_ptr<StreamPages<Batch>> batches;
};

/// A leaf's metadata, combined over all row groups.
struct LeafTotals {
    Index values = 0;
    Index largest_chunk = 0;
    Index bytes = 0;
    bool may_have_nulls = false;
};

LeafTotals totals_of(const parquet::FileMetaData& metadata, int leaf) {
    LeafTotals totals;
    const bool is_optional = metadata.schema()->Column(leaf)->max_definition_level() > 0;
    for (int group = 0; group < metadata.num_row_groups(); ++group) {
        const auto row_group = metadata.RowGroup(group);
        const auto chunk = row_group->ColumnChunk(leaf);
        totals.values += chunk->num_values();
        totals.bytes += chunk->total_uncompressed_size();
        totals.largest_chunk = std::max(totals.largest_chunk, 2 * chunk->total_uncompressed_size() +
                                                                  chunk->total_compressed_size());
        const auto statistics = chunk->statistics();
        const bool has_none =
            statistics && statistics->HasNullCount() && statistics->null_count() == 0;
        totals.may_have_nulls = totals.may_have_nulls || (is_optional && !has_none);
    }
    return totals;
}

/// Where the values of some rows of a list lie among all its values, or -1 for a missing row.
template <class List>
Batch positions_in(const List& list, Range rows, Index width, std::vector<Index>& positions) {
    for (Index i = rows.begin; i < rows.end; ++i) {
        if (list.IsValid(i) && list.value_length(i) != width) {
            throw input_error(fmt::format("its lists differ in length, and one has {}",
                                          counted(list.value_length(i), "value")));
        }
        for (Index k = 0; k < width; ++k)
            positions.push_back(list.IsNull(i) ? -1 : list.value_offset(i) + k);
    }
    return list.values();
}

Batch positions_in(const Batch& batch, Range rows, Index width, std::vector<Index>& positions) {
    positions.clear();
    switch (batch->type_id()) {
        case arrow::Type::LIST:
            return positions_in(static_cast<const arrow::ListArray&>(*batch), rows, width,
                                positions);
        case arrow::Type::LARGE_LIST:
            return positions_in(static_cast<const arrow::LargeListArray&>(*batch), rows, width,
                                positions);
        case arrow::Type::FIXED_SIZE_LIST:
            return positions_in(static_cast<const arrow::FixedSizeListArray&>(*batch), rows, width,
                                positions);
        default:
            positions.resize(rows.size());
            std::iota(positions.begin(), positions.end(), rows.begin);
            return batch;
    }
}

class ParquetShard final : public ColumnShard {
public:
    ParquetShard(const std::string& path, Index threads, bool is_one_of_several)
        : threads_(threads) {
        layout().name = path;
        layout().named = true;
        naming_faults("", [&] {
            open_reader(path);
            for (int group = 0; group < metadata_->num_row_groups(); ++group)
                starts_.push_back(starts_.back() + metadata_->RowGroup(group)->num_rows());
            layout().rows = starts_.back();
            if (!std::ranges::is_sorted(starts_) || layout().rows > most_rows)
                throw input_error("its row groups have no sound lengths");
            std::vector<std::string> unusable;
            for (const SchemaField& field : reader_->manifest().schema_fields) {
                // pandas stores such an index only in the shards where it is not 0, 1, 2 and so on.
                if (is_one_of_several && field.field->name() == unnamed_index) {
                    warn_left_out(layout(), {"pandas' index"}, "it has no name");
                } else {
                    add_leaves(field, field.field->name(), unusable);
                }
            }
            warn_left_out(layout(), unusable,
                          "neither numbers, text, dates nor lists of one length");
        });
        finish_columns();
        mark_index();
        warn_of_partitions(path);
        reader_->set_batch_size(batch_rows_);
    }

private:
    template <class Work>
    void naming_faults(const std::string& column, Work work) const {
        const auto fail = [&](const char* reason) {
            throw input_error(
                column.empty() ? fmt::format("{} is damaged, cut short or not a Parquet file: {}",
                                             layout().name, reason)
                               : fmt::format("cannot read the column {} of {}: {}", column,
                                             layout().name, reason));
        };
        try {
            work();
        } catch (const Error& error) {
            fail(error.what());
        } catch (const parquet::ParquetException& error) {
            fail(error.what());
        }
    }

    void open_reader(const std::string& path) {
        // Arrow's default pool never returns freed memory, and by default it reads a row group
        // whole.
        parquet::ReaderProperties file_properties(arrow::system_memory_pool());
        file_properties.enable_buffered_stream();
        file_properties.set_buffer_size(file_buffer_bytes);
        file_properties.set_page_checksum_verification(true);
        parquet::ArrowReaderProperties properties(false);
        properties.set_pre_buffer(false);
        // Spark's old timestamps would wrap around as nanoseconds, outside 1677 to 2262.
        properties.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);
        parquet::arrow::FileReaderBuilder builder;
        if (const auto status = builder.OpenFile(path, false, file_properties); !status.ok())
            throw input_error(status.message());
        reader_ = value_of(
            builder.memory_pool(arrow::system_memory_pool())->properties(properties)->Build());
        metadata_ = reader_->parquet_reader()->metadata();
    }

    /// The members of a struct are the columns NAME.MEMBER.
    void add_leaves(const SchemaField& node, const std::string& name,
                    std::vector<std::string>& unusable) {
        const arrow::DataType& type = *node.field->type();
        if (type.id() == arrow::Type::STRUCT) {
            for (const SchemaField& member : node.children)
                add_leaves(member, name + '.' + member.field->name(), unusable);
            return;
        }
        const bool is_list = arrow::is_list(type.id()) && node.children.size() == 1;
        const SchemaField& values = is_list ? node.children[0] : node;
        std::optional<Field> field =
            values.is_leaf() ? field_for(*values.field->type()) : std::nullopt;
        if (!field) return unusable.push_back(name);
        const LeafTotals totals = totals_of(*metadata_, values.column_index);
        const Index rows = std::max<Index>(layout().rows, 1);
        std::optional<Index> width;
        if (type.id() == arrow::Type::FIXED_SIZE_LIST) {
            width = static_cast<const arrow::FixedSizeListType&>(type).list_size();
        } else if (is_list) {
            if (totals.values % rows != 0) return unusable.push_back(name);
            width = totals.values / rows;
        }
        field->name = name;
        if (totals.may_have_nulls) field->allow_gaps();

        // A batch of the widest column stays under a megabyte.
        const Index row_bytes = 8 * width.value_or(1) + (field->numeric ? 0 : totals.bytes / rows);
        batch_rows_ =
            std::clamp<Index>((Index{1} << 20) / std::max<Index>(row_bytes, 1), 1, batch_rows_);
        const Index batches = StreamPages<Batch>::window_for(threads_) * batch_rows_ * row_bytes;
        field->cache_bytes = threads_ * (std::min(totals.largest_chunk, usual_decoder_bytes) +
                                         std::min(batches, rows * row_bytes) + file_buffer_bytes);
        leaves_.push_back({values.column_index, name, field->type, !field->numeric, width,
                           std::make_unique<StreamPages<Batch>>(threads_)});
        add_column(*field, width);
    }

    /// pandas saves its index as a column, and names it in the file's metadata.
    void mark_index() {
        const auto pairs = metadata_->key_value_metadata();
        const auto notes =
            nlohmann::json::parse(pairs ? pairs->Get("pandas").ValueOr("") : "", nullptr, false);
        const auto index = notes.find("index_columns");
        if (index == notes.end() || index->size() != 1 || !index->front().is_string()) return;
        const auto field =
            std::ranges::find(layout().fields, index->front().get<std::string>(), &Field::name);
        if (field == layout().fields.end()) return;
        field->role = Field::Role::label;
        if (field->name == unnamed_index &&
            std::ranges::count(layout().fields, "index", &Field::name) == 0)
            field->name = "index";
    }

    /// Spark and Arrow can move a column into the names of folders, such as year=2024.
    void warn_of_partitions(const std::string& path) {
        std::vector<std::string> keys;
        for (const std::string folder : std::filesystem::path(path).parent_path()) {
            const std::string key = folder.substr(0, folder.find('='));
            if (key != folder && std::ranges::count(layout().fields, key, &Field::name) == 0)
                keys.push_back(key);
        }
        warn_left_out(layout(), keys,
                      "its values are in the names of folders, and not in the files");
    }

    Batch batch_of(const Leaf& leaf, int group, Index number) const {
        return leaf.batches->at({group, number, 0}, [&]() -> StreamPages<Batch>::Decoder {
            const std::lock_guard lock(mutex_);
            const std::shared_ptr<arrow::RecordBatchReader> stream =
                value_of(reader_->GetRecordBatchReader({group}, {leaf.number}));
            return [stream] {
                const auto record = value_of(stream->Next());
                if (!record) throw input_error("it has fewer values than rows");
                Batch batch = record->column(0);
                while (batch->type_id() == arrow::Type::STRUCT)
                    batch = value_of(
                        static_cast<const arrow::StructArray&>(*batch).GetFlattenedField(0));
                return batch;
            };
        });
    }

    Array read_column(Index column, Range rows, bool as_numbers) const override {
        const Leaf& leaf = leaves_[column];
        const Index width = leaf.width.value_or(1);
        const bool keeps_type =
            leaf.is_text || (!as_numbers && (leaf.type == Type::text || leaf.type == Type::i64 ||
                                             leaf.type == Type::u64));
        Array cells(keeps_type ? leaf.type : Type::f64, {rows.size() * width});
        std::vector<Index> positions;
        naming_faults(leaf.name, [&] {
            for (Index row = rows.begin; row < rows.end;) {
                const auto group =
                    static_cast<int>(std::ranges::upper_bound(starts_, row) - starts_.begin() - 1);
                const Index number = (row - starts_[group]) / batch_rows_;
                const Index first = starts_[group] + number * batch_rows_;
                const Index batch_end = std::min(first + batch_rows_, starts_[group + 1]);
                const Batch batch = batch_of(leaf, group, number);
                if (batch->length() != batch_end - first)
                    throw input_error("its values do not fit the rows");
                const Index end = std::min(batch_end, rows.end);
                const Batch values =
                    positions_in(batch, {row - first, end - first}, width, positions);
                store_cells(*values, positions, cells, (row - rows.begin) * width);
                row = end;
            }
        });
        return cells;
    }

    Index threads_;
    Index batch_rows_ = 4096;
    std::unique_ptr<parquet::arrow::FileReader> reader_;
    std::shared_ptr<parquet::FileMetaData> metadata_;
    std::vector<Index> starts_{0};  // each row group's first row, then the total row count
    std::vector<Leaf> leaves_;
    mutable std::mutex mutex_;  // for the reader
};

}  // namespace
}  // namespace shoal::pq

namespace shoal {

bool reads_parquet() {
    return true;
}

std::unique_ptr<Source> open_parquet_source(Team& team, const std::vector<std::string>& files,
                                            const SourceOptions& options) {
    return join_shards(
        team, files, "", options,
        [threads = team.threads(), are_several = files.size() > 1](const std::string& file) {
            return std::make_shared<pq::ParquetShard>(file, threads, are_several);
        });
}

}  // namespace shoal
