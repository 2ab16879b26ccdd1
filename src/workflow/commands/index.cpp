#include <fmt/format.h>

#include <filesystem>

#include "corpus/corpus.hpp"
#include "corpus/words.hpp"
#include "shoal/core/text.hpp"
#include "table/rows/synthetic.hpp"
#include "workflow/commands/data_command.hpp"
#include "workflow/commands/document_operands.hpp"
#include "workflow/dry_run.hpp"

namespace shoal::workflow {
namespace {

class IndexDocuments final : public CopyCommand {
public:
    IndexDocuments() {
        own_list_.text("text", column_, "The column of a table that holds the documents")
            .called("COLUMN");
        own_list_.text("stop-words", stop_words_, "Words to leave out").called("english|none|FILE");
        own_list_
            .integer("min-df", settings_.least_documents,
                     "Leave out the terms that fewer documents have")
            .at_least(1);
        own_list_.choice("weighting", settings_.weighting, words::weighting_names(),
                         "tf ln(N / df), with each document scaled to length 1; or plain counts; "
                         "or 1 for each term that it has");
    }

    std::vector<OptionGroup> option_groups() const override {
        return {{OptionGroup::own, &own_list_}, CopyCommand::option_groups().front()};
    }

    void run(Job& job, Operands operands) override {
        job.begin_phase("read");
        const Words paths = paths_among(operands);
        Words inputs = column_.empty() ? words::document_files(job.world(), paths, column_)
                                       : job.table_of(operands).files();
        if (stop_words_ != "english" && stop_words_ != "none") inputs.push_back(stop_words_);
        job.require_output(inputs);
        settings_.stop_words = job.world().from_root([&] { return read_stop_words(); });
        const words::Documents documents = open_documents(job, operands, column_, format(job));
        const SourceLayout& layout = documents.source->layout();
        job.files().watch(layout);
        job.announce(layout.rows, std::ssize(layout.fields), std::nullopt, layout.name);
        job.log_reading(layout.notes, layout.warnings);
        const RowNumbers rows(job.team(), layout.rows, 1);
        const auto footprint = [bytes_for = words::Corpus::estimate_bytes(job.world(), documents)](
                                   const Table& table) {
            return Footprint{.bytes = bytes_for(table.partition().most_rows()), .passes = 0};
        };
        const MemoryDemand demand{
            footprint, documents.source->cache_bytes_for({&documents.text_field, 1}), true};
        if (job.options().dry_run) return report_plan(job, rows, demand);
        // The first documents may be the longest, so only the indexing itself refuses.
        settings_.memory = job.memory();
        if (const MemoryPlan plan = demand.on_ranks(rows, job.world().size(), job.memory());
            plan.spare < 0)
            job.log().warn(
                fmt::format("if all documents are like the first, a rank needs {}, and it has {}. "
                            "More ranks need less each",
                            format_size(plan.total()), format_size(job.memory())));

        job.begin_phase("fit");
        documents.source->fetch(job.world(), rows.partition().my_rows());
        const words::Corpus corpus(rows, documents, settings_);
        Index empty = 0;
        for (Index row = 0; row < corpus.mine.rows(); ++row)
            empty += corpus.mine.entries(row).empty() ? 1 : 0;
        if (empty = job.world().combined(empty, Communicator::Operation::sum); empty > 0)
            job.log().warn(fmt::format(
                "blank, or with no term that tells documents apart, and kept as rows of zeros: {}",
                counted(empty, "document")));
        Record metrics;
        metrics.set("documents", layout.rows);
        metrics.set("terms", std::ssize(corpus.vocabulary.terms));
        metrics.set("entries",
                    job.world().combined(corpus.mine.starts.back(), Communicator::Operation::sum));
        metrics.set("document_counts", corpus.document_counts);

        job.begin_phase("write");
        ResultSink& writer = job.begin_result();
        corpus.write(writer, rows, documents, !job.options().no_rows);
        writer.write("/metrics", metrics);
        job.commit(ResultKind::corpus);

        Summary summary;
        summary.line(fmt::format("Indexed {}: {}, and {} that are not 0.",
                                 counted(layout.rows, "document"),
                                 counted(std::ssize(corpus.vocabulary.terms), "term"),
                                 counted(metrics.get<Index>("entries"), "weight")));
        const Vector counts(corpus.document_counts.begin(), corpus.document_counts.end());
        summary.line("The commonest: " + top_names(corpus.vocabulary.terms, counts, 10));
        job.finish(summary, metrics);
    }

private:
    Words read_stop_words() const {
        if (stop_words_ == "english") return words::english_stop_words();
        Words all;
        if (stop_words_ != "none" && !std::filesystem::exists(stop_words_))
            throw input_error(fmt::format(
                "--stop-words is '{}', and must be english, none or a file", stop_words_));
        if (stop_words_ != "none")
            words::for_each_word(words::whole_text(stop_words_, ""),
                                 [&](std::string_view word) { all.emplace_back(word); });
        return all;
    }

    std::string column_;
    std::string stop_words_ = "english";
    words::IndexSettings settings_;
    OptionList own_list_;
};

}  // namespace

CommandEntry index_command() {
    return {{.name = "index",
             .operands = "DOCUMENTS... -o CORPUS",
             .purpose = "Turns documents into a sparse table of their terms' weights",
             .examples = "mpirun -n 8 shoal index abstracts/ --min-df 2 -o corpus.h5\n"
                         "shoal index reviews.csv --text body -o corpus.h5"},
            make_plain<IndexDocuments>};
}

}  // namespace shoal::workflow
