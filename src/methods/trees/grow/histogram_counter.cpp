#include "methods/trees/grow/histogram_counter.hpp"

#include <numeric>

#include "methods/trees/split/thread_shares.hpp"
#include "parallel/shares.hpp"

namespace shoal::trees {

HistogramCounter::HistogramCounter(const CodedTable& coded, const Rules& rules, const Node& root,
                                   Index spare_bytes, bool uses_all_columns)
    : coded_(coded),
      ranks_(coded.table().communicator()),
      spare_bytes_(ranks_.combined(spare_bytes, Communicator::Operation::min)),
      has_hessians_(rules.has_hessians),
      frame_(coded.frame()) {
    const bool can_pack = uses_all_columns && frame_.code_bytes == 1 && rules.classes == 0 &&
                          (rules.equal_weights || rules.has_hessians);
    Range counted{0, rules.columns()};
    // A regression's root follows from the last tree's leaves only where a rank counts its own
    // rows. Past so many rows that saves more than the sums over the ranks cost.
    constexpr Index most_recounted_rows = 8192;
    const bool recounts_cheaply =
        rules.has_hessians || coded.table().partition().most_rows() <= most_recounted_rows;
    if (can_pack && recounts_cheaply && DealtColumns::suits(coded) &&
        DealtColumns::bytes_for(coded) <= spare_bytes_ / 2) {
        frame_ = dealt_.emplace(coded).frame();
        spare_bytes_ -= DealtColumns::bytes_for(coded);
        counted = ranks_.share_of(rules.columns());
    } else {
        prepare_sums();
        if (can_pack) copy_codes_by_rows();
    }
    if (frame_.codes_by_rows == nullptr || rules.count_bits == 0) return;

    std::vector<Index> columns(counted.size());
    std::iota(columns.begin(), columns.end(), counted.begin);
    const std::vector<Index> starts = histogram_starts(rules, {frame_, rules, root}, columns);
    SparseCodes sparse(frame_, starts, spare_bytes_ / 2);
    spare_bytes_ -= ranks_.combined(sparse.bytes(), Communicator::Operation::max);
    if (sparse.bytes() > 0) sparse_codes_ = std::move(sparse);

    // The rows of a node may take as many bytes as the histograms that they stand for.
    const Index bytes = 8 * starts.back();
    const Index room = 4 * most_at_once_ * bytes;
    const bool has_sparse_codes =
        ranks_.combined(sparse_codes_ ? 1 : 0, Communicator::Operation::max) > 0;
    if (dealt_ || has_sparse_codes || ranks_.size() == 1 || 2 * room > spare_bytes_) return;
    spare_bytes_ -= room;
    most_sent_rows_ = bytes / sent_rows_.emplace(ranks_, frame_, rules.columns()).bytes_of_row();
}

void HistogramCounter::prepare_sums() {
    // A leaf that is expanded needs the histograms of one child, or of both.
    const Index p = coded_.table().columns();
    std::vector<Index> most(ranks_.size());
    for (Index j = 0; j < p; ++j) {
        most[part_with(j, ranks_.size(), p)] +=
            2 * std::max<Index>(3, 1 + coded_.table().schema().classes()) *
            coded_.binning().columns[j].codes();
    }
    const Index leaf_bytes = DealtSums::bytes_for(std::reduce(most.begin(), most.end()));
    const Index room = std::min(spare_bytes_ / 4, Index{32} << 20);
    most_at_once_ = std::clamp<Index>(room / leaf_bytes, 1, std::max(1, ranks_.size() - 1));
    for (Index& sums : most) sums *= most_at_once_;
    sums_.emplace(ranks_, most, room);
    spare_bytes_ -= std::min(room, most_at_once_ * leaf_bytes);
}

void HistogramCounter::copy_codes_by_rows() {
    const Index p = coded_.table().columns();
    const Index bytes = coded_.table().partition().most_rows() * Frame::stride_for(p);
    if (2 * bytes > spare_bytes_) return;
    spare_bytes_ -= bytes;
    codes_by_rows_ = frame_.by_rows({0, p});
    frame_.codes_by_rows = codes_by_rows_.data();
    frame_.row_stride = Frame::stride_for(p);
}

void HistogramCounter::begin_tree(BareSamples samples, std::span<const Index> columns) {
    samples_ = samples;
    columns_ = columns;
    if (!dealt_) return;
    const auto of_all_ranks = [&]<class T>(const T* own) {
        return ranks_.concatenate_values(std::vector<T>(own, own + coded_.rows()));
    };
    if (has_hessians_) {
        all_derivatives_ = of_all_ranks(samples.derivatives);
    } else {
        all_y_ = of_all_ranks(samples.y);
    }
}

Range HistogramCounter::columns_of(int rank) const {
    const Range share = ranks_.share_of(coded_.table().columns(), rank);
    return {std::ranges::lower_bound(columns_, share.begin) - columns_.begin(),
            std::ranges::lower_bound(columns_, share.end) - columns_.begin()};
}

std::span<const Index> HistogramCounter::own_columns() const {
    const Range own = columns_of(ranks_.rank());
    return columns_.subspan(own.begin, own.size());
}

void HistogramCounter::recycle(Histograms spent) {
    if (spent) spent_.push_back(std::move(*spent));
}

std::vector<Index>& HistogramCounter::make_room(Histograms& histograms, Index size) {
    std::vector<Index>& room = histograms.emplace();
    if (!spent_.empty()) {
        room = std::move(spent_.back());
        spent_.pop_back();
    }
    room.resize(size);
    return room;
}

HistogramCounter::Request HistogramCounter::request_for(const Rules& rules, BareSamples samples,
                                                        Range range, Wanted wanted) const {
    const auto add = [this, samples, scale = wanted.node->scale](const BinLayout& layout,
                                                                 Range some, auto columns,
                                                                 const Index* starts, Index* bins) {
        if (sparse_codes_ && !some.empty())
            return sparse_codes_->fill_histograms(samples, some, columns, starts, bins);
        add_to_histograms(frame_, layout, scale, samples, some, columns, starts, bins,
                          Counting::afresh);
    };
    return {{frame_, rules, *wanted.node}, range, add, wanted.histograms};
}

/// The threads share the columns, or the rows if the columns are too few to keep them all busy.
void HistogramCounter::fill(const Request& request, std::span<const Index> columns,
                            const std::vector<Index>& starts, Index* bins) const {
    const Team& team = coded_.table().team();
    const Index count = std::ssize(columns);
    const Index share = ceil_div(count, team.threads());
    const bool keeps_groups = sparse_codes_ && share >= SparseCodes::group_columns;
    const Index each =
        keeps_groups ? round_up(share / 2, SparseCodes::group_columns) : round_up(share, 8);
    constexpr Index most_private_sums = Index{1} << 16;
    if (count < 32 * team.threads() && starts.back() <= most_private_sums &&
        count_runs(team, request.samples.size()) >= ceil_div(count, each)) {
        return sum_over_runs(team, request.samples, starts.back(), bins,
                             [&](Range run, Index* own) {
                                 request.add(request.layout, run, columns, starts.data(), own);
                             });
    }
    team.run_all(ceil_div(count, each), [&](Index part) {
        const auto some = columns.subspan(part * each, std::min(each, count - part * each));
        request.add(request.layout, request.samples, some, &starts[part * each], bins);
    });
}

void HistogramCounter::sum_over_ranks(const Rules& rules, std::span<const Request> requests) {
    if (requests.empty()) return;
    std::vector<std::vector<Index>> starts;
    std::vector<Index> lengths(ranks_.size());
    const auto share_in = [&](Index request, int rank) {
        const Range columns = columns_of(rank);
        return Range{starts[request][columns.begin], starts[request][columns.end]};
    };
    for (Index i = 0; i < std::ssize(requests); ++i) {
        starts.push_back(histogram_starts(rules, requests[i].layout, columns_));
        for (int rank = 0; rank < ranks_.size(); ++rank) lengths[rank] += share_in(i, rank).size();
    }

    const Index own_sums = lengths[ranks_.rank()];
    sums_->begin(std::move(lengths));

    // In a wide table, a copy of the histograms takes a good part of the time to fill them.
    const bool in_place = requests.size() == 1 && sums_->is_contiguous();
    std::vector<Index> ends(ranks_.size());
    for (Index i = 0; i < std::ssize(requests); ++i) {
        const Scratch<Index> apart(in_place ? 0 : starts[i].back());
        Index* const bins = in_place ? sums_->terms_for(0) : apart.data();
        fill(requests[i], columns_, starts[i], bins);
        for (int rank = 0; rank < ranks_.size() && !in_place; ++rank) {
            const Range theirs = share_in(i, rank);
            std::copy_n(&bins[theirs.begin], theirs.size(), sums_->terms_for(rank) + ends[rank]);
            ends[rank] += theirs.size();
        }
    }

    std::vector<Index>& first = make_room(*requests.front().sums, own_sums);
    sums_->finish(first);
    for (Index i = std::ssize(requests) - 1; i > 0; --i) {
        const Index size = share_in(i, ranks_.rank()).size();
        const auto own = first.end() - size;
        std::copy(own, first.end(), make_room(*requests[i].sums, size).begin());
        first.erase(own, first.end());
    }
    if (requests.size() > 1) first.shrink_to_fit();
}

void HistogramCounter::count_all_rows(const Rules& rules, const DealtColumns& dealt,
                                      Wanted wanted) {
    std::vector<std::uint32_t> rows = dealt.gather_rows(samples_.rows_in(wanted.node->samples));
    const BareSamples all{rows.data(), all_y_.data(),
                          has_hessians_ ? all_derivatives_.data() : nullptr};
    const Request request = request_for(rules, all, {0, std::ssize(rows)}, wanted);
    const std::vector<Index> starts = histogram_starts(rules, request.layout, own_columns());
    Index* const bins = make_room(*wanted.histograms, starts.back()).data();
    if (!dealt.columns().empty()) fill(request, dealt.columns(), starts, bins);
}

void HistogramCounter::count_sent_rows(const Rules& rules, SentRows& sent,
                                       std::span<const Wanted> wanted) {
    if (wanted.empty()) return;
    std::vector<Range> samples;
    for (const Wanted& one : wanted) samples.push_back(one.node->samples);
    sent.send(samples_, samples);
    for (const Wanted& one : wanted) {
        const std::vector<Index> starts =
            histogram_starts(rules, {frame_, rules, *one.node}, own_columns());
        sent.count_next(starts, make_room(*one.histograms, starts.back()).data());
    }
}

void HistogramCounter::count(const Rules& rules, std::span<const Wanted> wanted) {
    std::vector<Request> requests;
    std::vector<Wanted> small;
    for (const Wanted& one : wanted) {
        if (dealt_) {
            count_all_rows(rules, *dealt_, one);
        } else if (sent_rows_ && one.node->count() <= most_sent_rows_) {
            small.push_back(one);
        } else {
            requests.push_back(request_for(rules, samples_, one.node->samples, one));
        }
    }
    if (sent_rows_) count_sent_rows(rules, *sent_rows_, small);
    sum_over_ranks(rules, requests);
}

}  // namespace shoal::trees
