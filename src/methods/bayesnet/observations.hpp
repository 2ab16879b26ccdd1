#pragma once

#include "shoal/methods/bayesnet.hpp"

namespace shoal::bayesnet {

/// Reads the values of a network's variables from the columns of the same names. A number matches
/// the value that spells it, and 1 and 0 match true and false.
class Observations {
public:
    Observations(const BeliefNetwork& network, const Schema& schema);

    /// The variables that have no column.
    const std::vector<std::string>& absent() const { return absent_; }

    /// Writes the index of each variable's value, or -1 where it is unobserved. Throws a
    /// `row_error` for a value that the network does not list.
    void read(const Block& block, Index row, std::span<Index> values) const;

private:
    struct Link {
        const BeliefNetwork::Variable* variable;
        Index number;
        Index column;  // past the last feature: the target
        std::vector<std::string> levels;
        std::map<double, Index> values;  // by the column's level or number
    };

    std::vector<Link> links_;
    std::vector<std::string> absent_;
};

}  // namespace shoal::bayesnet
