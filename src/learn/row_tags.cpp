#include "learn/row_tags.hpp"

#include <cmath>
#include <map>

#include "io/source/source.hpp"
#include "shoal/core/text.hpp"
#include "shoal/table/grid.hpp"

namespace shoal {
namespace {

/// The field's text in each of all ranks' rows. Nothing, if some cannot be read.
std::optional<std::vector<std::string>> texts_in_rows(const Input& input, Index field,
                                                      const std::vector<Index>& rows) {
    constexpr Index longest_run = 256;
    constexpr std::size_t longest_label = 200;
    const Communicator& ranks = input.table->communicator();
    input.source->fetch(ranks, input.table->partition().my_rows());
    std::vector<std::string> texts;
    const auto failure = failure_of([&] {
        for (std::size_t begin = 0, end = 0; begin < rows.size(); begin = end) {
            while (end < rows.size() && rows[end] < rows[begin] + longest_run) ++end;
            const std::vector<Array> run = input.source->read(
                {.rows = {rows[begin], rows[end - 1] + 1}, .single_fields = {&field, 1}});
            for (std::size_t i = begin; i < end; ++i)
                texts.push_back(run[0].text_at(rows[i] - rows[begin]).substr(0, longest_label));
        }
    });
    if (ranks.combined(Index{failure ? 1 : 0}, Communicator::Operation::max) > 0)
        return std::nullopt;
    return ranks.gather_lists(std::move(texts));
}

std::optional<Index> field_of_dates(const Input& input) {
    const SourceLayout& layout = input.source->layout();
    std::optional<Index> best;
    const auto rank_of = [&](Index j) {
        if (layout.grid && layout.fields[j].name == layout.grid->time) return 3;
        if (layout.fields[j].role == Field::Role::label) return 2;
        return std::ranges::count(input.carried, j) > 0 ? 1 : 0;
    };
    for (Index j = 0; j < std::ssize(layout.fields); ++j) {
        if (layout.fields[j].date && (!best || rank_of(j) > rank_of(*best))) best = j;
    }
    return best;
}

std::vector<Index> candidate_labels(const Input& input) {
    constexpr std::size_t most_candidates = 4;
    const std::vector<Field>& fields = input.source->layout().fields;
    std::vector<Index> candidates = input.carried;
    const auto target = std::ranges::find(fields, input.target, &Field::name);
    if (!input.target.empty() && target != fields.end())
        candidates.insert(candidates.begin(), target - fields.begin());
    std::erase_if(candidates,
                  [&](Index j) { return fields[j].date || fields[j].role == Field::Role::label; });
    candidates.resize(std::min(candidates.size(), most_candidates));
    return candidates;
}

/// Nothing for identifiers, measurements and constants. Numbers count as a target's do.
std::optional<KnownLabel> as_label(const Field& field, const std::vector<std::string>& texts) {
    const std::size_t most_levels = field.numeric ? 20 : 100;
    std::map<std::string, double> codes;
    for (const std::string& text : texts) {
        const double number = field.numeric ? number_in(text).value_or(NAN) : 0;
        if (text.empty() || std::isnan(number)) continue;
        codes.emplace(text, 0);
        if (number != std::floor(number) || codes.size() > most_levels) return std::nullopt;
    }
    if (codes.size() < 2 || 2 * codes.size() > texts.size()) return std::nullopt;
    KnownLabel label{field.name};
    for (const auto& entry : codes) label.levels.push_back(entry.first);
    std::ranges::sort(label.levels, in_natural_order);
    for (std::size_t i = 0; i < label.levels.size(); ++i)
        codes[label.levels[i]] = static_cast<double>(i);
    for (const std::string& text : texts)
        label.codes.push_back(codes.contains(text) ? codes[text] : NAN);
    return label;
}

}  // namespace

std::optional<Timeline> dates_of_rows(const Input& input, const std::vector<Index>& rows) {
    const std::optional<Index> field = field_of_dates(input);
    const auto texts = field ? texts_in_rows(input, *field, rows) : std::nullopt;
    if (!texts) return std::nullopt;
    Timeline timeline{input.source->layout().fields[*field].name};
    for (const std::string& text : *texts) timeline.days.push_back(number_in(text).value_or(NAN));
    return timeline;
}

std::optional<KnownLabel> label_of_rows(const Input& input, const std::vector<Index>& rows) {
    for (const Index field : candidate_labels(input)) {
        const auto texts = texts_in_rows(input, field, rows);
        if (!texts) continue;
        if (auto label = as_label(input.source->layout().fields[field], *texts)) return label;
    }
    return std::nullopt;
}

}  // namespace shoal
