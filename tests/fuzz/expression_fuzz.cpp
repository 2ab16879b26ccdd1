// sources: src/expression/*.cpp src/core/buffer.cpp src/core/date_text.cpp src/core/dates.cpp
// sources: src/core/text.cpp src/core/unicode.cpp

#include <array>
#include <cstdlib>

#include "expression/formula.hpp"

namespace {

using shoal::Index;
using shoal::expression::Kind;
using shoal::expression::Whole;

/// A column of each kind, named by its first letter, with the values that break arithmetic.
class ExtremeRows final : public shoal::expression::Inputs {
public:
    ExtremeRows() : Inputs(5) {}

    static shoal::expression::BoundColumn bind(const std::string& name) {
        const std::size_t kind = std::string_view("irbtd").find(name.c_str()[0]);
        if (kind == std::string_view::npos) throw shoal::input_error("no such column");
        return {static_cast<Index>(kind),
                {static_cast<Kind>(kind), true, false, false, 0x1p64, true}};
    }

    shoal::Error error(Index i, const std::string& fault) const override {
        return shoal::row_error(i, fault);
    }
    void load(Index column, double* reals) const override {
        using Five = std::array<double, 5>;
        const auto kind = static_cast<Kind>(column);
        std::ranges::copy(kind == Kind::boolean   ? Five{0, 1, 1, 0, NAN}
                          : kind == Kind::integer ? Five{0, -1, 0x1p64, -0x1p63, NAN}
                                                  : Five{0, -1, 1e308, HUGE_VAL, NAN},
                          reals);
    }
    void load(Index /*column*/, Whole* wholes) const override {
        const std::array<Whole, 5> values{0, -1, Whole{1} << 64, -(Whole{1} << 63),
                                          shoal::expression::no_whole};
        std::copy(values.begin(), values.end(), wholes);
    }
    void load(Index /*column*/, std::string_view* texts) const override {
        std::ranges::copy(std::array{"2024-01-31", "0000-01-01", "9999-12-31", "2024-02", ""},
                          texts);
    }
};

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    try {
        const shoal::expression::Syntax syntax({"--where", std::string(data, data + size)});
        const shoal::expression::Formula formula(syntax, ExtremeRows::bind);
        const shoal::expression::ValueType& type = formula.type();
        if (type.kind == Kind::text) return 0;
        std::array<double, 5> values{};
        formula.evaluate(ExtremeRows(), values.data());
        // A derived column is stored in a type that these promises allow.
        for (const double value : values) {
            const bool is_as_promised =
                std::isnan(value)
                    ? type.may_be_missing
                    : !type.is_whole() || (std::abs(value) <= 1.001 * type.magnitude &&
                                           (value >= 0 || type.may_be_negative));
            if (!is_as_promised) std::abort();
        }
    } catch (const shoal::Error&) {
    }
    return 0;
}
