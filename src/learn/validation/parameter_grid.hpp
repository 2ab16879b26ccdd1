#pragma once

#include "shoal/learn/learner.hpp"

namespace shoal {

/// The product of some lists of option values, with the last list varying fastest.
class ParameterGrid {
public:
    /// Each entry is `KEY=a,b,c`, where a value may be a range such as `2..10`. Throws an `Error`
    /// for a key or a value that the learner does not take.
    ParameterGrid(const std::vector<std::string>& entries, const Learner& learner);

    Index size() const { return std::ssize(learners_); }
    const Learner& learner(Index candidate) const { return *learners_[candidate]; }
    /// Such as "mtry=2, trees=100".
    std::string name(Index candidate) const;

    /// The candidate's numeric settings that are the least or largest in their list, though the
    /// option allows values beyond.
    std::vector<std::string> edges_at(Index candidate) const;

    /// Sets `candidates`, and `grid/0/key`, `grid/0/values` and so on.
    void describe(Record& metrics) const;

private:
    struct Axis {
        std::string key;
        std::vector<std::string> values;
    };

    const std::string& value(Index candidate, std::size_t axis) const;

    std::vector<Axis> axes_;
    std::vector<std::unique_ptr<Learner>> learners_;
};

}  // namespace shoal
