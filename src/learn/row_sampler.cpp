#include "learn/row_sampler.hpp"

#include <set>

namespace shoal {
namespace {

constexpr Index most_sampled_rows = 2000;
constexpr Index most_sampled_values = Index{1} << 19;

Index kept_entries(const RowOutput& output) {
    return std::min<Index>(2, element_count(output.shape));
}

}  // namespace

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
}

RowSampler::RowSampler(const Table& table, const Random& random, bool keeps_features)
    : table_(table),
      random_(random.stream("row sample")),
      features_(keeps_features ? table.schema().dense_width() : 0),
      stride_(ceil_div(std::max<Index>(table.rows(), 1),
                       std::clamp<Index>(most_sampled_values / std::max<Index>(features_, 1), 8,
                                         most_sampled_rows))) {}

bool RowSampler::is_picked(Index row) const {
    return row % stride_ == random_.below(stride_, row / stride_);
}

RowMap RowSampler::watching(RowMap map) {
    static const std::set<std::string> plotted{"prediction", "cluster", "scores"};
    for (Index at = 0; at < std::ssize(map.outputs); ++at) {
        if (plotted.contains(map.outputs[at].name)) watched_.emplace_back(at, map.outputs[at]);
    }
    if (watched_.empty() && features_ == 0) return map;
    return followed_by(std::move(map), [this](const Block& block, const RowOutputs& out) { take(block, out); });
}

void RowSampler::take(const Block& block, const RowOutputs& out) {
    for (Index i = 0; i < block.rows(); ++i) {
        if (!is_picked(block.global_row(i))) continue;
        Vector entry{static_cast<double>(block.global_row(i))};
        for (Index j = 0; j < features_; ++j) entry.push_back(block.features(i, j));
        for (Index j = 0; j < std::ssize(table_.schema().keys) && features_ > 0; ++j)
            entry.push_back(block.keys(i, j));
        if (!block.target.empty()) entry.push_back(block.target[i]);
        for (const auto& watched : watched_) {
            const RowOutput& output = watched.second;
            visit_type(output.type, [&](auto zero) {
                const auto* first =
                    out.get<decltype(zero)>(watched.first) + i * element_count(output.shape);
                entry.insert(entry.end(), first, first + kept_entries(output));
            });
        }
        const std::lock_guard lock(mutex_);
        entries_[block.global_row(i)] = std::move(entry);
    }
}

Record RowSampler::finish() const {
    Vector mine;
    for (const auto& [row, entry] : entries_) mine.insert(mine.end(), entry.begin(), entry.end());
    const Vector all = table_.communicator().gather_values_to_root(mine);

    RowSample sample;
    const Index keys = features_ > 0 ? std::ssize(table_.schema().keys) : 0;
    for (std::span<const double> rest = all; !rest.empty();) {
        const auto next = [&](Index count) {
            return std::exchange(rest, rest.subspan(count)).first(count);
        };
        sample.rows.push_back(static_cast<Index>(next(1)[0]));
        if (features_ > 0) sample.features.append_row(next(features_));
        if (keys > 0) sample.keys.append_row(next(keys));
        if (table_.schema().target) sample.target.push_back(next(1)[0]);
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
    Record record;
    Archive archive = Archive::saving_to(record);
    sample.serialize(archive);
    return record;
}

}  // namespace shoal
