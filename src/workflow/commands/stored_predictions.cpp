#include "workflow/commands/stored_predictions.hpp"

#include <fmt/format.h>

#include <cmath>

#include "shoal/table/computed_table.hpp"

namespace shoal::workflow {

StoredPredictions::StoredPredictions(Job& job, const Data& operand)
    : path_(name_of(operand)), table_(job.world(), {&operand, 1}) {
    const StoredResult result = job.read_result(operand);
    const Record& metrics = result.metrics;
    scored_on_ = shoal::scored_on(metrics).value_or("");
    if (scored_on_ == "training") {
        throw input_error(
            fmt::format("{} holds training predictions, which flatter a model. Compare results "
                        "of cv, or of predict on new rows",
                        path_));
    }
    Words wanted{"/rows/prediction", "/rows/target"};
    if (scored_on_.empty() || !result.has_rows(wanted[0]) || !result.has_rows(wanted[1])) {
        throw input_error(
            fmt::format("{} has no predictions with their targets. Make it by cv or predict, "
                        "on data with the target, and with neither --no-rows nor --outputs",
                        path_));
    }
    is_regression_ = metrics.contains("mse");
    if (!is_regression_ && !result.has_rows("/rows/probability"))
        throw input_error(
            fmt::format("{} has no /rows/probability. Make it with all outputs", path_));
    if (!is_regression_) classes_ = result.classes();
    is_weighted_ = metrics.contains("scored_weight");
    if (metrics.contains("objective"))
        objective_ = Objective::parse(metrics.get<std::string>("objective"));
    own_loss_ = metrics.contains("loss") ? loss_named(metrics.get<std::string>("loss"))
                                         : loss_of(objective_);
    if (own_loss_ == Loss::mse || own_loss_ == Loss::error) own_loss_.reset();

    if (result.has_rows("/rows/id")) wanted.emplace_back("/rows/id");
    if (is_weighted_ && result.has_rows("/rows/row_weight"))
        wanted.emplace_back("/rows/row_weight");
    source_ = table_.open(job.team(),
                          {.dataset = is_regression_ ? "/rows/prediction" : "/rows/probability"},
                          {wanted});
    find_fields(wanted);
}

void StoredPredictions::find_fields(const Words& wanted) {
    const std::vector<Field>& fields = source_->layout().fields;
    for (Index j = 0; j < std::ssize(fields); ++j) {
        if (fields[j].role == Field::Role::value) raw_fields_.push_back(j);
    }
    if (raw_fields_.size() != std::max<std::size_t>(classes_.size(), 1))
        throw input_error(fmt::format("the predictions in {} do not fit its classes", path_));
    for (const std::string& name : wanted) {
        // A dataset that is the table itself, or its row names, has no field of its own name.
        const Index named = std::ranges::find(fields, name, &Field::name) - fields.begin();
        const Index label =
            std::ranges::find(fields, Field::Role::label, &Field::role) - fields.begin();
        const Index other = name == "/rows/id" ? label : raw_fields_.front();
        const Index field = named < std::ssize(fields) ? named : other;
        if (name == "/rows/row_weight") {
            weight_field_ = field;
        } else if (field < std::ssize(fields)) {
            fields_.push_back(field);
        }
    }
}

PredictedRows StoredPredictions::read(Range rows) const {
    Matrix raw(rows.size(), std::ssize(raw_fields_));
    std::vector<Index> singles = fields_;
    if (weight_field_) singles.push_back(*weight_field_);
    std::vector<Array> columns = source_->read({.rows = rows,
                                                .matrix_fields = raw_fields_,
                                                .matrix = raw.data(),
                                                .single_fields = singles});
    return {std::move(raw), std::move(columns[0]), std::move(columns[1]),
            fields_.size() > 2 ? std::move(columns[2]) : Array(),
            weight_field_ ? columns.back().to_vector<double>() : Vector()};
}

std::string StoredPredictions::target_of(const PredictedRows& rows, Index i) const {
    std::string text = rows.targets.text_at(i);
    const bool is_gap =
        is_regression_ ? std::isnan(rows.targets.data<double>()[i])
                       : (text == "-1" || text == "nan") && std::ranges::count(classes_, text) == 0;
    return is_gap ? "" : text;
}

std::unique_ptr<Table> paired_table(Team& team, const StoredPredictions& a,
                                    const StoredPredictions& b, bool weighted) {
    Target target;
    std::map<std::string, Index> class_numbers;
    const auto columns_of = [&](const StoredPredictions& side) {
        std::vector<Index> columns(side.is_regression() ? 1 : 0);
        for (const std::string& name : side.classes()) {
            const auto [entry, is_new] = class_numbers.try_emplace(name, target.levels.size());
            if (is_new) target.levels.push_back(name);
            columns.push_back(entry->second);
        }
        return columns;
    };
    const std::array columns{columns_of(a), columns_of(b)};
    const Index width = std::max<Index>(std::ssize(target.levels), 1);
    Schema schema = Schema::numbers(2 * width, Precision::float64);
    schema.target = target;
    schema.weighted = weighted;

    const auto target_at = [&a, class_numbers](const PredictedRows& rows, Index i) -> double {
        if (a.is_regression()) return rows.targets.data<double>()[i];
        const auto found = class_numbers.find(a.target_of(rows, i));
        return found == class_numbers.end() ? NAN : static_cast<double>(found->second);
    };
    const auto fill = [=, &a, &b](Range rows, const BlockSpace& space) {
        const std::array sides{a.read(rows), b.read(rows)};
        auto* raw = static_cast<double*>(space.features);
        std::fill_n(raw, 2 * width * rows.size(), 0);
        for (Index i = 0; i < rows.size(); ++i) {
            for (std::size_t side = 0; side < 2; ++side, raw += width) {
                for (Index c = 0; c < std::ssize(columns[side]); ++c)
                    raw[columns[side][c]] = sides[side].raw(i, c);
            }
            space.target[i] = sides[0].has(i) && sides[1].has(i) ? target_at(sides[0], i) : NAN;
            if (weighted) space.weights[i] = sides[0].weights[i];
        }
    };
    return std::make_unique<ComputedTable>(team, schema, a.rows(), fill);
}

}  // namespace shoal::workflow
