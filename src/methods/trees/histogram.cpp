#include "methods/trees/histogram.hpp"

#include <array>
#include <bit>
#include <utility>

namespace shoal::trees {
namespace {

/// Two counters that one instruction adds to, on every CPU that shoal runs on.
using Pair = Index __attribute__((vector_size(16), aligned(8), may_alias));

/// Two numbers for each sample: its class's slot and its weight; 1 and its scaled y; or that and
/// its weight.
void prepare(const Frame& frame, const BinLayout& layout, const Scale& scale,
             std::span<const Sample> samples, std::uint32_t* rows, Index* amounts) {
    const Quantizer quantize(scale);
    for (const Sample& sample : samples) {
        const Index weight = sample.draws * frame.weight(sample.row);
        *rows++ = sample.row;
        if (!layout.is_regression) {
            *amounts++ = layout.slot_of_class[static_cast<Index>(sample.y)];
            *amounts++ = weight;
        } else if (layout.width == 2) {
            *amounts++ = 1;
            *amounts++ = quantize(sample.y, weight);
        } else {
            *amounts++ = quantize(sample.y, weight);
            *amounts++ = weight;
        }
    }
}

/// Calls `use` with the function that adds a prepared sample to the bin of a code, or with
/// the sign -1 takes it out.
template <class Use>
void with_adder(const BinLayout& layout, Use use) {
    if (!layout.is_regression) {
        use([width = layout.width](Index* bins, Index code, Pair amount, Index sign) {
            bins[code * width] += sign;
            bins[code * width + amount[0]] += sign * amount[1];
        });
    } else if (layout.width == 2) {
        use([](Index* bins, Index code, Pair amount, Index sign) {
            *reinterpret_cast<Pair*>(bins + 2 * code) += sign * amount;
        });
    } else {
        use([](Index* bins, Index code, Pair amount, Index sign) {
            bins[3 * code] += sign;
            *reinterpret_cast<Pair*>(bins + 3 * code + 1) += sign * amount;
        });
    }
}

/// Several columns share each load of a row and its amounts, and hide the wait on a bin that
/// repeats.
template <int Columns, class Code, class Add>
void add_columns(const Code* codes, Index stride, const Index* columns, const Index* starts,
                 Index* bins, const std::uint32_t* rows, const Index* amounts, Index count,
                 Add add) {
    std::array<const Code*, Columns> column{};
    std::array<Index*, Columns> histogram{};
    for (int c = 0; c < Columns; ++c) {
        column[c] = codes + columns[c] * stride;
        histogram[c] = bins + starts[c];
    }
    for (Index i = 0; i < count; ++i) {
        const std::uint32_t row = rows[i];
        const Pair amount = *reinterpret_cast<const Pair*>(amounts + 2 * i);
        std::array<Index, Columns> code{};
        for (int c = 0; c < Columns; ++c) code[c] = column[c][row];
        for (int c = 0; c < Columns; ++c) add(histogram[c], code[c], amount, 1);
    }
}

}  // namespace

BinLayout::BinLayout(const Frame& frame, const Rules& rules, const Node& node)
    : is_regression(rules.classes == 0),
      unit_weight(frame.unit_weight),
      slot_of_class(rules.classes) {
    totals.reserve(node.totals.size());
    totals.push_back(node.count());
    if (is_regression) {
        totals.push_back(node.totals[2]);
        if (!rules.equal_weights) totals.push_back(node.totals[1]);
    }
    for (Index c = 0; c < rules.classes; ++c) {
        if (node.totals[1 + c] == 0) continue;
        slot_of_class[c] = static_cast<std::uint32_t>(totals.size());
        totals.push_back(node.totals[1 + c]);
    }
    width = std::ssize(totals);
}

std::vector<Index> histogram_starts(const Rules& rules, const BinLayout& layout,
                                    std::span<const Index> columns) {
    std::vector<Index> starts{0};
    for (const Index column : columns)
        starts.push_back(starts.back() + rules.binning->columns[column].codes() * layout.width);
    return starts;
}

void add_to_histograms(const Frame& frame, const BinLayout& layout, const Scale& scale,
                       std::span<const Sample> samples, std::span<const Index> columns,
                       const Index* starts, Index* bins) {
    constexpr Index run = 8192;
    const Scratch<std::uint32_t> rows(run);
    const Scratch<Index> amounts(2 * run);
    for (Index first = 0; first < std::ssize(samples); first += run) {
        const Index count = std::min(run, std::ssize(samples) - first);
        prepare(frame, layout, scale, samples.subspan(first, count), rows.data(), amounts.data());
        frame.visit([&](const auto* codes) {
            with_adder(layout, [&](auto add) {
                Index at = 0;
                for (; at + 4 <= std::ssize(columns); at += 4) {
                    add_columns<4>(codes, frame.rows, &columns[at], starts + at, bins, rows.data(),
                                   amounts.data(), count, add);
                }
                for (; at < std::ssize(columns); ++at) {
                    add_columns<1>(codes, frame.rows, &columns[at], starts + at, bins, rows.data(),
                                   amounts.data(), count, add);
                }
            });
        });
    }
}

SparseHistogram::SparseHistogram(const Frame& frame, const Rules& rules, const BinLayout& layout,
                                 const Scale& scale, std::span<const Sample> samples)
    : frame_(frame),
      rules_(rules),
      layout_(layout),
      count_(std::ssize(samples)),
      rows_(count_),
      amounts_(2 * count_) {
    prepare(frame, layout, scale, samples, rows_.data(), amounts_.data());
}

void SparseHistogram::for_each(std::span<const Index> columns, const Use& use) const {
    // Both are all zeros between uses.
    thread_local std::vector<Index> kept_bins;
    thread_local std::array<std::uint64_t, 1024> kept_marks{};
    std::vector<Index>& all_bins = kept_bins;
    std::uint64_t* marks = kept_marks.data();

    // The codes lie far apart in memory. Fetching several columns' first lets the misses overlap.
    const Index count = count_;
    const Index group = std::max<Index>(1, 4096 / count);
    const Scratch<std::uint16_t> fetched(group * count);
    const Scratch<std::uint32_t> filled(count);
    for (Index at = 0; at < std::ssize(columns); ++at) {
        if (at % group == 0) {
            frame_.visit([&, rows = rows_.data(), out = fetched.data()](const auto* codes) mutable {
                for (const Index column :
                     columns.subspan(at, std::min(group, std::ssize(columns) - at))) {
                    const auto* own = codes + column * frame_.rows;
                    for (Index i = 0; i < count; ++i) *out++ = own[rows[i]];
                }
            });
        }
        const std::uint16_t* codes = &fetched[at % group * count];
        if (std::all_of(codes, codes + count, [&](std::uint16_t code) { return code == codes[0]; }))
            continue;

        const Index code_count = rules_.binning->columns[columns[at]].codes();
        const Index width = layout_.width;
        if (std::ssize(all_bins) < code_count * width) all_bins.resize(code_count * width);
        Index* bins = all_bins.data();
        with_adder(layout_, [&, amounts = amounts_.data()](auto add) {
            for (Index i = 0; i < count; ++i) {
                add(bins, codes[i], *reinterpret_cast<const Pair*>(amounts + 2 * i), 1);
                marks[codes[i] / 64] |= std::uint64_t{1} << (codes[i] % 64);
            }
        });
        Index found = 0;
        for (Index word = 0; word * 64 < code_count; ++word) {
            for (std::uint64_t bits = std::exchange(marks[word], 0); bits != 0; bits &= bits - 1) {
                filled[found++] = static_cast<std::uint32_t>(word * 64 + std::countr_zero(bits));
            }
        }
        use(columns[at], bins, filled.first(found));
        with_adder(layout_, [&, amounts = amounts_.data()](auto add) {
            // Taking the samples out again is cheaper than clearing wide bins.
            for (Index i = 0; i < count; ++i)
                add(bins, codes[i], *reinterpret_cast<const Pair*>(amounts + 2 * i), -1);
        });
    }
}

}  // namespace shoal::trees
