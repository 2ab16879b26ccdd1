#include "corpus/search.hpp"

#include <cmath>
#include <mutex>
#include <numeric>

namespace shoal::words {
namespace {

void keep_best(std::vector<Hit>& hits, Index count) {
    std::ranges::sort(hits, {}, [](const Hit& hit) { return std::pair(-hit.score, hit.row); });
    hits.resize(std::min(std::ssize(hits), count));
}

}  // namespace

std::vector<Hit> best_hits(const Table& table, std::span<const double> query, Index count) {
    const double query_squares = std::inner_product(query.begin(), query.end(), query.begin(), 0.0);
    std::mutex mutex;
    std::vector<Hit> hits;
    for_each_block(table, [&](const Block& block) {
        const std::shared_ptr<const SparseRows> rows = block.as_sparse();
        for (Index i = 0; i < block.rows(); ++i) {
            double product = 0;
            rows->for_each(i, [&](Index term, double weight) { product += weight * query[term]; });
            if (!(product > 0)) continue;
            const Hit hit{
                block.global_row(i),
                std::min(1.0, product / std::sqrt(query_squares * rows->squared_length(i)))};
            const std::lock_guard lock(mutex);
            hits.push_back(hit);
            if (std::ssize(hits) > 2 * count + 1024) keep_best(hits, count);
        }
    });
    keep_best(hits, count);
    hits = table.communicator().concatenate_values(hits);
    keep_best(hits, count);
    return hits;
}

}  // namespace shoal::words
