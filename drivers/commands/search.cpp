#include "corpus/search.hpp"

#include <fmt/format.h>

#include "cli/json.hpp"
#include "commands/data_command.hpp"
#include "corpus/corpus.hpp"
#include "io/source/open_source.hpp"
#include "shoal/core/text.hpp"
#include "shoal/methods/kmeans.hpp"
#include "table/rows/sampling.hpp"
#include "table/views.hpp"

namespace shoal::cli {
namespace {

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

    void run(Job& job, const Words& operands) override {
        job.begin_phase("read");
        const std::string& path = operands.front();
        job.require_output({path}, Output::optional);
        const bool is_model = read_result(job.world(), path).model.contains("method");
        const auto vocabulary = words::vocabulary_in(job.world(), path);
        if (!vocabulary || is_model)
            throw input_error(path + " is no corpus. Make one with 'shoal index'");
        Input input = open(job, {path}, {.user = "search", .takes_sparse = true});
        if (input.table->columns() != std::ssize(vocabulary->terms))
            throw input_error("search needs all terms. Leave --columns and --drop out");
        if (!load(
                job, input, [](const Table&) { return Footprint{.passes = 1}; }, false))
            return;
        const Table& table = *input.table;

        job.begin_phase("fit");
        const Words query_text{join({operands.begin() + 1, operands.end()}, " ")};
        const SparseRows weights = words::Vectorizer(*vocabulary).rows_of(query_text);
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
        std::vector<SearchResult> results = described(job, path, hits);
        if (clusters_ && !hits.empty()) group(job, found, place_of, results, metrics);
        if (!job.options().output.empty()) write(job, found, place_of, results, metrics);
        job.report(summary_of(results, metrics), metrics, {"results", json_of(results)});
    }

private:
    /// Only the root's have names and openings.
    static std::vector<SearchResult> described(Job& job, const std::string& path,
                                               const std::vector<words::Hit>& hits) {
        std::vector<SearchResult> results;
        results.reserve(hits.size());
        for (const words::Hit& hit : hits)
            results.push_back({hit.row, hit.score, fmt::format("row {}", hit.row)});
        std::unique_ptr<Source> rows;
        if (failure_of([&] { rows = open_source(job.team(), {path}, {.dataset = "/rows"}); }))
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
        job.write_rows("/rows", found, {map}, [&] { return metrics; });
    }

    static Summary summary_of(const std::vector<SearchResult>& results, const Record& metrics) {
        Summary summary;
        if (results.empty()) summary.line("No hit.");
        const Words headings =
            metrics.contains("top_terms") ? metrics.get<Words>("top_terms") : Words(1);
        for (Index cluster = 0; cluster < std::ssize(headings); ++cluster) {
            std::vector<Summary::Cells> rows;
            for (const SearchResult& result : results) {
                if (result.cluster.value_or(0) == cluster)
                    rows.push_back(
                        {fmt::format("{:.4f}", result.score), result.name, result.opening});
            }
            if (metrics.contains("top_terms")) {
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

CommandInfo search_command() {
    return {.name = "search",
            .operands = "CORPUS QUERY...",
            .purpose = "Ranks the documents of a corpus by their cosine with a query",
            .examples =
                "shoal search corpus.h5 'dark matter halo' --top 5\n"
                "shoal search corpus.h5 galaxy --clusters 4 --within topics.h5:2,5",
            .least_operands = 2,
            .make = make_plain<Search>};
}

}  // namespace shoal::cli
