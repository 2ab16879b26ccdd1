#include "io/memory/memory_source.hpp"

#include <fmt/format.h>

#include <array>

#include "io/memory/view_cells.hpp"
#include "io/shards/shard.hpp"
#include "io/shards/value_kinds.hpp"
#include "shoal/core/text.hpp"
#include "table/rows/move_rows.hpp"

namespace shoal {
namespace {

constexpr const char* table_name = "the table in memory";

/// Collective.
SparseRows move_sparse_rows(const Communicator& ranks, Range held, const SparseView& mine,
                            Range wanted) {
    const std::vector<Range> all_wanted = ranks.gather_each(wanted);
    std::vector<Bytes> messages(ranks.size());
    ranks.agree([&] {
        for (int to = 0; to < ranks.size(); ++to) {
            const Range some = common_rows(held, all_wanted[to]);
            if (some.empty()) continue;
            SparseRows part{mine.columns};
            append_rows(mine, counted_from(held.begin, some), part);
            messages[to] = pack(part);
        }
    });
    SparseRows rows{mine.columns};
    for (const Bytes& bytes : ranks.exchange([&](int to) { return std::move(messages[to]); })) {
        if (bytes.empty()) continue;
        const auto part = unpack<SparseRows>(bytes);
        rows.append(part, {0, part.rows()});
    }
    return rows;
}

/// A run of the table's rows that is in this rank's memory: its own, or copies of other ranks'.
struct HeldRows {
    Range rows;
    LocalTable table;
    std::vector<Array> copies;  // what `table` refers to, for other ranks' rows
    std::unique_ptr<SparseRows> sparse_copy;

    /// Collective. Copies of `wanted`, from the ranks whose `own` rows they are.
    static HeldRows fetched(const Communicator& ranks, const HeldRows& own, Range wanted) {
        HeldRows held{wanted};
        held.copies.reserve(own.table.parts.size());
        for (const ColumnsView& view : own.table.parts) {
            const auto rows_in = [&](Range some) {
                return portable_rows(view, counted_from(own.rows.begin, some));
            };
            held.copies.push_back(move_rows(ranks, own.rows, rows_in, wanted));
            held.table.parts.push_back(view_like(view, held.copies.back()));
        }
        if (own.table.sparse) {
            held.sparse_copy = std::make_unique<SparseRows>(
                move_sparse_rows(ranks, own.rows, *own.table.sparse, wanted));
            held.table.sparse = SparseView::of(*held.sparse_copy);
        }
        return held;
    }
};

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
          share_bytes_(share_bytes),
          own_{own, std::move(table)},
          at_hand_(own) {}

    void fetch(const Communicator& ranks, Range rows) const override {
        const bool has = rows.empty() || common_rows(at_hand_, rows) == rows;
        if (ranks.combined(has ? 1 : 0, Communicator::Operation::min) == 1) return;
        before_ = {};
        after_ = {};
        before_ = HeldRows::fetched(ranks, own_, common_rows(rows, {0, own_.rows.begin}));
        after_ = HeldRows::fetched(ranks, own_, common_rows(rows, {own_.rows.end, layout().rows}));
        at_hand_ = rows;
    }

    std::vector<Array> read(const ReadRequest& request) const override {
        std::vector<Array> singles;
        for (const Index field : request.single_fields)
            singles.emplace_back(layout().fields[field].type, Shape{request.rows.size()});
        Index done = 0;
        for (const HeldRows* held : std::array<const HeldRows*, 3>{&before_, &own_, &after_}) {
            const Range some = common_rows(held->rows, request.rows);
            if (some.empty()) continue;
            read_part(held->table, counted_from(held->rows.begin, some),
                      request.part({done, done + some.size()}), singles, done);
            done += some.size();
        }
        if (done != request.rows.size())
            throw std::logic_error("rows in memory were read before they were fetched");
        return singles;
    }

    const void* matrix_in_place(Range rows, std::span<const Index> fields,
                                Precision precision) const override {
        if (fields.empty() || common_rows(own_.rows, rows) != rows) return nullptr;
        const Place first = places_[fields.front()];
        if (first.view < 0 || run_length(fields) != std::ssize(fields)) return nullptr;
        const ColumnsView& view = own_.table.parts[first.view];
        if (view.type != type_of(precision) || view.row_stride != std::ssize(fields) ||
            (view.column_stride != 1 && fields.size() > 1))
            return nullptr;
        const Index skipped =
            (rows.begin - own_.rows.begin) * view.row_stride + first.column * view.column_stride;
        return static_cast<const std::byte*>(view.values) + skipped * bytes_of(view.type);
    }

    std::string place(Index row) const override {
        return fmt::format("{}, row {}", table_name, row);
    }
    Index cache_bytes() const override { return share_bytes_; }
    void refine(const std::map<Index, Field>& fields) {
        for (const auto& [j, field] : fields) own_fields()[j] = field;
    }

private:
    /// How many of the fields, from the first on, are neighbouring columns of one view.
    Index run_length(std::span<const Index> fields) const {
        const Place first = places_[fields.front()];
        Index count = 1;
        while (count < std::ssize(fields) && places_[fields[count]].view == first.view &&
               places_[fields[count]].column == first.column + count)
            ++count;
        return count;
    }

    /// `rows` count from the first of `table`. The single fields go to `singles`, from `at` on.
    void read_part(const LocalTable& table, Range rows, const ReadRequest& request,
                   std::vector<Array>& singles, Index at) const {
        if (request.sparse != nullptr) append_rows(*table.sparse, rows, *request.sparse);
        if (request.precision == Precision::float32) {
            read_matrix(table, rows, request.matrix_fields, static_cast<float*>(request.matrix));
        } else {
            read_matrix(table, rows, request.matrix_fields, static_cast<double*>(request.matrix));
        }
        for (std::size_t k = 0; k < singles.size(); ++k) {
            const Index field = request.single_fields[k];
            const Place place = places_[field];
            if (place.view < 0) {
                read_matrix(table, rows, {&field, 1}, singles[k].data<double>() + at);
                continue;
            }
            const ColumnsView& view = table.parts[place.view];
            copy_cells(view, rows, place.column, singles[k], at);
            if (layout().fields[field].date && view.kind != ColumnsView::Kind::date)
                respell_dates(singles[k].texts().subspan(at, rows.size()));
        }
    }

    template <class T>
    void read_matrix(const LocalTable& table, Range rows, std::span<const Index> fields,
                     T* out) const {
        const Index width = std::ssize(fields);
        for (Index slot = 0, count = 0; slot < width; slot += count) {
            const Place first = places_[fields[slot]];
            count = run_length(fields.subspan(slot));
            const Range columns{first.column, first.column + count};
            if (first.view < 0) {
                copy_numbers(*table.sparse, rows, columns, out + slot, width);
            } else {
                copy_numbers(table.parts[first.view], rows, columns, out + slot, width);
            }
        }
    }

    std::vector<Place> places_;
    Index share_bytes_;
    HeldRows own_;

    // Changed only by `fetch`, between passes.
    mutable Range at_hand_;
    mutable HeldRows before_;
    mutable HeldRows after_;
};

Index rows_of(const LocalTable& table) {
    if (table.sparse) return table.sparse->rows();
    return table.parts.empty() ? 0 : table.parts.front().rows;
}

/// What all ranks' views in one place must have in common.
std::string outline_of(const ColumnsView& view) {
    using Kind = ColumnsView::Kind;
    const bool is_text = view.kind == Kind::category || view.type == Type::text;
    const std::string type = is_text ? "text"
                             : view.kind == Kind::date
                                 ? fmt::format("dates in ticks of 1/{} s", view.ticks_per_second)
                                 : std::string(name_of(view.type));
    return fmt::format("{} of {}{}{}", counted(view.columns, "column"), type,
                       view.kind == Kind::boolean ? " Booleans" : "",
                       view.are_beside ? " beside the table" : "");
}

/// Adds the fields of a view that the options use.
void add_view(const ColumnsView& view, Index number, const SourceOptions& options,
              SourceLayout& layout, std::vector<MemorySource::Place>& places) {
    Field field = field_for(view);
    field.role = view.are_beside ? Field::Role::side : Field::Role::value;
    for (Index j = 0; j < view.columns; ++j) {
        field.name = view.names.empty() ? fmt::format("x{}", places.size()) : view.names[j];
        if (view.are_beside && std::ranges::count(options.wanted, field.name) == 0) {
            layout.others.push_back(field.name);
            continue;
        }
        layout.fields.push_back(field);
        layout.named = layout.named || (!view.are_beside && !view.names.empty());
        places.push_back({number, j});
    }
}

/// The shape of a row, if the table's features are one array.
Shape shape_of_row(const LocalTable& table, const SourceLayout& layout) {
    const Index arrays =
        (table.sparse ? 1 : 0) + std::ranges::count(table.parts, false, &ColumnsView::are_beside);
    const Index features = std::ranges::count(layout.fields, Field::Role::value, &Field::role);
    if (arrays != 1 || (!table.sparse && table.parts.front().are_beside)) return {};
    if (table.row_shape.empty()) return {features};
    if (element_count(table.row_shape) == features) return table.row_shape;
    throw input_error(fmt::format("a row has {}, and cannot have the shape {}",
                                  counted(features, "value"), format_shape(table.row_shape)));
}

}  // namespace

Index check_local_table(const Communicator& ranks, const LocalTable& table) {
    std::vector<std::string> columns;
    if (table.sparse)
        columns.push_back(fmt::format("{} of {}", counted(table.sparse->columns, "sparse column"),
                                      name_of(table.sparse->type)));
    for (const ColumnsView& view : table.parts) {
        columns.push_back(outline_of(view));
        for (const std::string& name : view.names) columns.push_back("the column " + name);
    }
    if (!table.row_shape.empty()) columns.push_back("rows of " + format_shape(table.row_shape));
    ranks.require_same(columns);
    std::optional<Error> fault = failure_of([&] {
        if (table.sparse) require_sound(*table.sparse);
        for (const ColumnsView& view : table.parts) require_sound(view, rows_of(table));
    });
    if (fault && ranks.size() > 1)
        fault = input_error(fmt::format("on rank {}, {}", ranks.rank(), fault->what()));
    ranks.agree_on(fault);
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
    if (table.sparse) {
        const bool is_narrow = field_for({.type = table.sparse->type}).narrow;
        for (Index j = 0; j < table.sparse->columns; ++j) {
            layout.fields.push_back({.name = fmt::format("x{}", j), .narrow = is_narrow});
            places.push_back({-1, j});
        }
        layout.sparse_entries = ranks.combined(
            table.sparse->starts.back() - table.sparse->starts.front(), Operation::sum);
        bytes += *layout.sparse_entries * Index{sizeof(double) + sizeof(std::int32_t)};
    }
    for (Index number = 0; number < std::ssize(table.parts); ++number) {
        const ColumnsView& view = table.parts[number];
        add_view(view, number, options, layout, places);
        bytes += layout.rows * view.columns *
                 (field_for(view).numeric ? bytes_of(view.type) : Index{sizeof(std::string)});
    }
    if (layout.rows == 0 || layout.fields.empty()) throw input_error(layout.name + " is empty");
    layout.row_shape = shape_of_row(table, layout);
    if (layout.row_shape.empty()) layout.sparse_entries.reset();
    number_repeated_names(layout);

    // Rows that change ranks are held twice on their way.
    const Index share_bytes = ranks.size() > 1 ? 2 * ceil_div(bytes, ranks.size()) : 0;
    auto source = std::make_unique<MemorySource>(std::move(layout), std::move(places), table,
                                                 Range{first, first + rows}, share_bytes);
    source->refine(fields_by_values(team, *source, options, true));
    return source;
}

}  // namespace shoal
