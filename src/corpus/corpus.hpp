#pragma once

#include "corpus/documents.hpp"
#include "shoal/io/result_file.hpp"

namespace shoal::words {

struct IndexSettings {
    std::vector<std::string> stop_words;
    Index least_documents = 1;
    Weighting weighting = Weighting::tfidf;
    Index memory =
        Index{1} << 62;  ///< On a rank. Indexing ends with an `Error` before it takes more
};

/// A document-term matrix. Construction is collective. `rows` is a table with a row for each
/// document, and each rank gets the matrix rows of its own blocks.
struct Corpus {
    Corpus(const Table& rows, const Documents& documents, const IndexSettings& settings);

    /// Collective. Estimates, from the first few documents, the memory of a rank that has so many.
    static std::function<Index(Index documents)> estimate_bytes(const Communicator& ranks,
                                                                const Documents& documents);

    /// Collective. Writes `/X`, `/model/vocabulary`, `/obs` and, if `with_rows`, `/rows`.
    void write(ResultSink& writer, const Table& rows, const Documents& documents,
               bool with_rows) const;

    Vocabulary vocabulary;
    std::vector<Index> document_counts;  ///< How many documents have each term
    SparseRows mine;
};

/// Collective. The vocabulary in a corpus file, or in a model that was fitted on a corpus. Nothing
/// for any other file.
std::optional<Vocabulary> vocabulary_in(const Communicator& ranks, const std::string& path);

}  // namespace shoal::words
