#pragma once

#include "corpus/vocabulary.hpp"
#include "io/source/source.hpp"
#include "shoal/io/input.hpp"

namespace shoal::words {

/// A whole file as UTF-8. An empty `encoding` is that already.
std::string whole_text(const std::string& path, const std::string& encoding);

/// Texts, as one field of a source. Its other fields say something about them.
struct Documents {
    std::shared_ptr<const Source> source;
    Index text_field = 0;

    std::vector<std::string> read(Range rows) const;
};

/// Collective. With a `column`, the files are a table. Without, one file has a document on each
/// line, and of several files, or a folder, each is a document.
Documents open_documents(Team& team, const std::vector<std::string>& operands,
                         const std::string& column, const FormatOptions& format);

/// Collective. The files that `open_documents` reads.
std::vector<std::string> document_files(const Communicator& ranks,
                                        const std::vector<std::string>& operands,
                                        const std::string& column);

/// A corpus of the documents, which is made as it is read. Its columns are named as the model
/// has them, and their other fields lie beside it.
std::shared_ptr<const Source> as_corpus(Documents documents, Vocabulary vocabulary,
                                        const Schema& model);

/// The texts in one column of a table. Throws an `Error` if it has no such column.
Documents documents_in(std::shared_ptr<const Source> table, const std::string& column);

}  // namespace shoal::words
