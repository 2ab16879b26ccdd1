find_package(GTest REQUIRED CONFIG)

# One program holds all the C++ tests. Suites named Parallel* run at several rank counts.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "_fuzz\\.cpp$")  # scripts/fuzz.sh builds those
list(FILTER sources EXCLUDE REGEX "/tests/released/")  # and program/released_test.sh builds these
if(NOT Parquet_FOUND)
    list(FILTER sources EXCLUDE REGEX "/tests/parquet/[^/]*$")
endif()
add_executable(shoal_tests ${sources})
target_include_directories(shoal_tests PRIVATE . ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(shoal_tests PRIVATE shoal_cli Eigen3::Eigen HDF5::HDF5 ZLIB::ZLIB ${CFITSIO_LIBRARY} GTest::gmock)
if(Parquet_FOUND)
    target_link_libraries(shoal_tests PRIVATE Parquet::parquet_shared)
endif()
target_compile_definitions(shoal_tests PRIVATE SHOAL_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_compile_options(shoal_tests PRIVATE $<$<CONFIG:Release>:-O1>)  # they build faster
shoal_speed_up_build(shoal_tests ${sources})

set(environment
    OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
    OMPI_MCA_pml=ob1 OMPI_MCA_odls_base_sigkill_timeout=0  # faster starts and ends on one machine
    GTEST_BRIEF=1 GTEST_COLOR=no
    OMP_WAIT_POLICY=passive                                # there may be more threads than cores
    ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1  # Open MPI leaks by design
    UBSAN_OPTIONS=print_stacktrace=1)

function(shoal_test name processors labels)
    add_test(NAME ${name} COMMAND ${ARGN})
    set_tests_properties(${name} PROPERTIES
        ENVIRONMENT "${environment}" PROCESSORS ${processors} LABELS "${labels}" TIMEOUT 1800
        SKIP_RETURN_CODE 77)
endfunction()

shoal_test(serial 1 sanitize shoal_tests --gtest_filter=-*Parallel*)
foreach(ranks 1 2 3 7)
    set(labels "")
    if(ranks EQUAL 3)
        set(labels sanitize)
    endif()
    shoal_test(parallel-${ranks} ${ranks} "${labels}"
        ${MPIEXEC_EXECUTABLE} --oversubscribe --bind-to none -n ${ranks}
        $<TARGET_FILE:shoal_tests> --gtest_filter=*Parallel*)
endforeach()

# What only a real process shows: exit statuses, signals, and the jobs and commands in the manual.
file(GLOB scripts CONFIGURE_DEPENDS program/*_test.sh)
foreach(script IN LISTS scripts)
    cmake_path(GET script STEM name)
    shoal_test(${name} 2 "" bash ${script} $<TARGET_FILE:shoal>)
endforeach()
