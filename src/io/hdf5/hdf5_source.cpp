#include <fmt/format.h>

#include <algorithm>

#include "core/text.hpp"
#include "io/hdf5/forms.hpp"

namespace shoal::h5 {
namespace {

/// Opens files as they are needed, and keeps the latest few open.
class OpenShards {
public:
    OpenShards(std::vector<std::string> files, SourceOptions options, Index threads)
        : files_(std::move(files)), options_(std::move(options)), threads_(threads) {}

    Index count() const { return std::ssize(files_); }
    Index most_open() const { return 2 * threads_; }
    const std::string& table() const { return options_.dataset; }
    std::string name_of(Index number) const { return files_[number] + ':' + table(); }

    std::shared_ptr<const Shard> at(Index number) {
        if (auto shard = find(number)) return shard;
        const auto held = lock();
        if (auto shard = find(number)) return shard;  // another thread was opening it
        std::shared_ptr<const Shard> shard = open_shard(files_[number], options_, threads_);
        const std::lock_guard guard(mutex_);
        if (std::ssize(open_) == most_open()) open_.erase(open_.begin());
        open_.emplace_back(number, shard);
        return shard;
    }

private:
    using Entry = std::pair<Index, std::shared_ptr<const Shard>>;

    std::shared_ptr<const Shard> find(Index number) {
        const std::lock_guard guard(mutex_);
        const auto found = std::ranges::find(open_, number, &Entry::first);
        if (found == open_.end()) return nullptr;
        std::rotate(found, found + 1, open_.end());
        return open_.back().second;
    }

    std::vector<std::string> files_;
    SourceOptions options_;
    Index threads_;
    std::mutex mutex_;
    std::vector<Entry> open_;  // the latest in use last
};

class Hdf5Source final : public Source {
public:
    Hdf5Source(SourceLayout layout, std::unique_ptr<OpenShards> shards, std::vector<Index> starts,
               Index cache_bytes)
        : Source(std::move(layout)),
          shards_(std::move(shards)),
          starts_(std::move(starts)),
          cache_bytes_(cache_bytes),
          only_(shards_->count() == 1 ? shards_->at(0) : nullptr) {}

    std::vector<Array> read(const ReadRequest& request) const override {
        std::vector<Array> singles;
        for (const Index field : request.single_fields) {
            singles.emplace_back(layout().fields[field].type, Shape{request.rows.size()});
        }
        const Index row_bytes = std::ssize(request.matrix_fields) * bytes_of(request.precision);
        for (Index row = request.rows.begin; row < request.rows.end;) {
            const Index number = shard_with(row);
            const Index start = starts_[number];
            const Index done = row - request.rows.begin;
            ReadRequest piece = request;
            piece.rows = {row - start, std::min(request.rows.end, starts_[number + 1]) - start};
            piece.matrix = static_cast<std::byte*>(request.matrix) + done * row_bytes;
            try {
                (only_ ? *only_ : *unchanged(number)).read(piece, singles, done);
            } catch (const Error& error) {
                throw Error(error.status(), error.what(), std::max(row, start + error.row()));
            }
            row += piece.rows.size();
        }
        return singles;
    }

    std::string place(Index row) const override {
        const Index number = shard_with(std::clamp<Index>(row, 0, layout().rows - 1));
        return fmt::format("{}, row {}", shards_->name_of(number), row - starts_[number]);
    }

    Index cache_bytes() const override { return cache_bytes_; }

private:
    Index shard_with(Index row) const {
        return std::ranges::upper_bound(starts_, row) - starts_.begin() - 1;
    }

    std::shared_ptr<const Shard> unchanged(Index number) const {
        auto shard = shards_->at(number);
        if (shard->layout().rows != starts_[number + 1] - starts_[number] ||
            shard->layout().fields.size() != layout().fields.size()) {
            throw input_error(shard->layout().name + " changed while it was read");
        }
        return shard;
    }

    std::unique_ptr<OpenShards> shards_;
    std::vector<Index> starts_;  // each shard's first row, and the number of rows
    Index cache_bytes_;
    std::shared_ptr<const Shard> only_;  // spares a single file the search and its mutex
};

/// The forms that a field has in the shards, as bits, so that their order cannot matter.
struct FieldForms {
    static constexpr Index bit(Type type) { return Index{1} << static_cast<int>(type); }
    static constexpr Index wide = Index{1} << 32;
    static constexpr Index not_boolean = Index{1} << 33;

    static Index of(const Field& field) {
        return bit(field.type) | (field.narrow ? 0 : wide) | (field.boolean ? 0 : not_boolean);
    }

    static void apply(Index forms, Field& field) {
        field.type = common_type(forms);
        field.narrow = (forms & wide) == 0;
        field.boolean = (forms & not_boolean) == 0;
    }

    /// The first type that holds all the others.
    static Type common_type(Index forms) {
        using enum Type;
        constexpr Index small = bit(i8) | bit(u8) | bit(i16);
        constexpr Index positive = bit(u8) | bit(u16) | bit(u32);
        constexpr Index integers = small | positive | bit(i32) | bit(i64);
        const Index types = forms & (wide - 1);
        const auto within = [types](Index held) { return (types & ~held) == 0; };
        if (within(bit(i8))) return i8;
        if (within(bit(u8))) return u8;
        if (within(bit(u8) | bit(u16))) return u16;
        if (within(small)) return i16;
        if (within(positive)) return u32;
        if (within(small | bit(u16) | bit(i32))) return i32;
        if (within(positive | bit(u64))) return u64;
        if (within(integers)) return i64;
        if (within(small | bit(u16) | bit(f32))) return f32;
        return within(integers | bit(u64)) || (types & bit(text)) != 0 ? text : f64;
    }
};

void require_same_columns(const SourceLayout& first, const SourceLayout& shard) {
    const auto mismatch = [&](const std::string& has, const std::string& first_has) {
        return input_error(
            fmt::format("{} does not match the other shards: it has {} where {} has {}", shard.name,
                        has, first.name, first_has));
    };
    const Index width = element_count(shard.row_shape);
    if (width != element_count(first.row_shape)) {
        throw mismatch(counted(width, "column"), format_count(element_count(first.row_shape)));
    }
    if (width > 1 && shard.row_shape != first.row_shape) {
        throw mismatch("rows of " + format_shape(shard.row_shape), format_shape(first.row_shape));
    }
    const auto same = [](const Field& a, const Field& b) {
        return a.name == b.name && a.role == b.role && a.numeric == b.numeric;
    };
    const auto [mine, theirs] = std::ranges::mismatch(shard.fields, first.fields, same);
    if (mine == shard.fields.end() && theirs == first.fields.end()) return;
    const auto described = [](auto field, const SourceLayout& layout) -> std::string {
        if (field == layout.fields.end()) return "no further column";
        return fmt::format("the {} column {}", field->numeric ? "number" : "text", field->name);
    };
    throw mismatch(described(mine, shard), described(theirs, first));
}

/// Whether the last field is 0, 1, 2 and so on.
bool only_counts_rows(const Shard& shard) {
    const SourceLayout& layout = shard.layout();
    if (!layout.fields.back().numeric) return false;
    const Index field = std::ssize(layout.fields) - 1;
    Vector values(1 << 16);
    for (Index begin = 0; begin < layout.rows; begin += std::ssize(values)) {
        const Range rows{begin, std::min(begin + std::ssize(values), layout.rows)};
        shard.read({rows, {&field, 1}, Precision::float64, values.data()}, {}, 0);
        for (Index i = 0; i < rows.size(); ++i) {
            if (values[i] != static_cast<double>(begin + i)) return false;
        }
    }
    return true;
}

/// Collective. The layout of the first shard with rows, which the others must match.
SourceLayout first_layout(const Communicator& communicator, OpenShards& shards, Range mine) {
    // A faulty shard ends the search too. Its error counts only if no shard before it has rows.
    Index found = mine.begin;
    const auto failure = failure_of([&] {
        while (found < mine.end && shards.at(found)->layout().rows == 0) ++found;
    });
    const int owner = static_cast<int>(
        communicator.combined(found < mine.end ? communicator.rank() : communicator.size(),
                              Communicator::Operation::min));
    if (owner == communicator.size()) {
        throw input_error(shards.name_of(0) + " is empty" +
                          (shards.count() > 1 ? ", and so are the other shards" : ""));
    }
    SourceLayout layout;
    communicator.agree([&] {
        if (communicator.rank() != owner) return;
        if (failure) throw Error(failure->status(), failure->what());
        const auto shard = shards.at(found);
        layout = shard->layout();
        layout.others = other_columns(*shard, shards.table());
        if (shards.count() == 1 && shard->ends_with_index && only_counts_rows(*shard)) {
            layout.fields.pop_back();
        }
    });
    communicator.broadcast(layout, owner);
    return layout;
}

/// Collective. Each rank inspects a share of the files.
std::unique_ptr<Source> join_shards(const Communicator& communicator,
                                    std::unique_ptr<OpenShards> shards) {
    using Operation = Communicator::Operation;
    const Index count = shards->count();
    const Range mine{ceil_div(count * communicator.rank(), communicator.size()),
                     ceil_div(count * (communicator.rank() + 1), communicator.size())};
    SourceLayout layout = first_layout(communicator, *shards, mine);
    std::vector<Index> starts(count + 1);
    std::vector<Index> forms(layout.fields.size());
    Index cache_bytes = 0;
    std::array<Index, 2>
        sparse{};  // the entries of the sparse shards, and the number of the others
    auto failure = failure_of([&] {
        for (Index number = mine.begin; number < mine.end; ++number) {
            const auto shard = shards->at(number);
            const SourceLayout& found = shard->layout();
            if (found.rows == 0) continue;
            if (count > 1) require_same_columns(layout, found);
            starts[number + 1] = found.rows;
            sparse[found.sparse_entries ? 0 : 1] += found.sparse_entries.value_or(1);
            for (std::size_t j = 0; j < forms.size(); ++j)
                forms[j] |= FieldForms::of(found.fields[j]);
            cache_bytes = std::max(cache_bytes, shard->cache_bytes());
        }
    });
    // Without a row the lowest rank speaks, and it has the first of the faulty files.
    if (failure) failure = Error(failure->status(), failure->what());
    communicator.agree_on(failure);
    communicator.combine(starts, Operation::sum);
    communicator.combine(forms, Operation::bit_or);
    communicator.combine(sparse, Operation::sum);
    layout.sparse_entries = sparse[1] == 0 ? std::optional(sparse[0]) : std::nullopt;
    cache_bytes =
        communicator.combined(cache_bytes, Operation::max) * std::min(count, shards->most_open());

    for (std::size_t j = 0; j < forms.size(); ++j) FieldForms::apply(forms[j], layout.fields[j]);
    layout.name = shards->name_of(0);
    if (count > 1) layout.name += " and " + counted(count - 1, "more file");
    for (Index number = 0; number < count; ++number) {
        starts[number + 1] += starts[number];
        if (starts[number + 1] <= most_rows) continue;
        throw input_error(
            fmt::format("{} are past the limit of {}", layout.name, counted(most_rows, "row")));
    }
    layout.rows = starts.back();
    std::unique_ptr<Source> source;
    communicator.agree([&] {
        source = std::make_unique<Hdf5Source>(std::move(layout), std::move(shards),
                                              std::move(starts), cache_bytes);
    });
    return source;
}

}  // namespace
}  // namespace shoal::h5

namespace shoal {

std::unique_ptr<Source> open_hdf5_source(Team& team, const std::vector<std::string>& files,
                                         const SourceOptions& options) {
    if (files.empty()) throw input_error("give a data file");
    SourceOptions chosen = options;
    chosen.dataset = team.communicator().from_root([&] {
        const auto held = h5::lock();
        return h5::choose_table(h5::InputFile(files.front(), 1), options.dataset);
    });
    return h5::join_shards(team.communicator(), std::make_unique<h5::OpenShards>(
                                                    files, std::move(chosen), team.threads()));
}

}  // namespace shoal
