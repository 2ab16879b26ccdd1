#include "learn/row_sampler.hpp"

#include <set>

#include "learn/row_tags.hpp"

namespace shoal {
namespace {

constexpr Index most_sampled_rows = 2000;
constexpr Index most_sparse_rows = 1000;  // a plot decomposes their inner products
constexpr Index most_sampled_values = Index{1} << 19;
constexpr Index most_timeline_rows = 4000;  // the days of forty winters
constexpr Index timeline_scores = 3;

Index kept_entries(const RowOutput& output, Index most = 2) {
    return std::min(most, element_count(output.shape));
}

/// Appends the first `most` values that an output has for row i.
void append_output(const RowOutputs& out, const std::pair<Index, RowOutput>& watched, Index i,
                   Index most, Vector& entry) {
    const RowOutput& output = watched.second;
    visit_type(output.type, [&](auto zero) {
        const auto* first =
            out.get<decltype(zero)>(watched.first) + i * element_count(output.shape);
        entry.insert(entry.end(), first, first + kept_entries(output, most));
    });
}

std::vector<Index> rows_among(const std::map<Index, Vector>& entries) {
    std::vector<Index> rows;
    rows.reserve(entries.size());
    for (const auto& entry : entries) rows.push_back(entry.first);
    return rows;
}

/// Collective. On the root, all ranks' entries one after another.
Vector gathered_entries(const Communicator& ranks, const std::map<Index, Vector>& entries) {
    Vector mine;
    for (const auto& [row, entry] : entries) mine.insert(mine.end(), entry.begin(), entry.end());
    return ranks.gather_values_to_root(mine);
}

Index rows_to_sample(const Schema& schema, bool keeps_features) {
    if (!keeps_features) return most_sampled_rows;
    const Index values = std::max<Index>(schema.stored_width(), 1);
    return std::clamp<Index>(most_sampled_values / values, 8,
                             schema.sparse_entries ? most_sparse_rows : most_sampled_rows);
}

/// A sparse row is appended as its entry count, then (column, value) pairs.
void append_features(const Block& block, Index i, Vector& entry) {
    for (Index j = 0; j < block.features.columns(); ++j) entry.push_back(block.features(i, j));
    if (!block.sparse) return;
    entry.push_back(static_cast<double>(block.sparse->entries(i).size()));
    block.sparse->for_each(i, [&](Index column, double value) {
        entry.insert(entry.end(), {static_cast<double>(column), value});
    });
}

void append_sparse_row(std::span<const double> pairs, SparseRows& rows) {
    for (std::size_t at = 0; at < pairs.size(); at += 2)
        rows.add(static_cast<Index>(pairs[at]), pairs[at + 1]);
    rows.end_row();
}

}  // namespace

Block RowSample::as_block() const {
    if (sparse.columns == 0) return {.features = features.view(), .keys = keys.view()};
    return {.features = {nullptr, Precision::float64, size(), 0},
            .keys = keys.view(),
            .sparse = std::make_shared<const SparseRows>(sparse)};
}

void Timeline::serialize(Archive& archive) {
    archive("name", name);
    archive("days", days);
    archive.optional("cluster", cluster);
    archive.optional("scores", scores);
    if ((!cluster.empty() && cluster.size() != days.size()) ||
        (!scores.empty() && scores.rows() != std::ssize(days)))
        throw input_error("the arrays of /sample/timeline differ in length");
}

void KnownLabel::serialize(Archive& archive) {
    archive("name", name);
    archive("levels", levels);
    archive("codes", codes);
}

void RowSample::serialize(Archive& archive) {
    const auto optional = [&](std::string_view name, auto& values, auto length) {
        if (archive.loading() ? !archive.has(name) : values.empty()) return;
        archive(name, values);
        if (length(values) != size()) throw input_error("the arrays of /sample differ in length");
    };
    const auto rows_of = [](const Matrix& matrix) { return matrix.rows(); };
    const auto size_of = [](const auto& list) { return std::ssize(list); };
    optional("rows", rows, size_of);
    optional("features", features, rows_of);
    optional("keys", keys, rows_of);
    optional("target", target, size_of);
    optional("prediction", prediction, size_of);
    optional("cluster", cluster, size_of);
    optional("scores", scores, rows_of);
    archive("label", label);
    if (label && std::ssize(label->codes) != size())
        throw input_error("the arrays of /sample differ in length");
    archive("timeline", timeline);
    if (archive.loading() ? !archive.has("sparse/starts") : sparse.rows() == 0) return;
    archive("sparse", sparse);
    if (!sparse.is_sound() || sparse.rows() != size())
        throw input_error("the arrays of /sample/sparse do not fit together");
}

RowSampler::RowSampler(const Table& table, const Random& random, bool keeps_features)
    : table_(table),
      random_(random.stream("row sample")),
      keeps_features_(keeps_features),
      stride_(ceil_div(std::max<Index>(table.rows(), 1),
                       rows_to_sample(table.schema(), keeps_features))),
      timeline_stride_(ceil_div(std::max<Index>(table.rows(), 1), most_timeline_rows)) {}

std::vector<Index> RowSampler::picks_in(const Block& block, Index stride) const {
    std::vector<Index> picks;
    Index range_end = 0;
    Index picked = 0;
    for (Index i = 0; i < block.rows(); ++i) {
        const Index row = block.global_row(i);
        if (row >= range_end || row < range_end - stride) {
            range_end = (row / stride + 1) * stride;
            picked = range_end - stride + random_.below(stride, row / stride);
        }
        if (row == picked) picks.push_back(i);
    }
    return picks;
}

bool RowSampler::watches(std::string_view output) const {
    return std::ranges::any_of(watched_,
                               [&](const auto& one) { return one.second.name == output; });
}

RowMap RowSampler::watching(RowMap map) {
    static const std::set<std::string> plotted{"prediction", "cluster", "scores"};
    for (Index at = 0; at < std::ssize(map.outputs); ++at) {
        if (plotted.contains(map.outputs[at].name)) watched_.emplace_back(at, map.outputs[at]);
    }
    if (watched_.empty() && !keeps_features_) return map;
    return followed_by(std::move(map), [this](const Block& block, const RowOutputs& out) {
        take(block, out);
        if (watches("scores") || watches("cluster")) take_for_timeline(block, out);
    });
}

void RowSampler::take_for_timeline(const Block& block, const RowOutputs& out) {
    for (const Index row : picks_in(block, timeline_stride_)) {
        Vector entry;
        for (const auto& watched : watched_)
            append_output(out, watched, row, timeline_scores, entry);
        const std::lock_guard lock(mutex_);
        timeline_entries_[block.global_row(row)] = std::move(entry);
    }
}

void RowSampler::take(const Block& block, const RowOutputs& out) {
    for (const Index i : picks_in(block, stride_)) {
        Vector entry{static_cast<double>(block.global_row(i))};
        if (keeps_features_) append_features(block, i, entry);
        for (Index j = 0; j < std::ssize(table_.schema().keys) && keeps_features_; ++j)
            entry.push_back(block.keys(i, j));
        if (!block.target.empty()) entry.push_back(block.target[i]);
        for (const auto& watched : watched_) append_output(out, watched, i, 2, entry);
        const std::lock_guard lock(mutex_);
        entries_[block.global_row(i)] = std::move(entry);
    }
}

RowSample RowSampler::gather() const {
    const Vector all = gathered_entries(table_.communicator(), entries_);
    RowSample sample;
    const Schema& schema = table_.schema();
    const Index keys = keeps_features_ ? std::ssize(schema.keys) : 0;
    for (std::span<const double> rest = all; !rest.empty();) {
        const auto next = [&](Index count) {
            return std::exchange(rest, rest.subspan(count)).first(count);
        };
        sample.rows.push_back(static_cast<Index>(next(1)[0]));
        if (keeps_features_ && schema.sparse_entries) {
            sample.sparse.columns = schema.width();
            append_sparse_row(next(2 * static_cast<Index>(next(1)[0])), sample.sparse);
        } else if (keeps_features_) {
            sample.features.append_row(next(schema.width()));
        }
        if (keys > 0) sample.keys.append_row(next(keys));
        if (schema.target) sample.target.push_back(next(1)[0]);
        for (const auto& [at, output] : watched_) {
            const auto values = next(kept_entries(output));
            if (output.name == "scores") {
                sample.scores.append_row(values);
            } else {
                (output.name == "cluster" ? sample.cluster : sample.prediction)
                    .push_back(values[0]);
            }
        }
    }
    return sample;
}

std::optional<Timeline> RowSampler::gather_timeline(const Input& input) const {
    std::optional<Timeline> timeline = dates_of_rows(input, rows_among(timeline_entries_));
    if (!timeline) return std::nullopt;
    const Vector all = gathered_entries(table_.communicator(), timeline_entries_);
    for (std::span<const double> rest = all; !rest.empty();) {
        for (const auto& [at, output] : watched_) {
            const Index count = kept_entries(output, timeline_scores);
            const auto values = std::exchange(rest, rest.subspan(count)).first(count);
            if (output.name == "scores") timeline->scores.append_row(values);
            if (output.name == "cluster") timeline->cluster.push_back(values[0]);
        }
    }
    return all.empty() ? std::nullopt : timeline;
}

Record RowSampler::finish(const Input* input) const {
    RowSample sample = gather();
    if (input != nullptr && watches("scores") && table_.schema().classes() == 0) {
        std::optional<KnownLabel> label = label_of_rows(*input, rows_among(entries_));
        if (table_.communicator().is_root()) sample.label = std::move(label);
    }
    if (input != nullptr && (watches("scores") || watches("cluster")))
        sample.timeline = gather_timeline(*input);
    Record record;
    Archive archive = Archive::saving_to(record);
    sample.serialize(archive);
    return record;
}

}  // namespace shoal
