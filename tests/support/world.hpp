#pragma once

#include <gmock/gmock.h>

#include "shoal/parallel/communicator.hpp"

namespace shoal::test {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

const Communicator& world();

/// This rank on its own, for the answer that all ranks together must repeat.
const Communicator& alone();

/// The message of the error of bad input that `work` throws.
inline std::string refusal_of(const std::function<void()>& work) {
    const auto failure = failure_of(work);
    if (!failure) return "nothing was refused";
    EXPECT_EQ(failure->status(), Status::bad_input) << failure->what();
    return failure->what();
}

/// The largest difference of two equally long lists. NaN equals NaN, and nothing else.
double largest_difference(std::span<const double> a, std::span<const double> b);

/// The paths at which two records differ in any bit, or that only one of them has.
std::vector<std::string> differences(const Record& a, const Record& b);

}  // namespace shoal::test
