cmake_minimum_required(VERSION 3.25)
project(shoal VERSION 0.1.0 LANGUAGES C CXX)  # FindHDF5 needs C

option(SHOAL_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(SHOAL_UNITY "Compile each folder as one file: fastest from scratch" ON)
option(SHOAL_WARNINGS_AS_ERRORS "Fail on a compiler warning" OFF)
option(SHOAL_SANITIZE "Build with AddressSanitizer and UBSan" OFF)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

find_program(CCACHE ccache)
if(CCACHE AND NOT DEFINED CMAKE_CXX_COMPILER_LAUNCHER)
    set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

set(MPI_CXX_SKIP_MPICXX ON CACHE BOOL "Use MPI's C interface only")
set(HDF5_PREFER_PARALLEL ON)
find_package(MPI REQUIRED COMPONENTS CXX)
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(HDF5 1.10.7 REQUIRED COMPONENTS C)
if(NOT HDF5_IS_PARALLEL AND NOT HDF5_PROVIDES_PARALLEL)
    message(FATAL_ERROR "shoal needs a parallel HDF5 (Debian: libhdf5-openmpi-dev). Set HDF5_ROOT to one.")
endif()
find_package(Boost REQUIRED CONFIG COMPONENTS serialization)
find_package(Eigen3 REQUIRED CONFIG)
find_package(hwy REQUIRED CONFIG)
find_package(fmt REQUIRED CONFIG)
find_package(CLI11 REQUIRED CONFIG)
find_package(tomlplusplus REQUIRED CONFIG)
find_package(nlohmann_json REQUIRED CONFIG)

# A fused multiply-add rounds differently, so only the kernels ask for one, by name.
add_compile_options(-ffp-contract=off -fno-math-errno)
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion
                    -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    add_compile_options(-Wno-restrict)  # false alarms inside std::string: GCC bug 105329
endif()
if(SHOAL_WARNINGS_AS_ERRORS)
    add_compile_options(-Werror)
endif()
if(SHOAL_SANITIZE)
    add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
    add_link_options(-fsanitize=address,undefined)
endif()

# Most of the time to compile or lint a file goes to its headers. So a folder's files are compiled as
# one, or, for quick edits, each on its own with the standard headers precompiled. Highway includes a
# kernel's file several times over, so those always stay apart.
function(shoal_speed_up_build target)
    foreach(source IN LISTS ARGN)
        cmake_path(GET source PARENT_PATH folder)
        cmake_path(GET folder FILENAME group)
        file(STRINGS ${source} is_kernel REGEX "^#define HWY_TARGET_INCLUDE")
        if(NOT is_kernel)
            set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
        endif()
    endforeach()
    set_target_properties(${target} PROPERTIES UNITY_BUILD ${SHOAL_UNITY} UNITY_BUILD_MODE GROUP)
    if(NOT SHOAL_UNITY)
        target_precompile_headers(${target} PRIVATE
            <algorithm> <chrono> <filesystem> <functional> <map> <memory> <optional> <span> <string> <vector>)
    endif()
endfunction()

add_subdirectory(src)
add_subdirectory(drivers)
if(SHOAL_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
