#include "shoal/methods/pca.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "algebra/dense.hpp"
#include "kernels/algebra/projection.hpp"
#include "learn/columns.hpp"
#include "methods/pca/column_weights.hpp"
#include "methods/pca/lanczos.hpp"
#include "methods/pca/row_space.hpp"
#include "shoal/core/text.hpp"

namespace shoal {
namespace {

constexpr Index most_by_default = 50;

Index most_components(const Table& table) {
    return std::min(table.rows(), table.columns());
}

/// The number of components, where it does not depend on the variances.
std::optional<Index> fixed_count(const Table& table, const Pca::Options& options) {
    if (options.variance || options.kaiser) return std::nullopt;
    return options.components.value_or(std::min(most_components(table), most_by_default));
}

pca::Spectrum find_spectrum(Context& context, const Table& table, const pca::Scaling& scaling,
                            const pca::CountRule& count) {
    if (pca::suits_row_space(table, count.fixed))
        return pca::by_row_space(context, table, scaling, count);
    if (const auto lanczos = pca::Lanczos::for_table(table, count.fixed))
        return lanczos->run(context, table, scaling);
    return pca::by_scatter_matrix(context, table, scaling, count);
}

Index count_by_rule(const Pca::Options& options, const Vector& variances, double total) {
    // The slack keeps rounding from deciding a tie, as with --variance 1 or uncorrelated columns.
    constexpr double slack = 1e-12;
    if (options.kaiser) {
        return std::ranges::count_if(variances, [](double value) { return value > 1 + slack; });
    }
    Index count = 0;
    for (double sum = 0;
         count < std::ssize(variances) && sum < (*options.variance - slack) * total;) {
        sum += variances[count++];
    }
    return count;
}

/// The variance that rounding alone could give to component i: in the stored values, in the sums of
/// their products, and in the decomposition.
double noise_floor(const pca::Spectrum& spectrum, Index i, Precision precision) {
    const double rounding = precision == Precision::float32 ? 0x1p-23 : 0x1p-52;
    double stored = 0;
    double summed = 0;
    for (Index j = 0; j < spectrum.components.columns(); ++j) {
        if (spectrum.deviation[j] == 0) continue;
        const double loading = spectrum.components(i, j);
        stored += std::pow(loading * rounding * spectrum.mean[j] / spectrum.scale[j], 2);
        summed += std::pow(loading * spectrum.deviation[j], 2);
    }
    const auto p = static_cast<double>(spectrum.components.columns());
    return stored + 4 * std::sqrt(p) * rounding * summed +
           (16 + p) * 0x1p-52 * spectrum.variances[0];
}

Vector whitening_factors(const pca::Spectrum& spectrum, Precision precision, Log& log) {
    Vector factors;
    for (Index i = 0; i < std::ssize(spectrum.variances); ++i) {
        const bool is_noise = spectrum.variances[i] <= noise_floor(spectrum, i, precision);
        factors.push_back(is_noise ? 0 : 1 / std::sqrt(spectrum.variances[i]));
    }
    if (const Index silent = std::ranges::count(factors, 0.0); silent > 0) {
        log.warn(
            fmt::format("the variance of {} is only rounding, so --whiten gives them scores of 0",
                        counted(silent, "component")));
    }
    return factors;
}

/// What has been done to the columns whose variance is shared out. Empty, if nothing has.
std::string scaling_in_words(const Pca::Options& options) {
    std::vector<std::string> parts;
    if (options.standardize || options.kaiser) parts.emplace_back("standardised");
    if (const auto axis = pca::cosine_axis(options.column_weights)) {
        parts.push_back(fmt::format("weighted by cos({})", *axis));
    } else if (!options.column_weights.values.empty()) {
        parts.emplace_back("weighted by --column-weights");
    }
    return join(parts, " and ");
}

}  // namespace

void Pca::Options::describe(OptionList& options) {
    options.integer("components", components, "Components to keep. Default: all, at most 50")
        .at_least(1);
    options.real("variance", variance, "Keep the fewest components that explain this share")
        .above(0)
        .at_most(1);
    options.flag("kaiser", kaiser, "Keep the eigenvalues above 1. Implies --standardize");
    options.flag("standardize", standardize, "Decompose the correlation matrix");
    options.word_or_dataset("column-weights", column_weights, {"cos:AXIS"},
                            "Multiply each centred column by the square root of its weight: a "
                            "cell's area, or the cosine of its latitude");
    options.flag("whiten", whiten, "Scale the scores to variance 1");
}

void Pca::Model::serialize(Archive& archive) {
    archive("mean", mean);
    archive("scale", scale);
    archive("components", components);
    archive("variances", variances);
    archive("whitening", whitening);
}

bool Pca::Model::fits(const Schema& schema) const {
    const Index columns = schema.width();
    return !components.empty() && components.columns() == columns && std::ssize(mean) == columns &&
           std::ssize(scale) == columns && std::ssize(variances) == components.rows() &&
           std::ssize(whitening) == components.rows();
}

Traits Pca::traits() {
    return {.name = "pca",
            .purpose = "Principal components: the directions of most variance",
            .example = "--standardize --variance 0.9",
            .loss = "squared residual",
            .step = Traits::Step::learned,
            .takes_sparse = true};
}

Traits Pca::traits(const Options& options) {
    Traits own = traits();
    own.takes_sparse = options.components.has_value();
    return own;
}

Footprint Pca::footprint(const Table& table, const Options& options) {
    if ((options.components ? 1 : 0) + (options.variance ? 1 : 0) + (options.kaiser ? 1 : 0) > 1) {
        throw input_error("give only one of --components, --variance and --kaiser");
    }
    if (table.rows() < 2) throw input_error("a variance needs at least 2 rows");
    if (options.components > most_components(table)) {
        throw input_error(fmt::format("--components is {}, but a table of {} and {} has only {}",
                                      *options.components, counted(table.rows(), "row"),
                                      counted(table.columns(), "column"), most_components(table)));
    }
    pca::column_weights(table.schema(), options.column_weights);
    const auto fixed = fixed_count(table, options);
    if (pca::suits_row_space(table, fixed))
        return {.bytes = pca::row_space_bytes(table, fixed), .passes = 0};
    if (const auto lanczos = pca::Lanczos::for_table(table, fixed)) return {lanczos->bytes(table)};
    return {.bytes = pca::scatter_matrix_bytes(table),
            .passes = 1,
            .advice = table.columns() <= 4096 ? ""
                      : fixed                 ? "Far fewer components need no p-by-p matrix"
                              : "A few components need no p-by-p matrix: give --components 50, or "
                                "for a step pca:components=50"};
}

Pca::Model Pca::fit(Context& context, const Table& table, const Options& options, Record& metrics) {
    const pca::Scaling scaling{options.standardize || options.kaiser,
                               pca::column_weights(table.schema(), options.column_weights)};
    const auto fixed = fixed_count(table, options);
    const auto choose = [&](const Vector& variances, double total) {
        return std::clamp<Index>(count_by_rule(options, variances, total), 1,
                                 most_components(table));
    };
    pca::Spectrum spectrum = find_spectrum(context, table, scaling, {fixed, choose});
    if (spectrum.weights_too_small) {
        context.log.warn(
            "the weights add up to less than 2, so variances are divided by their sum");
    }
    make_largest_entries_positive(spectrum.components);

    const double total = spectrum.total_variance();
    Vector ratios;
    for (double& variance : spectrum.variances) {
        variance = std::max(variance, 0.0);
        ratios.push_back(total > 0 ? variance / total : 0);
    }
    metrics.set("variance_ratio", ratios);
    metrics.set("explained", std::accumulate(ratios.begin(), ratios.end(), 0.0));
    metrics.set("total_variance", total);
    metrics.set("components", std::ssize(ratios));
    if (const std::string words = scaling_in_words(options); !words.empty())
        metrics.set("scaling", words);

    Vector whitening = options.whiten
                           ? whitening_factors(spectrum, table.schema().precision, context.log)
                           : Vector(ratios.size(), 1.0);
    return {std::move(spectrum.mean), std::move(spectrum.scale), std::move(spectrum.components),
            std::move(spectrum.variances), std::move(whitening)};
}

RowMap Pca::predictor(const Model& model, const Schema& /*schema*/, Precision precision,
                      Index /*memory*/) {
    Matrix to_scores(model.components.columns(), model.components.rows());
    for (Index j = 0; j < to_scores.rows(); ++j) {
        for (Index i = 0; i < to_scores.columns(); ++i) {
            to_scores(j, i) = model.components(i, j) / model.scale[j] * model.whitening[i];
        }
    }
    return affine_row_map("scores", precision, {to_scores, model.mean});
}

RowMap Pca::inverse(const Model& model, const Schema& /*schema*/, Precision precision,
                    Index scores) {
    if (scores != model.components.rows()) {
        throw input_error(fmt::format(
            "the model has {}, but the scores have {}. In a result they are --dataset /rows/scores",
            counted(model.components.rows(), "component"), counted(scores, "column")));
    }
    Matrix to_features = model.components;
    for (Index i = 0; i < to_features.rows(); ++i) {
        const double size = model.whitening[i] == 0 ? 0 : 1 / model.whitening[i];
        for (Index j = 0; j < to_features.columns(); ++j) {
            // A column of weight 0 has an infinite scale, and comes back as its mean.
            to_features(i, j) *= std::isinf(model.scale[j]) ? 0 : size * model.scale[j];
        }
    }
    return affine_row_map("features", precision, {to_features, {}, model.mean});
}

RowMap Pca::row_loss(const Model& model, Precision precision) {
    const RowMap round_trip = chained(predictor(model, {}, precision, 0),
                                      inverse(model, {}, precision, model.components.rows()));
    return on_dense_rows(
        {{{"loss"}}, [round_trip, &model](const Block& block, const RowOutputs& out) {
             const Scratch<std::byte> space(std::ssize(block.features.bytes()));
             const Rows back = map_features(round_trip, block, space.data()).features;
             for (Index i = 0; i < block.rows(); ++i) {
                 double sum = 0;
                 for (Index j = 0; j < back.columns(); ++j) {
                     const double residual = (block.features(i, j) - back(i, j)) / model.scale[j];
                     sum += residual * residual;
                 }
                 out.get<double>(0)[i] = sum;
             }
         }});
}

std::vector<Column> Pca::step_columns(const Options& options, const Schema& schema) {
    const Index unasked = options.variance || options.kaiser
                              ? schema.width()
                              : std::min(schema.width(), most_by_default);
    return numbered_columns("pc", options.components.value_or(unasked));
}

std::vector<Column> Pca::step_columns(const Model& model, const Schema& /*schema*/) {
    return numbered_columns("pc", model.components.rows());
}

}  // namespace shoal
