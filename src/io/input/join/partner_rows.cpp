#include "io/input/join/partner_rows.hpp"

#include <fmt/format.h>

#include <cmath>

#include "io/input/join/hash_join.hpp"

namespace shoal {
namespace {

/// Takes one value of the type `stored` off the front, and puts it in `cells`, if there are any.
void take_cell(std::string_view& values, Type stored, Array* cells, Index i) {
    if (stored == Type::text) {
        const std::string_view text = take_record(values);
        if (cells != nullptr) cells->texts()[i] = text;
        return;
    }
    visit_type(stored, [&]<class T>(T) {
        const T value = take_value<T>(values);
        if (cells == nullptr) return;
        if (cells->type() == stored) {
            cells->data<T>()[i] = value;
        } else if (cells->type() == Type::f32) {
            cells->data<float>()[i] = static_cast<float>(value);
        } else if (cells->type() == Type::f64) {
            cells->data<double>()[i] = static_cast<double>(value);
        } else {
            cells->texts()[i] = fmt::to_string(value);
        }
    });
}

Array missing_cells(Type type, Index rows) {
    Array cells(type, {rows});
    if (type == Type::f32) std::fill_n(cells.data<float>(), rows, NAN);
    if (type == Type::f64) std::fill_n(cells.data<double>(), rows, NAN);
    return cells;
}

}  // namespace

void append_partner(std::string& values, std::span<const Array> columns, Index i) {
    // A row that has a partner must differ from one that has none, even if no column is used.
    if (columns.empty()) values += '1';
    for (const Array& column : columns) {
        if (column.type() == Type::text) {
            append_record(values, column.texts()[i]);
        } else {
            const Index bytes = bytes_of(column.type());
            values.append(column.data<char>() + i * bytes, bytes);
        }
    }
}

PartnerRows::PartnerRows(const Communicator& ranks, Index rows, std::vector<Type> types,
                         Index memory)
    : rows_(rows),
      types_(std::move(types)),
      memory_(memory),
      own_pages_(ranks.share_of(ceil_div(rows, page_rows))),
      spill_(memory) {}

Range PartnerRows::rows_in(Range pages) const {
    return {std::min(rows_, pages.begin * page_rows), std::min(rows_, pages.end * page_rows)};
}

void PartnerRows::append(std::string_view values) {
    append_record(open_page_, values);
    if (++appended_ % page_rows != 0 && appended_ < rows_in(own_pages_).size()) return;
    own_bytes_ += own_.emplace_back(spill_.append(open_page_)).size();
    open_page_.clear();
}

Range PartnerRows::place_of(Index page) const {
    return own_pages_.contains(page) ? own_[page - own_pages_.begin] : fetched_.at(page);
}

void PartnerRows::fetch(const Communicator& ranks, Range rows) {
    using Operation = Communicator::Operation;
    std::vector<Index> lacking;
    for (Index page = rows.begin / page_rows; !rows.empty() && page * page_rows < rows.end;
         ++page) {
        if (!own_pages_.contains(page) && !fetched_.contains(page)) lacking.push_back(page);
    }
    const Index most_lacking = ranks.combined(std::ssize(lacking), Operation::max);
    if (most_lacking == 0) return;
    const Index pages = ceil_div(rows_, page_rows);
    const Index step = 1 + memory_ / 4 / (1 + ranks.combined(own_bytes_, Operation::sum) / pages);

    for (Index first = 0; first < most_lacking; first += step) {
        // The owners rise with the pages, so the answers come in the order of the questions.
        std::vector<std::string> questions(ranks.size());
        for (Index k = first; k < std::min(first + step, std::ssize(lacking)); ++k)
            append_value(questions[lacking[k] * ranks.size() / pages], lacking[k]);
        const std::vector<Bytes> asked = exchange_runs(ranks, std::move(questions));
        std::vector<std::string> replies(ranks.size());
        ranks.agree([&] {
            for (int to = 0; to < ranks.size(); ++to) {
                for (std::string_view run = as_run(asked[to]); !run.empty();)
                    append_record(replies[to], spill_.read(place_of(take_value<Index>(run))));
            }
        });
        const std::vector<Bytes> answers = exchange_runs(ranks, std::move(replies));
        ranks.agree([&] {
            Index k = first;
            for (const Bytes& answer : answers) {
                for (std::string_view run = as_run(answer); !run.empty();)
                    fetched_[lacking[k++]] = spill_.append(take_record(run));
            }
        });
    }
}

std::vector<Array> PartnerRows::read(Range rows,
                                     std::span<const std::optional<Type>> wanted) const {
    std::vector<Array> columns(types_.size());
    for (std::size_t j = 0; j < columns.size(); ++j) {
        if (wanted[j]) columns[j] = missing_cells(*wanted[j], rows.size());
    }
    for (Index page = rows.begin / page_rows; page * page_rows < rows.end; ++page) {
        const std::string bytes = spill_.read(place_of(page));
        std::string_view run = bytes;
        for (Index row = page * page_rows; row < rows.end && !run.empty(); ++row) {
            std::string_view values = take_record(run);
            if (row < rows.begin || values.empty()) continue;
            for (std::size_t j = 0; j < columns.size(); ++j)
                take_cell(values, types_[j], wanted[j] ? &columns[j] : nullptr, row - rows.begin);
        }
    }
    return columns;
}

/// A rank may fetch as many pages again as it has made.
Index PartnerRows::cache_bytes(const Communicator& ranks) const {
    constexpr Index entry_bytes = 80;
    return ranks.combined(std::min(memory_, 2 * own_bytes_) + entry_bytes * own_pages_.size(),
                          Communicator::Operation::max);
}

}  // namespace shoal
