#include "workflow/label_counter.hpp"

#include <fmt/format.h>

#include <cmath>

#include "core/unicode.hpp"
#include "io/input/levels.hpp"
#include "learn/agreement.hpp"
#include "learn/memory_plan.hpp"
#include "shoal/core/text.hpp"
#include "shoal/learn/row_sample.hpp"

namespace shoal::workflow {
namespace {

/// The table has been opened with this target, so the source has it in some spelling.
Index field_of_target(const SourceLayout& layout, const std::string& name) {
    const std::vector<Field>& fields = layout.fields;
    auto found = std::ranges::find(fields, name, &Field::name);
    if (found == fields.end())
        found = std::ranges::find_if(fields, [&](const Field& field) {
            return composed(field.name) == composed(name) || field.bundle == name;
        });
    if (found == fields.end())
        throw input_error(fmt::format("--target: {} has no column '{}'", layout.name, name));
    return found - fields.begin();
}

std::vector<std::string> marks_of_missing(const Input& input, const DataOptions& options) {
    std::vector<std::string> marks = input.table->schema().origin.missing_values;
    marks.insert(marks.end(), options.format.na.begin(), options.format.na.end());
    return marks;
}

bool is_declared_category(const DataOptions& options) {
    return options.task == DataOptions::Task::classification ||
           std::ranges::any_of(options.categorical, [&](const std::string& entry) {
               return entry == options.target ||
                      std::ranges::count(split(entry, ','), options.target) > 0;
           });
}

bool is_fraction(const std::string& text) {
    const double number = parse_real(text).value_or(0);
    return number != std::floor(number);
}

}  // namespace

LabelCounter::LabelCounter(const Input& input, const DataOptions& options, Index memory)
    : source_(input.source),
      field_(field_of_target(source_->layout(), options.target)),
      missing_(marks_of_missing(input, options)),
      may_be_quantity_(is_real(column().type) && !is_declared_category(options)),
      memory_(memory),
      first_block_(input.table->partition().my_blocks().begin),
      is_counted_(input.table->partition().my_blocks().size()) {}

RowMap LabelCounter::watching(RowMap map) {
    const Index at =
        std::ranges::find(map.outputs, "cluster", &RowOutput::name) - map.outputs.begin();
    clusters_ = map.outputs.at(at).groups;
    label_limit_ = std::min(most_labels, most_cells / clusters_);
    return followed_by(std::move(map), [this, at](const Block& block, const RowOutputs& out) {
        if (has_given_up_ || std::exchange(is_counted_[block.number - first_block_], 1) != 0)
            return;
        count(block, out.get<std::int32_t>(at));
    });
}

Vector LabelCounter::read_codes(Range rows, std::span<const std::uint8_t> wanted,
                                const std::function<double(const std::string&)>& code_of) const {
    std::vector<Array> cells = source_->read({.rows = rows, .single_fields = {&field_, 1}});
    return cells_as_codes({std::move(cells.front()), &missing_.of(column())}, wanted, code_of);
}

void LabelCounter::count(const Block& block, const std::int32_t* clusters) {
    const Range rows{block.first_row, block.global_row(block.rows() - 1) + 1};
    std::vector<std::uint8_t> wanted(rows.size());
    for (Index i = 0; i < block.rows(); ++i)
        wanted[block.global_row(i) - rows.begin] = block.weight(i) > 0 && clusters[i] >= 0 ? 1 : 0;
    // The block numbers its own labels first, so that the lock is not held for reading.
    std::unordered_map<std::string, Index> own;
    const Vector codes = read_codes(rows, wanted, [&](const std::string& label) {
        return static_cast<double>(own.try_emplace(label, std::ssize(own)).first->second);
    });

    const std::lock_guard lock(mutex_);
    std::vector<Index> numbers(own.size());
    for (const auto& [label, code] : own) {
        numbers[code] = numbers_.try_emplace(label, std::ssize(numbers_)).first->second;
        has_fraction_ = has_fraction_ || (may_be_quantity_ && is_fraction(label));
    }
    has_given_up_ = has_fraction_ || std::ssize(numbers_) > label_limit_;
    for (Index i = 0; i < block.rows(); ++i) {
        const double code = codes[block.global_row(i) - rows.begin];
        if (!std::isnan(code))
            ++counts_[numbers[static_cast<Index>(code)] * clusters_ + clusters[i]];
    }
    constexpr Index bytes_of_entry = 48;
    require_room(bytes_of_entry * std::ssize(counts_));
}

void LabelCounter::require_room(Index bytes) const {
    if (bytes <= memory_) return;
    throw lack_of_memory(
        fmt::format("the table of {} by the labels of {} needs more than the {} that a rank has. "
                    "Raise --memory, or give that column to --carry and not to --target",
                    counted(clusters_, "cluster"), column().name, format_size(memory_)));
}

Index LabelCounter::place_of(const std::string& label) const {
    auto found = places_.find(label);
    if (found == places_.end()) found = places_.find(plainly_spelled(label));
    return found == places_.end() ? -1 : found->second;
}

Record LabelCounter::finish(const Table& table, Log& log) {
    const Communicator& ranks = table.communicator();
    TextCounts all(label_limit_);
    for (const auto& [label, number] : numbers_) all.add(label);
    ranks.fold(all, [](TextCounts& sum, const TextCounts& more) { sum.add(more); });
    const auto skip = [&](const std::string& fault) {
        log.warn(fmt::format("the clusters are not compared with the target {}, which has {}",
                             column().name, fault));
        return Record();
    };
    if (ranks.combined(has_fraction_ ? 1 : 0, Communicator::Operation::max) > 0)
        return skip("fractions. If they are labels, give --task classification");
    if (all.overflowed())
        return skip(fmt::format("more than {}", counted(label_limit_, "distinct value")));
    if (all.counts().empty()) return skip("no value in any of their rows");

    labels_ = sorted_levels(all);
    Contingency contingency{column().name, labels_};
    const Index labels = std::ssize(contingency.labels);
    constexpr Index copies = 6;  // as counts, in the metrics of a fit and of a cv, and in a message
    require_room(copies * clusters_ * labels * Index{sizeof(Index)});
    for (Index place = 0; place < labels; ++place)
        places_.emplace(contingency.labels[place], place);
    for (Index place = 0; place < labels; ++place)
        places_.emplace(plainly_spelled(contingency.labels[place]), place);

    std::vector<Index> place_of_number(numbers_.size());
    for (const auto& [label, number] : numbers_) place_of_number[number] = place_of(label);
    contingency.counts.resize(clusters_ * labels);
    for (const auto& [cell, count] : std::exchange(counts_, {}))
        contingency.counts[cell % clusters_ * labels + place_of_number[cell / clusters_]] += count;
    ranks.combine(contingency.counts, Communicator::Operation::sum);
    return contingency.as_metrics();
}

void LabelCounter::label_sample(const Table& table, Record& sample) const {
    if (places_.empty()) return;
    const Communicator& ranks = table.communicator();
    const std::vector<Index> rows = sampled_rows(ranks, sample);
    const Range mine = table.partition().my_rows();
    std::vector<Index> places(rows.size(), -1);
    ranks.agree([&] {
        for (std::size_t i = 0; i < rows.size(); ++i) {
            if (rows[i] < mine.begin || rows[i] >= mine.end) continue;
            const double place = read_codes({rows[i], rows[i] + 1}, std::array<std::uint8_t, 1>{1},
                                            [&](const std::string& label) {
                                                return static_cast<double>(place_of(label));
                                            })
                                     .front();
            if (!std::isnan(place)) places[i] = static_cast<Index>(place);
        }
    });
    ranks.combine(places, Communicator::Operation::max);
    KnownLabel label{column().name, labels_, {places.begin(), places.end()}};
    std::ranges::replace(label.codes, -1.0, NAN);
    if (sample.contains("rows")) sample.set("label", label);
}

std::vector<Index> sampled_rows(const Communicator& ranks, const Record& sample) {
    return ranks.from_root([&] {
        return sample.contains("rows") ? sample.get<std::vector<Index>>("rows")
                                       : std::vector<Index>();
    });
}

}  // namespace shoal::workflow
