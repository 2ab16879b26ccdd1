#include "methods/trees/split/histogram.hpp"

#include <array>
#include <bit>
#include <utility>

#include "methods/trees/split/packed_histograms.hpp"

namespace shoal::trees {
namespace {

/// Writes each sample's row, and the pair of numbers that the sample adds to a bin. For classes the
/// pair is (the class's slot, weight), and with derivatives (slope, hessian). In any other
/// regression it is (1, fixed-point y) if weights are equal, and else (fixed-point y, weight).
void prepare(const Frame& frame, const BinLayout& layout, const Scale& scale, Samples samples,
             Range range, std::uint32_t* rows, Index* amounts) {
    if (const BareSamples* bare = samples.bare(); bare != nullptr && bare->derivatives != nullptr) {
        for (const std::uint32_t row : bare->rows_in(range)) {
            *rows++ = row;
            *amounts++ = bare->derivatives[row].slope;
            *amounts++ = bare->derivatives[row].hessian + (layout.count_bits > 0 ? 1 : 0);
        }
        return;
    }
    const Quantizer quantize(scale);
    const auto add = [&](const Sample& sample) {
        const Index weight = sample.draws * frame.weight(sample.row);
        *rows++ = sample.row;
        if (!layout.is_regression) {
            *amounts++ = layout.slot_of_class[static_cast<Index>(sample.y)];
            *amounts++ = weight;
        } else if (layout.width == 2) {
            *amounts++ = 1;
            *amounts++ = quantize(sample.y, layout.unit_weight);
        } else {
            *amounts++ = quantize(sample.y, weight);
            *amounts++ = weight;
        }
    };
    samples.visit([&](auto own) {
        for (Index i = range.begin; i < range.end; ++i) add(own[i]);
    });
}

/// Calls `use` with the function that adds a prepared sample to the bin of a code.
template <class Use>
void with_adder(const BinLayout& layout, Use use) {
    if (!layout.is_regression) {
        use([width = layout.width](Index* bins, Index code, Pair amount) {
            ++bins[code * width];
            bins[code * width + amount[0]] += amount[1];
        });
    } else if (layout.width == 2 || layout.count_bits > 0) {
        use([](Index* bins, Index code, Pair amount) {
            *reinterpret_cast<Pair*>(bins + 2 * code) += amount;
        });
    } else {
        use([](Index* bins, Index code, Pair amount) {
            ++bins[3 * code];
            *reinterpret_cast<Pair*>(bins + 3 * code + 1) += amount;
        });
    }
}

Pair amount_at(const Index* amounts, Index i) {
    return *reinterpret_cast<const Pair*>(amounts + 2 * i);
}

/// Gathers the codes in a loop of its own, so that many cache misses are under way at once.
template <class Code, class Out>
void fetch_codes(const Code* column, const std::uint32_t* rows, Index count, Out* out) {
#pragma GCC unroll 4
    for (Index i = 0; i < count; ++i) out[i] = column[rows[i]];
}

}  // namespace

BinLayout::BinLayout(const Frame& frame, const Rules& rules, const Node& node)
    : is_regression(rules.classes == 0),
      count_bits(rules.count_bits),
      unit_weight(bin_unit_weight(frame)),
      coarseness(frame.unit_weight / unit_weight),
      slot_of_class(rules.classes) {
    totals.reserve(node.totals.size());
    totals.push_back(node.count());
    if (is_regression) {
        totals.push_back(rules.equal_weights ? node.totals[2] / coarseness : node.totals[2]);
        if (!rules.equal_weights) totals.push_back(node.totals[1]);
    }
    for (Index c = 0; c < rules.classes; ++c) {
        if (node.totals[1 + c] == 0) continue;
        slot_of_class[c] = static_cast<std::uint32_t>(totals.size());
        totals.push_back(node.totals[1 + c]);
    }
    width = std::ssize(totals);
}

void expand_bins(const Index* compact, Index codes, int count_bits, Index* bins) {
    const Index mask = (Index{1} << count_bits) - 1;
    for (Index code = 0; code < codes; ++code, compact += 2) {
        *bins++ = compact[1] & mask;
        *bins++ = compact[0];
        *bins++ = compact[1] & ~mask;
    }
}

Index list_filled(const Index* bins, Index codes, Index width, std::uint32_t* filled) {
    Index found = 0;
    for (Index code = 0; code < codes; ++code) {
        filled[found] = static_cast<std::uint32_t>(code);
        found += bins[code * width] > 0 ? 1 : 0;
    }
    return found;
}

std::vector<Index> histogram_starts(const Rules& rules, const BinLayout& layout,
                                    std::span<const Index> columns) {
    std::vector<Index> starts{0};
    for (const Index column : columns) {
        const Index codes = rules.binning->columns[column].codes();
        // Compact bins are filled in place, several columns at a time. With an eighth of the third
        // word as padding, equal codes do not compete for one cache set.
        starts.push_back(starts.back() +
                         (layout.count_bits > 0 ? 2 * (codes + codes / 16) : codes * layout.width));
    }
    return starts;
}

void add_to_histograms(const Frame& frame, const BinLayout& layout, const Scale& scale,
                       Samples samples, Range range, std::span<const Index> columns,
                       const Index* starts, Index* bins, Counting counting) {
    if (const BareSamples* bare = samples.bare();
        bare != nullptr && frame.codes_by_rows != nullptr && !range.empty()) {
        if (layout.count_bits > 0)
            return add_compact_by_rows(frame, *bare, range, columns, starts, bins, counting);
        if (bare->derivatives != nullptr)
            return add_derivatives_by_rows(frame, *bare, range, columns, starts, bins, counting);
        if (layout.is_regression && layout.width == 2)
            return add_sums_by_rows(frame, Quantizer(scale).for_weight(layout.unit_weight), *bare,
                                    range, columns, starts, bins, counting);
    }
    if (counting == Counting::afresh) std::fill(bins + starts[0], bins + starts[columns.size()], 0);
    constexpr Index run = 1024;
    const Scratch<std::uint32_t> rows(run);
    const Scratch<Index> amounts(2 * run);
    const Scratch<std::uint16_t> fetched(run);
    for (Index first = range.begin; first < range.end; first += run) {
        const Index count = std::min(run, range.end - first);
        prepare(frame, layout, scale, samples, {first, first + count}, rows.data(), amounts.data());
        frame.visit([&](const auto* codes) {
            auto* own = reinterpret_cast<Pointee<decltype(codes)>*>(fetched.data());
            for (Index at = 0; at < std::ssize(columns); ++at) {
                fetch_codes(codes + columns[at] * frame.rows, rows.data(), count, own);
                with_adder(layout,
                           [=, histogram = bins + starts[at], amount = amounts.data()](auto add) {
#pragma GCC unroll 4
                               for (Index i = 0; i < count; ++i)
                                   add(histogram, own[i], amount_at(amount, i));
                           });
            }
        });
    }
}

SmallNodeHistograms::SmallNodeHistograms(const Frame& frame, const Rules& rules,
                                         const BinLayout& layout, const Scale& scale,
                                         Samples samples, Range range)
    : frame_(frame),
      rules_(rules),
      layout_(layout),
      count_(range.size()),
      rows_(count_),
      amounts_(2 * count_),
      filled_(count_ + 1) {
    prepare(frame, layout, scale, samples, range, rows_.data(), amounts_.data());
}

void SmallNodeHistograms::use_full(Index column, const std::uint16_t* codes, Index* bins,
                                   const Use& use) const {
    const Index code_count = rules_.binning->columns[column].codes();
    with_adder(layout_, [=, count = count_, amounts = amounts_.data()](auto add) {
#pragma GCC unroll 4
        for (Index i = 0; i < count; ++i) add(bins, codes[i], amount_at(amounts, i));
    });
    use(column, bins, filled_.first(list_filled(bins, code_count, layout_.width, filled_.data())));
    std::fill_n(bins, code_count * layout_.width, 0);
}

void SmallNodeHistograms::use_sparse(Index column, const std::uint16_t* codes, Index* bins,
                                     const Use& use) const {
    thread_local std::array<std::uint64_t, 1024> all_marks{};  // zeros between uses
    std::uint64_t* marks = all_marks.data();
    const Index count = count_;
    const Index width = layout_.width;
    const Index* amounts = amounts_.data();
    with_adder(layout_, [=](auto add) {
        for (Index i = 0; i < count; ++i) {
            const std::uint64_t code = codes[i];
            add(bins, static_cast<Index>(code), amount_at(amounts, i));
            marks[code / 64] |= std::uint64_t{1} << (code % 64);
        }
    });
    Index found = 0;
    for (Index word = 0, end = rules_.binning->columns[column].codes(); word * 64 < end; ++word) {
        for (std::uint64_t bits = std::exchange(marks[word], 0); bits != 0; bits &= bits - 1) {
            filled_[found++] = static_cast<std::uint32_t>(word * 64 + std::countr_zero(bits));
        }
    }
    use(column, bins, filled_.first(found));
    if (layout_.is_regression) {
        for (const Index code : filled_.first(found))
            bins[code * width] = bins[code * width + 1] = bins[code * width + width - 1] = 0;
    } else {
        for (Index i = 0; i < count; ++i)
            bins[codes[i] * width] = bins[codes[i] * width + amounts[2 * i]] = 0;
    }
}

void SmallNodeHistograms::for_each(std::span<const Index> columns, const Use& use) const {
    thread_local std::vector<Index> bins;  // zeros between uses

    // The codes lie far apart in memory. Gathering several columns before counting any of them lets
    // the cache misses overlap.
    const Index group = std::max<Index>(1, 2048 / count_);
    const Scratch<std::uint16_t> fetched(group * count_);
    for (Index first = 0; first < std::ssize(columns); first += group) {
        const auto some = columns.subspan(first, std::min(group, std::ssize(columns) - first));
        frame_.visit([&](const auto* codes) {
            for (Index at = 0; at < std::ssize(some); ++at)
                fetch_codes(codes + some[at] * frame_.rows, rows_.data(), count_,
                            &fetched[at * count_]);
        });
        const std::uint16_t* codes = fetched.data();
        for (const Index column : some) {
            const Index code_count = rules_.binning->columns[column].codes();
            if (std::ssize(bins) < code_count * layout_.width)
                bins.resize(code_count * layout_.width);
            if (std::any_of(codes, codes + count_,
                            [=](std::uint16_t code) { return code != codes[0]; })) {
                if (count_ < code_count) {
                    use_sparse(column, codes, bins.data(), use);
                } else {
                    use_full(column, codes, bins.data(), use);
                }
            }
            codes += count_;
        }
    }
}

}  // namespace shoal::trees
