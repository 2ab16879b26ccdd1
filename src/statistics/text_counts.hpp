#pragma once

#include <map>
#include <string>

#include "shoal/core/record.hpp"

namespace shoal {

/// How often each of a bounded number of texts occurs. Past the bound it forgets them all, so that
/// what it holds never depends on the order in which they came.
class TextCounts {
public:
    explicit TextCounts(Index most = 0) : most_(most) {}

    void add(const std::string& text, Index count = 1);
    void add(const TextCounts& more);

    bool overflowed() const { return overflowed_; }
    const std::map<std::string, Index>& counts() const { return counts_; }

    void serialize(Archive& archive);

private:
    Index most_;
    bool overflowed_ = false;
    std::map<std::string, Index> counts_;
};

void add_each(std::vector<TextCounts>& sums, const std::vector<TextCounts>& more);

}  // namespace shoal
