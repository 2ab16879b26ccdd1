#include "statistics/text_counts.hpp"

namespace shoal {

void TextCounts::add(const std::string& text, Index count) {
    if (overflowed_) return;
    const auto [entry, is_new] = counts_.try_emplace(text, 0);
    entry->second += count;
    if (is_new) text_bytes_ += std::ssize(text);
    if (std::ssize(counts_) > most_) overflow();
}

void TextCounts::overflow() {
    overflowed_ = true;
    text_bytes_ = 0;
    counts_.clear();
}

void TextCounts::add(const TextCounts& more) {
    if (more.overflowed_) overflow();
    for (const auto& [text, count] : more.counts_) add(text, count);
}

void TextCounts::serialize(Archive& archive) {
    std::vector<std::string> texts;
    std::vector<Index> numbers;
    for (const auto& [text, count] : counts_) {
        texts.push_back(text);
        numbers.push_back(count);
    }
    archive("most", most_);
    archive("overflowed", overflowed_);
    archive("texts", texts);
    archive("counts", numbers);
    if (!archive.loading()) return;
    counts_.clear();
    text_bytes_ = 0;
    for (std::size_t i = 0; i < texts.size(); ++i) add(texts[i], numbers[i]);
}

void add_each(std::vector<TextCounts>& sums, const std::vector<TextCounts>& more) {
    for (std::size_t i = 0; i < sums.size(); ++i) sums[i].add(more[i]);
}

}  // namespace shoal
