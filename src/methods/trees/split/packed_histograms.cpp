#include "methods/trees/split/packed_histograms.hpp"

#include <array>
#include <bit>
#include <cstring>
#include <utility>

namespace shoal::trees {
namespace {

/// A packed word has a count in its low `count_bits`, and a sum above them. It must be unpacked
/// after at most `packed_rows` rows.
constexpr int count_bits = 14;
constexpr Index packed_rows = (Index{1} << count_bits) - 1;
constexpr Index most_packed_weight = Index{1} << (62 - 2 * count_bits);

/// The stride between the packed histograms of two columns, in words. Without the extra cache line,
/// equal codes of all columns, such as an image's black pixels, would compete for one cache set.
template <int Words>
constexpr Index column_words = 256 * Words + 8;

/// Some neighbouring codes of a row. Loads and stores are what limits the counting, so eight codes
/// come with one load. Rows are padded for it.
template <int Columns>
class CodeWords {
public:
    static_assert(std::endian::native == std::endian::little);

    explicit CodeWords(const std::uint8_t* codes) { std::memcpy(words_, codes, sizeof words_); }

    Index operator[](int column) const {
        return static_cast<Index>((words_[column / 8] >> (column % 8 * 8)) & 0xff);
    }

private:
    std::uint64_t words_[(Columns + 7) / 8] = {};
};

/// Adds to the packed histograms of some neighbouring columns, whose codes begin at `codes` in each
/// row.
template <int Columns, int Words>
void add_packed(const std::uint8_t* codes, Index stride, const std::uint32_t* rows,
                const Index* amounts, Index count, Index* bins) {
    const auto add = [=](Index i) {
        const CodeWords<Columns> row(codes + rows[i] * stride);
        if constexpr (Words == 1) {
            const Index amount = amounts[i];
#pragma GCC unroll 16
            for (int c = 0; c < Columns; ++c) bins[c * column_words<1> + row[c]] += amount;
        } else {
            const Pair amount = *reinterpret_cast<const Pair*>(amounts + 2 * i);
#pragma GCC unroll 16
            for (int c = 0; c < Columns; ++c)
                *reinterpret_cast<Pair*>(bins + c * column_words<2> + 2 * row[c]) += amount;
        }
    };
    constexpr Index ahead = 16;
    Index i = 0;
    for (; i + ahead < count; ++i) {
        __builtin_prefetch(codes + rows[i + ahead] * stride);
        add(i);
    }
    for (; i < count; ++i) add(i);
}

/// Adds one column's packed words to its bins. Not every CPU has an arithmetic shift for pairs of
/// 64-bit words, so a sum is shifted down logically and then sign-extended.
void unpack_bins(const Index* words, Index codes, Index* bins) {
    using Words = std::uint64_t __attribute__((vector_size(16), aligned(8), may_alias));
    constexpr Index sign = Index{1} << (63 - count_bits);
    Index code = 0;
    for (; code + 2 <= codes; code += 2) {
        const Words two = *reinterpret_cast<const Words*>(words + code);
        const auto counts = reinterpret_cast<Pair>(two & packed_rows);
        const Pair sums = (reinterpret_cast<Pair>(two >> count_bits) ^ sign) - sign;
        *reinterpret_cast<Pair*>(bins + 2 * code) += Pair{counts[0], sums[0]};
        *reinterpret_cast<Pair*>(bins + 2 * code + 2) += Pair{counts[1], sums[1]};
    }
    if (code < codes)
        *reinterpret_cast<Pair*>(bins + 2 * code) +=
            Pair{words[code] & packed_rows, words[code] >> count_bits};
}

/// Like `unpack_bins`, where each code has two words: a packed count and slope, and a hessian.
void unpack_with_hessians(const Index* pairs, Index codes, Index* bins) {
    using Words = std::uint64_t __attribute__((vector_size(16), aligned(8), may_alias));
    constexpr Index sign = Index{1} << (63 - count_bits);
    Index code = 0;
    for (; code + 2 <= codes; code += 2, pairs += 4, bins += 6) {
        const Words two = {static_cast<std::uint64_t>(pairs[0]),
                           static_cast<std::uint64_t>(pairs[2])};
        const auto counts = reinterpret_cast<Pair>(two & packed_rows);
        const Pair sums = (reinterpret_cast<Pair>(two >> count_bits) ^ sign) - sign;
        *reinterpret_cast<Pair*>(bins) += Pair{counts[0], sums[0]};
        *reinterpret_cast<Pair*>(bins + 2) += Pair{pairs[1], counts[1]};
        *reinterpret_cast<Pair*>(bins + 4) += Pair{sums[1], pairs[3]};
    }
    if (code == codes) return;
    bins[0] += pairs[0] & packed_rows;
    bins[1] += pairs[0] >> count_bits;
    bins[2] += pairs[1];
}

/// Like `add_packed`, for histograms of pairs that begin `starts[c]` words into `bins`.
template <int Columns>
void add_pairs(const std::uint8_t* codes, Index stride, std::span<const std::uint32_t> rows,
               const Pair* amounts, const Index* starts, Pair* bins) {
    Pair* histograms[Columns];
    for (int c = 0; c < Columns; ++c) histograms[c] = bins + starts[c] / 2;
    const auto add = [&](Index i) {
        const CodeWords<Columns> row(codes + rows[i] * stride);
        const Pair amount = amounts[i];
#pragma GCC unroll 8
        for (int c = 0; c < Columns; ++c) histograms[c][row[c]] += amount;
    };
    constexpr Index ahead = 24;
    Index i = 0;
    for (; i + ahead < std::ssize(rows); ++i) {
        __builtin_prefetch(codes + rows[i + ahead] * stride);
        add(i);
    }
    for (; i < std::ssize(rows); ++i) add(i);
}

/// As many rows as keep their codes in the cache while the columns take turns.
Index rows_at_once(const Frame& frame) {
    return std::clamp<Index>((Index{1} << 23) / frame.row_stride, 256, packed_rows);
}

/// `pack(rows, amounts)` writes `Words` words for each of the rows. These amounts are added to 16
/// columns at a time, so that the bins stay in the nearest caches.
template <int Words, class Pack>
void add_by_rows(const Frame& frame, BareSamples samples, Range range,
                 std::span<const Index> columns, const Index* starts, Index* bins,
                 Counting counting, Pack pack) {
    constexpr Index together = 16;
    const Index p = std::ssize(columns);
    const Index run = rows_at_once(frame);
    const Scratch<Index> amounts(run * Words);
    const Scratch<Index> packed(together * column_words<Words>, 0);
    for (Index first = range.begin; first < range.end; first += run) {
        const Index count = std::min(run, range.end - first);
        const auto own = samples.rows_in({first, first + count});
        pack(own, amounts.data());
        for (Index at = 0; at < p; at += together) {
            const Index width = std::min(together, p - at);
            constexpr std::array adders{add_packed<4, Words>, add_packed<8, Words>,
                                        add_packed<12, Words>, add_packed<16, Words>};
            adders[(width - 1) / 4](frame.codes_by_rows + columns[at], frame.row_stride, own.data(),
                                    amounts.data(), count, packed.data());
            if (counting == Counting::afresh && first == range.begin)
                std::fill(bins + starts[at], bins + starts[at + width], 0);
            constexpr auto unpack = Words == 1 ? unpack_bins : unpack_with_hessians;
            for (Index c = 0; c < width; ++c)
                unpack(&packed[c * column_words<Words>],
                       (starts[at + c + 1] - starts[at + c]) / (1 + Words), bins + starts[at + c]);
            std::fill_n(packed.data(), round_up(width, 4) * column_words<Words>, 0);
        }
    }
}

}  // namespace

Index bin_unit_weight(const Frame& frame) {
    return std::min(frame.unit_weight, most_packed_weight);
}

void add_sums_by_rows(const Frame& frame, const kernels::FixedPoint& fixed, BareSamples samples,
                      Range range, std::span<const Index> columns, const Index* starts, Index* bins,
                      Counting counting) {
    add_by_rows<1>(frame, samples, range, columns, starts, bins, counting,
                   [&](std::span<const std::uint32_t> rows, Index* amounts) {
                       kernels::pack_with_counts(samples.y, rows, fixed, count_bits, amounts);
                   });
}

void add_derivatives_by_rows(const Frame& frame, BareSamples samples, Range range,
                             std::span<const Index> columns, const Index* starts, Index* bins,
                             Counting counting) {
    add_by_rows<2>(frame, samples, range, columns, starts, bins, counting,
                   [&](std::span<const std::uint32_t> rows, Index* amounts) {
                       for (const std::uint32_t row : rows) {
                           *amounts++ = samples.derivatives[row].slope * (packed_rows + 1) + 1;
                           *amounts++ = samples.derivatives[row].hessian;
                       }
                   });
}

void add_compact_by_rows(const Frame& frame, BareSamples samples, Range range,
                         std::span<const Index> columns, const Index* starts, Index* bins,
                         Counting counting) {
    constexpr auto adders = []<int... Less>(std::integer_sequence<int, Less...>) {
        return std::array{add_pairs<Less + 1>...};
    }
    (std::make_integer_sequence<int, 8>());
    const Index run = std::min<Index>(rows_at_once(frame), 4096);  // their amounts stay cached too
    const Scratch<Index> words(2 * run);
    auto* const amounts = reinterpret_cast<Pair*>(words.data());
    for (Index first = range.begin; first < range.end; first += run) {
        const auto rows = samples.rows_in({first, std::min(first + run, range.end)});
        for (std::size_t i = 0; i < rows.size(); ++i) amounts[i] = compact_amount(samples, rows[i]);
        for (Index at = 0; at < std::ssize(columns); at += std::ssize(adders)) {
            const Index width = std::min(std::ssize(adders), std::ssize(columns) - at);
            if (counting == Counting::afresh && first == range.begin)
                std::fill(bins + starts[at], bins + starts[at + width], 0);
            adders[width - 1](frame.codes_by_rows + columns[at], frame.row_stride, rows, amounts,
                              starts + at, reinterpret_cast<Pair*>(bins));
        }
    }
}

}  // namespace shoal::trees
