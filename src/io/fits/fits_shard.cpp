#include <fmt/format.h>

#include <array>
#include <cmath>
#include <cstring>
#include <map>
#include <mutex>
#include <thread>

#include "core/files.hpp"
#include "io/fits/fits_file.hpp"
#include "io/shards/column_shard.hpp"
#include "shoal/core/text.hpp"

namespace shoal::fits {
namespace {

/// A column of a binary table.
struct StoredColumn {
    int number = 0;     ///< From 1
    int code = 0;       ///< CFITSIO's type, before any scaling
    Index count = 1;    ///< Its values in a row
    Index letters = 0;  ///< In each of its texts
    Type type = Type::f64;
    std::optional<Index> stored_null;  ///< If TNULL is not that
};

/// The `Type` for a CFITSIO type code, or nothing if the code is not a real or integer type.
std::optional<Type> type_for_code(int code) {
    static const std::map<int, Type> types{
        {TBIT, Type::u8},       {TLOGICAL, Type::u8},    {TBYTE, Type::u8},   {TSBYTE, Type::i8},
        {TSHORT, Type::i16},    {TUSHORT, Type::u16},    {TLONG, Type::i32},  {TULONG, Type::u32},
        {TLONGLONG, Type::i64}, {TULONGLONG, Type::u64}, {TFLOAT, Type::f32}, {TDOUBLE, Type::f64}};
    const auto found = types.find(code);
    return found == types.end() ? std::nullopt : std::optional(found->second);
}

/// The standard has TNULL before TZERO is added, but astropy writes that of an unsigned column
/// after it. That shows in a mark which no stored value can be, or which is astropy's own 999999.
std::optional<Index> null_before_offset(Index mark, Type stored, Type scaled) {
    if (scaled == stored || is_real(scaled) || bytes_of(scaled) != bytes_of(stored)) return {};
    return visit_type(stored, [&]<class T>(T) -> std::optional<Index> {
        if constexpr (std::is_integral_v<T>) {
            const auto bits = static_cast<T>(mark);
            const auto top_bit = static_cast<T>(std::uint64_t{1} << (8 * sizeof(T) - 1));
            if (static_cast<Index>(bits) != mark || bits == static_cast<T>(999'999))
                return static_cast<T>(bits ^ top_bit);
        }
        return std::nullopt;
    });
}

class FitsShard final : public ColumnShard {
public:
    FitsShard(const std::string& path, const std::string& dataset, Index threads)
        : path_(path), unit_(find_table(path, dataset)), threads_(threads) {
        const FitsFile& file = own_file();
        layout().name = path + ':' + name_of_unit(file, unit_);
        layout().named = true;
        if (file.keyword("ZTABLE") == "T")
            throw input_error(layout().name + " is a compressed table. Unpack it with funpack");
        LONGLONG rows = 0;
        long buffered_rows = 0;
        int columns = 0;
        file.call(fits_get_num_rowsll, &rows);
        file.call(fits_get_rowsize, &buffered_rows);
        file.call(fits_get_num_cols, &columns);
        layout().rows = rows;
        buffered_rows_ = std::max(buffered_rows, 1L);
        require_all_rows(file);

        std::vector<std::string> unusable;
        for (int number = 1; number <= columns; ++number) {
            std::string name = file.keyword(fmt::format("TTYPE{}", number));
            if (name.empty()) name = fmt::format("x{}", number - 1);
            if (!add_stored_column(file, number, name)) unusable.push_back(name);
        }
        warn_left_out(layout(), unusable, "complex numbers, or arrays whose length varies");
        finish_columns();
    }

    Index cache_bytes() const override { return threads_ * (Index{1} << 18); }

private:
    /// As many rows as CFITSIO buffers. With more, each column would read them from the file again.
    Index rows_at_a_time() const override { return buffered_rows_; }

    Array read_column(Index number, Range rows, bool as_numbers) const override {
        static std::mutex whole_library;
        std::unique_lock lock(whole_library, std::defer_lock);
        if (fits_is_reentrant() == 0) lock.lock();
        const StoredColumn& column = columns_[number];
        if (column.code == TSTRING) return read_texts(column, rows);
        if (column.code == TBIT) return read_bits(column, rows);
        if (column.code == TLOGICAL) return read_with_nulls<std::int8_t>(TLOGICAL, column, rows);
        if (column.code == TFLOAT || column.code == TDOUBLE) {
            // Nulls are NaN already, and CFITSIO's null check would also flag infinities.
            Array values(Type::f64, {rows.size() * column.count});
            own_file().call(fits_read_col, TDOUBLE, column.number, rows.begin + 1, 1, values.size(),
                            nullptr, values.bytes().data(), nullptr);
            return values;
        }
        if (as_numbers || is_real(column.type))
            return read_with_nulls<double>(TDOUBLE, column, rows);
        return column.type == Type::u64 ? read_with_nulls<std::uint64_t>(TULONGLONG, column, rows)
                                        : read_with_nulls<std::int64_t>(TLONGLONG, column, rows);
    }

    /// Each thread has the file open for itself, and so its own buffers.
    const FitsFile& own_file() const {
        const std::lock_guard lock(mutex_);
        return files_.try_emplace(std::this_thread::get_id(), path_, unit_).first->second;
    }

    void require_all_rows(const FitsFile& file) const {
        LONGLONG start = 0;
        file.call(fits_get_hduaddrll, nullptr, &start, nullptr);
        const Index row_bytes = parse_integer(file.keyword("NAXIS1")).value_or(0);
        const Index room = File::for_reading(path_).size() - start;
        if (layout().rows <= std::min(most_rows, room / std::max<Index>(row_bytes, 1))) return;
        throw input_error(fmt::format("{} is cut short: the file is too small for {}",
                                      layout().name, counted(layout().rows, "row")));
    }

    /// Returns false if its values cannot be columns.
    bool add_stored_column(const FitsFile& file, int number, const std::string& name) {
        StoredColumn column{number};
        LONGLONG repeat = 0;
        LONGLONG width = 0;
        int scaled_code = 0;
        file.call(fits_get_coltypell, number, &column.code, &repeat, &width);
        file.call(fits_get_eqcoltypell, number, &scaled_code, nullptr, nullptr);
        if (repeat == 0) return true;
        column.count = repeat;
        Field field{.name = name, .units = file.keyword(fmt::format("TUNIT{}", number))};
        if (column.code == TSTRING) {
            // In a TDIM with several axes, the first is the length of each string.
            std::array<LONGLONG, 1> lengths{};
            int axes = 0;
            file.call(fits_read_tdimll, number, 1, &axes, lengths.data());
            column.letters = std::clamp<Index>(axes > 1 ? lengths[0] : width, 1, repeat);
            column.count = repeat / column.letters;
            if (repeat % column.letters != 0 || column.letters > longest_text) return false;
            field.type = Type::text;
            field.numeric = false;
        } else {
            const auto stored = type_for_code(column.code);
            const auto scaled = type_for_code(scaled_code);
            if (!stored || !scaled) return false;
            const auto is_set = [&](const char* key, double usual) {
                return parse_real(file.keyword(key + std::to_string(number))).value_or(usual) !=
                       usual;
            };
            const bool is_scaled = is_set("TSCAL", 1) || is_set("TZERO", 0);
            column.type = field.type = is_real(*scaled) && is_scaled ? Type::f64 : *scaled;
            field.boolean = column.code == TLOGICAL || column.code == TBIT;
            field.narrow = bytes_of(*stored) <= 2 || *stored == Type::f32;
            const auto mark = parse_integer(file.keyword(fmt::format("TNULL{}", number)));
            if (mark) column.stored_null = null_before_offset(*mark, *stored, *scaled);
            if (column.code == TLOGICAL || mark) field.allow_gaps();
        }
        columns_.push_back(column);
        add_column(field, column.count > 1 ? std::optional(column.count) : std::nullopt);
        return true;
    }

    /// If any value is null, integers are returned as text, with "" for the nulls.
    template <class T>
    Array read_with_nulls(int code, const StoredColumn& column, Range rows) const {
        Array values(type_of<T>(), {rows.size() * column.count});
        std::vector<char> is_null(values.size());
        int has_nulls = 0;
        if (column.stored_null)
            own_file().call(fits_set_btblnull, column.number, *column.stored_null);
        own_file().call(fits_read_colnull, code, column.number, rows.begin + 1, 1, values.size(),
                        values.bytes().data(), is_null.data(), &has_nulls);
        if (has_nulls == 0) return values;
        if constexpr (std::is_floating_point_v<T>) {
            for (Index i = 0; i < values.size(); ++i) {
                if (is_null[i] != 0) values.data<T>()[i] = NAN;
            }
            return values;
        }
        Array texts(Type::text, values.shape());
        for (Index i = 0; i < values.size(); ++i) {
            if (is_null[i] == 0) texts.texts()[i] = values.text_at(i);
        }
        return texts;
    }

    Array read_bits(const StoredColumn& column, Range rows) const {
        Array bits(Type::u8, {rows.size() * column.count});
        const FitsFile& file = own_file();
        for (Index i = 0; i < rows.size(); ++i) {
            file.call(fits_read_col, TBIT, column.number, rows.begin + i + 1, 1, column.count,
                      nullptr, &bits.bytes()[i * column.count], nullptr);
        }
        return bits;
    }

    /// Reads raw bytes, since CFITSIO's string reader ignores TDIM and turns "" into a space.
    Array read_texts(const StoredColumn& column, Range rows) const {
        Array texts(Type::text, {rows.size() * column.count});
        std::string letters(texts.size() * column.letters, '\0');
        own_file().call(fits_read_col, TBYTE, column.number, rows.begin + 1, 1, std::ssize(letters),
                        nullptr, letters.data(), nullptr);
        for (Index i = 0; i < texts.size(); ++i) {
            const char* first = &letters[i * column.letters];
            std::string& text = texts.texts()[i].assign(first, strnlen(first, column.letters));
            text.erase(text.find_last_not_of(' ') + 1);
        }
        return texts;
    }

    std::string path_;
    int unit_;
    Index threads_;
    Index buffered_rows_ = 1;
    std::vector<StoredColumn> columns_;
    mutable std::mutex mutex_;
    mutable std::map<std::thread::id, FitsFile> files_;
};

}  // namespace
}  // namespace shoal::fits

namespace shoal {

std::unique_ptr<Source> open_fits_source(Team& team, const std::vector<std::string>& files,
                                         const SourceOptions& options) {
    const std::string table = team.communicator().from_root([&] {
        const int unit = fits::find_table(files.front(), options.dataset);
        return fits::name_of_unit(fits::FitsFile(files.front(), unit), unit);
    });
    return join_shards(
        team, files, ':' + table, options,
        [dataset = options.dataset, threads = team.threads()](const std::string& file) {
            return std::make_shared<fits::FitsShard>(file, dataset, threads);
        });
}

}  // namespace shoal
