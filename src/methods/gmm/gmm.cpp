#include "shoal/methods/gmm.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "learn/agreement.hpp"
#include "learn/memory_plan.hpp"
#include "learn/plots/cluster_plots.hpp"
#include "learn/plots/grid_plots.hpp"
#include "learn/plots/headlines.hpp"
#include "learn/plots/plot_parts.hpp"
#include "learn/top_terms.hpp"
#include "methods/gmm/start.hpp"
#include "methods/kmeans/seeding.hpp"
#include "shoal/core/text.hpp"
#include "shoal/methods/kmeans.hpp"
#include "shoal/table/resident_table.hpp"
#include "statistics/robust_moments.hpp"
#include "table/rows/sampling.hpp"

namespace shoal {
namespace {

struct MixtureRestarts {
    Index done = 0;
    std::optional<gmm::Solution> best;

    gmm::StartState start;  // of the restart under way

    void serialize(Archive& archive) {
        archive("done", done);
        archive("best", best);
        start.serialize(archive);
    }
};

/// A collapsed component can inflate the likelihood without bound, so the solution with fewer of
/// them wins, and the likelihood only breaks ties.
bool is_better(const gmm::Solution& a, const gmm::Solution& b) {
    if (a.collapsed.size() != b.collapsed.size()) return a.collapsed.size() < b.collapsed.size();
    return a.log_likelihood() > b.log_likelihood();
}

std::string collapse_notice(const std::vector<Index>& components) {
    std::vector<std::string> numbers;
    numbers.reserve(components.size());
    for (const Index c : components) numbers.push_back(std::to_string(c));
    return fmt::format("collapsed onto too few distinct rows, or onto none: component {}",
                       listed(numbers));
}

void warn_about(const gmm::Solution& solution, const GaussianMixture::Options& options, Log& log) {
    if (!solution.converged && options.tol > 0 && options.max_iter > 0) {
        log.warn(fmt::format("EM had not converged after {}. Raise --max-iter to go on",
                             counted(options.max_iter, "step")));
    }
    if (solution.revivals > 0) {
        log.warn(fmt::format("an empty component was restarted by splitting the largest ({})",
                             counted(solution.revivals, "time")));
    }
    if (!solution.collapsed.empty()) {
        log.warn(
            collapse_notice(solution.collapsed) +
            ". The likelihood, BIC and AIC then mean little. Lower --k, raise --reg or --restarts, "
            "or choose a simpler --covariance");
    }
}

RowMap scoring_map(const kernels::Gaussians& gaussians, Precision precision) {
    const auto panel = std::make_shared<kernels::MixturePanel>(gaussians, precision);
    const Index k = gaussians.means.rows();
    return {{cluster_output(k),
             {.name = "probability", .type = type_of(precision), .shape = {k}, .is_optional = true},
             {.name = "log_density", .is_optional = true}},
            [panel](const Block& block, const RowOutputs& out) {
                kernels::score_mixture(*panel, block.features, out.get<std::int32_t>(0), out.get(1),
                                       out.get<double>(2));
            }};
}

}  // namespace

void GaussianMixture::Options::describe(OptionList& options) {
    options.integer("k", k, "Number of components. Default: 1, or as many as --init gives")
        .at_least(1)
        .at_most(1e5);
    options.choice("covariance", covariance, gmm::covariance_names(),
                   "A matrix for each component, one for all, a diagonal for each, or a single "
                   "variance for each");
    options.flag("hard", hard, "Give each row wholly to its likeliest component");
    options.real("reg", reg, "The share of each column's variance that is added to the diagonals")
        .at_least(0)
        .at_most(1e6);
    options.real("ridge", ridge, "Added to the diagonals too, in the columns' own squared units")
        .at_least(0)
        .called("L");
    options.word_or_dataset("init", init, {"kmeans", "standardized"},
                            "The start: the clusters of k-means, with or without standardising as "
                            "fits better; always with it; or given means");
    options.integer("restarts", restarts, "Starts to try. The likeliest wins").at_least(1);
    options.integer("max-iter", max_iter, "Most EM steps").at_least(0);
    options.real("tol", tol, "Stop when a step changes the mean log-likelihood of a row by less")
        .at_least(0);
}

Index GaussianMixture::Options::components() const {
    return k.value_or(init.values.empty() ? 1 : init.values.rows());
}

Traits GaussianMixture::traits() {
    return {.name = "gmm",
            .purpose = "A mixture of normal densities, by EM",
            .example = "--k 6 --covariance diag --restarts 3",
            .loss = "negative log-density",
            .plots_features = true};
}

Footprint GaussianMixture::footprint(const Table& table, const Options& options) {
    const Index k = options.components();
    const Index p = table.columns();
    const Footprint start = KMeans::footprint(table, {.k = k, .init = options.init});
    const Index sums = gmm::sums_for(options).size(k, p);
    // A rank holds the parameters in several forms. A thread holds a few hundred rows, with their k
    // responsibilities twice and up to three copies of their p values, and a copy of the sums.
    const Index steps = reduction_bytes(table, sums) + 22 * sums * 8 +
                        table.team().threads() * (300 * (2 * k + 3 * p) + sums) * 8;
    const bool has_matrices =
        options.covariance == Covariance::full || options.covariance == Covariance::tied;
    return {.bytes = std::max(start.bytes, steps),
            .advice = has_matrices ? "--covariance diag needs no p-by-p matrices" : "",
            .cache_bytes = options.init.values.empty()
                               ? start.cache_bytes + ResidentTable::bytes_for(table)
                               : 0};
}

GaussianMixture::Model GaussianMixture::fit(Context& context, const Table& table,
                                            const Options& options, Record& metrics) {
    const Index restarts = kmeans::count_starts(options.restarts, options.init, context.log);
    const ColumnMoments plain = column_moments(table).without_rounding(table.schema().precision);
    const Matrix sample =
        fetch_rows(table, random_rows(table, 255, context.random.stream("sample")));
    const ColumnMoments columns = without_wild_values(table, plain, sample);
    const gmm::Em em(table, columns, options);

    MixtureRestarts state;
    Loop loop(context, "restart", state, restarts);
    while (state.done < restarts) {
        const Random random = context.random.stream("start").stream(state.done);
        gmm::EmState start =
            options.init.values.empty()
                ? gmm::find_start(context, table, columns, sample, options, random, state.start)
                : em.from_means(options.init.values);
        gmm::Solution solution = em.finish(
            em.run(context, "EM step", options.max_iter, [&] { return std::move(start); }));
        if (!state.best || is_better(solution, *state.best)) state.best = std::move(solution);
        state.start = {};
        loop.step(++state.done);
    }

    const gmm::Solution& best = *state.best;
    warn_about(best, options, context.log);
    const auto parameters = static_cast<double>(best.mixture.free_parameters());
    metrics.set("log_likelihood", best.log_likelihood());
    metrics.set("bic", -2 * best.log_likelihood() + parameters * std::log(columns.weight));
    metrics.set("aic", -2 * best.log_likelihood() + 2 * parameters);
    metrics.set("iterations", std::ssize(best.curve) - 1);
    metrics.set("converged", best.converged);
    metrics.set("log_likelihood_curve", best.curve);
    metrics.set("restarted", best.revivals);
    metrics.set("collapsed", std::ssize(best.collapsed));
    metrics.set("collapsed_components", best.collapsed);
    Model model = best.mixture;
    model.training_predictor =
        scoring_map(gmm::gaussians_of(table.team(), model), table.schema().precision);
    return model;
}

RowMap GaussianMixture::predictor(const Model& model, const Schema& /*schema*/, Precision precision,
                                  Index /*memory*/) {
    return scoring_map(gmm::gaussians_of(model), precision);
}

RowMap GaussianMixture::row_loss(const Model& model, Precision precision) {
    return {
        {{"loss"}},
        [score = predictor(model, {}, precision, 0)](const Block& block, const RowOutputs& out) {
            const Scratch<std::int32_t> clusters(block.rows());
            const std::array<void*, 3> arrays{clusters.data(), nullptr, out.get(0)};
            score.apply(block, RowOutputs(arrays));
            for (double& value : std::span(out.get<double>(0), block.rows())) value = -value;
        }};
}

std::vector<Criterion> GaussianMixture::appraise(const Model& /*model*/, const Context& /*context*/,
                                                 const Table& /*table*/, const Record& metrics) {
    return {{"bic", metrics.get<double>("bic")}, {"aic", metrics.get<double>("aic")}};
}

RowMap GaussianMixture::sampler(const Model& model, Precision precision, const Random& random) {
    const Index p = model.means.columns();
    Vector cumulative(model.weights.size());
    std::partial_sum(model.weights.begin(), model.weights.end(), cumulative.begin());
    const auto draw = [=, &model, roots = gmm::covariance_roots(model)](const Block& block,
                                                                        const RowOutputs& out) {
        Vector z(p);
        Vector x(p);
        for (Index i = 0; i < block.rows(); ++i) {
            const Random row = random.stream(block.global_row(i));
            const Index c = row.weighted(cumulative, -1);
            const Matrix& root = roots[std::min(c, std::ssize(roots) - 1)];
            row.fill_normal(z);
            for (Index j = 0; j < p; ++j) {  // x = mean + root z
                x[j] = model.means(c, j) + (model.is_diagonal()
                                                ? root(0, j) * z[j]
                                                : std::inner_product(z.begin(), z.begin() + j + 1,
                                                                     root.row(j).begin(), 0.0));
            }
            store_reals(x, precision, out.get(0), i * p);
            out.get<std::int32_t>(1)[i] = static_cast<std::int32_t>(c);
        }
    };
    return {{{"X", type_of(precision), {p}}, {"cluster", Type::i32, {}}}, draw};
}

void GaussianMixture::summarize(const Model& model, const Schema& schema, const Record& metrics,
                                Summary& summary) {
    summary.line(fmt::format("Gaussian mixture of {} with {} covariance, after {}{}",
                             counted(model.means.rows(), "component"),
                             gmm::covariance_names()[static_cast<std::size_t>(model.covariance)],
                             counted(metrics.get<Index>("iterations"), "EM step"),
                             metrics.get<bool>("converged") ? "" : " (not converged)"));
    summary.line(fmt::format("Log-likelihood {:.8g}, BIC {:.8g}, AIC {:.8g}",
                             metrics.get<double>("log_likelihood"), metrics.get<double>("bic"),
                             metrics.get<double>("aic")));
    if (const auto collapsed = metrics.get<std::vector<Index>>("collapsed_components");
        !collapsed.empty()) {
        summary.line("Not a sound fit; " + collapse_notice(collapsed));
    }
    summary.line();
    if (!summarize_top_terms(metrics, summary))
        summary.profiles("component",
                         {{"weight", Array(std::span(model.weights), {model.means.rows()})}},
                         model.means, labels_of_features(schema), "/model/means");
    summarize_agreement(metrics, summary);
}

void GaussianMixture::plot(const Model& model, const Schema& schema, const Record& metrics,
                           const RowSample& sample, Plots& plots) {
    plots.headline("components", format_count(model.means.rows()));
    lead_with({{"BIC", brief(metrics.get<double>("bic")),
                "-2 times the log-likelihood, plus a penalty for each parameter; lower is better"}},
              "of the training rows", plots);
    lead_with_likelihood(metrics, plots);
    plots.headline(metrics.get<bool>("converged") ? "EM steps" : "EM steps, not converged",
                   format_count(metrics.get<Index>("iterations")));
    plot_top_terms(metrics, plots);
    const Index p = schema.width();
    const auto covariance = [&](Index c, std::span<const double> u, std::span<const double> v) {
        const auto entries = model.covariances.row(std::min(c, model.covariances.rows() - 1));
        double sum = 0;
        for (Index j = 0; j < p; ++j) {
            sum += u[j] * (model.is_diagonal()
                               ? model.variance(c, j) * v[j]
                               : std::inner_product(v.begin(), v.end(), &entries[j * p], 0.0));
        }
        return sum;
    };
    plot_clusters({"component", model.means, model.weights, "weight", covariance}, schema, metrics,
                  sample, plots);
    plots.add({"Convergence", Chart{{"EM step", Axis::Kind::whole_numbers},
                                    {"log-likelihood"},
                                    {curve(metrics.get<Vector>("log_likelihood_curve"), 0)}}});
}

}  // namespace shoal
