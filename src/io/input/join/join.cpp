#include "io/input/join/join.hpp"

#include <fmt/format.h>

#include <atomic>

#include "io/input/join/hash_join.hpp"
#include "io/input/join/join_keys.hpp"
#include "io/input/join/joined_source.hpp"
#include "io/input/join/partner_rows.hpp"
#include "shoal/core/text.hpp"
#include "shoal/table/table.hpp"

namespace shoal {
namespace {

/// The share of a rank's memory that holds joined values. The rest of them go to a temporary file.
constexpr Index partner_memory_divisor = 8;

/// An estimate of what a row's fields take in a record.
Index record_bytes(const SourceLayout& layout, std::span<const Index> fields) {
    Index bytes = 16;
    for (const Index number : fields) {
        const Field& field = layout.fields[number];
        bytes += field.type != Type::text ? bytes_of(field.type)
                                          : 4 + std::clamp<Index>(field.text_width, 32, 1024);
    }
    return bytes;
}

bool has_integer_past_double(const Array& cells) {
    if (cells.type() != Type::i64 && cells.type() != Type::u64) return false;
    return std::ranges::any_of(cells.to_vector<double>(),
                               [](double value) { return std::abs(value) >= 0x1p53; });
}

/// The second table as a side of the join. It notes what it sees on the way.
class RightTable {
public:
    /// The last of the fields is the key.
    RightTable(const Team& team, const Source& source, std::vector<Index> fields,
               const JoinKeys& keys)
        : source_(source),
          fields_(std::move(fields)),
          keys_(keys),
          cut_(partition_for(team, source.layout().rows, std::ssize(fields_))),
          is_past_double_(fields_.size() - 1) {}

    JoinSide side() {
        return {cut_.my_blocks(), cut_.block_rows() * record_bytes(source_.layout(), fields_),
                [this](Index block) { return records_of(cut_.rows_in(block)); }};
    }

    /// Collective. For each field but the key, 1 if a double cannot hold all its integers.
    std::vector<Index> past_double(const Communicator& ranks) const {
        std::vector<Index> flags(is_past_double_.begin(), is_past_double_.end());
        ranks.combine(flags, Communicator::Operation::max);
        return flags;
    }

private:
    std::string records_of(Range rows) {
        const std::vector<Array> cells = source_.read({.rows = rows, .single_fields = fields_});
        const std::span<const Array> columns = std::span(cells).first(cells.size() - 1);
        for (std::size_t j = 0; j < columns.size(); ++j) {
            if (has_integer_past_double(columns[j])) is_past_double_[j] = 1;
        }
        const std::string all_keys = keys_.records_of(cells.back(), rows);
        std::string_view keys = all_keys;
        std::string run;
        std::string values;
        for (Index i = 0; i < rows.size(); ++i) {
            const std::string_view key = take_record(keys);
            if (key.empty()) continue;
            values.clear();
            append_partner(values, columns, i);
            append_right_record(run, rows.begin + i, key, values);
        }
        return run;
    }

    const Source& source_;
    std::vector<Index> fields_;
    const JoinKeys& keys_;
    Partition cut_;
    std::vector<std::atomic<Index>> is_past_double_;
};

/// The keys of this rank's pages of the first table.
JoinSide left_side(const Source& source, Index key, const JoinKeys& keys, Range rows) {
    constexpr Index block_rows = 1024;
    return {{0, ceil_div(rows.size(), block_rows)},
            block_rows * record_bytes(source.layout(), {&key, 1}),
            [&source, &keys, key, rows](Index block) {
                const Index first = rows.begin + block * block_rows;
                const Range own{first, std::min(first + block_rows, rows.end)};
                return keys.records_of(
                    source.read({.rows = own, .single_fields = {&key, 1}}).front(), own);
            }};
}

/// `used` has the fields of the joined table that `partners` holds, in rising order.
JoinedSource::ReadAdded reader_of(std::shared_ptr<const PartnerRows> partners,
                                  std::vector<Index> used) {
    return [partners = std::move(partners), used = std::move(used)](
               const SourceLayout& layout, Range rows, std::span<const Index> fields) {
        std::vector<std::optional<Type>> wanted(used.size());
        for (const Index field : fields)
            wanted.at(std::ranges::find(used, field) - used.begin()) = layout.fields[field].type;
        std::vector<Array> columns = partners->read(rows, wanted);
        std::vector<Array> answer;
        for (std::size_t j = 0; j < used.size(); ++j) {
            if (wanted[j]) answer.push_back(std::move(columns[j]));
        }
        return answer;
    };
}

}  // namespace

Index Join::find_key(const FieldNames& names, const std::string& name) {
    const std::vector<Field>& fields = names.layout().fields;
    const auto label = std::ranges::find(fields, Field::Role::label, &Field::role);
    if (names.has(name)) return names.find_one(name, "--on");
    if (name == "id" && label != fields.end()) return label - fields.begin();
    if (name.find(',') != std::string::npos)
        throw input_error("--on takes one column, and not " + name);
    return names.find_one(name, "--on");
}

std::vector<std::string> Join::key_names(const std::string& on) {
    const std::vector<std::string> names = split(on, '=');
    return names.size() == 2 ? names : std::vector{on, on};
}

Join::Join(Team& team, std::shared_ptr<const Source> left, const DataOptions& options,
           ColumnRequests requests)
    : team_(team),
      left_(std::move(left)),
      missing_(options.format.na),
      memory_(options.format.memory) {
    const FieldNames left_names(left_->layout());
    const std::vector<std::string> keys = key_names(options.on);
    left_key_ = find_key(left_names, keys[0]);

    // The options of the format describe the first table. The second one must show its own.
    const DatasetName name = parse_dataset_name(options.join).value_or(DatasetName{options.join});
    right_files_ = find_files(team.communicator(), {name.file}, &warnings_);
    std::erase_if(requests.wanted,
                  [&](const std::string& wanted) { return left_names.has(wanted); });
    requests.wanted.push_back(keys[1]);
    right_ = open_source(team, right_files_,
                         {.dataset = name.dataset,
                          .na = options.format.na,
                          .only_sample = options.format.only_sample,
                          .date_order = options.format.date_order,
                          .memory = memory_ / 2},
                         std::move(requests));
    const SourceLayout& right = right_->layout();
    right_key_ = find_key(FieldNames(right), keys[1]);
    for (Index field = 0; field < std::ssize(right.fields); ++field) {
        if (field != right_key_ && right.fields[field].role != Field::Role::label)
            added_.push_back(field);
    }
}

SourceLayout Join::joined_layout() const {
    SourceLayout layout = left_->layout();
    const SourceLayout& right = right_->layout();
    const auto add = [](std::vector<std::string>& list, const std::vector<std::string>& more) {
        list.insert(list.end(), more.begin(), more.end());
    };
    for (const std::string& note : right.notes) layout.notes.push_back("--join: " + note);
    add(layout.warnings, warnings_);
    add(layout.warnings, right.warnings);
    add(layout.linked_files, right_files_);
    add(layout.linked_files, right.linked_files);
    add(layout.growing_files, right.growing_files);

    std::set<std::string> taken(layout.others.begin(), layout.others.end());
    for (const Field& field : layout.fields) taken.insert({field.name, field.bundle.str()});
    std::vector<std::string> renamed;
    for (const Index number : added_) {
        Field& field = layout.fields.emplace_back(right.fields[number]);
        if (field.role == Field::Role::value) field.role = Field::Role::joined;
        field.cache_bytes = 0;
        if (!field.bundle.empty() && taken.contains(field.bundle)) field.bundle = {};
        if (taken.contains(field.name)) renamed.push_back(field.name);
        while (!taken.insert(field.name).second) field.name += "_joined";
    }
    if (!renamed.empty())
        layout.warnings.push_back(
            fmt::format("both tables have {}. Those of {} get _joined after their names",
                        listed(renamed, 8), right.name));
    return layout;
}

std::shared_ptr<const Source> Join::outline() const {
    SourceLayout layout = joined_layout();
    const SourceLayout& right = right_->layout();
    layout.readable_rows = std::min(layout.readable_rows.value_or(layout.rows),
                                    right.readable_rows.value_or(right.rows));
    const auto by_place =
        [right = right_, added = added_, first = std::ssize(left_->layout().fields)](
            const SourceLayout& /*layout*/, Range rows, std::span<const Index> fields) {
            std::vector<Index> own;
            for (const Index field : fields) own.push_back(added[field - first]);
            return right->read({.rows = rows, .single_fields = own});
        };
    const Index share = ceil_div(layout.rows, team_.communicator().size());
    const Index bytes =
        std::min(memory_ / partner_memory_divisor, 2 * share * record_bytes(right, added_));
    return std::make_shared<JoinedSource>(
        std::move(layout), left_, by_place, [](const Communicator&, Range) {}, bytes);
}

std::shared_ptr<const Source> Join::run(std::span<const Index> fields, bool needs_partners) const {
    const Communicator& ranks = team_.communicator();
    const SourceLayout& left = left_->layout();
    const SourceLayout& right = right_->layout();
    std::vector<Index> used;
    std::vector<Index> right_fields;
    std::vector<Type> types;
    for (const Index field : fields) {
        if (field < std::ssize(left.fields)) continue;
        used.push_back(field);
        right_fields.push_back(added_[field - std::ssize(left.fields)]);
        types.push_back(right.fields[right_fields.back()].type);
    }
    right_fields.push_back(right_key_);

    const JoinKeys left_keys(*left_, left_key_, right.fields[right_key_], missing_);
    const JoinKeys right_keys(*right_, right_key_, left.fields[left_key_], missing_);
    RightTable right_table(team_, *right_, right_fields, right_keys);
    const auto partners =
        std::make_shared<PartnerRows>(ranks, left.rows, types, memory_ / partner_memory_divisor);
    const Range mine = partners->rows_in(partners->own_pages());
    left_->fetch(ranks, mine);
    Index lonely = 0;
    const JoinOutcome outcome =
        hash_join(team_, left_side(*left_, left_key_, left_keys, mine), right_table.side(), memory_,
                  [&](std::string_view values) {
                      lonely += values.empty() ? 1 : 0;
                      partners->append(values);
                  });
    if (outcome.repeat) {
        throw input_error(ranks.from_root([&] {
            const auto [first, second] = *outcome.repeat;
            return fmt::format(
                "--join: the key {} is in {} and again in {}, so a row would have two partners",
                right_keys.text_at(second), right_->place(first), right_->place(second));
        }));
    }

    SourceLayout layout = joined_layout();
    lonely = ranks.combined(lonely, Communicator::Operation::sum);
    const std::string count = fmt::format("joined {} on {}: {} found a partner, and {} found none",
                                          right.name, left.fields[left_key_].name,
                                          counted(left.rows - lonely, "row"), format_count(lonely));
    if (lonely == left.rows && needs_partners) {
        throw input_error(ranks.from_root([&] {
            return fmt::format("{}. The first key of {} is '{}', and that of {} is '{}'", count,
                               left.name, left_keys.text_at(0), right.name, right_keys.text_at(0));
        }));
    }
    (lonely == left.rows ? layout.warnings : layout.notes).push_back(count);
    if (const Index bytes = ranks.combined(outcome.bytes_on_disk + partners->bytes_on_disk(),
                                           Communicator::Operation::max);
        bytes > 0)
        layout.notes.push_back(
            fmt::format("the join does not fit in memory, and a rank wrote {} to "
                        "temporary files",
                        format_size(bytes)));

    const std::vector<Index> past_double = right_table.past_double(ranks);
    for (std::size_t j = 0; j < used.size() && lonely > 0; ++j) {
        Field& field = layout.fields[used[j]];
        field.allow_gaps();
        if (types[j] != Type::text && field.type == Type::text && past_double[j] == 0)
            field.type = Type::f64;
    }
    return std::make_shared<JoinedSource>(
        std::move(layout), left_, reader_of(partners, used),
        [partners](const Communicator& all, Range rows) { partners->fetch(all, rows); },
        partners->cache_bytes(ranks));
}

}  // namespace shoal
