#include <cmath>

#include "algebra/dense.hpp"
#include "learn/columns.hpp"
#include "learn/memory_plan.hpp"
#include "methods/embeddings/landmarks.hpp"
#include "shoal/methods/pca.hpp"
#include "table/views.hpp"

namespace shoal {
namespace {

/// With K = L L' the landmarks' kernel, k(x) L'^-1 are coordinates of x in the span of the
/// landmarks.
Matrix coordinate_basis(const KernelPca::Model& model) {
    Matrix kernel = embeddings::similarities_of_landmarks(model);
    double largest = 0;
    for (Index i = 0; i < kernel.rows(); ++i) largest = std::max(largest, kernel(i, i));
    for (Index i = 0; i < kernel.rows(); ++i) kernel(i, i) += largest > 0 ? 1e-11 * largest : 1;
    return transposed(inverse_of_lower(damped_cholesky(std::move(kernel))));
}

}  // namespace

void KernelPca::Options::describe(OptionList& options) {
    options.choice("kernel", kernel, {"rbf", "poly", "linear"},
                   "exp(-gamma |x - y|²), (gamma x·y + 1)^degree, or x·y");
    options.real("gamma", gamma, "Default: 1 over the number of columns").above(0);
    options.integer("degree", degree, "Of the poly kernel").at_least(1).at_most(16);
    options.integer("components", components, "Components to keep").at_least(1);
    embeddings::describe_landmarks(options, landmarks);
}

Traits KernelPca::traits() {
    return {.name = "kpca",
            .purpose = "Principal components in the feature space of a kernel",
            .example = "--step standardize --gamma 0.1 --components 3",
            .step = Traits::Step::learned,
            .makes_doubles = true};
}

Footprint KernelPca::footprint(const Table& table, const Options& options) {
    const Index landmarks =
        embeddings::count_landmarks(table, options.landmarks, options.components);
    Footprint footprint = embeddings::landmark_footprint(table, landmarks);
    footprint.bytes +=
        reduction_bytes(table, landmarks * landmarks / 2) + 8 * landmarks * landmarks;  // the PCA
    return footprint;
}

/// Nyström's method: ordinary PCA of all rows' coordinates. If all rows are landmarks, it is exact.
KernelPca::Model KernelPca::fit(Context& context, const Table& table, const Options& options,
                                Record& metrics) {
    Model model{options.kernel, options.gamma.value_or(1 / static_cast<double>(table.columns())),
                options.degree};
    model.landmarks = embeddings::choose_landmarks(
        context, table, embeddings::count_landmarks(table, options.landmarks, options.components),
        options.components, metrics);
    const Index m = model.landmarks.rows();
    const Matrix basis = table.communicator().from_root([&] { return coordinate_basis(model); });
    const RowMap similarities = embeddings::similarities(model);
    const MappedTable coordinates(
        table, chained(similarities, affine_row_map("features", Precision::float64, {basis, {}})),
        numbered_columns("landmark ", m));

    Record own;
    const Pca::Model axes = Pca::fit(context, coordinates, {.components = options.components}, own);
    metrics.put("variance_ratio", own.at("variance_ratio"));
    model.eigenvalues = axes.variances;
    model.projection = table.communicator().from_root(
        [&] { return product_in_lanes(basis, transposed(axes.components)); });
    model.center =
        table.communicator().from_root([&] {  // the mean similarities, from the mean coordinates
            Vector center = axes.mean;
            for (Index i = 0; i < m; ++i) {
                center[i] /= basis(i, i);
                for (Index j = i + 1; j < m; ++j) center[j] -= center[i] * basis(i, j);
            }
            return center;
        });
    return model;
}

std::vector<Column> KernelPca::step_columns(const Options& options, const Schema& /*schema*/) {
    return numbered_columns("kpc", options.components);
}

}  // namespace shoal
