#include "methods/trees/data/encoded_table.hpp"

#include <cmath>
#include <numeric>

namespace shoal::trees {
namespace {

/// A level with fewer rows is too noisy within a node to get a group of its own.
constexpr Index least_group_rows = 5;
/// Limits the bit set of a split on the groups to 128 bytes, however many levels there are.
constexpr Index most_groups = 1024;
/// In a level of this many rows, one row hardly moves the mean. Leaving folds out would only give
/// the trees five slightly different values to fit noise with.
constexpr Index rows_for_one_mean = 30;

bool has_many_levels(const Column& column, Index exact_levels) {
    return std::ssize(column.levels) > exact_levels;
}

std::vector<std::int32_t> groups_of(const LevelSums& sums) {
    std::vector<std::int32_t> frequent;
    for (std::int32_t level = 0; level < sums.levels(); ++level) {
        if (sums.rows(level) >= least_group_rows) frequent.push_back(level);
    }
    std::ranges::stable_sort(frequent, {}, [&](Index level) { return -sums.rows(level); });
    frequent.resize(std::min(std::ssize(frequent), most_groups - 1));
    std::vector<std::int32_t> groups(sums.levels());
    for (std::int32_t at = 0; at < std::ssize(frequent); ++at) groups[frequent[at]] = at + 1;
    return groups;
}

/// How many rows at the overall mean to add to each level's own: the variance within levels over
/// that between them, from a one-way analysis of variance. That gives the best linear predictor of
/// a level's mean. Nothing if the levels differ no more than chance makes them.
std::optional<double> shrinkage(const LevelSums& sums, const Responses& responses, Index response) {
    const double n = responses.rows();
    double levels = 0;
    double between = 0;
    double squared_weights = 0;
    for (Index level = 0; level < sums.levels(); ++level) {
        const double weight = sums.weight(level, -1);
        if (weight == 0) continue;
        const double sum = sums.sum(level, response, -1);
        levels += 1;
        between += sum * sum / weight;
        squared_weights += weight * weight;
    }
    if (levels < 2 || levels == n) return std::nullopt;
    const double within = std::max(0.0, n * responses.variance(response) - between) / (n - levels);
    const double excess = between / (levels - 1) - within;
    // Two standard errors of the F ratio.
    if (excess <= within * 2 * std::sqrt(2 / (levels - 1) + 2 / (n - levels))) return std::nullopt;
    const double typical_rows = (n - squared_weights / n) / (levels - 1);
    return within * typical_rows / excess;
}

/// Appends one column's encoding to `learned`. With `--group`, all levels get out-of-fold means,
/// since even many rows of a level may be one observation repeated.
void learn_encoding(Index column, const LevelSums& sums, const Responses& responses,
                    bool has_group_column, EncodedTable::Learned& learned) {
    std::vector<std::pair<Index, double>> shrinkages;  // (response, its shrinkage), if significant
    for (Index response = 0; response < responses.count(); ++response) {
        if (const auto added = shrinkage(sums, responses, response))
            shrinkages.emplace_back(response, *added);
    }
    const auto means_without = [&](Index left_out) {
        Matrix means(shrinkages.empty() ? 0 : sums.levels(), std::ssize(shrinkages));
        for (Index level = 0; level < means.rows(); ++level) {
            const Index fold =
                sums.rows(level) >= rows_for_one_mean && !has_group_column ? -1 : left_out;
            const double weight = sums.weight(level, fold);
            for (Index at = 0; at < means.columns() && weight > 0; ++at)
                means(level, at) =
                    sums.sum(level, shrinkages[at].first, fold) / (weight + shrinkages[at].second);
        }
        return means;
    };
    learned.encodings.push_back({column, groups_of(sums), means_without(-1)});
    std::vector<Matrix>& by_fold = learned.fold_means.emplace_back();
    for (Index fold = 0; fold < RowDealer::folds; ++fold) by_fold.push_back(means_without(fold));
}

}  // namespace

std::unique_ptr<EncodedTable> EncodedTable::of(const Table& source, Index exact_levels,
                                               const RowDealer& dealer) {
    std::vector<Index> columns;
    for (Index j = 0; j < source.columns(); ++j) {
        if (has_many_levels(source.schema().features[j], exact_levels)) columns.push_back(j);
    }
    if (columns.empty()) return nullptr;
    const Responses responses(source, dealer);
    const std::vector<LevelSums> sums = LevelSums::of(source, columns, dealer, responses);
    Learned learned;
    for (std::size_t at = 0; at < columns.size(); ++at) {
        // The schema also lists the levels of rows that this fit does not have.
        Index present = 0;
        for (Index level = 0; level + 1 < sums[at].levels(); ++level)
            present += sums[at].rows(level) > 0 ? 1 : 0;
        if (present > exact_levels)
            learn_encoding(columns[at], sums[at], responses, dealer.has_group_column(), learned);
    }
    if (learned.encodings.empty()) return nullptr;
    return std::make_unique<EncodedTable>(source, dealer, std::move(learned));
}

Schema EncodedTable::widest_schema(const Schema& schema, Index exact_levels) {
    Schema widest = schema;
    for (Index j = 0; j < schema.width(); ++j) {
        const Column& column = schema.features[j];
        if (!has_many_levels(column, exact_levels)) continue;
        widest.features[j].levels.assign(2 * std::min(most_groups, std::ssize(column.levels) + 2),
                                         "");
        widest.features.resize(widest.features.size() + Responses::count_for(schema.classes()));
    }
    return widest;
}

Index EncodedTable::sums_bytes(const Table& source, Index exact_levels) {
    Index bytes = 0;
    for (const Column& column : source.schema().features) {
        if (has_many_levels(column, exact_levels))
            bytes += LevelSums::bytes_for(std::ssize(column.levels),
                                          Responses::count_for(source.schema().classes()));
    }
    return bytes;
}

EncodedTable::EncodedTable(const Table& source, const RowDealer& dealer, Learned learned)
    : Table(source.team(), encoded_schema(source.schema(), learned.encodings), source.partition(),
            source.rows()),
      source_(source),
      dealer_(dealer),
      learned_(std::move(learned)) {}

Block EncodedTable::read(Index number, const BlockSpace& space) const {
    const ScratchBlock scratch(source_);
    BlockSpace inner = space;
    inner.features = scratch.space().features;
    Block block = source_.read(number, inner);
    const Scratch<RowDealer::Place> places(block.rows());
    dealer_.deal(block, places.data());

    auto* const rows = static_cast<double*>(space.features);
    copy_features(block, columns(), rows);
    for (Index i = 0; i < block.rows(); ++i) {
        double* const row = rows + i * columns();
        double* mean = row + source_.columns();
        for (std::size_t at = 0; at < encodings().size(); ++at) {
            const LevelEncoding& encoding = encodings()[at];
            const Index entry = entry_of(encoding, row[encoding.column]);
            row[encoding.column] = encoding.groups[entry] + 0.5 * places[i].half;
            const Matrix& means =
                places[i].fold < 0 ? encoding.means : learned_.fold_means[at][places[i].fold];
            if (!means.empty()) mean = std::ranges::copy(means.row(entry), mean).out;
        }
    }
    block.features = {rows, block.rows(), columns()};
    return block;
}

}  // namespace shoal::trees
