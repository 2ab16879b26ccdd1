#include "corpus/vocabulary.hpp"

#include <cmath>

#include "corpus/words.hpp"

namespace shoal::words {

TermNumbers::TermNumbers(const std::vector<std::string>& terms) {
    for (const std::string& term : terms) add(term);
}

std::size_t TermNumbers::slot_of(std::string_view term) const {
    std::size_t slot = std::hash<std::string_view>()(term) & (slots_.size() - 1);
    while (slots_[slot] >= 0 && terms_[slots_[slot]] != term)
        slot = (slot + 1) & (slots_.size() - 1);
    return slot;
}

std::int32_t TermNumbers::find(std::string_view term) const {
    return slots_[slot_of(term)];
}

std::int32_t TermNumbers::add(std::string_view term) {
    const std::size_t slot = slot_of(term);
    if (slots_[slot] >= 0) return slots_[slot];
    const auto number = slots_[slot] = static_cast<std::int32_t>(terms_.size());
    terms_.emplace_back(term);
    if (2 * terms_.size() > slots_.size()) {
        slots_.assign(4 * slots_.size(), -1);
        for (std::int32_t i = 0; i <= number; ++i) slots_[slot_of(terms_[i])] = i;
    }
    return number;
}

const std::vector<std::string>& weighting_names() {
    static const std::vector<std::string> names{"tfidf", "count", "boolean"};
    return names;
}

void Vocabulary::end_document(SparseRows& rows) const {
    rows.end_row();
    if (weighting == Weighting::count) return;
    const Range own = rows.entries(rows.rows() - 1);
    Index kept = own.begin;
    double squares = 0;
    for (Index at = own.begin; at < own.end; ++at) {
        const double weight =
            weighting == Weighting::boolean ? 1 : rows.values[at] * idf[rows.indices[at]];
        if (weight == 0) continue;  // every document has the term
        squares += weight * weight;
        rows.indices[kept] = rows.indices[at];
        rows.values[kept++] = weight;
    }
    rows.indices.resize(rows.starts.back() = kept);
    rows.values.resize(kept);
    const double length = weighting == Weighting::tfidf ? std::sqrt(squares) : 1;
    for (Index at = own.begin; at < kept; ++at)
        rows.values[at] = static_cast<float>(rows.values[at] / length);
}

SparseRows Vocabulary::row_of(const std::string& document) const {
    SparseRows row{std::ssize(terms)};
    for_each_word(document, [&](std::string_view word) {
        const auto found = std::lower_bound(terms.begin(), terms.end(), word);
        if (found != terms.end() && *found == word) row.add(found - terms.begin(), 1);
    });
    end_document(row);
    return row;
}

void Vocabulary::serialize(Archive& archive) {
    std::string name = weighting_names()[static_cast<std::size_t>(weighting)];
    archive("terms", terms);
    archive("idf", idf);
    archive("weighting", name);
    const auto found = std::ranges::find(weighting_names(), name);
    if (found == weighting_names().end() || idf.size() != terms.size())
        throw input_error("the vocabulary is damaged");
    weighting = static_cast<Weighting>(found - weighting_names().begin());
}

SparseRows Vectorizer::rows_of(std::span<const std::string> documents) const {
    SparseRows rows{std::ssize(vocabulary_.terms)};
    for (const std::string& document : documents) {
        for_each_word(document, [&](std::string_view word) {
            if (const Index term = numbers_.find(word); term >= 0) rows.add(term, 1);
        });
        vocabulary_.end_document(rows);
    }
    return rows;
}

}  // namespace shoal::words
