#pragma once

#include <map>

#include "shoal/core/metric.hpp"
#include "shoal/methods/learners.hpp"
#include "support/world.hpp"

namespace shoal::test {

Matrix normal_rows(Index rows, Index columns, std::uint64_t seed = 0);

/// Unit clouds around random centres, sorted by cloud, so that no rank's share is like the whole.
Matrix blobs(Index rows, Index columns, Index k, double spread = 3, std::uint64_t seed = 0);

/// The cloud of a row of `blobs`.
inline Index blob_of(Index row, Index rows, Index k) {
    return row * k / rows;
}

Matrix every_nth_row(const Matrix& x, Index step);

/// What a test fits on. Every rank holds all of it, and a table hands out only the rank's share.
struct Data {
    Matrix x;
    Vector weights;
    Precision precision = Precision::float64;
    Vector y;
    Index classes = 0;  ///< Of `y`, which then holds their numbers
};

std::unique_ptr<Table> table_of(Team& team, const Data& data);

using Settings = std::map<std::string, std::string>;

/// How a fit is run. None of it may change the result.
struct Conditions {
    Communicator ranks = world();
    Index threads = 1;
    Index spare_memory = Index{1} << 40;

    /// If set, the fit stops at every step, and resumes from this file.
    std::string checkpoint;

    Team::Interruption interruption;
};

struct Fitted {
    std::unique_ptr<Model> model;
    Record all;  ///< model/..., metrics/... and, on every rank, all of rows/...
    std::vector<std::string> warnings;
    Index stops = 0;
};

/// `start` is the value of `init`, if it is not empty.
Fitted fit(const std::string& method, const Settings& settings, const Data& data,
           const Matrix& start = {}, const Conditions& conditions = {});

/// A map's outputs for all rows, computed on this rank.
Record apply_to(const RowMap& map, const Data& data);

/// By its definition, and not reduced.
double plain_distance(const Metric& metric, std::span<const double> a, std::span<const double> b);

}  // namespace shoal::test
