#include "io/input/condition.hpp"

#include <fmt/format.h>

#include "io/input/derive/field_inputs.hpp"
#include "shoal/core/text.hpp"

namespace shoal {
namespace {

class ConditionInputs final : public FieldInputs {
public:
    ConditionInputs(const Source& source, Range rows, const MissingValues& missing,
                    std::span<std::uint8_t> found)
        : FieldInputs(source, rows, missing), found_(found) {}

    void found(Index text) const override { found_[text] = 1; }

private:
    std::span<std::uint8_t> found_;
};

/// `kind!=star and ok` goes on with a column of Booleans, where `Trinidad and Tobago` is one text.
bool ends_in_flag(const std::string& text, const FieldNames& names) {
    const std::vector<std::string> words = split(text, ' ');
    if (words.size() < 3 || !names.has(words.back())) return false;
    const std::string& before = words[words.size() - 2];
    return (before == "and" || before == "or" || before == "not") &&
           names.layout().fields[names.find(words.back(), "--where").front()].boolean;
}

/// The short form, bound to its column, if the text has that form and suits the column.
std::optional<RowFilter> short_form_of(const std::string& text, const FieldNames& names) {
    std::optional<RowFilter> filter = RowFilter::parse(text);
    if (!filter || !names.has(filter->column())) return std::nullopt;
    if (ends_in_flag(text, names)) return std::nullopt;
    const Index field = names.find_one(filter->column(), "--where");
    return filter->bind(names.layout().fields[field]) ? filter : std::nullopt;
}

expression::Syntax parse_condition(const std::string& text, const FieldNames& names) {
    try {
        return expression::Syntax({"--where", text});
    } catch (const Error&) {
        // The more likely fault in 'body mas>3' is the name, and not its lack of backticks.
        const std::optional<RowFilter> filter = RowFilter::parse(text);
        if (filter && filter->column().find_first_of("()+-*/%&|^~`") == std::string::npos &&
            !filter->column().starts_with("not "))
            names.find(filter->column(), "--where");
        throw;
    }
}

}  // namespace

Condition::Condition(const std::string& text, const FieldNames& names,
                     const std::set<Index>& categorical, const MissingValues& missing)
    : short_form_(short_form_of(text, names)) {
    const auto bind = [&](const std::string& name) -> expression::BoundColumn {
        const Index field = names.find_one(name, "");
        if (!categorical.contains(field)) require_no_doubt(names.layout().fields[field]);
        return {field, value_type_of(names.layout().fields[field], missing)};
    };
    if (short_form_) {
        fields_ = {bind(short_form_->column()).column};
        if (std::string warning = short_form_->warning_if_unmatched(); !warning.empty())
            warnings_.push_back(std::move(warning));
        return;
    }

    const expression::Syntax syntax = parse_condition(text, names);
    const expression::ValueType type = formula_.emplace(syntax, bind).type();
    // The shell takes the > of an unquoted quality>1.4 for itself, and leaves the bare name.
    const bool is_bare_name = syntax.root().kind == expression::Node::Kind::column;
    if (!type.is_whole() || (is_bare_name && type.kind != expression::Kind::boolean))
        throw syntax.spelling().error(
            syntax.root().place,
            fmt::format("this is {}, and no condition. Write one in quotes for the shell, as in "
                        "'quality<1.4'",
                        name_of(type.kind)));
    fields_ = formula_->columns();
    for (const std::string& sought : formula_->sought_texts())
        warnings_.push_back(fmt::format("--where: no row has '{}'. Check the spelling", sought));
}

std::vector<std::string> Condition::names_in(const std::string& text, const FieldNames* names) {
    const std::optional<RowFilter> filter = RowFilter::parse(text);
    if (names != nullptr && short_form_of(text, *names)) return {filter->column()};
    const bool may_be_text = names == nullptr && filter && filter->may_be_text();
    std::vector<std::string> found;
    // A text that does not parse is refused once the columns are known.
    failure_of([&] {
        found = expression::Syntax({"--where", may_be_text ? filter->column() : text}).names();
    });
    if (filter) found.push_back(filter->column());
    return found;
}

void Condition::apply(const Source& source, Range rows, std::span<const Array> cells,
                      const MissingValues& missing, std::span<std::uint8_t> kept,
                      std::span<std::uint8_t> found) const {
    if (short_form_) {
        const MissingValues& own = missing.of(source.layout().fields[fields_.front()]);
        if (short_form_->apply(cells.front(), own, kept)) std::ranges::fill(found, 1);
        return;
    }
    ConditionInputs inputs(source, rows, missing, found);
    for (std::size_t k = 0; k < fields_.size(); ++k) inputs.add(fields_[k], cells[k]);
    const Scratch<double> values(rows.size());
    formula_->evaluate(inputs, values.data());
    for (Index i = 0; i < rows.size(); ++i) {
        if (values[i] == 0 || std::isnan(values[i])) kept[i] = 0;
    }
}

}  // namespace shoal
