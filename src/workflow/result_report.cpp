#include "workflow/result_report.hpp"

#include <fmt/format.h>

#include "learn/agreement.hpp"
#include "learn/comparison.hpp"
#include "learn/description_summary.hpp"
#include "learn/explain/explanation.hpp"
#include "learn/plots/description_plots.hpp"
#include "learn/plots/plot_parts.hpp"
#include "learn/plots/score_plots.hpp"
#include "learn/plots/time_plots.hpp"
#include "learn/scores.hpp"
#include "learn/top_terms.hpp"
#include "shoal/learn/cross_validation.hpp"
#include "shoal/methods/learners.hpp"
#include "workflow/grid_arrays.hpp"
#include "workflow/result_maps.hpp"

namespace shoal::workflow {
namespace {

void summarize_scalars(const Record& metrics, Summary& summary) {
    std::vector<Summary::Cells> rows;
    for (const auto& [name, array] : metrics.entries()) {
        if (array.shape().empty()) rows.push_back({name, array.text_at(0)});
    }
    summary.table(rows);
    summarize_top_terms(metrics, summary);
}

/// Names the scores and the clusters as the method's other plots do.
void plot_against_time(const StoredResult& result, const Timeline& timeline, Plots& plots) {
    static const std::map<std::string, std::string> prefixes{
        {"", "score "}, {"pca", "pc"}, {"factor", "factor"}, {"lda", "ld"}};
    const std::string method = result.has_model() ? result.model.get<std::string>("method") : "";
    plot_timeline(timeline, prefixes.contains(method) ? prefixes.at(method) : "component ",
                  method == "gmm" ? "component" : "cluster", plots);
}

/// Fills the page too, if there is one.
Summary present(const StoredResult& result, const std::string& path, Page* page) {
    const Record& metrics = result.metrics;
    RowSample sample;
    Archive archive = Archive::loading_from(result.sample);
    sample.serialize(archive);

    Summary summary;
    const auto draw = [&](const std::string& title, const std::function<void(Plots&)>& plot) {
        if (page == nullptr) return;
        page->title = title;
        page->plots.steps = described_steps(result.model);
        plot(page->plots);
        plot_model_maps(result, page->plots);
        if (sample.timeline) plot_against_time(result, *sample.timeline, page->plots);
    };
    const ResultKind kind = result.kind();
    if (result.has_model()) {
        const std::unique_ptr<Model> model = load_model(result.model, path);
        const std::optional<Target>& target = model->schema().target;
        const bool predicts = target && model->traits().needs_target;
        const std::string name =
            fmt::format("{}{}", model->method(), predicts ? " for " + target->name : "");
        if (kind == ResultKind::cross_validation) {
            summarize_validation(*model, metrics, summary);
            draw("Cross-validation of " + name,
                 [&](Plots& plots) { plot_validation(*model, metrics, sample, plots); });
            return summary;
        }
        model->summarize(metrics, summary);
        draw("A fit of " + name, [&](Plots& plots) {
            model->plot(metrics, sample, plots);
            if (target) plot_scores(metrics, target->levels, sample, plots);
        });
    } else if (kind == ResultKind::comparison) {
        summarize_comparison(metrics, summary);
        draw("Two models on the same rows", [&](Plots& plots) { plot_comparison(metrics, plots); });
    } else if (kind == ResultKind::explanation) {
        summarize_explanation(metrics, summary);
        draw(title_of_explanation(metrics),
             [&](Plots& plots) { plot_explanation(metrics, result.sample, plots); });
    } else if (kind == ResultKind::description) {
        summarize_description(metrics, summary);
        draw("Description of the data", [&](Plots& plots) { plot_description(metrics, plots); });
    } else if (kind == ResultKind::prediction && scored_on(metrics)) {
        const auto classes = metrics.get<std::vector<std::string>>("classes");
        summarize_scores(metrics, classes, summary);
        draw("Predictions", [&](Plots& plots) { plot_scores(metrics, classes, sample, plots); });
    } else {
        summarize_scalars(metrics, summary);
        summarize_agreement(metrics, summary);
        draw("A result of shoal", [&](Plots& plots) {
            plot_sampled_scores(sample, {}, "score ", plots);
            plot_agreement(metrics, plots);
        });
    }
    return summary;
}

}  // namespace

Summary summary_of(const StoredResult& result, const std::string& path) {
    return present(result, path, nullptr);
}

Page page_of(const StoredResult& result, const std::string& path) {
    Page page{.run = result.run};
    try {
        page.summary = present(result, path, &page).text();
    } catch (const Error& error) {
        throw input_error(fmt::format("cannot make a report of {}: {}", path, error.what()));
    }
    return page;
}

}  // namespace shoal::workflow
