#pragma once

#include <memory>

#include "shoal/io/result_file.hpp"
#include "shoal/learn/learner.hpp"

namespace shoal {

/// What a call has taken.
struct Costs {
    std::vector<std::pair<std::string, double>> seconds;  ///< For each phase, in order
    Index peak_bytes = 0;                                 ///< Of the rank with the most
    Index bytes_sent = 0;                                 ///< By the rank that sent the most
};

/// What a call gives: arrays by the paths of a result file, in memory or in such a file. Copies
/// share their contents. One thread at a time may use it.
class Result {
public:
    struct State;
    explicit Result(std::shared_ptr<State> state) : state_(std::move(state)) {}

    ResultKind kind() const;

    /// The file that holds it. Empty if it is in memory.
    const std::string& path() const;

    /// As the program prints them.
    const std::string& summary() const;
    const std::vector<std::string>& warnings() const;

    const Record& metrics() const;
    const Costs& costs() const;

    /// Of all its arrays, in order, with no leading slash.
    std::vector<std::string> paths() const;
    bool contains(const std::string& path) const;

    /// An array, such as "model/centers" or "rows/prediction". It lasts as long as the result.
    ///
    /// Of an array with an entry for each row, a rank gets the rows that it gave in memory, or else
    /// an even share. It gets any other array whole.
    const Array& at(const std::string& path) const;

    /// Which rows of the whole array `at` gives.
    Range rows_at(const std::string& path) const;

    /// Collective. A whole array, on every rank.
    Array gather(const std::string& path) const;

    /// Collective. The fitted model, for the interface of `shoal/learn/learner.hpp`.
    std::unique_ptr<Model> model() const;

    /// The report, as one page of HTML.
    std::string page() const;

    /// Collective. Writes the file that the option `output` would have given.
    void save(const std::string& path, bool replace = false) const;

    /// A copy of all that `at` gives, in the memory of this process alone. It needs no file and no
    /// other rank.
    Result detached() const;

    const State& state() const { return *state_; }

private:
    std::shared_ptr<State> state_;
};

}  // namespace shoal
