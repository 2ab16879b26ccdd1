#pragma once

#include "corpus/documents.hpp"
#include "shoal/io/result_file.hpp"

namespace shoal::words {

struct IndexSettings {
    std::vector<std::string> stop_words;
    Index least_documents = 1;
    Weighting weighting = Weighting::tfidf;
};

/// Collective. Each rank has the rows of its own blocks of `rows`, a table with one for each
/// document.
struct Corpus {
    Corpus(const Table& rows, const Documents& documents, const IndexSettings& settings);

    /// Collective. About what a rank needs for each of its documents, judging by the first few.
    static Index bytes_per_document(const Communicator& ranks, const Documents& documents);

    /// Collective. `/X`, `/model/vocabulary`, `/rows` and `/obs`.
    void write(ResultSink& writer, const Table& rows, const Documents& documents,
               bool with_rows) const;

    Vocabulary vocabulary;
    std::vector<Index> document_counts;  ///< Of each term
    SparseRows mine;
};

/// Collective. That of a corpus, or of a model that was fitted on one. Nothing for any other file.
std::optional<Vocabulary> vocabulary_in(const Communicator& ranks, const std::string& path);

}  // namespace shoal::words
