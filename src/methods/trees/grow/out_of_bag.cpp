#include "methods/trees/grow/out_of_bag.hpp"

#include <cmath>

#include "learn/scores.hpp"
#include "methods/trees/grow/permutation.hpp"
#include "methods/trees/model/prediction.hpp"
#include "parallel/shares.hpp"

namespace shoal::trees {
namespace {

/// Appends those of `rows` that the bag does not draw, as offsets from the row `origin`.
void list_left_out(const Bag& bag, Range rows, Index origin, std::vector<std::uint32_t>& list) {
    std::size_t count = list.size();
    list.resize(count + rows.size());
    for (Index row = rows.begin; row < rows.end; ++row) {
        list[count] = static_cast<std::uint32_t>(row - origin);
        count += bag.draws(row) == 0 ? 1 : 0;
    }
    list.resize(count);
}

}  // namespace

OutOfBag::OutOfBag(const CodedTable& coded, const TreeGroup& group, const Rules& rules, Index trees,
                   bool permutes, Index buffer_bytes)
    : coded_(coded),
      group_(group),
      rules_(rules),
      own_(coded.shard()),
      width_(std::max<Index>(rules.classes, 1)),
      share_(averaging_share(trees)),
      buffer_bytes_(buffer_bytes),
      donors_(permutes ? gather_donors(coded) : std::vector<std::uint16_t>()),
      messages_(coded.table().communicator()),
      sums_(coded.rows() * width_),
      votes_(coded.rows()),
      losses_(coded.rows()) {}

Range OutOfBag::Turn::part_of(Range rows) const {
    const Range part = even_share(number, count, rows.size());
    return {rows.begin + part.begin, rows.begin + part.end};
}

void OutOfBag::update_loss(Index row) {
    const double* sums = &sums_[row * width_];
    const double mean = *sums / (share_ * votes_[row]);  // the likeliest class needs no division
    losses_[row] = own_.given_weight(row) *
                   usual_loss(rules_.classes > 0 ? sums : &mean, rules_.classes, own_.target[row]);
}

std::vector<Probe> OutOfBag::probes_for(const Bag& bag, Turn turn) const {
    const Index origin = group_.shard().first_row;
    const Index donors = std::ssize(donors_) / rules_.columns();
    const Random random = bag.random.stream("permutation");
    std::vector<std::uint32_t> rows;
    for (Index owner = group_.owners().begin; owner < group_.owners().end; ++owner)
        list_left_out(bag, turn.part_of(group_.rows_of(owner)), origin, rows);
    std::vector<Probe> probes(rows.size());
    for (std::size_t i = 0; i < rows.size(); ++i) {
        probes[i].row = rows[i];
        if (donors > 0)
            probes[i].donor = static_cast<std::int32_t>(random.below(donors, origin + rows[i]));
    }
    return probes;
}

/// A message has only the votes, by tree and then by row. The owner works out from the bags which
/// rows they belong to.
void OutOfBag::send_votes(std::span<const std::vector<Probe>> probes,
                          std::span<const Vector> answers, Index answer_size, Turn turn) {
    const auto votes_for = [&](Index owner, Index tree) {
        const auto place_of = [&](Index row) {
            return std::ranges::lower_bound(probes[tree], row - group_.shard().first_row, {},
                                            [](const Probe& probe) { return Index{probe.row}; }) -
                   probes[tree].begin();
        };
        const Range rows = turn.part_of(group_.rows_of(owner));
        return Range{place_of(rows.begin), place_of(rows.end)};
    };
    const Range owners = group_.owners();
    std::vector<Index> sizes(coded_.table().communicator().size());
    for (Index owner = owners.begin; owner < owners.end; ++owner) {
        for (Index tree = 0; tree < std::ssize(probes); ++tree)
            sizes[owner] += 8 * width_ * votes_for(owner, tree).size();
    }
    messages_.prepare(sizes);
    for (Index owner = owners.begin; owner < owners.end; ++owner) {
        auto* next = reinterpret_cast<double*>(messages_.outgoing(static_cast<int>(owner)).data());
        for (Index tree = 0; tree < std::ssize(probes); ++tree) {
            const Range votes = votes_for(owner, tree);
            for (Index i = votes.begin; i < votes.end; ++i) {
                for (Index c = 0; c < width_; ++c) *next++ = answers[tree][i * answer_size + c];
            }
        }
    }
    messages_.run();
}

/// `errors` has a row for each block, with the summed loss and weight after each tree.
void OutOfBag::count_votes(std::span<const Bag> bags, Turn turn, Matrix& errors) {
    const Team& team = coded_.table().team();
    const Range rows = turn.part_of({0, coded_.rows()});
    std::vector<std::vector<std::uint32_t>> left_out(bags.size());
    team.run_all(std::ssize(bags), [&](Index tree) {
        list_left_out(bags[tree], {own_.first_row + rows.begin, own_.first_row + rows.end},
                      own_.first_row, left_out[tree]);
        left_out[tree].shrink_to_fit();
    });
    std::vector<const double*> votes(bags.size());
    for (Index group = 0; group < group_.groups(); ++group) {
        std::span<const std::byte> message = messages_.incoming(group_.holder_in(group));
        const Range trees = group_.trees_of(std::ssize(bags), group);
        for (Index tree = trees.begin; tree < trees.end; ++tree)
            votes[tree] =
                take_values<const double>(message, std::ssize(left_out[tree]) * width_).data();
    }

    const std::vector<Index>& starts = coded_.binning().block_starts;
    const Index first_block = std::ranges::upper_bound(starts, rows.begin) - starts.begin() - 1;
    const Index end_block = std::ranges::lower_bound(starts, rows.end) - starts.begin();
    team.run_all(std::max<Index>(0, end_block - first_block), [&](Index at) {
        const Index block = first_block + at;
        const Range own{std::max(rows.begin, starts[block]), std::min(rows.end, starts[block + 1])};
        for (Index tree = 0; tree < std::ssize(bags); ++tree) {
            const std::vector<std::uint32_t>& list = left_out[tree];
            for (Index i = std::lower_bound(list.begin(), list.end(), own.begin) - list.begin();
                 i < std::ssize(list) && list[i] < own.end; ++i) {
                const Index row = list[i];
                for (Index c = 0; c < width_; ++c)
                    sums_[row * width_ + c] += share_ * votes[tree][i * width_ + c];
                ++votes_[row];
                update_loss(row);
            }
            double loss = errors(block, 2 * tree);
            double weight = errors(block, 2 * tree + 1);
            for (Index row = own.begin; row < own.end; ++row) {
                loss += losses_[row];
                weight += votes_[row] > 0 ? own_.given_weight(row) : 0;
            }
            errors(block, 2 * tree) = loss;
            errors(block, 2 * tree + 1) = weight;
        }
    });
}

OutOfBag::Errors OutOfBag::add(std::span<const Bag> bags, std::span<const SpreadTree> grown) {
    const Table& table = coded_.table();
    const Range mine = group_.trees_of(std::ssize(bags));
    SpreadWalker walker(group_.team(), group_.shard(), rules_, grown, donors_);
    std::optional<ErrorRises> rises;
    if (!donors_.empty()) rises.emplace(group_.team(), group_.shard(), rules_, mine.size());

    // Sizes the turns to fit the buffer. About 3/8 of the rows are out of each bag, and up to four
    // copies of a probe and of its answer exist at once.
    const Index answer_size = walker.answer_size(rises.has_value());
    const bool codes_travel = !group_.shard().is_shared && table.communicator().size() > 1;
    const Index code_bytes = codes_travel ? 2 * rules_.columns() * own_.frame.code_bytes : 0;
    const Index probe_bytes =
        (4 * Index{sizeof(Probe)} + code_bytes) * (rises ? 4 : 1) + 4 * 8 * answer_size;
    const Index most_rows = group_.most_rows_of_an_owner();
    const Index probes_of_a_row = ceil_div(round_up(std::ssize(bags), group_.groups()) * 3, 8);
    const Index turn_rows = std::max<Index>(16, buffer_bytes_ / probe_bytes / probes_of_a_row);

    Matrix errors(table.partition().my_blocks().size(), 2 * std::ssize(bags));
    std::vector<std::vector<Probe>> probes(mine.size());
    std::vector<Vector> answers;
    for (Turn turn{0, ceil_div(most_rows, turn_rows)}; turn.number < turn.count; ++turn.number) {
        group_.team().run_all(mine.size(),
                              [&](Index t) { probes[t] = probes_for(bags[mine.begin + t], turn); });
        walker.walk(probes, rises.has_value(), answers);
        if (rises) rises->add(walker, probes, answers);
        send_votes(probes, answers, answer_size, turn);
        count_votes(bags, turn, errors);
    }

    Errors result{.rises = rises ? rises->finish() : OrderlessSums(rules_.columns())};
    const Vector totals = reduce_block_partials(table, errors);
    for (std::size_t at = 0; at < totals.size(); at += 2)
        result.curve.push_back(totals[at] / totals[at + 1]);
    return result;
}

void OutOfBag::restore(const TreeEnsemble& saved, std::span<const Bag> bags, Index memory) {
    const Table& table = coded_.table();
    const auto rows_of = [&](const Block& block) {
        const Range rows = coded_.rows_in({block.number, block.number + 1});
        if (rows.size() != block.rows()) throw input_error("the data changed while it was read");
        return rows;
    };
    const Voting out_of_bag{
        .share = share_,
        .counts = [&](Index tree, Index row) { return bags[tree].draws(row) == 0; },
        .first_row = [&](const Block& block) { return own_.first_row + rows_of(block).begin; }};
    const RowMap map = summing_map({saved, std::make_shared<const Schema>(table.schema()),
                                    table.schema().precision, out_of_bag},
                                   table, memory);
    for_each_prediction(table, map, [&](const Block& block, const double* sums) {
        const Range rows = rows_of(block);
        std::copy_n(sums, rows.size() * width_, &sums_[rows.begin * width_]);
        for (Index row = rows.begin; row < rows.end; ++row) {
            for (const Bag& bag : bags) votes_[row] += bag.draws(own_.first_row + row) == 0 ? 1 : 0;
            if (votes_[row] > 0) update_loss(row);
        }
    });
}

Vector OutOfBag::take_predictions() {
    for (Index at = 0; at < std::ssize(sums_); ++at)
        sums_[at] = votes_[at / width_] > 0 ? sums_[at] / (share_ * votes_[at / width_]) : NAN;
    return std::move(sums_);
}

}  // namespace shoal::trees
