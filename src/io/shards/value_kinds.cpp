#include "io/shards/value_kinds.hpp"

#include <cmath>

#include "parallel/per_thread.hpp"
#include "shoal/core/text.hpp"
#include "shoal/table/table.hpp"

namespace shoal {
namespace {

constexpr Index first_rows = 256;

// What a column's cells have shown, as bits.
constexpr Index saw_value = 1;
constexpr Index saw_gap = 2;
constexpr Index saw_no_date = 4;
constexpr Index saw_no_boolean = 8;
constexpr Index saw_past_double = 16;
constexpr Index saw_plain_text = saw_no_date | saw_no_boolean;

Index findings_in(const Array& cells, bool are_numbers) {
    Index found = 0;
    for (const double number : cells.to_vector<double>())
        found |= std::isnan(number) ? saw_gap : saw_value;
    for (const std::string& text : cells.texts()) {
        found |= text.empty() ? saw_gap : saw_value;
        if (text.empty()) continue;
        if (are_numbers) {
            if (std::abs(parse_real(text).value_or(0)) >= 0x1p53) found |= saw_past_double;
            continue;
        }
        if ((found & saw_no_date) == 0 && !parse_iso_date(text)) found |= saw_no_date;
        if (!parse_boolean(text)) found |= saw_no_boolean;
    }
    return found;
}

/// Collective. Those of the text fields that could still be dates or Booleans after a few rows.
std::vector<Index> promising_texts(const Communicator& ranks, const Source& source,
                                   std::vector<Index> fields) {
    if (fields.empty()) return {};
    source.fetch_start(ranks, first_rows);
    return ranks.from_root([&] {
        const Range rows{0, std::min(source.layout().rows, first_rows)};
        std::erase_if(fields, [&](Index field) {
            // A fault in a column is an error only once the column is used.
            Index found = saw_plain_text;
            failure_of([&] {
                found = findings_in(source.read({.rows = rows, .single_fields = {&field, 1}})[0],
                                    false);
            });
            return (found & saw_plain_text) == saw_plain_text;
        });
        return fields;
    });
}

/// Collective.
std::vector<Index> findings_over(const Team& team, const Source& source, Index rows,
                                 const std::vector<Index>& fields) {
    const Partition cut = partition_for(team, rows, std::ssize(fields));
    source.fetch(team.communicator(), cut.my_rows());
    PerThread<std::vector<Index>> each(std::vector<Index>(fields.size()));
    team.communicator().agree_on(team.for_each(cut.my_blocks(), [&](Index block) {
        const auto columns = source.read({.rows = cut.rows_in(block), .single_fields = fields});
        for (std::size_t j = 0; j < fields.size(); ++j)
            each.mine()[j] |= findings_in(columns[j], source.layout().fields[fields[j]].numeric);
    }));
    std::vector<Index> found =
        std::move(each).total([](std::vector<Index>& all, const std::vector<Index>& more) {
            std::ranges::transform(all, more, all.begin(), std::bit_or());
        });
    team.communicator().combine(found, Communicator::Operation::bit_or);
    return found;
}

void apply_findings(Index found, Field& field) {
    if (field.numeric) {
        if ((found & saw_past_double) == 0 && field.type == Type::text) field.type = Type::f64;
        if ((found & saw_gap) == 0) field.type = field.whole_type;
    } else if ((found & (saw_value | saw_no_date)) == saw_value) {
        field.make_date();
    } else if ((found & (saw_value | saw_no_boolean)) == saw_value) {
        field.numeric = field.boolean = true;
    }
}

}  // namespace

void respell_dates(std::span<std::string> texts) {
    for (std::string& text : texts) {
        if (const auto date = WrittenDate::parse(text)) text = date->iso_text({});
    }
}

std::map<Index, Field> fields_by_values(const Team& team, const Source& source,
                                        const SourceOptions& options, bool finds_kinds) {
    const std::vector<Field>& fields = source.layout().fields;
    const std::set<std::string> verbatim = options.verbatim_names();
    const std::set<std::string> wanted(options.wanted.begin(), options.wanted.end());
    std::vector<Index> texts;
    std::vector<Index> open;
    for (Index j = 0; j < std::ssize(fields); ++j) {
        const Field& field = fields[j];
        const bool is_open =
            field.role == Field::Role::side || (field.role == Field::Role::value && finds_kinds);
        if (!field.numeric && is_open && !verbatim.contains(field.name)) texts.push_back(j);
        if (field.whole_type != Type::text && wanted.contains(field.name) && !options.only_start)
            open.push_back(j);
    }
    std::ranges::copy(promising_texts(team.communicator(), source, texts),
                      std::back_inserter(open));
    if (open.empty()) return {};

    const Index rows = source.layout().rows;
    const std::vector<Index> found =
        findings_over(team, source, options.only_start ? std::min(rows, first_rows) : rows, open);
    std::map<Index, Field> refined;
    for (std::size_t k = 0; k < open.size(); ++k)
        apply_findings(found[k], refined[open[k]] = fields[open[k]]);
    return refined;
}

}  // namespace shoal
