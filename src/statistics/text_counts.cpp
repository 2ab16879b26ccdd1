#include "statistics/text_counts.hpp"

namespace shoal {

void TextCounts::add(const std::string& text, Index count) {
    if (overflowed_) return;
    counts_[text] += count;
    overflowed_ = std::ssize(counts_) > most_;
    if (overflowed_) counts_.clear();
}

void TextCounts::add(const TextCounts& more) {
    overflowed_ = overflowed_ || more.overflowed_;
    if (overflowed_) counts_.clear();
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
    for (std::size_t i = 0; i < texts.size(); ++i) counts_[texts[i]] = numbers[i];
}

void add_each(std::vector<TextCounts>& sums, const std::vector<TextCounts>& more) {
    for (std::size_t i = 0; i < sums.size(); ++i) sums[i].add(more[i]);
}

}  // namespace shoal
