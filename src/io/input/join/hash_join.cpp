#include "io/input/join/hash_join.hpp"

#include <fmt/format.h>

#include <limits>

#include "io/input/join/key_set.hpp"
#include "shoal/core/text.hpp"

namespace shoal {
namespace {

using Operation = Communicator::Operation;
using Runs = std::vector<std::string>;

struct RightRow {
    Index row;
    std::string_view key;
    std::string_view values;

    static RightRow of(std::string_view record) {
        const auto row = take_value<Index>(record);
        const std::string_view key = take_record(record);
        return {row, key, record};
    }
};

Index records_in(const Runs& runs) {
    Index count = 0;
    for (std::string_view run : runs) {
        for (; !run.empty(); ++count) take_record(run);
    }
    return count;
}

class HashJoin {
public:
    HashJoin(const Team& team, Index memory)
        : team_(team),
          ranks_(team.communicator()),
          memory_(memory),
          round_bytes_(std::min(memory / 64, most_round_bytes)),
          right_spill_(std::make_unique<Spill>(memory / 16)),
          key_spill_(memory / 16),
          answer_spill_(memory / 16),
          bucket_of_row_(key_spill_, std::min(round_bytes_, largest_chunk)) {}

    JoinOutcome run(const JoinSide& left, const JoinSide& right,
                    const std::function<void(std::string_view)>& emit) {
        deal_right_rows(right);
        sort_keys_into_buckets(left);
        for (std::size_t bucket = 0; bucket < right_.size(); ++bucket) answer(bucket);

        const Index second = ranks_.combined(repeat_.second, Operation::min);
        if (second != no_row) {
            const Index mine = repeat_.second == second ? repeat_.first : no_row;
            return {std::pair(ranks_.combined(mine, Operation::min), second)};
        }
        ranks_.agree([&] {
            while (bucket_of_row_.size() > 0) {
                std::string_view record = bucket_of_row_.pop();
                emit(record.empty() ? record : answers_[take_value<std::uint32_t>(record)].pop());
            }
        });
        return {std::nullopt, right_spill_->bytes_on_disk() + key_spill_.bytes_on_disk() +
                                  answer_spill_.bytes_on_disk()};
    }

private:
    static constexpr Index no_row = std::numeric_limits<Index>::max();
    static constexpr Index most_round_bytes = Index{4} << 20;  // so that a round stays in the cache
    static constexpr Index smallest_chunk = Index{1} << 12;
    static constexpr Index largest_chunk = Index{1} << 18;

    std::size_t owner_of(std::uint64_t hash) const { return (hash >> 32) % ranks_.size(); }
    std::uint32_t bucket_of(std::string_view key) const {
        return static_cast<std::uint32_t>(hash_of_key(key)) % buckets_;
    }

    void note_repeat(Index a, Index b) {
        if (std::max(a, b) < repeat_.second) repeat_ = std::minmax(a, b);
    }

    /// Collective. Hands `use` the records of a few blocks at a time, equally often on all ranks.
    void in_rounds(const JoinSide& side, const std::function<void(const Runs&)>& use) const {
        const Index step = std::max<Index>(1, round_bytes_ / side.block_bytes);
        const Index rounds = ranks_.combined(ceil_div(side.blocks.size(), step), Operation::max);
        for (Index round = 0; round < rounds; ++round) {
            const Index first = std::min(side.blocks.begin + round * step, side.blocks.end);
            const Range blocks{first, std::min(first + step, side.blocks.end)};
            Runs runs(blocks.size());
            ranks_.agree_on(team_.for_each(
                blocks, [&](Index block) { runs[block - first] = side.records_of(block); }));
            use(runs);
        }
    }

    /// Only the first row of a key in a round travels, so that no key can flood its owner.
    Runs by_owner(const Runs& runs) {
        Runs outgoing(ranks_.size());
        KeySet keys(records_in(runs));
        std::vector<Index> rows;
        for (std::string_view run : runs) {
            while (!run.empty()) {
                const std::string_view record = take_record(run);
                const RightRow right = RightRow::of(record);
                const std::uint64_t hash = hash_of_key(right.key);
                if (const auto [number, is_new] = keys.insert(right.key, hash); !is_new) {
                    note_repeat(rows[number], right.row);
                    continue;
                }
                rows.push_back(right.row);
                append_record(outgoing[owner_of(hash)], record);
            }
        }
        return outgoing;
    }

    void deal_right_rows(const JoinSide& right) {
        RecordQueue owned(*right_spill_, std::min(round_bytes_, largest_chunk));
        Index bytes = 0;
        in_rounds(right, [&](const Runs& runs) {
            const std::vector<Bytes> messages = exchange_runs(ranks_, by_owner(runs));
            ranks_.agree([&] {
                for (const Bytes& message : messages) {
                    bytes += std::ssize(message);
                    for (std::string_view run = as_run(message); !run.empty();)
                        owned.push(take_record(run));
                }
            });
        });
        ranks_.agree([&] { owned.close(); });
        right_bytes_ = bytes;
        plan_buckets(bytes, owned.size());
        if (buckets_ == 1) return right_.push_back(std::move(owned));

        const std::unique_ptr<Spill> whole =
            std::exchange(right_spill_, std::make_unique<Spill>(memory_ / 16));
        right_ = queues_in(*right_spill_);
        ranks_.agree([&] {
            while (owned.size() > 0) {
                const std::string_view record = owned.pop();
                right_[bucket_of(RightRow::of(record).key)].push(record);
            }
            for (RecordQueue& queue : right_) queue.close();
        });
    }

    void plan_buckets(Index bytes, Index rows) {
        constexpr Index row_bytes = KeySet::bytes_for_key + sizeof(RightRow);
        constexpr Index largest_bucket = Index{1} << 30;
        const Index most_bytes = ranks_.combined(bytes + rows * row_bytes, Operation::max);
        const Index buckets = ceil_div(most_bytes + 1, std::min(memory_ / 6, largest_bucket));
        // Each bucket has a chunk in memory while the rows are sorted into them.
        if (buckets * smallest_chunk > memory_ / 16)
            throw input_error(fmt::format(
                "--join: a rank's {} of the joined table are too many for its {} of memory. Raise "
                "--memory, or run more ranks",
                format_size(most_bytes), format_size(memory_)));
        buckets_ = static_cast<std::uint32_t>(buckets);
        const Index all_rows = std::max<Index>(1, ranks_.combined(rows, Operation::sum));
        const Index record_bytes = ranks_.combined(bytes, Operation::sum) / all_rows;
        keys_in_round_ = 1 + round_bytes_ / (record_bytes + KeySet::bytes_for_key);
    }

    std::vector<RecordQueue> queues_in(Spill& spill) const {
        const Index chunk = std::clamp(memory_ / 32 / buckets_, smallest_chunk, largest_chunk);
        return std::vector(buckets_, RecordQueue(spill, chunk));
    }

    void sort_keys_into_buckets(const JoinSide& left) {
        keys_ = queues_in(key_spill_);
        answers_ = queues_in(answer_spill_);
        const auto add = [&](std::string_view key) {
            std::string record;
            if (!key.empty()) {
                const std::uint32_t bucket = bucket_of(key);
                keys_[bucket].push(key);
                append_value(record, bucket);
            }
            bucket_of_row_.push(record);
        };
        in_rounds(left, [&](const Runs& runs) {
            ranks_.agree([&] {
                for (std::string_view run : runs) {
                    while (!run.empty()) add(take_record(run));
                }
            });
        });
        ranks_.agree([&] {
            for (RecordQueue& queue : keys_) queue.close();
            bucket_of_row_.close();
        });
    }

    /// Collective. Finds the partners of this rank's keys in one bucket.
    void answer(std::size_t bucket) {
        std::string records;
        std::optional<KeySet> keys;
        std::vector<RightRow> rows;
        ranks_.agree([&] {
            RecordQueue queue = std::move(right_[bucket]);
            keys.emplace(queue.size());
            rows.reserve(queue.size());
            records.reserve(right_bytes_ / buckets_ * 9 / 8);
            while (queue.size() > 0) append_record(records, queue.pop());
            for (std::string_view run = records; !run.empty();) {
                const RightRow right = RightRow::of(take_record(run));
                const auto [number, is_new] = keys->insert(right.key, hash_of_key(right.key));
                if (is_new) {
                    rows.push_back(right);
                } else {
                    note_repeat(rows[number].row, right.row);
                    rows[number].row = std::min(rows[number].row, right.row);
                }
            }
        });
        // The other buckets are still searched, for a key that repeats sooner.
        if (ranks_.combined(repeat_.second, Operation::min) != no_row) return;

        const auto values_of = [&](std::string_view key) {
            const Index number = keys->find(key, hash_of_key(key));
            return number < 0 ? std::string_view() : rows[number].values;
        };
        RecordQueue asked = std::move(keys_[bucket]);
        const Index rounds =
            ranks_.combined(ceil_div(asked.size(), keys_in_round_), Operation::max);
        for (Index round = 0; round < rounds; ++round) ask(asked, answers_[bucket], values_of);
        ranks_.agree([&] { answers_[bucket].close(); });
    }

    /// Collective. One round of questions and answers. A key that many rows share is asked once.
    template <class ValuesOf>
    void ask(RecordQueue& asked, RecordQueue& answers, const ValuesOf& values_of) const {
        const Index count = std::min(asked.size(), keys_in_round_);
        std::string round;
        ranks_.agree([&] {
            for (Index i = 0; i < count; ++i) append_record(round, asked.pop());
        });
        KeySet distinct(count);
        std::vector<Index> number_of_row;
        std::vector<std::size_t> owners;
        Runs questions(ranks_.size());
        for (std::string_view run = round; !run.empty();) {
            const std::string_view key = take_record(run);
            const std::uint64_t hash = hash_of_key(key);
            const auto [number, is_new] = distinct.insert(key, hash);
            number_of_row.push_back(number);
            if (is_new) append_record(questions[owners.emplace_back(owner_of(hash))], key);
        }

        Runs replies;
        for (const Bytes& message : exchange_runs(ranks_, std::move(questions))) {
            std::string& reply = replies.emplace_back();
            for (std::string_view run = as_run(message); !run.empty();)
                append_record(reply, values_of(take_record(run)));
        }
        const std::vector<Bytes> messages = exchange_runs(ranks_, std::move(replies));

        std::vector<std::string_view> unread(messages.size());
        std::ranges::transform(messages, unread.begin(), as_run);
        std::vector<std::string_view> values(owners.size());
        for (std::size_t k = 0; k < owners.size(); ++k) values[k] = take_record(unread[owners[k]]);
        ranks_.agree([&] {
            for (const Index number : number_of_row) answers.push(values[number]);
        });
    }

    const Team& team_;
    const Communicator& ranks_;
    Index memory_;
    Index round_bytes_;
    Index right_bytes_ = 0;
    Index keys_in_round_ = 1;
    std::uint32_t buckets_ = 1;
    std::pair<Index, Index> repeat_{no_row, no_row};

    std::unique_ptr<Spill> right_spill_;
    Spill key_spill_;
    Spill answer_spill_;
    RecordQueue bucket_of_row_;  // of the left rows. Empty for one with no key
    // For each bucket: the right rows that this rank owns, its left keys, and their answers.
    std::vector<RecordQueue> right_;
    std::vector<RecordQueue> keys_;
    std::vector<RecordQueue> answers_;
};

}  // namespace

void append_right_record(std::string& run, Index row, std::string_view key,
                         std::string_view values) {
    append_value(run, static_cast<std::uint32_t>(sizeof(row) + 4 + key.size() + values.size()));
    append_value(run, row);
    append_record(run, key);
    run += values;
}

std::vector<Bytes> exchange_runs(const Communicator& ranks, std::vector<std::string> runs) {
    return ranks.exchange([&](int to) {
        const std::string run = std::move(runs[to]);
        const auto bytes = std::as_bytes(std::span(run));
        return Bytes(bytes.begin(), bytes.end());
    });
}

JoinOutcome hash_join(const Team& team, const JoinSide& left, const JoinSide& right, Index memory,
                      const std::function<void(std::string_view)>& emit) {
    return HashJoin(team, memory).run(left, right, emit);
}

}  // namespace shoal
