#pragma once

#include "corpus/vocabulary.hpp"
#include "io/source/source.hpp"
#include "shoal/io/input.hpp"

namespace shoal::words {

/// Reads a whole file and converts it to UTF-8. An empty `encoding` means UTF-8.
std::string whole_text(const std::string& path, const std::string& encoding);

/// A source with a document in each row's `text_field`. Its other fields are metadata.
struct Documents {
    std::shared_ptr<const Source> source;
    Index text_field = 0;

    std::vector<std::string> read(Range rows) const;
};

/// Collective. With a `column`, the files are a table, and that column has the documents. Otherwise
/// a single file has a document on each line, and with several files or a folder each file is a
/// document.
Documents open_documents(Team& team, const std::vector<std::string>& operands,
                         const std::string& column, const FormatOptions& format);

/// Collective. The files that `open_documents` reads.
std::vector<std::string> document_files(const Communicator& ranks,
                                        const std::vector<std::string>& operands,
                                        const std::string& column);

/// A source that vectorises the documents as they are read. Its term columns are named as in
/// `model`, and the documents' own fields follow them.
std::shared_ptr<const Source> as_corpus(Documents documents, Vocabulary vocabulary,
                                        const Schema& model);

/// The texts in one column of a table. Throws an `Error` if it has no such column.
Documents documents_in(std::shared_ptr<const Source> table, const std::string& column);

}  // namespace shoal::words
