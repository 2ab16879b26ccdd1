#include "methods/trees/data/frame.hpp"

#include <fmt/format.h>

#include <array>
#include <bit>
#include <cmath>
#include <numeric>
#include <utility>

#include "shoal/core/text.hpp"
#include "table/rows/held_blocks.hpp"

namespace shoal::trees {
namespace {

constexpr Index most_codes = 65536;

/// Finds the codes of one column's values.
class ColumnCoder {
public:
    explicit ColumnCoder(const ColumnBins& bins) : bins_(bins) {
        const auto is_small_and_whole = [](double value) {
            return value >= 0 && value < 1024 && value == std::floor(value);
        };
        if (!bins.is_exact || bins.has_missing ||
            !std::ranges::all_of(bins.tops, is_small_and_whole))
            return;
        direct_.resize(static_cast<std::size_t>(bins.tops.back()) + 1);
        for (Index code = 0; code < bins.count; ++code)
            direct_[static_cast<std::size_t>(bins.tops[code])] = static_cast<std::uint16_t>(code);
    }

    template <class T, class Code>
    void code(const T* x, Index stride, Index rows, Code* codes) const {
        if (direct_.empty()) return search(x, stride, rows, codes);
        const std::uint16_t* direct = direct_.data();
        const auto last = static_cast<T>(bins_.tops.back());
        for (Index i = 0; i < rows; ++i)
            codes[i] = static_cast<Code>(
                direct[static_cast<int>(std::max(T{0}, std::min(last, x[i * stride])))]);
    }

private:
    /// Binary searches with no branch, several at a time, so that their loads overlap.
    template <class T, class Code>
    void search(const T* x, Index stride, Index rows, Code* codes) const {
        constexpr Index together = 8;
        const double* tops = bins_.tops.data();
        for (Index first = 0; first < rows; first += together) {
            std::array<double, together> values{};
            std::array<Index, together> found{};
            for (Index i = 0; i < together; ++i)
                values[i] = x[std::min(first + i, rows - 1) * stride];
            for (Index length = bins_.count; length > 1; length -= length / 2) {
                const Index half = length / 2;
                for (Index i = 0; i < together; ++i)
                    found[i] += half & -static_cast<Index>(tops[found[i] + half - 1] < values[i]);
            }
            for (Index i = 0; i < std::min(together, rows - first); ++i)
                codes[first + i] =
                    static_cast<Code>(std::isnan(values[i]) ? bins_.count : found[i]);
        }
    }

    const ColumnBins& bins_;
    std::vector<std::uint16_t> direct_;  // the code of each value, if all are small whole numbers
};

}  // namespace

void Frame::copy_codes(std::span<const std::uint32_t> chosen, Index columns, std::byte* out) const {
    visit([=, stride = rows](const auto* column) {
        auto* next = reinterpret_cast<Pointee<decltype(column)>*>(out);
        for (Index j = 0; j < columns; ++j, column += stride) {
#pragma GCC unroll 8
            for (const std::uint32_t row : chosen) *next++ = column[row];
        }
    });
}

Buffer<std::uint8_t> Frame::by_rows(Range columns) const {
    const Index stride = stride_for(columns.size());
    Buffer<std::uint8_t> copy(rows * stride + 8, 0);  // a word may be loaded from any code on
    constexpr Index strip = 256;
    for (Index first = 0; first < rows; first += strip) {
        const Index count = std::min(strip, rows - first);
        for (Index j = 0; j < columns.size(); ++j) {
            const std::byte* from = codes + (columns.begin + j) * rows + first;
            std::uint8_t* to = &copy[first * stride + j];
            for (Index i = 0; i < count; ++i) to[i * stride] = static_cast<std::uint8_t>(from[i]);
        }
    }
    return copy;
}

CodedTable::CodedTable(const Table& source, const TreeMethod::TreeOptions& options,
                       const RowUse& use, const Random& random)
    : source_(source),
      holdout_(source, use.validation, use.group, random.stream("validation")),
      encoded_(EncodedTable::of(source, options.exact_levels,
                                {source.schema(), holdout_, use.group, random.stream("levels")})),
      table_(encoded_ ? *encoded_ : source),
      binning_(find_bins(table_, encodings(), options, random.stream("bins"))) {
    const Table& table = table_;
    for (Index j = 0; j < table.columns(); ++j) {
        if (binning_.columns[j].codes() <= most_codes) continue;
        throw input_error(fmt::format(
            "column {} has {} levels or values, counting missing as one, and trees take {}. "
            "Drop it, or lower --bins or --exact-levels",
            table.schema().features[j].name, format_count(binning_.columns[j].codes()),
            format_count(most_codes)));
    }
    frame_.rows = binning_.block_starts.back();
    frame_.code_bytes = binning_.fits_bytes() ? 1 : 2;
    first_row_ = table.communicator().sum_before(rows());
    table.communicator().agree([&] {
        // `kernels::deal_rows` reads past the last code.
        codes_.reserve(rows() * table.columns() * frame_.code_bytes + 4);
        target_.resize(rows());
        held_out_.resize(use.validation ? rows() : 0);
        given_weights_.resize(table.schema().weighted ? rows() : 0);
    });
    frame_.codes = codes_.data();
    code_blocks();
    fix_weights(options.class_weight == TreeMethod::ClassWeight::balanced, use.draws_bags);
}

Index CodedTable::bytes_for(const Table& table, Index most_bins) {
    const auto is_long = [](const Column& column) { return column.levels.size() > 255; };
    const bool wide = most_bins > 256 || std::ranges::any_of(table.schema().features, is_long);
    return table.partition().most_rows() *
           (table.columns() * (wide ? 2 : 1) + (table.schema().weighted ? 24 : 8));
}

Range CodedTable::rows_in(Range blocks) const {
    const Index first = table_.partition().my_blocks().begin;
    return {binning_.block_starts[blocks.begin - first], binning_.block_starts[blocks.end - first]};
}

Block CodedTable::targets_of(Index block) const {
    const Range own = rows_in({block, block + 1});
    const std::span<const double> weights = given_weights_;
    return {.number = block,
            .features = {nullptr, Precision::float64, own.size(), 0},
            .weights = weights.empty() ? weights : weights.subspan(own.begin, own.size()),
            .target = std::span(target_).subspan(own.begin, own.size())};
}

Vector CodedTable::reduce_rows(Index size,
                               const std::function<void(Range rows, Partial)>& accumulate) const {
    const Partition& partition = table_.partition();
    return table_.team().reduce(
        partition.my_leaves(), size,
        [&](Index leaf, Partial partial) {
            accumulate(rows_in(partition.blocks_in({leaf, leaf + 1})), partial);
        },
        PanelMerge::sum(), Team::Receivers::all);
}

void CodedTable::code_blocks() {
    const Index p = table_.columns();
    const std::vector<ColumnCoder> coders(binning_.columns.begin(), binning_.columns.end());
    const auto code_together = [&](std::span<const Block> blocks) {
        for (const Block& block : blocks) {
            const Range own = rows_in({block.number, block.number + 1});
            if (own.size() != block.rows()) throw input_error("the data changed while it was read");
            std::ranges::copy(block.target, target_.begin() + own.begin);
            if (!held_out_.empty()) holdout_.find(block, held_out_.data() + own.begin);
            if (!block.weights.empty())
                std::ranges::copy(block.weights, given_weights_.begin() + own.begin);
        }
        const Index first = rows_in({blocks.front().number, blocks.front().number}).begin;
        frame_.visit([&](const auto* type) {
            for (Index j = 0; j < p; ++j) {
                auto* codes =
                    reinterpret_cast<Pointee<decltype(type)>*>(codes_.data()) + j * rows() + first;
                for (const Block& block : blocks) {
                    block.features.visit(
                        [&](const auto* x) { coders[j].code(x + j, p, block.rows(), codes); });
                    codes += block.rows();
                }
            }
        });
    };
    // Fetching a column's cuts takes as long as coding a few dozen rows.
    const Range mine = table_.partition().my_blocks();
    const Index together = std::max<Index>(
        1, std::min(128 / table_.partition().block_rows(), mine.size() / table_.team().threads()));
    table_.communicator().agree_on(
        table_.team().for_each({0, ceil_div(mine.size(), together)}, [&](Index group) {
            const Index first = mine.begin + group * together;
            with_blocks(table_, {first, std::min(mine.end, first + together)}, code_together);
        }));
}

/// Class weights alone do little to trees that grow until their leaves are pure: the frequent class
/// still has most of the leaves. So with `by_drawing`, a bag gets about as many rows of each class
/// as the rarest class has (Chen, Liaw and Breiman, 2004), or the square root of the table's row
/// count if that is more. Weights make up the remaining imbalance.
void CodedTable::balance_classes(bool by_drawing, Vector& weights) {
    const Index classes = table_.schema().classes();
    const Vector sums = reduce_rows(2 * classes, [&](Range range, Partial partial) {
        for (Index i = range.begin; i < range.end; ++i) {
            partial[static_cast<Index>(target_[i])] += weights[i];
            partial[classes + static_cast<Index>(target_[i])] += 1;
        }
    });
    const auto totals = std::span(sums).first(classes);
    const auto counts = std::span(sums).subspan(classes);
    Vector shares(classes, 1.0);
    if (by_drawing) {
        double fewest = HUGE_VAL;
        for (const double count : counts) fewest = count > 0 ? std::min(fewest, count) : fewest;
        const double drawn = std::max(fewest, std::sqrt(static_cast<double>(table_.rows())));
        for (Index c = 0; c < classes; ++c) shares[c] = counts[c] > drawn ? drawn / counts[c] : 1;
        class_shares_ = shares;
    }
    const double even =
        std::accumulate(totals.begin(), totals.end(), 0.0) / static_cast<double>(classes);
    for (Index i = 0; i < rows(); ++i) {
        const auto c = static_cast<Index>(target_[i]);
        weights[i] *= weights[i] > 0 ? even / totals[c] / shares[c] : 0;
    }
}

double CodedTable::total_weight() const {
    Index total = 0;
    for (Index i = 0; i < frame_.rows; ++i) total += frame_.weight(i);
    return static_cast<double>(table_.communicator().combined(total, Communicator::Operation::sum));
}

void CodedTable::fix_weights(bool balanced, bool draws_bags) {
    // The unit is chosen so that the total weight stays under 2^62 even if the bootstrap draws
    // every row as often as it can.
    const int bits = 62 - static_cast<int>(std::bit_width(static_cast<std::uint64_t>(
                              table_.rows() * (Random::most_draws + 1))));
    frame_.unit_weight = Index{1} << bits;
    frame_.weight_exponent = -bits;
    if (!table_.schema().weighted && !balanced) return;

    Vector real = table_.schema().weighted ? given_weights_ : Vector(rows(), 1.0);
    if (balanced) balance_classes(draws_bags, real);
    const double own_largest = real.empty() ? 0 : std::ranges::max(real);
    const auto largest = std::bit_cast<double>(table_.communicator().combined(
        std::bit_cast<Index>(own_largest), Communicator::Operation::max));
    if (largest == 0) throw input_error("no row has a weight above zero");

    // Scaling by a power of two keeps whole weights exact, so they act like repeated rows.
    const int shift = bits - 1 - std::ilogb(largest);
    weights_.reserve(rows() + 1);
    for (const double weight : real)
        weights_.push_back(weight > 0 ? std::max<Index>(1, std::llrint(std::ldexp(weight, shift)))
                                      : 0);
    frame_.weights = weights_.data();
    frame_.weight_exponent = -shift;
}

}  // namespace shoal::trees
