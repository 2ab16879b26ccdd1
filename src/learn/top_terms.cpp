#include "learn/top_terms.hpp"

#include <cmath>

#include "shoal/core/text.hpp"

namespace shoal {
namespace {

constexpr Index terms_in_list = 8;
constexpr Index most_term_sums = Index{1} << 22;  // later clusters get no list

Listing term_listing(const Record& metrics) {
    const auto terms = metrics.get<std::vector<std::string>>("top_terms");
    Listing listing{.rows = {{"cluster", "top terms"}}, .ends_in_list = true};
    for (std::size_t c = 0; c < terms.size(); ++c)
        listing.rows.push_back({std::to_string(c), terms[c]});
    if (!metrics.contains("sizes")) return listing;
    const auto sizes = metrics.get<std::vector<Index>>("sizes");
    for (std::size_t row = 0; row < listing.rows.size(); ++row)
        listing.rows[row].insert(listing.rows[row].begin() + 1, row == 0 ? "documents"
                                                                : row <= sizes.size()
                                                                    ? format_count(sizes[row - 1])
                                                                    : "");
    return listing;
}

}  // namespace

void set_top_terms(const Matrix& weights, const Schema& schema, Record& metrics) {
    const std::vector<std::string> names = schema.names();
    std::vector<std::string> lists(weights.rows());
    for (Index c = 0; c < weights.rows(); ++c)
        lists[c] = top_names(names, weights.row(c), terms_in_list);
    metrics.set("top_terms", lists);
}

TermCounter::TermCounter(const Table& corpus) : corpus_(corpus) {}

RowMap TermCounter::watching(RowMap map) {
    const auto found = std::ranges::find(map.outputs, "cluster", &RowOutput::name);
    if (found == map.outputs.end()) return map;
    const Index at = found - map.outputs.begin();
    return followed_by(std::move(map), [this, at](const Block& block, const RowOutputs& out) {
        take(block, out.get<std::int32_t>(at));
    });
}

void TermCounter::take(const Block& block, const std::int32_t* clusters) {
    const Index terms = corpus_.columns();
    const auto rows = block.as_sparse();
    const std::lock_guard lock(mutex_);
    for (Index i = 0; i < block.rows(); ++i) {
        const Index first = clusters[i] * terms;
        if (first < 0 || first + terms > most_term_sums) continue;
        sums_.resize(std::max(std::ssize(sums_), first + terms));
        rows->for_each(i, [&](Index term, double weight) {
            sums_[first + term] += std::llrint(weight * 0x1p16);
        });
    }
}

void TermCounter::finish(Record& metrics) {
    const Communicator& ranks = corpus_.communicator();
    sums_.resize(ranks.combined(std::ssize(sums_), Communicator::Operation::max));
    if (sums_.empty()) return;
    ranks.combine(sums_, Communicator::Operation::sum);
    const Index terms = corpus_.columns();
    set_top_terms(Matrix(std::ssize(sums_) / terms, terms, Vector(sums_.begin(), sums_.end())),
                  corpus_.schema(), metrics);
}

bool summarize_top_terms(const Record& metrics, Summary& summary) {
    if (!metrics.contains("top_terms")) return false;
    std::vector<Summary::Cells> rows = term_listing(metrics).rows;
    rows.resize(std::min(std::ssize(rows), 1 + 5 * Summary::most_rows));
    summary.table(rows, metrics.contains("sizes") ? "<><" : "<<");
    return true;
}

void plot_top_terms(const Record& metrics, Plots& plots) {
    if (metrics.contains("top_terms")) plots.add({"Top terms", term_listing(metrics)});
}

}  // namespace shoal
