#include "io/input/derive/derived_source.hpp"

#include <fmt/format.h>

#include <limits>
#include <map>

#include "core/unicode.hpp"
#include "io/input/derive/field_inputs.hpp"
#include "io/input/field_names.hpp"
#include "io/input/widened_read.hpp"

namespace shoal {
namespace {

using expression::Formula;
using expression::Kind;
using expression::Whole;

Field derived_field(const std::string& name, const expression::ValueType& type) {
    Field field{.name = name, .role = Field::Role::derived, .narrow = type.narrow};
    if (type.kind == Kind::date) field.make_date();
    if (type.kind == Kind::text) {
        field.type = Type::text;
        field.numeric = false;
    }
    if (!type.is_whole()) return field;
    field.boolean = type.kind == Kind::boolean;
    field.type = field.boolean                                      ? Type::i8
                 : !type.may_be_negative && type.magnitude > 0x1p63 ? Type::u64
                                                                    : Type::i64;
    if (type.may_be_missing) field.allow_gaps();
    if (field.type == Type::text && type.fits_double()) field.type = Type::f64;
    return field;
}

/// Compiles definitions in an order in which each comes after those that it names.
class Deriver {
public:
    Deriver(const SourceLayout& inner, const std::vector<Definition>& definitions,
            const OperandFields& model_operands, const std::vector<std::string>& categorical,
            const MissingValues& missing)
        : layout(inner), names_(inner), model_operands_(model_operands), missing_(missing) {
        for (const std::string& name : names_.separated(categorical)) {
            if (!names_.has(name)) continue;
            for (const Index field : names_.find(name, "")) categorical_.insert(field);
        }
        for (const Definition& definition : definitions) waiting_[definition.name] = &definition;
        for (const Definition& definition : definitions) add(definition.name);
    }

    SourceLayout layout;
    std::vector<Formula> formulas;

private:
    bool has(const std::string& name) const {
        return derived_.contains(composed(name)) || names_.has(name) ||
               model_operands_.contains(name);
    }

    void add(const std::string& name) {
        const auto entry = waiting_.extract(composed(name));
        if (!entry) return;
        const Definition& definition = *entry.mapped();
        const std::vector<std::string> operands = definition.syntax.names();
        for (const std::string& operand : operands) add(operand);

        const bool is_models = definition.from != Definition::From::options;
        const bool can_derive =
            std::ranges::all_of(operands, [&](const std::string& operand) { return has(operand); });
        // Rows that `subset` or `export` has written may have the column, and not its operands.
        if (is_models && !can_derive &&
            (names_.has(name) || definition.from == Definition::From::model_target))
            return;
        if (names_.has(name)) set_aside(definition);

        const Formula& formula = formulas.emplace_back(
            definition.syntax,
            [&](const std::string& operand) { return bind(operand, is_models); });
        Field field = derived_field(definition.name, formula.type());
        for (const Index operand : formula.columns())
            field.cache_bytes += layout.fields[operand].cache_bytes;
        derived_[definition.name] = {std::ssize(layout.fields), formula.type()};
        layout.fields.push_back(std::move(field));
    }

    /// A model's own definition wins over a column of that name in new rows.
    void set_aside(const Definition& definition) {
        if (definition.from == Definition::From::options)
            throw input_error(
                fmt::format("--derive: {} has a column {} already. Choose another name",
                            layout.name, definition.name));
        for (const Index field : names_.find(definition.name, "")) {
            layout.fields[field].name.insert(0, "input_");
            layout.fields[field].bundle = {};
        }
        layout.notes.push_back(
            fmt::format("the model derives {0}, so the table's {0} is input_{0}", definition.name));
    }

    expression::BoundColumn bind(const std::string& name, bool is_models) const {
        if (const auto cell = model_operands_.find(name);
            is_models && cell != model_operands_.end())
            return {cell->second, value_type_of(layout.fields[cell->second], missing_)};
        if (const auto known = derived_.find(composed(name)); known != derived_.end())
            return known->second;
        // The search for a likely name covers the derived columns too.
        const Index field =
            names_.has(name) ? names_.find_one(name, "") : FieldNames(layout).find_one(name, "");
        if (!categorical_.contains(field)) require_no_doubt(layout.fields[field]);
        return {field, value_type_of(layout.fields[field], missing_)};
    }

    FieldNames names_;  // of the inner source
    const OperandFields& model_operands_;
    const MissingValues& missing_;
    std::set<Index> categorical_;
    std::map<std::string, const Definition*> waiting_;
    std::map<std::string, expression::BoundColumn> derived_;
};

/// Whether a matrix in this precision holds the field's values exactly.
bool is_exact_in(const Field& field, Precision precision) {
    if (field.type == Type::text) return false;
    return bytes_of(field.type) * (is_real(field.type) ? 1 : 2) <= bytes_of(precision);
}

template <class T>
Array integer_cells(std::span<const Whole> wholes, const Field& field,
                    const expression::Inputs& inputs) {
    Array cells(type_of<T>(), {inputs.rows()});
    for (Index i = 0; i < inputs.rows(); ++i) {
        cells.data<T>()[i] = static_cast<T>(wholes[i]);
        if (cells.data<T>()[i] == wholes[i]) continue;
        throw inputs.error(i, fmt::format("the derived column {} is {}, which does not fit in 64 "
                                          "bits. Multiply by 1.0 to make it a real number",
                                          field.name, wholes[i]));
    }
    return cells;
}

}  // namespace

std::shared_ptr<const DerivedSource> DerivedSource::of(std::shared_ptr<const Source> inner,
                                                       const std::vector<Definition>& definitions,
                                                       const OperandFields& model_operands,
                                                       const std::vector<std::string>& categorical,
                                                       MissingValues missing) {
    Deriver deriver(inner->layout(), definitions, model_operands, categorical, missing);
    return std::make_shared<DerivedSource>(std::move(deriver.layout), std::move(inner),
                                           std::move(deriver.formulas), std::move(missing));
}

DerivedSource::DerivedSource(SourceLayout layout, std::shared_ptr<const Source> inner,
                             std::vector<Formula> formulas, MissingValues missing)
    : Source(std::move(layout)),
      inner_(std::move(inner)),
      first_derived_(std::ssize(inner_->layout().fields)),
      formulas_(std::move(formulas)),
      missing_(std::move(missing)) {}

std::set<Index> DerivedSource::operands_of(std::span<const Index> fields) const {
    std::set<Index> operands;
    std::vector<Index> open(fields.begin(), fields.end());
    while (!open.empty()) {
        const Index field = open.back();
        open.pop_back();
        if (field < first_derived_) continue;
        for (const Index operand : formula_of(field).columns()) {
            if (operands.insert(operand).second) open.push_back(operand);
        }
    }
    return operands;
}

std::vector<Index> DerivedSource::with_operands(std::span<const Index> fields) const {
    std::set<Index> all = operands_of(fields);
    all.insert(fields.begin(), fields.end());
    return {all.begin(), all.end()};
}

Array DerivedSource::cells_of(Index field, const expression::Inputs& inputs) const {
    const Field& own = layout().fields[field];
    const Formula& formula = formula_of(field);
    const Index rows = inputs.rows();
    Array cells(own.type, {rows});
    if (formula.type().kind == Kind::text) {
        const Scratch<std::string_view> texts(rows);
        formula.evaluate(inputs, texts.data());
        std::ranges::copy(texts.first(rows), cells.texts().begin());
    } else if (is_real(own.type) || own.boolean) {
        const Scratch<double> reals(rows);
        formula.evaluate(inputs, reals.data());
        visit_type(own.type, [&]<class T>(T) {
            for (Index i = 0; i < rows; ++i) cells.data<T>()[i] = static_cast<T>(reals[i]);
        });
    } else {
        const Scratch<Whole> wholes(rows);
        formula.evaluate(inputs, wholes.data());
        if (own.type == Type::i64)
            return integer_cells<std::int64_t>(wholes.first(rows), own, inputs);
        if (own.type == Type::u64)
            return integer_cells<std::uint64_t>(wholes.first(rows), own, inputs);
        for (Index i = 0; i < rows; ++i) {
            if (expression::is_missing(wholes[i])) continue;
            cells.texts()[i] =
                own.date ? expression::instant_of(wholes[i]).iso_text() : fmt::to_string(wholes[i]);
        }
    }
    return cells;
}

std::vector<Array> DerivedSource::read(const ReadRequest& request) const {
    WidenedRead widened(*inner_, request);
    if (widened.added().empty()) return inner_->read(request);

    // An operand is mostly a feature too, and then costs no second read.
    const std::set<Index> operands = operands_of(widened.added());
    const auto is_in_matrix = [&](Index field) {
        return !request.matrix_fields.empty() &&
               is_exact_in(layout().fields[field], request.precision);
    };
    std::vector<Index> columns;
    std::vector<Index> singles;
    for (const Index field : operands) {
        if (field >= first_derived_) break;
        is_in_matrix(field) ? columns.push_back(widened.add_to_matrix(field))
                            : singles.push_back(widened.add_single(field));
    }
    widened.read();
    const Index rows = request.rows.size();
    const Scratch<double> numbers(1 + rows * std::ssize(columns));
    widened.copy_columns(columns, numbers.data());

    FieldInputs inputs(*this, request.rows, missing_);
    std::list<Array> intermediates;
    auto single = singles.begin();
    double* column = numbers.data();
    for (const Index field : operands) {
        if (field >= first_derived_) {
            inputs.add(field, intermediates.emplace_back(cells_of(field, inputs)));
        } else if (is_in_matrix(field)) {
            // A packed value must be the same number in whichever precision it was unpacked.
            if (layout().fields[field].type == Type::f32 && request.precision == Precision::float64)
                std::transform(column, column + rows, column,
                               [](double x) { return static_cast<float>(x); });
            inputs.add(field, std::exchange(column, column + rows));
        } else {
            inputs.add(field, widened.single(*single++));
        }
    }
    return widened.finish(
        [&](Index field, double* values) { formula_of(field).evaluate(inputs, values); },
        [&](Index field) { return cells_of(field, inputs); });
}

const void* DerivedSource::matrix_in_place(Range rows, std::span<const Index> fields,
                                           Precision precision) const {
    return inner_matrix_in_place(*inner_, rows, fields, precision);
}

}  // namespace shoal
