#include "corpus/search.hpp"

#include <fmt/format.h>

#include "corpus/corpus.hpp"
#include "io/source/open_source.hpp"
#include "shoal/core/text.hpp"
#include "shoal/methods/kmeans.hpp"
#include "table/rows/sampling.hpp"
#include "table/views.hpp"
#include "workflow/commands/data_command.hpp"

namespace shoal::workflow {
namespace {

struct SearchResult {
    Index row;
    double score;
    std::string name;
    std::string opening;
    std::optional<Index> cluster;
};

/// A list for each member, with the best hit first.
Record record_of(const std::vector<SearchResult>& results, bool is_grouped) {
    std::vector<Index> rows;
    Vector scores;
    Words names;
    Words openings;
    std::vector<Index> clusters;
    for (const SearchResult& result : results) {
        rows.push_back(result.row);
        scores.push_back(result.score);
        names.push_back(result.name);
        openings.push_back(result.opening);
        clusters.push_back(result.cluster.value_or(0));
    }
    Record record;
    record.set("hits/row", rows);
    record.set("hits/score", scores);
    record.set("hits/name", names);
    record.set("hits/opening", openings);
    if (is_grouped) record.set("hits/cluster", clusters);
    return record;
}

class Search final : public DataCommand {
public:
    Search() {
        own_list()
            .integer("top", top_, "Most hits. Default: 10, or 100 with --clusters")
            .at_least(1)
            .at_most(1e5);
        own_list()
            .integer("clusters", clusters_,
                     "Group the hits by k-means. With -o, the groups serve --within")
            .at_least(1)
            .at_most(1e3);
    }

    void run(Job& job, Operands operands) override {
        job.begin_phase("read");
        const TableOperand corpus = job.table_of(operands.first(1));
        job.require_output(corpus.files(), Output::optional);
        StoredResult stored = job.read_result(operands.front());
        if (stored.kind() != ResultKind::corpus)
            throw input_error(name_of(operands.front()) +
                              " is no corpus. Make one with 'shoal index'");
        Words query_words;
        for (const Data& word : operands.subspan(1)) query_words.push_back(word_of(word));
        const SparseRows weights = std::exchange(stored, {})
                                       .model.get<words::Vocabulary>("vocabulary")
                                       .row_of(join(query_words, " "));
        Input input = open(job, corpus, {.user = "search", .takes_sparse = true});
        if (input.table->columns() != weights.columns)
            throw input_error("search needs all terms. Leave --columns and --drop out");
        if (!load(
                job, input, [](const Table&) { return Footprint{.passes = 1}; }, false))
            return;
        const Table& table = *input.table;

        job.begin_phase("fit");
        if (weights.values.empty())
            job.log().warn("each word of the query is a stop word, or is in no document or in all");
        Vector query(table.columns());
        weights.copy_row(0, query.data());
        const std::vector<words::Hit> hits =
            words::best_hits(table, query, top_.value_or(clusters_ ? 100 : 10));
        std::map<Index, Index> place_of;
        for (Index i = 0; i < std::ssize(hits); ++i) place_of[hits[i].row] = i;
        const SubsetTable found(
            table,
            [&](const Block& block, std::uint8_t* draws) {
                for (Index i = 0; i < block.rows(); ++i)
                    draws[i] = place_of.contains(block.global_row(i)) ? 1 : 0;
            },
            std::ssize(hits), false);

        Record metrics;
        metrics.set("hits", std::ssize(hits));
        std::vector<SearchResult> results = described(job, corpus, hits);
        const bool is_grouped = clusters_ && !hits.empty();
        if (is_grouped) group(job, found, place_of, results, metrics);
        job.set_kind(ResultKind::search);
        if (job.keeps_result()) write(job, found, place_of, results, metrics);
        job.finish(summary_of(results, metrics, is_grouped), metrics,
                   record_of(results, is_grouped));
    }

private:
    /// Only the root's have names and openings.
    static std::vector<SearchResult> described(Job& job, const TableOperand& corpus,
                                               const std::vector<words::Hit>& hits) {
        std::vector<SearchResult> results;
        results.reserve(hits.size());
        for (const words::Hit& hit : hits)
            results.push_back({hit.row, hit.score, fmt::format("row {}", hit.row)});
        std::unique_ptr<Source> rows;
        if (failure_of([&] { rows = corpus.open(job.team(), {.dataset = "/rows"}); }))
            return results;  // indexed with --no-rows
        job.world().on_root([&] {
            for (Index field = 0; field < std::ssize(rows->layout().fields); ++field) {
                for (SearchResult& result : results)
                    (rows->layout().fields[field].name == "opening" ? result.opening
                                                                    : result.name) =
                        rows->read({.rows = {result.row, result.row + 1},
                                    .single_fields = {&field, 1}})[0]
                            .text_at(0);
            }
        });
        return results;
    }

    void group(Job& job, const Table& found, const std::map<Index, Index>& place_of,
               std::vector<SearchResult>& results, Record& metrics) const {
        Context context{job.log(), Random(job.options().seed)};
        const Index k = count_distinct_rows(found, *clusters_);
        Record own;
        const KMeans::Model model = KMeans::fit(context, found, {.k = k, .restarts = 3}, own);
        metrics.put("top_terms", own.at("top_terms"));
        const RowMap nearest =
            KMeans::predictor(model, found.schema(), found.schema().precision, 0);
        const std::vector<Index> clusters =
            count_over(found, std::ssize(results), [&](const Block& block, std::span<Index> out) {
                const Scratch<std::int32_t> labels(block.rows());
                if (block.rows() > 0)
                    nearest.apply(block, RowOutputs(std::array<void*, 1>{labels.data()}));
                for (Index i = 0; i < block.rows(); ++i)
                    out[place_of.at(block.global_row(i))] = labels[i];
            });
        for (std::size_t i = 0; i < results.size(); ++i) results[i].cluster = clusters[i];
    }

    static void write(Job& job, const Table& found, const std::map<Index, Index>& place_of,
                      const std::vector<SearchResult>& results, const Record& metrics) {
        const RowMap map{
            {{"score"}, {"cluster", Type::i32}}, [&](const Block& block, const RowOutputs& out) {
                for (Index i = 0; i < block.rows(); ++i) {
                    const SearchResult& result = results[place_of.at(block.global_row(i))];
                    out.get<double>(0)[i] = result.score;
                    out.get<std::int32_t>(1)[i] =
                        static_cast<std::int32_t>(result.cluster.value_or(0));
                }
            }};
        job.write_rows(ResultKind::search, "/rows", found, {map}, [&] { return metrics; });
    }

    static Summary summary_of(const std::vector<SearchResult>& results, const Record& metrics,
                              bool is_grouped) {
        Summary summary;
        if (results.empty()) summary.line("No hit.");
        const Words headings = is_grouped ? metrics.get<Words>("top_terms") : Words(1);
        for (Index cluster = 0; cluster < std::ssize(headings); ++cluster) {
            std::vector<Summary::Cells> rows;
            for (const SearchResult& result : results) {
                if (result.cluster.value_or(0) == cluster)
                    rows.push_back(
                        {fmt::format("{:.4f}", result.score), result.name, result.opening});
            }
            if (is_grouped) {
                summary.line(fmt::format("Cluster {}, with {}: {}", cluster,
                                         counted(std::ssize(rows), "hit"), headings[cluster]));
                rows.resize(std::min<std::size_t>(rows.size(), 5));
            }
            summary.table(rows, "<");
        }
        return summary;
    }

    std::optional<Index> top_;
    std::optional<Index> clusters_;
};

}  // namespace

CommandEntry search_command() {
    return {{.name = "search",
             .operands = "CORPUS QUERY...",
             .purpose = "Ranks the documents of a corpus by their cosine with a query",
             .examples = "shoal search corpus.h5 'dark matter halo' --top 5\n"
                         "shoal search corpus.h5 galaxy --clusters 4 --within topics.h5:2,5",
             .least_operands = 2},
            make_plain<Search>};
}

}  // namespace shoal::workflow
