#include "methods/trees/model/spread_walker.hpp"

#include <numeric>
#include <utility>

#include "learn/scores.hpp"

namespace shoal::trees {

SpreadWalker::SpreadWalker(const Team& team, const Shard& shard, const Rules& rules,
                           std::span<const SpreadTree> trees, std::span<const std::uint16_t> donors)
    : team_(team),
      frame_(shard.frame),
      traveling_bytes_(shard.is_shared ? 0 : rules.columns() * frame_.code_bytes),
      rules_(rules),
      trees_(trees),
      donors_(donors),
      width_(std::max<Index>(rules.classes, 1)),
      stand_ins_(rules.binning->columns),
      sorted_(trees.size()),
      requests_(team.communicator()),
      replies_(team.communicator()) {
    for (Index t = 0; t < std::ssize(trees); ++t) {
        tops_.emplace_back(trees[t].top);
        for (Index b = 0; b < std::ssize(trees[t].branches); ++b) {
            const Branch& branch = trees[t].branches[b];
            (branch.is_held_by(team.communicator().rank()) ? held_ : elsewhere_)
                .push_back({t, b, branch.holder});
        }
    }
    team.run_all(std::ssize(held_), [&](Index i) {
        held_[i].walker.emplace(trees[held_[i].tree].branches[held_[i].number].tree);
    });
}

double SpreadWalker::verdict(const double* answer) const {
    return rules_.classes > 0 ? static_cast<double>(likeliest_class(answer, width_)) : *answer;
}

double SpreadWalker::value(const Frame& frame, const Probe& probe, Index column,
                           Index swapped) const {
    if (rules_.binning->sources[column] == swapped)
        return stand_ins_.values()[column][donors_[probe.donor * rules_.columns() + column]];
    return frame.visit([&](const auto* codes) {
        return stand_ins_.values()[column][codes[column * frame.rows + probe.row]];
    });
}

void SpreadWalker::find_leaves(const Walker& walker, const ProbeRun& run,
                               std::int32_t* leaves) const {
    const Probe* probes = run.probes.data();
    if (!donors_.empty()) {
        return walker.find_leaves(
            std::ssize(run.probes),
            [&](Index i, Index j) { return value(run.frame, probes[i], j, probes[i].swapped); },
            leaves);
    }
    // In a large frame each step would wait for memory. Copying the rows' codes together pays if a
    // walk reads a good part of the columns anyway.
    constexpr Index most_columns = 64;
    if (walker.size() > 1024 && run.frame.rows > std::ssize(run.probes) &&
        rules_.columns() <= most_columns)
        return find_compacted(walker, run, leaves);
    run.frame.visit([&, stride = run.frame.rows, values = stand_ins_.values()](const auto* codes) {
        walker.find_leaves(
            std::ssize(run.probes),
            [=](Index i, Index j) { return values[j][codes[j * stride + probes[i].row]]; }, leaves);
    });
}

void SpreadWalker::find_compacted(const Walker& walker, const ProbeRun& run,
                                  std::int32_t* leaves) const {
    constexpr Index most_rows = 1000;  // their codes stay in the nearest caches
    const Scratch<std::uint32_t> rows(most_rows);
    const Scratch<std::byte> copy(most_rows * rules_.columns() * run.frame.code_bytes);
    Frame compact = run.frame;
    compact.codes = copy.data();
    for (Index first = 0; first < std::ssize(run.probes); first += most_rows) {
        const Index count = std::min(most_rows, std::ssize(run.probes) - first);
        for (Index i = 0; i < count; ++i) rows[i] = run.probes[first + i].row;
        run.frame.copy_codes(rows.first(count), rules_.columns(), copy.data());
        compact.visit([&, values = stand_ins_.values()](const auto* codes) {
            walker.find_leaves(
                count, [=](Index i, Index j) { return values[j][codes[j * count + i]]; },
                leaves + first);
        });
    }
}

/// Calls `use` for each column of the input whose donor's value leads to another leaf.
void SpreadWalker::for_each_swap(const Walker& walker, const Frame& frame, const Probe& probe,
                                 const std::function<void(Index column, Index leaf)>& use) const {
    // No column off the row's own path can change where it ends.
    const Scratch<Index> on_path(rules_.columns());
    Index count = 0;
    std::int32_t own_leaf = 0;
    walker.find_leaves(
        1,
        [&](Index, Index column) {
            const Index source = rules_.binning->sources[column];
            if (std::ranges::count(on_path.first(count), source) == 0) on_path[count++] = source;
            return value(frame, probe, column, Probe::no_column);
        },
        &own_leaf);
    const Scratch<std::int32_t> leaves(count);
    walker.find_leaves(
        count, [&](Index i, Index column) { return value(frame, probe, column, on_path[i]); },
        leaves.data());
    for (Index i = 0; i < count; ++i) {
        if (leaves[i] != own_leaf) use(on_path[i], leaves[i]);
    }
}

std::vector<std::int32_t> SpreadWalker::swaps_in_top(Index tree, const Probe& probe) const {
    std::vector<std::int32_t> columns;
    if (trees_[tree].top.size() == 1) return columns;
    for_each_swap(tops_[tree], frame_, probe, [&](Index column, Index /*leaf*/) {
        columns.push_back(static_cast<std::int32_t>(column));
    });
    return columns;
}

void SpreadWalker::answer(const Walker& walker, const ProbeRun& run, bool with_swaps) const {
    const Index count = std::ssize(run.probes);
    const Index size = answer_size(with_swaps);
    const Scratch<std::int32_t> leaves(count);
    find_leaves(walker, run, leaves.data());
    std::fill_n(run.answers, count * size, 0.0);
    for (Index i = 0; i < count; ++i)
        walker.add_leaf(leaves[i], rules_.classes, 1, run.answers + i * size);

    for (Index i = 0; i < count && with_swaps; ++i) {
        double* const verdicts = run.answers + i * size + width_;
        std::fill_n(verdicts, rules_.columns(), verdict(run.answers + i * size));
        for_each_swap(walker, run.frame, run.probes[i], [&](Index column, Index leaf) {
            const Scratch<double> other(width_, 0);
            walker.add_leaf(leaf, rules_.classes, 1, other.data());
            verdicts[column] = verdict(other.data());
        });
    }
}

void SpreadWalker::sort_by_branch(Index tree, std::span<const Probe> probes, Index answer_size) {
    const Index count = std::ssize(probes);
    Sorted& sorted = sorted_[tree];
    sorted.answers.resize(count * answer_size);
    sorted.starts.assign(trees_[tree].branches.size() + 1, 0);
    if (trees_[tree].top.size() == 1) {
        sorted.probes.assign(probes.begin(), probes.end());
        sorted.starts.back() = count;
        return;
    }
    const Scratch<std::int32_t> branches(count);
    find_leaves(tops_[tree], {probes, frame_}, branches.data());
    for (std::int32_t& branch : branches.first(count)) {
        branch = static_cast<std::int32_t>(tops_[tree].value_of_leaf(branch));
        ++sorted.starts[branch + 1];
    }
    std::partial_sum(sorted.starts.begin(), sorted.starts.end(), sorted.starts.begin());
    std::vector<Index> next = sorted.starts;
    sorted.probes.resize(count);
    sorted.places.resize(count);
    for (Index i = 0; i < count; ++i) {
        const Index place = next[branches[i]]++;
        sorted.probes[place] = probes[i];
        sorted.places[place] = static_cast<std::uint32_t>(i);
    }
}

std::span<const Probe> SpreadWalker::probes_of(const BranchOfTree& branch) const {
    const Sorted& sorted = sorted_[branch.tree];
    return std::span(sorted.probes)
        .first(sorted.starts[branch.number + 1])
        .subspan(sorted.starts[branch.number]);
}

double* SpreadWalker::answers_of(const BranchOfTree& branch, Index answer_size) {
    Sorted& sorted = sorted_[branch.tree];
    return sorted.answers.data() + sorted.starts[branch.number] * answer_size;
}

/// The message to a rank has, for each branch that the rank holds: a count, the probes, and, unless
/// the frame is shared, their codes by columns.
void SpreadWalker::send_probes() {
    std::vector<Index> sizes(team_.communicator().size());
    std::vector<Index> offsets;
    for (const BranchOfTree& branch : elsewhere_) {
        const Index count = std::ssize(probes_of(branch));
        offsets.push_back(sizes[branch.holder]);
        sizes[branch.holder] +=
            8 + round_up(count * Index{sizeof(Probe)}, 8) + round_up(count * traveling_bytes_, 8);
    }
    requests_.prepare(sizes);
    team_.run_all(std::ssize(elsewhere_), [&](Index at) {
        const std::span<const Probe> probes = probes_of(elsewhere_[at]);
        std::span<std::byte> place = requests_.outgoing(elsewhere_[at].holder).subspan(offsets[at]);
        const Index count = take_values<Index>(place, 1).front() = std::ssize(probes);
        const std::span<Probe> sent = take_values<Probe>(place, count);
        std::ranges::copy(probes, sent.begin());
        if (traveling_bytes_ == 0) return;
        const Scratch<std::uint32_t> rows(count);
        for (Index i = 0; i < count; ++i)
            rows[i] = std::exchange(sent[i].row, static_cast<std::uint32_t>(i));
        frame_.copy_codes(rows.first(count), rules_.columns(), place.data());
    });
    requests_.run();
}

/// For each branch that this rank holds, the runs of probes to answer: first this rank's own, and
/// then those from other ranks.
std::vector<std::vector<SpreadWalker::ProbeRun>> SpreadWalker::receive_probes(Index answer_size) {
    const Communicator& ranks = team_.communicator();
    struct Request {
        Index branch;
        int from;
        Index offset;  // of its answers in the reply
        ProbeRun run;
    };
    std::vector<Request> requests;
    std::vector<Index> sizes(ranks.size());
    for (int from = 0; from < ranks.size(); ++from) {
        std::span<const std::byte> message = requests_.incoming(from);
        for (Index at = 0; at < std::ssize(held_) && from != ranks.rank(); ++at) {
            if (held_[at].holder == Branch::everyone) continue;
            const Index count = take_values<const Index>(message, 1).front();
            ProbeRun run{take_values<const Probe>(message, count), frame_};
            if (traveling_bytes_ > 0) {
                run.frame.rows = count;
                run.frame.codes =
                    take_values<const std::byte>(message, count * traveling_bytes_).data();
            }
            if (count > 0) requests.push_back({at, from, sizes[from], run});
            sizes[from] += 8 * count * answer_size;
        }
    }
    replies_.prepare(sizes);

    std::vector<std::vector<ProbeRun>> runs;
    runs.reserve(held_.size());
    for (const BranchOfTree& branch : held_)
        runs.push_back({{probes_of(branch), frame_, answers_of(branch, answer_size)}});
    for (auto& [branch, from, offset, run] : requests) {
        run.answers = reinterpret_cast<double*>(replies_.outgoing(from).data() + offset);
        runs[branch].push_back(run);
    }
    return runs;
}

void SpreadWalker::take_answers(Index answer_size) {
    replies_.run();
    std::vector<std::span<const std::byte>> replies(team_.communicator().size());
    for (int from = 0; from < std::ssize(replies); ++from) replies[from] = replies_.incoming(from);
    for (const BranchOfTree& branch : elsewhere_) {
        const Index count = std::ssize(probes_of(branch)) * answer_size;
        std::ranges::copy(take_values<const double>(replies[branch.holder], count),
                          answers_of(branch, answer_size));
    }
}

void SpreadWalker::walk(std::span<const std::vector<Probe>> probes, bool with_swaps,
                        std::vector<Vector>& answers) {
    const Index size = answer_size(with_swaps);
    team_.run_all(std::ssize(trees_), [&](Index t) { sort_by_branch(t, probes[t], size); });
    send_probes();
    const std::vector<std::vector<ProbeRun>> runs = receive_probes(size);
    team_.run_all(std::ssize(held_), [&](Index at) {
        for (const ProbeRun& run : runs[at]) answer(held_[at].walker.value(), run, with_swaps);
    });
    take_answers(size);

    answers.resize(trees_.size());
    team_.run_all(std::ssize(trees_), [&](Index t) {
        Sorted& sorted = sorted_[t];
        if (trees_[t].top.size() == 1) return answers[t].swap(sorted.answers);
        answers[t].resize(sorted.answers.size());
        for (Index i = 0; i < std::ssize(sorted.places); ++i)
            std::copy_n(&sorted.answers[i * size], size, &answers[t][sorted.places[i] * size]);
    });
}

}  // namespace shoal::trees
