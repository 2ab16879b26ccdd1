cmake_minimum_required(VERSION 3.25)
if(SKBUILD)  # pip is building the Python package
    include(cmake/python-environment.cmake)
endif()
project(shoal VERSION 0.1.0 LANGUAGES C CXX)  # FindHDF5 needs C

option(SHOAL_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
set(SHOAL_UNIT folder CACHE STRING "What is compiled at a time: file, folder or (to lint) target")
set(SHOAL_PARQUET AUTO CACHE STRING "Read Parquet files: ON, OFF, or AUTO for if Arrow is found")
option(SHOAL_PYTHON "Build the Python package's native module" OFF)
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
find_package(Boost REQUIRED CONFIG COMPONENTS serialization)
find_package(Eigen3 REQUIRED CONFIG)
find_package(hwy REQUIRED CONFIG)
find_package(fmt REQUIRED CONFIG)
find_library(UTF8PROC_LIBRARY utf8proc REQUIRED)  # Debian has no CMake package for it
find_path(UTF8PROC_INCLUDE_DIR utf8proc.h REQUIRED)
find_library(ICONV_LIBRARY iconv)  # part of glibc, but conda-forge has its own, whose header wins
find_package(ZLIB REQUIRED)
find_library(CFITSIO_LIBRARY cfitsio REQUIRED)
find_path(CFITSIO_INCLUDE_DIR fitsio.h REQUIRED)
if(SHOAL_PARQUET STREQUAL "AUTO")
    find_package(Parquet CONFIG QUIET)
elseif(SHOAL_PARQUET)
    find_package(Parquet CONFIG REQUIRED)
endif()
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
    # These check every use of a pointer, which takes over a third of the time to compile. A bad
    # access is still caught, by AddressSanitizer.
    add_compile_options(-fno-sanitize=null,alignment,vptr,pointer-overflow,object-size)
    add_link_options(-fsanitize=address,undefined)
endif()

# Most of the time to compile or lint a file goes to its headers, so files are compiled in groups.
# Highway includes a kernel's file once for each instruction set, so those stay apart, except in the
# linter's units, which it checks for one.
function(shoal_speed_up_build target)
    if(SHOAL_UNIT STREQUAL "file")
        target_precompile_headers(${target} PRIVATE
            <algorithm> <chrono> <filesystem> <functional> <map> <memory> <optional> <span> <string> <vector>)
        return()
    endif()
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
    foreach(source IN LISTS ARGN)
        # The first two levels of folders, such as methods/trees with all its rooms.
        cmake_path(RELATIVE_PATH source OUTPUT_VARIABLE path)
        string(REGEX MATCH "^[^/]+/([^/]+/)?" folder ${path})
        string(REGEX REPLACE "^(kernels|table)/.*" "\\1/" folder "${folder}")  # their rooms are small
        string(MAKE_C_IDENTIFIER "in_${folder}" group)
        file(STRINGS ${source} is_kernel REGEX "^#define HWY_TARGET_INCLUDE")
        if(SHOAL_UNIT STREQUAL "target")
            set(group all)
            if(is_kernel)
                set(group kernels)
            endif()
        elseif(is_kernel)
            continue()
        endif()
        set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
    endforeach()
endfunction()

add_subdirectory(src)
add_subdirectory(drivers)
if(SHOAL_PYTHON)
    add_subdirectory(drivers/python)
endif()
if(PROJECT_IS_TOP_LEVEL)
    add_subdirectory(scripts/simulator)
    include(cmake/install.cmake)
    include(cmake/debian-package.cmake)
endif()
if(SHOAL_UNIT STREQUAL "target")
    add_subdirectory(examples/embed)  # for the linter: the tests build them against an installation
    add_subdirectory(examples/workflow)
endif()
if(SHOAL_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
