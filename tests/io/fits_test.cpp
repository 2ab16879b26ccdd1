#include <fmt/format.h>

#include <bit>
#include <cmath>

#include "io/source/open_source.hpp"
#include "support/folder.hpp"
#include "support/sources.hpp"

namespace shoal::test {
namespace {

/// Writes a binary table byte by byte, as the FITS standard lays it out.
class FitsTable {
public:
    explicit FitsTable(Index rows) : rows_(rows) {}

    /// `cards` are further keywords without their column's number, as in "TNULL=-1".
    template <class T>
    FitsTable& column(const std::string& name, const std::string& form,
                      const std::vector<T>& values, Texts cards = {}) {
        cards.insert(cards.end(), {"TTYPE='" + name + "'", "TFORM='" + form + "'"});
        ++columns_;
        for (std::string& card : cards)
            cards_.push_back(card.insert(card.find('='), std::to_string(columns_)));
        for (std::size_t i = 0; i < values.size(); ++i) {
            const auto bytes = std::bit_cast<std::array<char, sizeof(T)>>(values[i]);
            rows_[i * rows_.size() / values.size()].append(bytes.rbegin(), bytes.rend());
        }
        return *this;
    }

    std::string unit(const std::string& name) const {
        Texts cards{"XTENSION='BINTABLE'",
                    "BITPIX=8",
                    "NAXIS=2",
                    fmt::format("NAXIS1={}", rows_[0].size()),
                    fmt::format("NAXIS2={}", rows_.size()),
                    "PCOUNT=0",
                    "GCOUNT=1",
                    fmt::format("TFIELDS={}", columns_),
                    "EXTNAME='" + name + "'"};
        cards.insert(cards.end(), cards_.begin(), cards_.end());
        return header(cards) + padded(join(rows_, ""), '\0');
    }

    static std::string start() { return header({"SIMPLE=T", "BITPIX=8", "NAXIS=0", "EXTEND=T"}); }
    std::string file() const { return start() + unit("CAT"); }

private:
    static std::string padded(std::string bytes, char filler) {
        bytes.resize(round_up(std::ssize(bytes), 2880), filler);
        return bytes;
    }

    static std::string header(const Texts& cards) {
        std::string text;
        for (const std::string& card : cards) {
            const Texts parts = split(card, '=');
            const std::string value =
                parts[1][0] == '\'' ? parts[1] : fmt::format("{:>20}", parts[1]);
            text += fmt::format("{:8}= {:70}", parts[0], value);
        }
        return padded(text + "END", ' ');
    }

    Texts rows_;
    Texts cards_;
    Index columns_ = 0;
};

std::vector<char> letters(const std::string& text) {
    return {text.begin(), text.end()};
}

}  // namespace

class ParallelFits : public InFolder {
protected:
    std::unique_ptr<Source> open(const FormatOptions& format = {}) {
        return open_source(team_, {"d.fits"}, format);
    }

private:
    Team team_{world(), 2};
};

TEST_F(ParallelFits, NullsScalingAndArraysFollowTheStandard) {
    save_text("d.fits",
              FitsTable(2)
                  .column<float>("mag", "E", {NAN, INFINITY})
                  .column<std::int16_t>("flux", "I", {-5, 3}, {"TNULL=-5", "TSCAL=0.5", "TZERO=10"})
                  .column<Index>("id", "K", {(Index{1} << 60) + 1, -1}, {"TNULL=-1"})
                  .column<Index>("big", "K", {std::numeric_limits<Index>::max(), 0},
                                 {"TZERO=9223372036854775808"})
                  .column<int>("xy", "2J", {1, 2, 3, 4})
                  .column<char>("seen", "L", {'T', '\0'})
                  .column<std::uint8_t>("bit", "2X", {0x80, 0x40})
                  .column("band", "4A", letters("g r ui  "), {"TDIM='(2,2)'"})
                  .column("date", "10A", letters("1970-01-021970-01-04"))
                  .column<double>("z", "D", {1, 2})
                  .column("z.mask", "L", letters("FT"))
                  .column<float>("phase", "C", {1, 2, 3, 4})
                  .file());
    const auto source = open();
    EXPECT_THAT(
        columns_of(*source),
        ElementsAre("mag: nan,inf", "flux: nan,11.5", "id: 1152921504606846977,",
                    "big: 18446744073709551615,9223372036854775808", "xy[0]: 1,3", "xy[1]: 2,4",
                    "seen: 1,nan", "bit[0]: 1,0", "bit[1]: 0,1", "band[0]: g,ui", "band[1]: r,",
                    "date: 1970-01-02,1970-01-04", "z: 1,nan"));
    EXPECT_EQ(
        largest_difference(matrix_of(*source, {11, 5, 1, 6}, {1, 2}), Vector{3, 4, 11.5, NAN}), 0);
    EXPECT_THAT(source->layout().warnings, ElementsAre(HasSubstr("left out phase")));
}

TEST_F(ParallelFits, AnUnsignedColumnsNullMayComeAfterItsOffset) {
    const std::vector<std::int16_t> stored{16959 - 32768, 16959, 32767};
    save_text("d.fits", FitsTable(3)
                            .column("astropy", "I", stored, {"TZERO=32768", "TNULL=16959"})
                            .column("wide", "I", stored, {"TZERO=32768", "TNULL=65535"})
                            .column("standard", "I", stored, {"TZERO=32768", "TNULL=32767"})
                            .file());
    EXPECT_THAT(columns_of(*open()),
                ElementsAre("astropy: nan,49727,65535", "wide: 16959,49727,nan",
                            "standard: 16959,49727,nan"));
}

TEST_F(ParallelFits, ShardsGiveTheBitsOfOneTable) {
    const auto rows_from = [](Index first, Index count) {
        Vector values(20 * count);
        for (Index i = 0; i < 20 * count; ++i)
            values[i] = std::sin(static_cast<double>(20 * first + i));
        return values;
    };
    save_text("a.fits",
              FitsTable(3000).column("v", "20D", rows_from(0, 3000), {"TUNIT='Jy'"}).file());
    save_text("b.fits",
              FitsTable(500).column("v", "20D", rows_from(3000, 500), {"TUNIT='Jy'"}).file());
    Matrix whole(3500, 20);
    std::ranges::copy(rows_from(0, 3500), whole.data());
    save("d.h5", whole);
    EXPECT_EQ(result_of("fit pca a.fits b.fits --columns v --threads 2").at("rows/scores"),
              result_of("fit pca d.h5").at("rows/scores"));
    save_text("c.fits", FitsTable(1).column("v", "20D", rows_from(0, 1), {"TUNIT='mJy'"}).file());
    EXPECT_THAT(refusal("describe a.fits c.fits"), HasSubstr("the units 'mJy'"));
}

TEST_F(ParallelFits, OneOfSeveralTablesIsNamedAndAShortFileRefused) {
    const std::string first = FitsTable(1).column<int>("a", "J", {1}).file();
    save_text("d.fits", first + FitsTable(1).column<int>("b", "J", {2}).unit("STARS"));
    EXPECT_THAT(refusal_of([&] { open(); }), HasSubstr("1 (CAT), 2 (STARS)"));
    EXPECT_THAT(columns_of(*open({.dataset = "stars"})), ElementsAre("b: 2"));
    EXPECT_THAT(columns_of(*open({.dataset = "1"})), ElementsAre("a: 1"));
    save_text("d.fits", first.substr(0, 2 * 2880 + 2));
    EXPECT_THAT(refusal_of([&] { open(); }), HasSubstr("cut short"));
    save_text("d.fits", FitsTable::start());
    EXPECT_THAT(refusal_of([&] { open(); }), HasSubstr("without a binary table"));
}

}  // namespace shoal::test
