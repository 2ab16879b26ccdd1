#include "corpus/corpus.hpp"

#include <fmt/format.h>

#include <atomic>
#include <cmath>
#include <numeric>

#include "corpus/words.hpp"
#include "io/source/copy_fields.hpp"
#include "io/source/open_source.hpp"
#include "shoal/core/text.hpp"

namespace shoal::words {
namespace {

constexpr Index opening_bytes = 80;

/// Counts and weights are in memory at the same time, in vectors that grow by doubling.
constexpr Index entry_bytes = 44;
/// A term is in a run's table, in the sorted counts, in the vocabulary and its table, and in the
/// result.
constexpr Index term_bytes = 260;
constexpr Index document_bytes = 32;

void require_room_for_corpus(Index bytes, Index memory) {
    if (bytes <= memory) return;
    throw input_error(
        fmt::format("the terms and their counts need more than the {} that a rank has. Raise "
                    "--memory, or use more ranks, which share the counts",
                    format_size(memory)));
}

/// Terms in byte order, and how many documents have each.
struct TermCounts {
    std::vector<std::string> terms;
    std::vector<Index> documents;

    void add(const TermCounts& more) {
        TermCounts sum;
        for (std::size_t a = 0, b = 0; a < terms.size() || b < more.terms.size();) {
            const int order = a == terms.size()        ? 1
                              : b == more.terms.size() ? -1
                                                       : terms[a].compare(more.terms[b]);
            sum.terms.push_back(order <= 0 ? terms[a] : more.terms[b]);
            sum.documents.push_back((order <= 0 ? documents[a++] : 0) +
                                    (order >= 0 ? more.documents[b++] : 0));
        }
        *this = std::move(sum);
    }

    void serialize(Archive& archive) {
        archive("terms", terms);
        archive("documents", documents);
    }
};

/// Word counts for consecutive documents. Its term numbers are local, not the vocabulary's.
struct CountedRun {
    void add(const std::string& document) {
        const Index first = counts.starts.back();
        for_each_word(document, [&](std::string_view word) {
            const auto term = static_cast<std::size_t>(numbers.add(word));
            if (term == latest_entry.size()) {
                latest_entry.push_back(-1);
                documents.push_back(0);
            }
            if (latest_entry[term] < first) {
                latest_entry[term] = std::ssize(counts.values);
                ++documents[term];
                counts.add(static_cast<Index>(term), 1);
            } else {
                ++counts.values[latest_entry[term]];
            }
        });
        counts.starts.push_back(std::ssize(counts.values));  // its columns are in no order yet
    }

    Index bytes() const {
        return entry_bytes * counts.starts.back() + term_bytes * std::ssize(documents) +
               document_bytes * counts.rows();
    }

    TermCounts sorted() const {
        std::vector<std::int32_t> order(documents.size());
        std::iota(order.begin(), order.end(), 0);
        std::ranges::sort(
            order, {}, [&](std::int32_t term) { return std::string_view(numbers.terms()[term]); });
        TermCounts all;
        for (const std::int32_t term : order) {
            all.terms.push_back(numbers.terms()[term]);
            all.documents.push_back(documents[term]);
        }
        return all;
    }

    SparseRows weighed(const Vocabulary& vocabulary, const TermNumbers& final_numbers) const {
        std::vector<Index> columns;
        for (const std::string& term : numbers.terms()) columns.push_back(final_numbers.find(term));
        SparseRows rows{std::ssize(vocabulary.terms)};
        for (Index row = 0; row < counts.rows(); ++row) {
            counts.for_each(row, [&](Index term, double count) {
                rows.add(columns[term], columns[term] < 0 ? 0 : count);
            });
            vocabulary.end_document(rows);
        }
        return rows;
    }

    TermNumbers numbers;
    SparseRows counts;
    std::vector<Index> latest_entry;
    std::vector<Index> documents;
};

template <Number T, class Values>
LongArray shares_of(const Communicator& ranks, const Values& values) {
    const std::vector<T> own(values.begin(), values.end());
    const Index count = std::ssize(own);
    const Index first = ranks.sum_before(count);
    return LongArray::in_shares(Array(std::span(own), {count}), first,
                                ranks.combined(count, Communicator::Operation::sum));
}

}  // namespace

Corpus::Corpus(const Table& rows, const Documents& documents, const IndexSettings& settings) {
    const Range blocks = rows.partition().my_blocks();
    const Index threads = rows.team().threads();
    std::vector<CountedRun> runs(threads);
    std::vector<TermCounts> counts(threads);
    std::atomic<Index> bytes = 0;
    rows.communicator().agree_on(rows.team().for_each({0, threads}, [&](Index run) {
        for (Index block = blocks.size() * run / threads;
             block < blocks.size() * (run + 1) / threads; ++block) {
            const Index before = runs[run].bytes();
            for (const std::string& document :
                 documents.read(rows.partition().rows_in(blocks.begin + block)))
                runs[run].add(document);
            require_room_for_corpus(bytes += runs[run].bytes() - before, settings.memory);
        }
        counts[run] = runs[run].sorted();
    }));
    TermCounts& all = counts.front();
    for (Index run = 1; run < threads; ++run) all.add(counts[run]);
    rows.communicator().fold(all, [](TermCounts& sum, const TermCounts& more) { sum.add(more); });

    require_room_for_corpus(term_bytes * std::ssize(all.terms), settings.memory);

    const TermNumbers stop_words(settings.stop_words);
    vocabulary.weighting = settings.weighting;
    for (std::size_t i = 0; i < all.terms.size(); ++i) {
        if (all.documents[i] < settings.least_documents || stop_words.find(all.terms[i]) >= 0)
            continue;
        vocabulary.terms.push_back(std::move(all.terms[i]));
        vocabulary.idf.push_back(
            std::log(static_cast<double>(rows.rows()) / static_cast<double>(all.documents[i])));
        document_counts.push_back(all.documents[i]);
    }
    rows.communicator().broadcast(vocabulary.idf);
    if (vocabulary.terms.empty())
        throw input_error("no term is left. Lower --min-df, or give --stop-words none");
    if (std::ssize(vocabulary.terms) > most_columns)
        throw input_error(fmt::format("there are {}, past the limit of {}. Raise --min-df",
                                      counted(std::ssize(vocabulary.terms), "term"),
                                      format_count(most_columns)));

    const TermNumbers numbers(vocabulary.terms);
    rows.team().run_all(threads, [&](Index run) {
        runs[run] = {.counts = runs[run].weighed(vocabulary, numbers)};
    });
    mine = std::move(runs.front().counts);
    for (Index run = 1; run < threads; ++run)
        mine.append(runs[run].counts, {0, runs[run].counts.rows()});
}

std::function<Index(Index)> Corpus::estimate_bytes(const Communicator& ranks,
                                                   const Documents& documents) {
    constexpr Index enough_entries = 50'000;
    const Index all = documents.source->layout().rows;
    const Index most = std::min<Index>(all, 1023);
    documents.source->fetch_start(ranks, most);
    const std::vector<Index> sizes = ranks.from_root([&] {
        CountedRun run;
        double exponent = 0;
        while (run.counts.rows() < most && run.counts.starts.back() < enough_entries) {
            const Index done = run.counts.rows();
            const auto terms_before = static_cast<double>(run.documents.size());
            for (const std::string& document : documents.read({done, std::min(most, 2 * done + 1)}))
                run.add(document);
            // Heaps' law: the vocabulary grows as a power of the text, whose exponent slowly falls.
            exponent =
                std::log2((static_cast<double>(run.documents.size()) + 1) / (terms_before + 1));
        }
        const Index seen = std::max<Index>(run.counts.rows(), 1);
        const double terms =
            static_cast<double>(run.documents.size()) *
            std::pow(static_cast<double>(all) / static_cast<double>(seen), std::min(exponent, 1.0));
        return std::vector{
            document_bytes + entry_bytes * run.counts.starts.back() / seen,
            term_bytes * static_cast<Index>(std::min<double>(terms, 2 * most_columns))};
    });
    return [sizes](Index count) { return count * sizes[0] + sizes[1]; };
}

void Corpus::write(ResultSink& writer, const Table& rows, const Documents& documents,
                   bool with_rows) const {
    const Communicator& ranks = rows.communicator();
    std::vector<Index> ends(mine.starts.begin() + (ranks.is_root() ? 0 : 1), mine.starts.end());
    const Index before = ranks.sum_before(mine.starts.back());
    for (Index& end : ends) end += before;
    Record matrix;
    matrix.put("data", shares_of<float>(ranks, mine.values));
    matrix.put("indices", shares_of<std::int32_t>(ranks, mine.indices));
    matrix.put("indptr", shares_of<Index>(ranks, ends));
    matrix.set("shape", Shape{rows.rows(), std::ssize(vocabulary.terms)});
    writer.write("/X", matrix);
    Record model;
    model.set("vocabulary", vocabulary);
    writer.write("/model", model);

    std::vector<Index> labels;
    std::vector<Index> others;
    const std::vector<Field>& fields = documents.source->layout().fields;
    for (Index j = 0; j < std::ssize(fields); ++j) {
        if (j != documents.text_field)
            (fields[j].role == Field::Role::label ? labels : others).push_back(j);
    }
    if (!others.empty())
        writer.write_rows("/obs", rows,
                          {copy_fields(rows.team(), rows.partition(), *documents.source, others)});
    if (!with_rows) return;
    RowMap names = copy_fields(rows.team(), rows.partition(), *documents.source, labels);
    for (RowOutput& output : names.outputs) output.name = "id";
    const RowMap openings{{{"opening", Type::text, {}, opening_bytes}},
                          [&](const Block& block, const RowOutputs& out) {
                              const std::vector<std::string> texts =
                                  documents.read({block.first_row, block.first_row + block.rows()});
                              for (Index i = 0; i < block.rows(); ++i)
                                  store_text(opening_of(texts[i], opening_bytes), opening_bytes,
                                             out.get(0), i);
                          }};
    writer.write_rows("/rows", rows, {names, openings});
}

std::optional<Vocabulary> vocabulary_in(const Communicator& ranks, const std::string& path) {
    StoredResult result;
    if (failure_of([&] { result = read_result(ranks, path); }) ||
        !result.model.contains_any("vocabulary"))
        return std::nullopt;
    return result.model.get<Vocabulary>("vocabulary");
}

}  // namespace shoal::words
