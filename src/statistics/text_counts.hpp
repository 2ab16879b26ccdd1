#pragma once

#include <map>
#include <string>

#include "shoal/core/record.hpp"

namespace shoal {

/// How often each text occurs. With more than `most` distinct texts it drops all counts and sets
/// `overflowed`, so that the result never depends on the order of the texts.
class TextCounts {
public:
    explicit TextCounts(Index most = 0) : most_(most) {}

    void add(const std::string& text, Index count = 1);
    void add(const TextCounts& more);

    bool overflowed() const { return overflowed_; }
    const std::map<std::string, Index>& counts() const { return counts_; }

    /// About the memory that it holds.
    Index bytes() const { return text_bytes_ + 96 * std::ssize(counts_); }

    void serialize(Archive& archive);

private:
    void overflow();

    Index most_;
    bool overflowed_ = false;
    Index text_bytes_ = 0;
    std::map<std::string, Index> counts_;
};

void add_each(std::vector<TextCounts>& sums, const std::vector<TextCounts>& more);

}  // namespace shoal
