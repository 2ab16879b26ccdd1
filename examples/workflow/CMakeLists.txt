cmake_minimum_required(VERSION 3.25)
project(surrogate LANGUAGES CXX)

if(NOT TARGET shoal::shoal)  # it is there already inside shoal's own build
    find_package(shoal 0.1 REQUIRED)
endif()
find_package(Eigen3 REQUIRED CONFIG)

add_executable(surrogate surrogate.cpp)
target_link_libraries(surrogate PRIVATE shoal::shoal Eigen3::Eigen)
