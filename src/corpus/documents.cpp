#include "corpus/documents.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <set>
#include <utility>

#include "io/source/open_source.hpp"
#include "io/text/open_files.hpp"
#include "shoal/core/text.hpp"

namespace shoal::words {
namespace {

Field text_field_named(std::string name, Field::Role role = Field::Role::value) {
    return {.name = std::move(name), .role = role, .type = Type::text, .numeric = false};
}

class DocumentFiles final : public Source {
public:
    DocumentFiles(std::vector<std::string> files, std::string encoding, bool names_folders)
        : Source(
              {.name = name_of_shards(files.front(), std::ssize(files)),
               .rows = std::ssize(files),
               .fields = {text_field_named("text"), text_field_named("file", Field::Role::label)}}),
          files_(std::move(files)),
          encoding_(std::move(encoding)),
          names_folders_(names_folders) {}

    std::vector<Array> read(const ReadRequest& request) const override {
        std::vector<Array> columns;
        for (const Index field : request.single_fields) {
            const std::span texts =
                columns.emplace_back(Type::text, Shape{request.rows.size()}).texts();
            for (Index i = 0; i < request.rows.size(); ++i) {
                const std::string& path = files_[request.rows.begin + i];
                texts[i] = field == 0       ? whole_text(path, encoding_)
                           : names_folders_ ? path
                                            : std::filesystem::path(path).filename().string();
            }
        }
        return columns;
    }

    std::string place(Index row) const override { return files_[row]; }
    Index cache_bytes() const override { return 0; }

private:
    std::vector<std::string> files_;
    std::string encoding_;
    bool names_folders_;
};

/// Calls `use` for each line of a text that ends with a line break.
void for_each_line(std::string_view text, const std::function<void(std::string_view)>& use) {
    while (!text.empty()) {
        const std::size_t end =
            std::find_if(text.begin(), text.end(),
                         [](char byte) { return byte == '\n' || byte == '\r'; }) -
            text.begin();
        use(text.substr(0, end));
        text.remove_prefix(end + (text.substr(end).starts_with("\r\n") ? 2 : 1));
    }
}

class DocumentLines final : public Source {
public:
    /// A run of whole lines. The last is empty, and marks the end.
    struct Run {
        Index offset;
        Index first_line;
    };

    /// Collective. Each rank counts the lines that start in its share of the bytes.
    static std::unique_ptr<Source> open(const Team& team, const std::string& path,
                                        const std::string& encoding) {
        const Communicator& ranks = team.communicator();
        text::TextFiles files = text::open_files(team, {path}, encoding, false);
        constexpr Index run_bytes = Index{1} << 15;
        std::vector<Run> runs;
        ranks.agree([&] {
            const text::TextFile file = files.open(0);
            if (ranks.is_root()) file.require_text();
            const Range share = ranks.share_of(file.size());
            for (Index offset = share.empty() ? share.end : file.line_start_in(share);
                 offset < share.end;) {
                Run& run = runs.emplace_back(Run{offset, 0});
                std::string text;
                offset = file.append_lines({offset, std::min(share.end, offset + run_bytes)}, text);
                for_each_line(text, [&](std::string_view /*line*/) { ++run.first_line; });
            }
            if (ranks.rank() + 1 == ranks.size()) runs.push_back({file.size(), 0});
        });
        runs = ranks.concatenate_values(runs);
        Index lines = 0;
        for (Run& run : runs) lines += std::exchange(run.first_line, lines);
        if (lines == 0) throw input_error(path + " is empty");
        return std::make_unique<DocumentLines>(std::move(files), std::move(runs));
    }

    DocumentLines(text::TextFiles files, std::vector<Run> runs)
        : Source({.name = files.paths[0],
                  .rows = runs.back().first_line,
                  .fields = {text_field_named("text")}}),
          files_(std::move(files)),
          runs_(std::move(runs)) {}

    std::vector<Array> read(const ReadRequest& request) const override {
        if (request.single_fields.empty()) return {};
        const text::TextFile file = files_.open(0);
        std::vector<Array> columns{Array(Type::text, {request.rows.size()})};
        for (auto run =
                 std::ranges::upper_bound(runs_, request.rows.begin, {}, &Run::first_line) - 1;
             run->first_line < request.rows.end; ++run) {
            std::string text;
            file.append_lines({run->offset, run[1].offset}, text);
            Index row = run->first_line;
            for_each_line(text, [&](std::string_view line) {
                if (line.find('\0') != std::string_view::npos)
                    throw input_error(file.not_text(row + 1), row);
                if (request.rows.contains(row)) columns[0].texts()[row - request.rows.begin] = line;
                ++row;
            });
        }
        return columns;
    }

    std::string place(Index row) const override {
        return fmt::format("{}, line {}", layout().name, row + 1);
    }
    Index cache_bytes() const override { return files_.packed ? files_.packed->cache_bytes() : 0; }

private:
    text::TextFiles files_;
    std::vector<Run> runs_;
};

SourceLayout corpus_layout(const SourceLayout& own, const Vocabulary& vocabulary,
                           const Schema& model) {
    const std::vector<std::string> names = model.names();
    const std::set<std::string> known(names.begin(), names.end());
    SourceLayout layout{.name = own.name,
                        .rows = own.rows,
                        .named = true,
                        .row_shape = {std::ssize(vocabulary.terms)},
                        .notes = own.notes,
                        .warnings = own.warnings,
                        .sparse_entries = 0,
                        .has_terms = true};
    std::set<std::string> taken;
    for (const std::string& term : vocabulary.terms) {
        const bool is_quoted = known.contains(quoted_term(term)) || !known.contains(term);
        layout.fields.push_back({.name = *taken.insert(is_quoted ? quoted_term(term) : term).first,
                                 .type = Type::f32,
                                 .narrow = true});
    }
    for (Field field : own.fields) {
        if (taken.contains(field.name)) field.name.insert(0, "input_");
        if (field.role != Field::Role::label) field.role = Field::Role::side;
        layout.fields.push_back(std::move(field));
    }
    return layout;
}

class CorpusOfDocuments final : public Source {
public:
    CorpusOfDocuments(Documents documents, Vocabulary vocabulary, const Schema& model)
        : Source(corpus_layout(documents.source->layout(), vocabulary, model)),
          documents_(std::move(documents)),
          vectorizer_(std::move(vocabulary)) {}

    std::vector<Array> read(const ReadRequest& request) const override {
        const Index terms = std::ssize(vectorizer_.vocabulary().terms);
        std::vector<Index> beside;
        for (const Index field : request.single_fields) {
            if (field < terms)
                throw input_error(
                    fmt::format("{} is a term. Index the documents first, to use it by itself",
                                layout().fields[field].name));
            beside.push_back(field - terms);
        }
        if (request.sparse != nullptr)
            *request.sparse = vectorizer_.rows_of(documents_.read(request.rows));
        if (!request.matrix_fields.empty()) fill_matrix(request);
        return beside.empty()
                   ? std::vector<Array>()
                   : documents_.source->read({.rows = request.rows, .single_fields = beside});
    }

    std::string place(Index row) const override { return documents_.source->place(row); }
    void fetch(const Communicator& ranks, Range rows) const override {
        documents_.source->fetch(ranks, rows);
    }
    Index cache_bytes() const override { return documents_.source->cache_bytes(); }

private:
    void fill_matrix(const ReadRequest& request) const {
        const SparseRows rows = vectorizer_.rows_of(documents_.read(request.rows));
        Vector all(layout().fields.size());
        Vector chosen(request.matrix_fields.size());
        for (Index i = 0; i < rows.rows(); ++i) {
            rows.copy_row(i, all.data());
            for (std::size_t j = 0; j < chosen.size(); ++j)
                chosen[j] = all[request.matrix_fields[j]];
            store_reals(chosen, request.precision, request.matrix, i * std::ssize(chosen));
        }
    }

    Documents documents_;
    Vectorizer vectorizer_;
};

}  // namespace

std::string whole_text(const std::string& path, const std::string& encoding) {
    const text::TextFile file(path, encoding);
    file.require_text();
    std::string text;
    for (Index offset = 0; offset < file.size();)
        offset = file.append_lines({offset, file.size()}, text);
    if (const std::size_t zero = text.find('\0'); zero != std::string::npos)
        throw input_error(file.not_text(
            1 + std::count(text.begin(), text.begin() + static_cast<Index>(zero), '\n')));
    return text;
}

std::vector<std::string> Documents::read(Range rows) const {
    Array cells =
        std::move(source->read({.rows = rows, .single_fields = {&text_field, 1}}).front());
    return {std::make_move_iterator(cells.texts().begin()),
            std::make_move_iterator(cells.texts().end())};
}

std::vector<std::string> document_files(const Communicator& ranks,
                                        const std::vector<std::string>& operands,
                                        const std::string& column) {
    if (!column.empty()) return find_files(ranks, operands);
    std::vector<std::string> patterns = operands;
    ranks.on_root([&] {
        std::vector<std::string> files;
        for (const std::string& operand : operands) {
            std::error_code failure;
            const auto first = std::ssize(files);
            if (!std::filesystem::is_directory(operand, failure)) {
                files.push_back(operand);
                continue;
            }
            for (const auto& entry : std::filesystem::directory_iterator(operand, failure)) {
                if (ending_of(entry.path()) == ".txt" &&
                    !entry.path().filename().string().starts_with('.'))
                    files.push_back(entry.path());
            }
            if (std::ssize(files) == first)
                throw input_error(fmt::format("the folder {} holds no .txt files", operand));
            std::sort(files.begin() + first, files.end(), in_natural_order);
        }
        patterns = files;
    });
    return find_files(ranks, patterns);
}

Documents documents_in(std::shared_ptr<const Source> table, const std::string& column) {
    Documents documents{std::move(table)};
    const std::vector<Field>& fields = documents.source->layout().fields;
    documents.text_field = std::ranges::find(fields, column, &Field::name) - fields.begin();
    if (documents.text_field < std::ssize(fields) &&
        fields[documents.text_field].type == Type::text)
        return documents;
    std::vector<std::string> texts;
    for (const Field& field : fields) {
        if (field.type == Type::text) texts.push_back(field.name);
    }
    throw input_error(fmt::format("--text: {} has no text column '{}'. Its text columns are {}",
                                  documents.source->layout().name, column,
                                  texts.empty() ? "none" : listed(texts)));
}

Documents open_documents(Team& team, const std::vector<std::string>& operands,
                         const std::string& column, const FormatOptions& format) {
    const std::vector<std::string> files = document_files(team.communicator(), operands, column);
    if (!column.empty())
        return documents_in(open_source(team, files, format, {{column}, {column}}), column);
    if (const std::string ending = ending_of(files[0]);
        ending == ".csv" || ending == ".tsv" ||
        kind_by_name(files[0]).value_or(FileKind::text) != FileKind::text)
        throw input_error(files[0] +
                          " looks like a table. Name its column of documents with --text");
    if (files.size() > 1 || files != operands)
        return {std::make_shared<DocumentFiles>(files, format.encoding, operands.size() > 1)};
    return {DocumentLines::open(team, files[0], format.encoding)};
}

std::shared_ptr<const Source> as_corpus(Documents documents, Vocabulary vocabulary,
                                        const Schema& model) {
    return std::make_shared<CorpusOfDocuments>(std::move(documents), std::move(vocabulary), model);
}

}  // namespace shoal::words
