#include "io/input/file_table.hpp"

#include <fmt/format.h>

#include <cmath>

#include "core/unicode.hpp"
#include "kernels/algebra/columns.hpp"
#include "shoal/core/random.hpp"
#include "shoal/core/text.hpp"

namespace shoal {

FileTable::FileTable(Team& team, const Schema& schema, RowReader reader, Rules rules,
                     Index kept_rows)
    : Table(team, schema,
            partition_for(team, reader.source().layout().rows, schema.width(),
                          schema.sparse_entries ? Partition::Blocks::sparse : rules.blocks),
            kept_rows),
      reader_(std::move(reader)),
      rules_(rules) {
    reader_.source().fetch(communicator(), partition().my_rows());
    const auto numbered = [](const Column& column) {
        Codes codes;
        for (const std::string& level : column.levels)
            codes.emplace(level, static_cast<double>(codes.size()));
        for (std::size_t code = 0; code < column.levels.size(); ++code)
            codes.emplace(plainly_spelled(column.levels[code]), static_cast<double>(code));
        return codes;
    };
    for (Index j = 0; j < columns(); ++j) {
        if (reader_.selection().features[j].is_category)
            category_codes_.push_back(numbered(schema.features[j]));
    }
    for (const Key& key : schema.keys) key_codes_.push_back(numbered(key));
    if (schema.target) class_codes_ = numbered(*schema.target);
}

Vector FileTable::codes_of(const MarkedCells& column, const RawRows& raw, const Codes& codes,
                           double unknown) {
    return cells_as_codes(column, raw.kept, [&](const std::string& text) {
        auto found = codes.find(text);
        if (found == codes.end()) found = codes.find(plainly_spelled(text));
        return found == codes.end() ? unknown : found->second;
    });
}

void FileTable::interleave(const RawRows& raw, void* features) const {
    const Index p = columns();
    raw.numbers.visit([&](const auto* numbers) {
        using T = Pointee<decltype(numbers)>;
        T* out = static_cast<T*>(features);
        std::size_t category = 0;
        for (const Selection::Feature& feature : reader_.selection().features) {
            if (feature.is_category) {
                // A level that the model has not seen counts as missing.
                const Vector codes =
                    codes_of(raw.categories[category], raw, category_codes_[category], NAN);
                for (Index i = 0; i < raw.numbers.rows(); ++i)
                    out[i * p] = static_cast<T>(codes[i]);
                ++category;
            } else {
                for (Index i = 0; i < raw.numbers.rows(); ++i)
                    out[i * p] = numbers[i * raw.numbers.columns()];
                ++numbers;
            }
            ++out;
        }
    });
}

void FileTable::refuse_new_levels(const RawRows& raw, Index first_row) const {
    std::size_t category = 0;
    for (const Column& column : schema().features) {
        if (!column.is_category()) continue;
        const MarkedCells& given = raw.categories[category];
        const Vector codes = codes_of(given, raw, category_codes_[category++], -1);
        if (const Index i = std::ranges::find(codes, -1) - codes.begin(); i < std::ssize(codes))
            refuse(first_row + i, fmt::format("{} is '{}', which the model does not know. If that "
                                              "means missing, give it to --na",
                                              column.name, given.cells.text_at(i)));
    }
}

Vector FileTable::key_codes(const RawRows& raw) const {
    const auto hashed = [](const std::string& spelled) {
        const std::string text = composed(spelled);
        return static_cast<double>(hash_bytes(std::as_bytes(std::span(text))) >> 11);
    };
    const std::size_t count = raw.keys.size();
    Vector all(raw.kept.size() * count);
    for (std::size_t k = 0; k < count; ++k) {
        const Vector codes = key_codes_[k].empty() ? cells_as_codes(raw.keys[k], raw.kept, hashed)
                                                   : codes_of(raw.keys[k], raw, key_codes_[k], NAN);
        for (std::size_t i = 0; i < codes.size(); ++i) all[i * count + k] = codes[i];
    }
    return all;
}

void FileTable::refuse(Index row, const std::string& fault) const {
    throw input_error(fmt::format("{}: {}", reader_.source().place(row), fault), row);
}

bool FileTable::admits(const Block& block, Index i, bool is_finite) const {
    const Index row = block.first_row + i;
    const double target = block.target.empty() ? 0 : block.target[i];
    if (std::isnan(target) && rules_.is_training) return false;
    Index first_gap = -1;
    Index first_infinity = -1;
    Vector values;
    if (!is_finite && (block.sparse || !kernels::all_finite(block.features.slice(i, 1)))) {
        values.resize(columns());
        block.copy_row(i, values.data());
        for (Index j = columns() - 1; j >= 0; --j) {
            if (std::isnan(values[j])) first_gap = j;
            if (std::isinf(values[j])) first_infinity = j;
        }
    }
    if (rules_.drops_incomplete && (first_gap >= 0 || std::isnan(block.weight(i)))) return false;
    if (rules_.drops_bad_weightless && block.weight(i) == 0)
        return first_infinity < 0 && (first_gap < 0 || rules_.keeps_missing) && !std::isinf(target);

    if (first_infinity >= 0) {
        refuse(row, fmt::format("column {} is infinite{}. If that means missing, give --na={}",
                                schema().features[first_infinity].name,
                                schema().precision == Precision::float32
                                    ? ", or too large for --precision single"
                                    : "",
                                values[first_infinity]));
    }
    if (first_gap >= 0 && !rules_.keeps_missing) {
        const Column& column = schema().features[first_gap];
        refuse(row,
               fmt::format(
                   "column {} has a missing value (NaN){}. --missing drop leaves out such rows{}",
                   column.name,
                   column.is_category() && !rules_.is_training
                       ? ", or a level that the model has not seen"
                       : "",
                   rules_.is_training ? ", --missing drop-columns such columns, and --step impute "
                                        "fills the gaps if it comes first"
                                      : ""));
    }
    if (std::isinf(target))
        refuse(row, fmt::format("the target {} is infinite", schema().target->name));
    if (std::isnan(block.weight(i)))
        refuse(row, "the weight is missing. --missing drop leaves out such rows");
    if (block.weight(i) < 0 || std::isinf(block.weight(i))) {
        refuse(row, fmt::format("the weight is {}, and weights must be finite and not negative",
                                block.weight(i)));
    }
    return true;
}

Block FileTable::read(Index number, const BlockSpace& space) const {
    try {
        return read_and_check(number, space);
    } catch (const Error& error) {
        throw error.as(ErrorKind::table);
    }
}

Block FileTable::read_and_check(Index number, const BlockSpace& space) const {
    const Range rows = partition().rows_in(number);
    const Precision precision = schema().precision;
    const bool mixed = !category_codes_.empty();
    const Scratch<std::byte> numbers(mixed ? rows.size() * columns() * bytes_of(precision) : 0);
    const bool is_sparse = schema().sparse_entries.has_value();
    void* const matrix = mixed ? numbers.data() : space.features;
    RawRows raw = reader_.read(rows, precision, is_sparse ? nullptr : matrix);
    if (rules_.refuses_new_levels) refuse_new_levels(raw, rows.begin);
    if (mixed) interleave(raw, space.features);

    Block block{number, rows.begin,
                mixed || is_sparse
                    ? Rows(space.features, precision, rows.size(), schema().dense_width())
                    : raw.numbers};
    if (is_sparse)
        block.sparse = std::make_shared<const SparseRows>(reader_.read_sparse(rows, precision));
    const bool is_finite = kernels::all_finite(
        is_sparse ? Rows(block.sparse->values.data(), 1, std::ssize(block.sparse->values))
                  : block.features);
    if (raw.kept.empty() && is_finite) return block;

    raw.kept.resize(rows.size(), 1);
    Vector target;
    if (schema().target) {
        target = schema().target->is_category() ? codes_of(raw.target, raw, class_codes_,
                                                           static_cast<double>(class_codes_.size()))
                                                : cells_as_numbers(raw.target);
    }
    block.weights = raw.weights;
    block.target = target;

    const Vector keys = key_codes(raw);
    block.keys = {keys.data(), rows.size(), std::ssize(raw.keys)};

    const Scratch<std::int32_t> kept(rows.size());
    Index count = 0;
    for (Index i = 0; i < rows.size(); ++i) {
        if (raw.kept[i] != 0 && admits(block, i, is_finite))
            kept[count++] = static_cast<std::int32_t>(i);
    }
    if (count < rows.size()) return copy_rows(block, kept.first(count), space);

    // The features stay where they are, which may be in the caller's memory.
    Block others = block;
    others.features = {space.features, precision, rows.size(), 0};
    others.sparse = nullptr;
    others = copy_rows(others, kept.first(count), space);
    block.weights = others.weights;
    block.target = others.target;
    block.keys = others.keys;
    return block;
}

}  // namespace shoal
