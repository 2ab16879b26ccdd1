#include "io/memory/memory_source.hpp"

#include <fmt/format.h>

#include <cmath>
#include <cstring>

#include "io/shards/shard.hpp"
#include "io/shards/value_kinds.hpp"
#include "shoal/core/text.hpp"
#include "table/rows/move_rows.hpp"

namespace shoal {
namespace {

constexpr const char* table_name = "the table in memory";

/// Calls `use` with a pointer to the view's first value, in its own type.
template <class Use>
void visit_view(const ColumnsView& view, Use use) {
    if (view.type == Type::text) return use(static_cast<const std::string*>(view.values));
    visit_type(view.type, [&]<class T>(T) { use(static_cast<const T*>(view.values)); });
}

/// Some rows and columns of a view, as a dense array.
Array copy_of(const ColumnsView& view, Range rows, Range columns) {
    Array copy(view.type, {rows.size(), columns.size()});
    visit_view(view, [&]<class T>(const T* values) {
        T* out = nullptr;
        if constexpr (Number<T>) {
            out = copy.data<T>();
        } else {
            out = copy.texts().data();
        }
        for (Index i = rows.begin; i < rows.end; ++i) {
            for (Index j = columns.begin; j < columns.end; ++j)
                *out++ = values[i * view.row_stride + j * view.column_stride];
        }
    });
    return copy;
}

/// Collective.
SparseRows move_sparse_rows(const Communicator& ranks, Range held, const SparseRows& mine,
                            Range wanted) {
    const std::vector<Range> all_wanted = ranks.gather_each(wanted);
    SparseRows rows{mine.columns};
    for (const Bytes& bytes : ranks.exchange([&](int to) {
             const Range some{std::max(held.begin, all_wanted[to].begin) - held.begin,
                              std::min(held.end, all_wanted[to].end) - held.begin};
             SparseRows part{mine.columns};
             if (!some.empty()) part.append(mine, some);
             return some.empty() ? Bytes() : pack(part);
         })) {
        if (bytes.empty()) continue;
        const auto part = unpack<SparseRows>(bytes);
        rows.append(part, {0, part.rows()});
    }
    return rows;
}

class MemorySource final : public Source {
public:
    /// Where a field's values lie: in a column of a view or, with no view, of the sparse rows.
    struct Place {
        Index view;
        Index column;
    };

    MemorySource(SourceLayout layout, std::vector<Place> places, LocalTable table, Range own,
                 Index share_bytes)
        : Source(std::move(layout)),
          places_(std::move(places)),
          given_(std::move(table)),
          own_(own),
          share_bytes_(share_bytes),
          at_hand_{given_, own} {}

    void fetch(const Communicator& ranks, Range rows) const override {
        const auto all_have = [&](Range held) {
            const bool has = rows.empty() || (held.begin <= rows.begin && rows.end <= held.end);
            return ranks.combined(has ? 1 : 0, Communicator::Operation::min) == 1;
        };
        if (all_have(at_hand_.rows)) return;
        at_hand_ = {given_, own_};
        if (all_have(own_)) return;
        at_hand_.rows = rows;
        at_hand_.copies.reserve(given_.parts.size());
        for (ColumnsView& view : at_hand_.table.parts) {
            const Array& copy = at_hand_.copies.emplace_back(move_rows(
                ranks, own_,
                [&](Range some) {
                    return copy_of(view, {some.begin - own_.begin, some.end - own_.begin},
                                   {0, view.columns});
                },
                rows));
            view = {copy.type() == Type::text ? static_cast<const void*>(copy.texts().data())
                                              : copy.bytes().data(),
                    view.type,
                    rows.size(),
                    view.columns,
                    view.columns,
                    1};
        }
        if (given_.sparse == nullptr) return;
        at_hand_.sparse = move_sparse_rows(ranks, own_, *given_.sparse, rows);
        at_hand_.table.sparse = &at_hand_.sparse;
    }

    std::vector<Array> read(const ReadRequest& request) const override {
        const Range rows{request.rows.begin - at_hand_.rows.begin,
                         request.rows.end - at_hand_.rows.begin};
        if (rows.begin < 0 || rows.end > at_hand_.rows.size())
            throw std::logic_error("rows in memory were read before they were fetched");
        if (request.sparse != nullptr) request.sparse->append(*at_hand_.table.sparse, rows);
        if (request.precision == Precision::float32) {
            read_matrix(request.matrix_fields, rows, static_cast<float*>(request.matrix));
        } else {
            read_matrix(request.matrix_fields, rows, static_cast<double*>(request.matrix));
        }
        std::vector<Array> singles;
        for (const Index field : request.single_fields) singles.push_back(read_single(field, rows));
        return singles;
    }

    std::string place(Index row) const override {
        return fmt::format("{}, row {}", table_name, row);
    }
    Index cache_bytes() const override { return share_bytes_; }
    void refine(const std::map<Index, Field>& fields) {
        for (const auto& [j, field] : fields) own_fields()[j] = field;
    }

private:
    struct RowsAtHand {
        LocalTable table;
        Range rows;
        std::vector<Array> copies;
        SparseRows sparse;
    };

    template <class T>
    void read_matrix(std::span<const Index> fields, Range rows, T* out) const {
        const Index width = std::ssize(fields);
        for (Index slot = 0, count = 0; slot < width; slot += count) {
            const Place first = places_[fields[slot]];
            const auto follows = [&](Place next) {
                return next.view == first.view && next.column == first.column + count;
            };
            for (count = 1; slot + count < width && follows(places_[fields[slot + count]]);)
                ++count;
            read_run(first, count, rows, out + slot, width);
        }
    }

    /// Neighbouring columns of one view, into neighbouring places.
    template <class T>
    void read_run(Place first, Index count, Range rows, T* out, Index stride) const {
        if (first.view < 0) {
            for (Index i = rows.begin; i < rows.end; ++i, out += stride) {
                std::fill_n(out, count, T{0});
                at_hand_.table.sparse->for_each(i, [&](Index j, double value) {
                    if (Range{0, count}.contains(j - first.column))
                        out[j - first.column] = static_cast<T>(value);
                });
            }
            return;
        }
        const ColumnsView& view = at_hand_.table.parts[first.view];
        visit_view(view, [&]<class Stored>(const Stored* values) {
            for (Index i = rows.begin; i < rows.end; ++i, out += stride) {
                const Stored* row =
                    values + i * view.row_stride + first.column * view.column_stride;
                for (Index j = 0; j < count; ++j) {
                    if constexpr (Number<Stored>) {
                        out[j] = static_cast<T>(row[j * view.column_stride]);
                    } else {
                        out[j] =
                            static_cast<T>(number_in(row[j * view.column_stride]).value_or(NAN));
                    }
                }
            }
        });
    }

    Array read_single(Index field, Range rows) const {
        const Place place = places_[field];
        Array values(layout().fields[field].type, {rows.size()});
        if (place.view < 0) {
            read_run(place, 1, rows, values.data<double>(), 1);
            return values;
        }
        Array copy =
            copy_of(at_hand_.table.parts[place.view], rows, {place.column, place.column + 1});
        std::ranges::copy(copy.bytes(), values.bytes().begin());
        std::ranges::move(copy.texts(), values.texts().begin());
        if (layout().fields[field].date) respell_dates(values.texts());
        return values;
    }

    std::vector<Place> places_;
    LocalTable given_;
    Range own_;
    Index share_bytes_;
    mutable RowsAtHand at_hand_;  // changed only by `fetch`, between passes
};

Index rows_of(const LocalTable& table) {
    if (table.sparse != nullptr) return table.sparse->rows();
    return table.parts.empty() ? 0 : table.parts.front().rows;
}

void check_view(const ColumnsView& view, Index rows, int rank) {
    const std::string name = view.names.empty() ? "a matrix" : view.names.front();
    if (view.rows != rows)
        throw input_error(fmt::format("on rank {}, {} has {}, and the table has {}", rank, name,
                                      counted(view.rows, "row"), format_count(rows)));
    if (view.names.empty() ? view.are_beside : std::ssize(view.names) != view.columns)
        throw input_error(fmt::format("{} were given {}", counted(view.columns, "column"),
                                      counted(std::ssize(view.names), "name")));
    if (view.rows < 0 || view.columns < 0 || view.columns > most_columns ||
        (view.values == nullptr && view.rows * view.columns > 0))
        throw input_error(
            fmt::format("on rank {}, {} has no values, or a shape past the limits", rank, name));
}

/// Adds the fields of a view that the options use.
void add_view(const ColumnsView& view, Index number, const SourceOptions& options,
              SourceLayout& layout, std::vector<MemorySource::Place>& places) {
    for (Index j = 0; j < view.columns; ++j) {
        const std::string name =
            view.names.empty() ? fmt::format("x{}", places.size()) : view.names[j];
        if (view.are_beside && std::ranges::count(options.wanted, name) == 0) {
            layout.others.push_back(name);
            continue;
        }
        const bool is_number = view.type != Type::text;
        layout.fields.push_back(
            {.name = name,
             .role = view.are_beside ? Field::Role::side : Field::Role::value,
             .type = view.type,
             .numeric = is_number,
             .narrow = view.type == Type::f32 || (is_number && bytes_of(view.type) <= 2)});
        layout.named = layout.named || (!view.are_beside && !view.names.empty());
        places.push_back({number, j});
    }
}

}  // namespace

Index check_local_table(const Communicator& ranks, const LocalTable& table) {
    std::vector<std::string> columns;
    if (table.sparse != nullptr) columns.push_back(counted(table.sparse->columns, "sparse column"));
    for (const ColumnsView& view : table.parts) {
        columns.push_back(fmt::format("{} of the type {}{}", counted(view.columns, "column"),
                                      name_of(view.type),
                                      view.are_beside ? " beside the table" : ""));
        for (const std::string& name : view.names) columns.push_back("the column " + name);
    }
    ranks.require_same(columns);
    ranks.agree([&] {
        if (table.sparse != nullptr &&
            (!table.sparse->is_sound() || table.sparse->columns > most_columns))
            throw input_error(
                fmt::format("the sparse rows of rank {} do not fit together", ranks.rank()));
        for (const ColumnsView& view : table.parts) check_view(view, rows_of(table), ranks.rank());
    });
    return rows_of(table);
}

std::unique_ptr<Source> open_memory_source(Team& team, const LocalTable& table,
                                           const SourceOptions& options) {
    using Operation = Communicator::Operation;
    const Communicator& ranks = team.communicator();
    const Index rows = check_local_table(ranks, table);
    const Index first = ranks.sum_before(rows);
    SourceLayout layout{.name = table_name, .rows = ranks.combined(rows, Operation::sum)};
    std::vector<MemorySource::Place> places;
    Index bytes = 0;
    if (table.sparse != nullptr) {
        for (Index j = 0; j < table.sparse->columns; ++j) {
            layout.fields.push_back({.name = fmt::format("x{}", j)});
            places.push_back({-1, j});
        }
        layout.sparse_entries = ranks.combined(std::ssize(table.sparse->values), Operation::sum);
        bytes += *layout.sparse_entries * Index{sizeof(double) + sizeof(std::int32_t)};
    }
    Index matrices = table.sparse != nullptr ? 1 : 0;
    for (Index number = 0; number < std::ssize(table.parts); ++number) {
        const ColumnsView& view = table.parts[number];
        add_view(view, number, options, layout, places);
        matrices += view.are_beside ? 0 : 1;
        bytes += layout.rows * view.columns *
                 (view.type == Type::text ? Index{sizeof(std::string)} : bytes_of(view.type));
    }
    const Index features = std::ranges::count(layout.fields, Field::Role::value, &Field::role);
    if (layout.rows == 0 || layout.fields.empty()) throw input_error(layout.name + " is empty");
    if (matrices == 1 && (table.sparse != nullptr || !table.parts.front().are_beside))
        layout.row_shape = {features};
    if (matrices > 1) layout.sparse_entries.reset();
    number_repeated_names(layout);

    // Rows that change ranks are held twice on their way.
    const Index share_bytes = ranks.size() > 1 ? 2 * ceil_div(bytes, ranks.size()) : 0;
    auto source = std::make_unique<MemorySource>(std::move(layout), std::move(places), table,
                                                 Range{first, first + rows}, share_bytes);
    source->refine(fields_by_values(team, *source, options, true));
    return source;
}

}  // namespace shoal
