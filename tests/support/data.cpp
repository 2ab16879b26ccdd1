#include "support/data.hpp"

#include <cmath>
#include <numeric>
#include "run/checkpoints.hpp"
#include "shoal/table/computed_table.hpp"
#include "table/rows/row_pieces.hpp"

namespace shoal::test {

Matrix normal_rows(Index rows, Index columns, std::uint64_t seed) {
    Matrix x(rows, columns);
    Random(seed).stream("test data").fill_normal(x.values());
    return x;
}

Matrix blobs(Index rows, Index columns, Index k, double spread, std::uint64_t seed) {
    const Matrix centers = normal_rows(k, columns, seed + 1000);
    Matrix x = normal_rows(rows, columns, seed);
    for (Index i = 0; i < rows; ++i) {
        for (Index j = 0; j < columns; ++j) x(i, j) += spread * centers(blob_of(i, rows, k), j);
    }
    return x;
}

Matrix every_nth_row(const Matrix& x, Index step) {
    Matrix chosen;
    for (Index i = 0; i < x.rows(); i += step) chosen.append_row(x.row(i));
    return chosen;
}

std::unique_ptr<Table> table_of(Team& team, const Data& data) {
    const Index p = data.x.columns();
    Schema schema = Schema::numbers(p, data.precision);
    if (!data.y.empty()) schema.target = {{"y", {}}, Type::i64};
    for (Index c = 0; c < data.classes; ++c) schema.target->levels.push_back(std::to_string(c));
    schema.weighted = !data.weights.empty();
    return std::make_unique<ComputedTable>(
        team, schema, data.x.rows(), [&data, p](Range rows, const BlockSpace& space) {
            store_reals(data.x.values().subspan(rows.begin * p, rows.size() * p), data.precision,
                        space.features, 0);
            if (!data.y.empty()) std::copy_n(&data.y[rows.begin], rows.size(), space.target);
            if (!data.weights.empty())
                std::copy_n(&data.weights[rows.begin], rows.size(), space.weights);
        });
}

Fitted fit(const std::string& method, const Settings& settings, const Data& data,
           const Matrix& start, const Conditions& conditions) {
    const auto learner = make_learner(method);
    for (const auto& [key, value] : settings) learner->options().set(key, value);
    if (!start.empty()) learner->options().find("init")->dataset()->values = start;
    Team team(conditions.ranks, conditions.threads);
    const auto table = table_of(team, data);

    Fitted fitted;
    while (!fitted.model) {
        team.set_interruption({});
        Log log;
        std::optional<Checkpoints> checkpoints;
        if (!conditions.checkpoint.empty()) {
            checkpoints.emplace(
                *table,
                Checkpoints::Settings{.path = conditions.checkpoint,
                                      .time_limit = std::make_shared<TimeLimit>(Clock::now(), 0)},
                log);
        }
        Context context{log, Random(7), conditions.spare_memory,
                        checkpoints ? &*checkpoints : nullptr};
        Record metrics;
        team.set_interruption(conditions.interruption);
        try {
            fitted.model = learner->fit(context, *table, metrics);
        } catch (const Error& error) {
            if (error.status() != Status::stopped || ++fitted.stops > 5000) throw;
            continue;
        }
        fitted.all.put_group("metrics", metrics);
        fitted.warnings = log.warnings();
        // A model may lie partly in its checkpoint, so it is copied out while that is there.
        Record saved = fitted.model->save();
        fitted.all.put_group("model", saved);
        for (const auto& [path, array] : saved.long_entries()) {
            Array whole(array.type, array.shape_of(array.size));
            if (array.held)
                std::ranges::copy(conditions.ranks.concatenate(array.read(*array.held).bytes()),
                                  whole.bytes().begin());
            fitted.all.put("model/" + path, array.held ? whole : array.read({0, array.size}));
        }
        conditions.ranks.agree([] {});
    }
    fitted.model = load_model(fitted.all.group("model"), "the test's model");
    fitted.all.put_group(
        "rows", apply_to(fitted.model->predictor(data.precision, conditions.spare_memory), data));
    return fitted;
}

Record apply_to(const RowMap& map, const Data& data) {
    Team team(alone(), 1);
    Record outputs;
    const auto keep = [&](const RowPiece& piece) -> std::optional<Error> {
        for (std::size_t i = 0; i < map.outputs.size(); ++i) {
            Shape shape = map.outputs[i].shape;
            shape.insert(shape.begin(), piece.rows.size());
            Array array(map.outputs[i].type, shape);
            std::copy_n(static_cast<const std::byte*>(piece.arrays[i]), array.bytes().size(),
                        array.bytes().begin());
            outputs.put(map.outputs[i].name, array);
        }
        return std::nullopt;
    };
    alone().agree_on(for_each_piece(*table_of(team, data), {map}, Index{1} << 40, keep));
    return outputs;
}

double plain_distance(const Metric& metric, std::span<const double> a, std::span<const double> b) {
    const auto dot = [](auto u, auto v) {
        return std::inner_product(u.begin(), u.end(), v.begin(), 0.0L);
    };
    if (metric.kind == Metric::Kind::cosine)
        return static_cast<double>(1 - dot(a, b) / std::sqrt(dot(a, a) * dot(b, b)));
    const double power = metric.kind == Metric::Kind::manhattan ? 1 : metric.power;
    double sum = 0;
    for (std::size_t j = 0; j < a.size(); ++j)
        sum = metric.kind == Metric::Kind::chebyshev ? std::max(sum, std::abs(a[j] - b[j]))
                                                     : sum + std::pow(std::abs(a[j] - b[j]), power);
    return metric.kind == Metric::Kind::chebyshev ? sum : std::pow(sum, 1 / power);
}

}  // namespace shoal::test
