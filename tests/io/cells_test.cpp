#include "io/text/parse/cells.hpp"

#include <gtest/gtest.h>

#include "shoal/core/random.hpp"
#include "shoal/core/text.hpp"

namespace shoal::test {

TEST(TextCells, TheirMarksTellWhatTheirLettersDo) {
    constexpr std::string_view letters = "0001234567899-..+e,x ";
    const Random random(1);
    std::vector<text::Cell> cells;
    for (Index trial = 0; trial < 4000; ++trial) {
        std::string row;
        for (Index i = 0; i < 100; ++i) {
            const Random own = random.stream(trial);
            const bool ends_cell = own.below(trial % 2 == 0 ? 5 : 18, 2 * i) == 0;
            row += ends_cell
                       ? ';'
                       : letters[own.below(trial % 3 == 0 ? std::ssize(letters) : 15, 2 * i + 1)];
        }
        const auto expected = split(row, ';');
        // Cells near the end of the text are not marked.
        text::split_row(row += '\n' + std::string(trial % 100, '7') + '\n', ';', cells);
        ASSERT_EQ(cells.size(), expected.size()) << row;
        for (const text::Cell& cell : cells) {
            ASSERT_EQ(cell.raw, text::trimmed(expected[&cell - cells.data()]));
            const auto bits = [](std::optional<double> value) {
                return std::bit_cast<Index>(value.value_or(1e300));
            };
            ASSERT_EQ(bits(text::cell_to_real(cell, {})), bits(text::to_real(cell.raw, {})))
                << cell.raw;
            ASSERT_EQ(text::classify_cell(cell, {}).kind, text::classify(cell.raw, {}).kind)
                << cell.raw;
            ASSERT_EQ(text::classify_cell(cell, {}).traits, text::classify(cell.raw, {}).traits)
                << cell.raw;
        }
    }
}

}  // namespace shoal::test
