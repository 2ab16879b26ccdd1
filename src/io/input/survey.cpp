#include "io/input/survey.hpp"

#include <fmt/format.h>

#include <cmath>
#include <unordered_set>

#include "parallel/per_thread.hpp"
#include "shoal/core/text.hpp"

namespace shoal {
namespace {

constexpr Index most_sampled_blocks = 64;

struct Tallies {
    enum Count : std::uint8_t { filtered, without_target, incomplete, weightless, first_gap };

    std::vector<TextCounts> texts;  // the categories, the keys and the target
    std::vector<Index> counts;
    std::vector<Index> matches;
};

/// The memory plan comes after the survey, which must not overrun the memory before that.
void require_room_for_levels(const std::vector<TextCounts>& texts, Index threads, Index memory) {
    Index bytes = 0;
    for (const TextCounts& counts : texts) bytes += threads * counts.bytes();
    if (bytes <= memory) return;
    throw input_error(fmt::format(
        "the levels of the categories alone need more than the {} that a rank has. Raise "
        "--memory, or give columns of identifiers to --carry or --drop",
        format_size(memory)));
}

class Surveyor {
public:
    Surveyor(const RowReader& reader, Precision precision, const DataOptions& options,
             const DataUse& use)
        : reader_(reader),
          precision_(precision),
          missing_(options.missing),
          is_training_(use.model == nullptr),
          ignores_weightless_(use.ignores_weightless) {}

    bool looks_for_gaps() const { return missing_ != DataOptions::Missing::error; }

    void add(Range rows, Tallies& tallies) const {
        const Scratch<std::byte> matrix(
            looks_for_gaps() ? 1 + rows.size() * reader_.number_count() * bytes_of(precision_) : 0);
        RawRows raw = reader_.read(rows, precision_, looks_for_gaps() ? matrix.data() : nullptr);
        raw.kept.resize(rows.size(), 1);
        tallies.counts[Tallies::filtered] += std::ranges::count(raw.kept, 0);
        for (std::size_t t = 0; t < raw.found.size(); ++t) tallies.matches[t] += raw.found[t];
        for (std::size_t i = 0; i < raw.weights.size(); ++i) {
            if (raw.kept[i] == 0 || raw.weights[i] != 0) continue;
            ++tallies.counts[Tallies::weightless];
            if (ignores_weightless_) raw.kept[i] = 0;
        }
        if (reader_.selection().target && is_training_) add_target(raw, tallies);

        for (std::size_t k = 0; k < raw.keys.size(); ++k)
            note_levels(raw.keys[k], raw.kept, tallies.texts[raw.categories.size() + k]);

        std::vector<std::uint8_t> incomplete(rows.size());
        Index number = 0;
        Index category = 0;
        for (const Selection::Feature& feature : reader_.selection().features) {
            Index& gaps = tallies.counts[Tallies::first_gap + number + category];
            if (!feature.is_category && !looks_for_gaps()) {
                ++number;
                continue;
            }
            const Vector codes =
                feature.is_category
                    ? note_levels(raw.categories[category], raw.kept, tallies.texts[category])
                    : Vector();
            for (Index i = 0; i < rows.size(); ++i) {
                if (raw.kept[i] == 0 ||
                    !std::isnan(feature.is_category ? codes[i] : raw.numbers(i, number)))
                    continue;
                ++gaps;
                incomplete[i] = 1;
            }
            ++(feature.is_category ? category : number);
        }
        if (missing_ != DataOptions::Missing::drop) return;
        for (std::size_t i = 0; i < raw.weights.size(); ++i) {
            if (raw.kept[i] != 0 && std::isnan(raw.weights[i])) incomplete[i] = 1;
        }
        tallies.counts[Tallies::incomplete] += std::ranges::count(incomplete, 1);
    }

private:
    static Vector note_levels(const MarkedCells& column, std::span<const std::uint8_t> rows,
                              TextCounts& levels) {
        return cells_as_codes(column, rows, [&](const std::string& text) {
            levels.add(text);
            return 0.0;
        });
    }

    static void add_target(RawRows& raw, Tallies& tallies) {
        TextCounts& values = tallies.texts.back();
        const bool is_quantity = values.overflowed() && raw.target.cells.type() != Type::text;
        const Vector codes =
            is_quantity ? cells_as_numbers(raw.target) : note_levels(raw.target, raw.kept, values);
        for (std::size_t i = 0; i < codes.size(); ++i) {
            if (raw.kept[i] == 0 || !std::isnan(codes[i])) continue;
            raw.kept[i] = 0;
            ++tallies.counts[Tallies::without_target];
        }
    }

    const RowReader& reader_;
    Precision precision_;
    DataOptions::Missing missing_;
    bool is_training_;
    bool ignores_weightless_;
};

}  // namespace

Survey survey_rows(const Team& team, const RowReader& reader, Precision precision,
                   const DataOptions& options, const DataUse& use) {
    const Selection& selection = reader.selection();
    const Index p = std::ssize(selection.features);
    const Index categories = p - reader.number_count();
    const bool surely_classes =
        selection.categorical_target ||
        (selection.target && !reader.source().layout().fields[*selection.target].numeric);
    Tallies tallies{std::vector(categories + selection.keys.size(), TextCounts(most_levels)),
                    std::vector<Index>(Tallies::first_gap + p),
                    std::vector<Index>(selection.warnings_of_sought_texts().size())};
    tallies.texts.emplace_back(surely_classes ? most_levels : most_implied_classes);

    bool is_sample = reader.source().layout().readable_rows.has_value();
    const Surveyor surveyor(reader, precision, options, use);
    const bool reads = surveyor.looks_for_gaps() || !selection.conditions.empty() ||
                       (tallies.texts.size() > 1 && !use.refuses_new_levels) ||
                       (use.model == nullptr &&
                        (tallies.texts.size() > 1 || selection.target || selection.weights));
    if (reads) {
        const Partition cut = partition_for(team, reader.source().layout().rows, p);
        reader.source().fetch(team.communicator(), cut.my_rows());
        PerThread<Tallies> all(tallies);
        const Index readable = reader.source().layout().readable_rows.value_or(cut.rows());
        const Index stride = options.format.only_sample
                                 ? ceil_div(readable, most_sampled_blocks * cut.block_rows())
                                 : 1;
        is_sample = is_sample || stride > 1;
        const Range mine = cut.my_blocks();
        team.communicator().agree_on(team.for_each(
            {ceil_div(mine.begin, stride), ceil_div(mine.end, stride)}, [&](Index step) {
                const Range rows = cut.rows_in(step * stride);
                if (rows.begin < readable)
                    surveyor.add({rows.begin, std::min(rows.end, readable)}, all.mine());
                if (!options.format.only_sample)
                    require_room_for_levels(all.mine().texts, team.threads(),
                                            options.format.memory);
            }));
        tallies = std::move(all).total([](Tallies& sum, const Tallies& more) {
            add_each(sum.texts, more.texts);
            add_counts(sum.counts, more.counts);
            add_counts(sum.matches, more.matches);
        });
        team.communicator().fold(tallies.texts, add_each);
        team.communicator().combine(tallies.counts, Communicator::Operation::sum);
        team.communicator().combine(tallies.matches, Communicator::Operation::sum);
    }
    if (is_sample) std::fill_n(tallies.counts.begin(), Tallies::first_gap, 0);
    return {{tallies.texts.begin(), tallies.texts.begin() + categories},
            {tallies.texts.begin() + categories, tallies.texts.end() - 1},
            tallies.texts.back(),
            {tallies.counts.begin() + Tallies::first_gap, tallies.counts.end()},
            tallies.matches,
            tallies.counts[Tallies::filtered],
            tallies.counts[Tallies::without_target],
            tallies.counts[Tallies::incomplete],
            reads && !is_sample ? std::optional(tallies.counts[Tallies::weightless]) : std::nullopt,
            is_sample};
}

Index Survey::level_bytes(Index rows) const {
    Index total = 0;
    const auto add = [&](const TextCounts& column) {
        const auto found = static_cast<double>(column.counts().size());
        double seen = 0;
        double single = 0;
        double letters = 0;
        for (const auto& [text, count] : column.counts()) {
            seen += static_cast<double>(count);
            single += count == 1 ? 1 : 0;
            letters += static_cast<double>(text.size());
        }
        // The rows that a sample has not seen bring new levels at most as often as its own did.
        const double unseen =
            is_sample && seen > 0 ? single / seen * (static_cast<double>(rows) - seen) : 0;
        const double count =
            column.overflowed() ? 0 : std::min<double>(found + unseen, most_levels);
        // A level is in the survey, a few schemas, the table of codes and the result.
        total += static_cast<Index>(count * (320 + 8 * letters / std::max(found, 1.0)));
    };
    std::ranges::for_each(levels, add);
    std::ranges::for_each(key_levels, add);
    add(target_values);
    return total;
}

std::vector<std::string> likely_identifiers(const Communicator& communicator, const Source& source,
                                            const Selection& selection) {
    constexpr Index fewest_rows = 30;
    constexpr std::size_t most_suspects = 256;
    const SourceLayout& layout = source.layout();
    std::vector<Index> suspects;
    for (const Selection::Feature& feature : selection.features) {
        const Field& field = layout.fields[feature.field];
        const bool is_wide_integer = !is_real(field.type) && bytes_of(field.type) > 1;
        if (field.type == Type::text ? !field.date || feature.is_category : is_wide_integer)
            suspects.push_back(feature.field);
    }
    suspects.resize(std::min(suspects.size(), most_suspects));
    if (suspects.empty() || layout.rows < fewest_rows) return {};

    const Index rows = std::min<Index>(layout.readable_rows.value_or(layout.rows), 4096);
    source.fetch_start(communicator, rows);
    return communicator.from_root([&] {
        // Hashes, and a few rows at a time, since the texts may be long.
        constexpr Index step = 256;
        std::vector<std::vector<std::size_t>> hashes(suspects.size());
        for (Index first = 0; first < rows; first += step) {
            const std::vector<Array> columns = source.read(
                {.rows = {first, std::min(rows, first + step)}, .single_fields = suspects});
            for (std::size_t j = 0; j < suspects.size(); ++j) {
                for (Index i = 0; i < columns[j].size(); ++i)
                    hashes[j].push_back(std::hash<std::string>()(columns[j].text_at(i)));
            }
        }
        std::vector<std::string> names;
        for (std::size_t j = 0; j < suspects.size(); ++j) {
            const std::unordered_set<std::size_t> distinct(hashes[j].begin(), hashes[j].end());
            if (100 * std::ssize(distinct) >= 97 * rows)
                names.push_back(layout.fields[suspects[j]].name);
        }
        return names;
    });
}

}  // namespace shoal
