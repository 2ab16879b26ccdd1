#include "io/cells.hpp"

#include <fmt/format.h>

#include <cmath>
#include <cstring>
#include <limits>
#include <unordered_map>

#include "core/text.hpp"

namespace shoal {
namespace {

constexpr double gap = std::numeric_limits<double>::quiet_NaN();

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

}  // namespace

MissingValues::MissingValues(std::vector<std::string> texts) : texts_(std::move(texts)) {
    for (const std::string& text : texts_) {
        if (const auto number = parse_real(text)) numbers_.push_back(*number);
    }
}

bool MissingValues::has(const std::string& text) const {
    return text.empty() || std::ranges::count(texts_, text) > 0;
}

bool MissingValues::has(double number, Type stored) const {
    return std::ranges::any_of(numbers_, [&](double value) {
        return number == value || (stored == Type::f32 && number == static_cast<float>(value));
    });
}

Vector cells_as_numbers(const Array& cells, const MissingValues& missing) {
    Vector numbers = cells.to_vector<double>();
    for (const std::string& text : cells.texts()) numbers.push_back(parse_real(text).value_or(gap));
    if (missing.has_numbers()) {
        std::ranges::replace_if(
            numbers, [&](double number) { return missing.has(number, cells.type()); }, gap);
    }
    return numbers;
}

Vector cells_as_codes(const Array& cells, const MissingValues& missing,
                      std::span<const std::uint8_t> wanted,
                      const std::function<double(const std::string&)>& code_of) {
    Vector codes(cells.size(), gap);
    if (cells.type() == Type::text) {
        for (Index i = 0; i < cells.size(); ++i) {
            if (wanted[i] != 0 && !missing.has(cells.texts()[i]))
                codes[i] = code_of(cells.texts()[i]);
        }
        return codes;
    }
    visit_type(cells.type(), [&](auto zero) {
        std::unordered_map<decltype(zero), double> known;  // each number is spelled once
        for (Index i = 0; i < cells.size(); ++i) {
            const auto value = cells.data<decltype(zero)>()[i];
            const auto number = static_cast<double>(value);
            if (wanted[i] == 0 || std::isnan(number) || missing.has(number, cells.type())) continue;
            const auto [entry, is_new] = known.try_emplace(value);
            if (is_new) entry->second = code_of(value == zero ? "0" : cells.text_at(i));
            codes[i] = entry->second;
        }
    });
    return codes;
}

std::string plainly_spelled(const std::string& text) {
    const auto number = parse_real(text);
    return number && std::abs(*number) < 0x1p53 ? fmt::format("{}", *number) : text;
}

RowFilter::RowFilter(const std::string& text) : text_(text) {
    const std::size_t begin = text.find_first_of("<>=!");
    const std::size_t end = std::min(text.find_first_not_of("<>=!", begin), text.size());
    const std::string relation = begin == std::string::npos ? "" : text.substr(begin, end - begin);
    below_ = relation == "<" || relation == "<=" || relation == "!=";
    equal_ = relation == "<=" || relation == "==" || relation == "=" || relation == ">=";
    above_ = relation == ">" || relation == ">=" || relation == "!=";
    column_ = without_padding(text.substr(0, begin));
    value_ = without_padding(text.substr(end));
    if (!(below_ || equal_ || above_) || column_.empty() || value_.empty()) {
        throw input_error(
            fmt::format("--where must be a name, one of < <= == != >= >, and a value, in quotes "
                        "for the shell: 'quality<1.4', not '{}'",
                        text));
    }
}

void RowFilter::bind(const Field& field) {
    if (!field.numeric) return;
    const bool is_true = strcasecmp(value_.c_str(), "true") == 0;
    const bool is_truth = field.boolean && (is_true || strcasecmp(value_.c_str(), "false") == 0);
    number_ = is_truth ? std::optional<long double>(is_true ? 1 : 0) : exact_number(value_);
    if (!number_ || std::isnan(*number_)) {
        throw input_error(
            fmt::format("--where '{}': {} holds numbers, and '{}' is none. Repeat --where for "
                        "several conditions",
                        text_, column_, value_));
    }
    if (field.type == Type::f32) number_ = static_cast<float>(*number_);
}

std::string RowFilter::warning_if_unmatched() const {
    if (number_ || below_ != above_) return "";
    return fmt::format(
        "--where '{}': no row has '{}' in {}. Check the spelling, and repeat --where for several "
        "conditions",
        text_, value_, column_);
}

bool RowFilter::apply(const Array& cells, const MissingValues& missing,
                      std::span<std::uint8_t> kept) const {
    const Vector numbers = number_ ? cells_as_numbers(cells, missing) : Vector();
    for (Index i = 0; i < cells.size(); ++i) {
        bool passed = false;
        if (!number_) {
            passed = !missing.has(cells.texts()[i]) && passes(cells.texts()[i], value_);
        } else if (std::abs(numbers[i]) >= 0x1p53 && !is_real(cells.type())) {
            passed = passes(exact_number(cells.text_at(i)).value_or(gap), *number_);
        } else {
            passed = passes<long double>(numbers[i], *number_);
        }
        if (!passed) kept[i] = 0;
    }
    return std::ranges::count(cells.texts(), value_) > 0;
}

}  // namespace shoal
