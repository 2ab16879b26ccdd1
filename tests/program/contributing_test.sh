#!/usr/bin/env bash
# The method in CONTRIBUTING.md compiles as written, with no warning, and does what the page says.
# shellcheck source=tests/program/harness.sh
source "$(dirname "$0")/harness.sh"

mkdir method
awk '/^```cpp/ { inside = 1; next } inside && /^```/ { exit } inside' "$root/CONTRIBUTING.md" >method/mean.hpp
cat >method/main.cpp <<'END'
#include "mean.hpp"

#include <cstdio>

#include "shoal/table/local_rows.hpp"

int main() {
    using namespace shoal;
    Team team(Communicator::alone(), 1);
    const Vector values{1, 10, 3, 30};
    const Rows rows(values.data(), 2, 2);
    const auto table =
        table_from_local_rows(team, Schema::numbers(2, rows.precision()), {.features = rows});

    const LearnerFor<Mean> learner;
    learner.options().set("shrink", "0.5");
    Log silent;
    Context context{.log = silent};
    Record metrics;
    const auto model = learner.load(learner.fit(context, *table, metrics)->save(), table->schema());

    Vector errors(2);
    void* const arrays[] = {errors.data()};
    model->row_loss(Precision::float64, 0).apply({.features = rows}, RowOutputs(arrays));
    const auto mean = model->save().get<Vector>("mean");
    std::printf("mean %g %g, errors %g %g\n", mean[0], mean[1], errors[0], errors[1]);
}
END
cat >method/CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.25)
project(mean LANGUAGES CXX)
find_package(shoal REQUIRED)
add_executable(mean main.cpp)
target_link_libraries(mean PRIVATE shoal::shoal)
target_compile_options(mean PRIVATE -Wall -Wextra -Wshadow -Wconversion -Werror
                       -Wno-sign-conversion -Wno-missing-field-initializers)
END

expect 0 cmake --install "$build" --prefix "$work/prefix"
build_against "$work/prefix" method
expect 0 method/build/mean
expect_printed 1 "mean 1 10, errors 0 404"
