#pragma once

#include <unordered_map>

#include "shoal/core/sparse_rows.hpp"

namespace shoal::words {

/// A hash table that numbers terms 0, 1, 2 ... in the order of their first `add`.
class TermNumbers {
public:
    TermNumbers() = default;
    explicit TermNumbers(const std::vector<std::string>& terms);

    std::int32_t add(std::string_view term);
    /// The term's number, or -1 if it was never added.
    std::int32_t find(std::string_view term) const;
    const std::vector<std::string>& terms() const { return terms_; }

private:
    std::size_t slot_of(std::string_view term) const;

    std::vector<std::string> terms_;
    std::vector<std::int32_t> slots_ = std::vector<std::int32_t>(1024, -1);
};

enum class Weighting : std::uint8_t { tfidf, count, boolean };

/// What turns a document into a row.
struct Vocabulary {
    std::vector<std::string> terms;  ///< In the order of their bytes
    Vector idf;                      ///< ln(N / df)
    Weighting weighting = Weighting::tfidf;

    /// Finishes the row being built in `rows`, and turns its term counts into weights, rounded to
    /// single precision.
    void end_document(SparseRows& rows) const;

    /// One short document, such as a query. `Vectorizer` is quicker for many.
    SparseRows row_of(const std::string& document) const;

    void serialize(Archive& archive);
    bool operator==(const Vocabulary&) const = default;
};

const std::vector<std::string>& weighting_names();

class Vectorizer {
public:
    explicit Vectorizer(Vocabulary vocabulary)
        : vocabulary_(std::move(vocabulary)), numbers_(vocabulary_.terms) {}

    const Vocabulary& vocabulary() const { return vocabulary_; }
    /// Words outside the vocabulary are left out.
    SparseRows rows_of(std::span<const std::string> documents) const;

private:
    Vocabulary vocabulary_;
    TermNumbers numbers_;
};

}  // namespace shoal::words
