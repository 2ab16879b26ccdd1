#include "io/input/row_filter.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>

#include "core/unicode.hpp"
#include "shoal/core/text.hpp"

namespace shoal {
namespace {

std::string without_padding(std::string_view text) {
    while (text.starts_with(' ')) text.remove_prefix(1);
    while (text.ends_with(' ')) text.remove_suffix(1);
    const bool quoted =
        text.size() >= 2 && text.front() == text.back() && (text[0] == '"' || text[0] == '\'');
    return std::string(quoted ? text.substr(1, text.size() - 2) : text);
}

std::optional<long double> exact_number(const std::string& text) {
    if (const auto whole = parse_integer(text)) return *whole;
    const auto real = parse_real(text);
    if (real && text.find_first_not_of("0123456789") == std::string::npos)
        return std::stold(text);  // past 2^63
    return real;
}

/// `Trinidad and Tobago` is one text. `'a' and flag`, `a or x>1` and a name in backticks are not.
bool is_one_text(std::string_view value) {
    value.remove_prefix(value.find_first_not_of(' '));
    value = value.substr(0, value.find_last_not_of(' ') + 1);
    const bool is_quoted = value.front() == '"' || value.front() == '\'';
    if (is_quoted && value.find(value.front(), 1) == value.size() - 1) return true;
    if (value.front() == '`') return false;
    const bool has_connective = std::ranges::any_of(
        std::array{" and ", " or ", " and(", " or(", "&", "|"},
        [&](const char* word) { return value.find(word) != std::string::npos; });
    return !has_connective || (!is_quoted && value.find_first_of("<>=") == std::string::npos);
}

}  // namespace

std::optional<RowFilter> RowFilter::parse(const std::string& text) {
    const std::size_t begin = text.find_first_of("<>=!");
    const std::size_t end = std::min(text.find_first_not_of("<>=!", begin), text.size());
    const std::string relation = begin == std::string::npos ? "" : text.substr(begin, end - begin);
    RowFilter filter;
    filter.text_ = text;
    filter.below_ = relation == "<" || relation == "<=" || relation == "!=";
    filter.equal_ = relation == "<=" || relation == "==" || relation == "=" || relation == ">=";
    filter.above_ = relation == ">" || relation == ">=" || relation == "!=";
    filter.column_ = without_padding(text.substr(0, begin));
    filter.value_ = composed(without_padding(text.substr(end)));
    if (!(filter.below_ || filter.equal_ || filter.above_) || filter.column_.empty() ||
        filter.value_.empty())
        return std::nullopt;
    filter.may_be_text_ = is_one_text(std::string_view(text).substr(end));
    return filter;
}

bool RowFilter::has_number() const {
    return parse_real(value_).has_value();
}

bool RowFilter::bind_to_dates() {
    const std::optional<WrittenDate> date = WrittenDate::parse(value_);
    // A year or a month is compared with the start of the ISO text.
    if (value_.size() == 4 && parse_integer(value_)) return true;
    if (value_.size() == 7 && parse_iso_date(value_)) return true;
    const auto day_first = date ? date->instant(DateOrder::day_first) : std::nullopt;
    const auto month_first = date ? date->instant(DateOrder::month_first) : std::nullopt;
    const bool is_unclear = day_first && month_first && date->form == WrittenDate::Form::unclear &&
                            day_first->seconds != month_first->seconds;
    if (const auto instant = day_first ? day_first : month_first; instant && !is_unclear)
        number_ = instant->days();
    return number_.has_value();
}

bool RowFilter::bind(const Field& field) {
    if (!field.numeric) return may_be_text_;
    if (field.date) return bind_to_dates();
    const std::optional<bool> truth = field.boolean ? parse_boolean(value_) : std::nullopt;
    number_ = truth ? std::optional<long double>(*truth ? 1 : 0) : exact_number(value_);
    if (!number_ || std::isnan(*number_)) return false;
    if (field.type == Type::f32) number_ = static_cast<float>(*number_);
    return true;
}

std::string RowFilter::warning_if_unmatched() const {
    if (number_ || below_ != above_) return "";
    return fmt::format(
        "--where '{}': no row has '{}' in {}. Check the spelling. If it is a column, put it in "
        "`backticks`",
        text_, value_, column_);
}

bool RowFilter::apply(const Array& cells, const MissingValues& missing,
                      std::span<std::uint8_t> kept) const {
    const Vector numbers = number_ ? cells_as_numbers(cells, missing) : Vector();
    bool has_value = false;
    for (Index i = 0; i < cells.size(); ++i) {
        bool passed = false;
        if (!number_) {
            const std::string text = composed(cells.texts()[i]);
            has_value = has_value || text == value_;
            passed = !missing.has(cells.texts()[i]) && passes(text, value_);
        } else if (std::abs(numbers[i]) >= 0x1p53 && !is_real(cells.type())) {
            passed = passes(exact_number(cells.text_at(i)).value_or(NAN), *number_);
        } else {
            passed = passes<long double>(numbers[i], *number_);
        }
        if (!passed) kept[i] = 0;
    }
    return has_value;
}

}  // namespace shoal
