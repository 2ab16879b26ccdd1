#include "shoal/learn/folds.hpp"

#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <numeric>
#include <queue>

#include "shoal/core/text.hpp"
#include "shoal/learn/weighted_rows.hpp"
#include "table/views.hpp"

namespace shoal {
namespace {

/// A keyed permutation of 0 ... count - 1, applied to `index`. Each round is a bijection on a
/// power-of-two range, and a result past `count` is permuted again (cycle walking).
Index shuffled(Index index, Index count, std::uint64_t key) {
    const int bits =
        std::max(6, static_cast<int>(std::bit_width(static_cast<std::uint64_t>(count - 1))));
    const std::uint64_t mask = (std::uint64_t{1} << bits) - 1;
    auto value = static_cast<std::uint64_t>(index);
    do {
        for (int round = 0; round < 4; ++round) {
            value = (value + std::rotr(key, 16 * round)) * 0xbf58476d1ce4e5b9 & mask;
            value ^= value >> (bits / 2);
        }
    } while (value >= static_cast<std::uint64_t>(count));
    return static_cast<Index>(value);
}

/// The rows to hold out: `share` of `count`, rounded up, but at least 1 and never all.
Index held_of(double share, Index count) {
    return std::clamp<Index>(
        static_cast<Index>(std::ceil(share * static_cast<double>(count) * (1 - 1e-14))), 1,
        count - 1);
}

Index scaled(Index value, Index above, Index below) {
    __extension__ using Wide = __int128;
    return static_cast<Index>(Wide{value} * above / below);
}

bool has_fold_for_each_row(const FoldOptions& options) {
    return options.leave_one_out && options.group.empty() && !options.ordered;
}

}  // namespace

Folds::Folds(const Table& table, const FoldOptions& options, const Random& random)
    : options_(options),
      random_(random),
      rows_(has_fold_for_each_row(options) ? table.rows() : count_weighted_rows(table)),
      repeats_(options.bootstrap.value_or(options.repeats)),
      parts_(
          options.count_for(TableOutline(table.team(), table.schema(), table.partition(), rows_)) /
          repeats_),
      first_block_(table.partition().my_blocks().begin) {
    if (options.holdout) held_rows_ = held_of(*options.holdout, rows_);
    if (!options.fold_column.empty()) {
        number_given_folds(table);
    } else if (!options.group.empty()) {
        deal_groups(table);
    } else if (!is_bootstrap()) {
        stratified_ = table.schema().classes() > 1 && !options.ordered && !options.leave_one_out;
        strata_ = stratified_ ? table.schema().classes() : 1;
        has_weightless_ = rows_ < table.rows();
        count_strata(table);
    }
}

/// Rows of weight 0 come last, so that the others get the folds that they would get without them.
Index Folds::stratum_of(const Block& block, Index i) const {
    if (has_weightless_ && block.weight(i) == 0) return strata_;
    return stratified_ ? static_cast<Index>(block.target[i]) : 0;
}

void Folds::count_strata(const Table& table) {
    starts_.resize(table.partition().my_blocks().size());
    for_each_block(table, [&](const Block& block) {
        std::vector<Start>& own = starts_[block.number - first_block_];
        if (!stratified_ && !has_weightless_) return own.push_back({0, block.rows()});
        std::vector<Index> strata(block.rows());
        for (Index i = 0; i < block.rows(); ++i) strata[i] = stratum_of(block, i);
        std::ranges::sort(strata);
        for (const Index stratum : strata) {
            if (own.empty() || own.back().stratum != stratum) own.push_back({stratum, 0});
            ++own.back().index;
        }
    });
    std::vector<Index> sizes(strata_ + 1);
    for (auto& block : starts_) {
        for (Start& start : block)
            start.index = std::exchange(sizes[start.stratum], sizes[start.stratum] + start.index);
    }
    std::vector<Index> before = sizes;
    table.communicator().sum_before(before);
    table.communicator().combine(sizes, Communicator::Operation::sum);
    for (auto& block : starts_) {
        for (Start& start : block) start.index += before[start.stratum];
    }
    stratum_begins_ = {0};
    std::partial_sum(sizes.begin(), sizes.end(), std::back_inserter(stratum_begins_));
}

void Folds::number_given_folds(const Table& table) {
    key_ = table.schema().key_named(options_.fold_column);
    std::vector<std::int32_t>& parts = part_of_level_.emplace_back();
    std::int32_t next = 0;
    for (const std::string& level : table.schema().keys[*key_].levels)
        parts.push_back(level == "-1" ? -1 : next++);
}

void Folds::deal_groups(const Table& table) {
    key_ = table.schema().key_named(options_.group);
    const Index groups = std::ssize(table.schema().keys[*key_].levels);
    const std::vector<Index> sizes =
        count_over(table, groups, [&](const Block& block, std::span<Index> counts) {
            for (Index i = 0; i < block.rows(); ++i) {
                const double key = block.keys(i, *key_);
                if (block.weight(i) == 0) continue;
                if (std::isnan(key)) {
                    throw row_error(block.global_row(i),
                                    fmt::format("--group {} has no value. Give such rows a group, "
                                                "or leave them out with any --where on that column",
                                                options_.group));
                }
                if (groups > 0) ++counts[static_cast<Index>(key)];
            }
        });
    for (Index repeat = 0; repeat < repeats_ && groups > 0 && !is_bootstrap(); ++repeat) {
        std::vector<std::int32_t>& parts = part_of_level_.emplace_back(groups, -1);
        std::iota(parts.begin(), parts.end(), 0);
        if (options_.leave_one_out) return;
        std::vector<std::int32_t> order = parts;
        const Random random = random_.stream(repeat);
        std::ranges::sort(order, {},
                          [&](Index group) { return std::pair(random.bits(group), group); });
        if (options_.holdout) {
            Index held = 0;
            for (const Index group : order) {
                parts[group] = held < held_rows_ && held + sizes[group] < rows_ ? 0 : -1;
                held += sizes[group];
            }
            continue;
        }
        // Each group goes to the fold with the fewest rows so far. Taking the largest groups first
        // balances best, but would make all repeats alike.
        if (repeats_ == 1)
            std::ranges::stable_sort(order, {}, [&](Index group) { return -sizes[group]; });
        using Load = std::pair<Index, std::int32_t>;
        std::priority_queue<Load, std::vector<Load>, std::greater<>> loads;
        for (std::int32_t part = 0; part < parts_; ++part) loads.emplace(0, part);
        for (const Index group : order) {
            const auto [rows, part] = loads.top();
            loads.pop();
            parts[group] = part;
            loads.emplace(rows + sizes[group], part);
        }
    }
}

void Folds::join_given_folds(Index parts) {
    for (std::int32_t& part : part_of_level_.front()) {
        if (part >= 0) part = static_cast<std::int32_t>(part * parts / parts_);
    }
    parts_ = parts;
}

void Folds::drop_empty_parts(const Table& table) {
    if (!key_ || part_of_level_.empty() || options_.holdout) return;
    const Index key = *key_;
    const std::vector<Index> sizes = count_over(
        table, std::ssize(part_of_level_.front()), [&](const Block& block, std::span<Index> rows) {
            for (Index i = 0; i < block.rows(); ++i) {
                if (block.weight(i) > 0 && !std::isnan(block.keys(i, key)))
                    ++rows[static_cast<Index>(block.keys(i, key))];
            }
        });
    // Groups go to the emptiest fold first, so all repeats are left with equally many.
    std::int32_t kept = 0;
    for (std::vector<std::int32_t>& parts : part_of_level_) {
        std::vector<std::int32_t> renumbered(parts_, -1);
        for (std::size_t level = 0; level < parts.size(); ++level) {
            if (sizes[level] > 0 && parts[level] >= 0) renumbered[parts[level]] = 0;
        }
        kept = 0;
        for (std::int32_t& number : renumbered) number = number < 0 ? -1 : kept++;
        for (std::int32_t& part : parts) part = part < 0 ? -1 : renumbered[part];
    }
    parts_ = std::max(kept, 1);
}

/// Each row's position when all rows are ordered by stratum, and shuffled within each stratum.
void Folds::find_places(Index repeat, const Block& block, Index* places) const {
    std::vector<Start> next = starts_[block.number - first_block_];
    const bool shuffles = !options_.ordered && !options_.leave_one_out;
    const std::uint64_t key = random_.bits(repeat);
    for (Index i = 0; i < block.rows(); ++i) {
        Start& own = next.size() > 1 ? *std::ranges::lower_bound(next, stratum_of(block, i), {},
                                                                 &Start::stratum)
                                     : next.front();
        const Index begin = stratum_begins_[own.stratum];
        const Index index = own.index++;
        places[i] = begin + (shuffles ? shuffled(index, stratum_begins_[own.stratum + 1] - begin,
                                                 mix(key + own.stratum))
                                      : index);
    }
}

std::int32_t Folds::part_at(Index place) const {
    if (options_.ordered) {
        // As in scikit-learn's TimeSeriesSplit: equal test ranges at the end, after the remainder.
        const Index length = options_.holdout ? held_rows_ : rows_ / (parts_ + 1);
        const Index first = rows_ - parts_ * length;
        return static_cast<std::int32_t>(
            place < first || place >= rows_ ? -1 : (place - first) / length);
    }
    if (options_.holdout)
        return scaled(place + 1, held_rows_, rows_) > scaled(place, held_rows_, rows_) ? 0 : -1;
    return static_cast<std::int32_t>(place % parts_);
}

std::int32_t Folds::part_of_key(Index repeat, double key) const {
    if (std::isnan(key)) return -1;
    if (!part_of_level_.empty()) return part_of_level_[repeat][static_cast<Index>(key)];
    const Random random = random_.stream(repeat);
    if (options_.holdout)
        return random.uniform(static_cast<Index>(key)) < *options_.holdout ? 0 : -1;
    return static_cast<std::int32_t>(random.below(parts_, static_cast<Index>(key)));
}

void Folds::find_parts(Index repeat, const Block& block, std::int32_t* parts) const {
    if (key_) {
        for (Index i = 0; i < block.rows(); ++i)
            parts[i] = part_of_key(repeat, block.keys(i, *key_));
        return;
    }
    const Scratch<Index> places(block.rows());
    find_places(repeat, block, places.data());
    for (Index i = 0; i < block.rows(); ++i) parts[i] = part_at(places[i]);
}

void Folds::assign(Index fold, const Block& block, std::uint8_t* uses) const {
    if (is_bootstrap()) {
        const Random random = random_.stream(fold);
        for (Index i = 0; i < block.rows(); ++i) {
            const bool has_group = key_ && !std::isnan(block.keys(i, *key_));
            const std::uint32_t draws = random.poisson(
                has_group ? static_cast<Index>(block.keys(i, *key_)) : block.global_row(i));
            uses[i] = draws == 0 ? tested : static_cast<std::uint8_t>(draws);
        }
        return;
    }
    const Scratch<std::int32_t> parts(block.rows());
    find_parts(fold / parts_, block, parts.data());
    const Index own = fold % parts_;
    for (Index i = 0; i < block.rows(); ++i) {
        const bool is_too_late = options_.ordered && parts[i] > own;
        uses[i] = parts[i] == own ? tested : static_cast<std::uint8_t>(!is_too_late);
    }
}

void Folds::find_first_folds(const Block& block, std::int32_t* folds) const {
    if (!is_bootstrap()) return find_parts(0, block, folds);
    std::fill_n(folds, block.rows(), -1);
    const Scratch<std::uint8_t> uses(block.rows());
    for (std::int32_t fold = 0; fold < count() && std::count(folds, folds + block.rows(), -1) > 0;
         ++fold) {
        assign(fold, block, uses.data());
        for (Index i = 0; i < block.rows(); ++i) {
            if (folds[i] < 0 && uses[i] == tested) folds[i] = fold;
        }
    }
}

Vector Folds::weights_of_single_rows(const Table& table) const {
    if (!table.schema().weighted || !leaves_one_out() || !options_.group.empty()) return {};
    struct Tested {
        Index fold;
        double weight;
    };
    std::vector<std::vector<Tested>> by_block(table.partition().my_blocks().size());
    for_each_block(table, [&](const Block& block) {
        const Scratch<std::int32_t> parts(block.rows());
        for (Index repeat = 0; repeat < repeats_; ++repeat) {
            find_parts(repeat, block, parts.data());
            for (Index i = 0; i < block.rows(); ++i) {
                if (parts[i] >= 0)
                    by_block[block.number - first_block_].push_back(
                        {repeat * parts_ + parts[i], block.weight(i)});
            }
        }
    });
    std::vector<Tested> own;
    for (const auto& some : by_block) own.insert(own.end(), some.begin(), some.end());
    Vector weights(count());
    for (const auto& [fold, weight] : table.communicator().concatenate_values(own))
        weights[fold] += weight;
    return weights;
}

std::string Folds::name() const {
    const std::string by_group = options_.group.empty() ? "" : " by " + options_.group;
    if (is_bootstrap()) return counted(count(), "bootstrap sample") + by_group;
    if (!options_.fold_column.empty()) return counted(parts_, "given fold");
    const std::string kind = options_.ordered ? "ordered " : stratified_ ? "stratified " : "";
    if (options_.holdout)
        return fmt::format("{} of {:.3g}%{}", counted(repeats_, kind + "holdout"),
                           100 * *options_.holdout, by_group);
    if (tests_single_rows()) return "leaving out each row in turn";
    return fmt::format("{}{}{}", counted(parts_, kind + "fold"), by_group,
                       repeats_ > 1 ? fmt::format(", {} times", repeats_) : "");
}

}  // namespace shoal
