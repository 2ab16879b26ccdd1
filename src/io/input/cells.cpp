#include "io/input/cells.hpp"

#include <fmt/format.h>

#include <cmath>
#include <limits>
#include <unordered_map>

#include "core/unicode.hpp"
#include "shoal/core/text.hpp"

namespace shoal {
namespace {

constexpr double gap = std::numeric_limits<double>::quiet_NaN();

double number_or_gap(const std::string& text, const MissingValues& missing) {
    if (missing.has(text)) return gap;
    if (const auto number = parse_real(text))
        return missing.has(*number, Type::text) ? gap : *number;
    const double number = number_in(text).value_or(gap);
    return missing.has_date(number) ? gap : number;
}

}  // namespace

MissingValues::MissingValues(std::vector<std::string> texts) : texts_(std::move(texts)) {
    for (const std::string& text : texts_) {
        if (const auto number = parse_real(text)) numbers_.push_back(*number);
        if (const auto date = parse_iso_date(text)) dates_.push_back(date->days());
    }
    std::vector<std::string> infinities;
    std::ranges::copy_if(texts_, std::back_inserter(infinities), [](const std::string& text) {
        return std::isinf(parse_real(text).value_or(0));
    });
    if (infinities.size() < texts_.size())
        infinities_ = std::make_shared<const MissingValues>(std::move(infinities));
}

const MissingValues& MissingValues::of(const Field& field) const {
    return field.role == Field::Role::derived && infinities_ ? *infinities_ : *this;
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
    if (missing.has_numbers()) {
        std::ranges::replace_if(
            numbers, [&](double number) { return missing.has(number, cells.type()); }, gap);
    }
    for (const std::string& text : cells.texts()) numbers.push_back(number_or_gap(text, missing));
    return numbers;
}

Vector cells_as_codes(const MarkedCells& column, std::span<const std::uint8_t> wanted,
                      const std::function<double(const std::string&)>& code_of) {
    const Array& cells = column.cells;
    const MissingValues& missing = *column.missing;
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
    if (const auto date = parse_iso_date(text)) return date->iso_text();
    const auto number = number_in(text);
    return number && std::abs(*number) < 0x1p53 ? fmt::format("{}", *number) : composed(text);
}

}  // namespace shoal
