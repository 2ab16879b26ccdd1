# What scripts/simulate.sh preloads into each rank.
add_library(shoal_virtual_time MODULE virtual_time.cpp)
target_link_libraries(shoal_virtual_time PRIVATE MPI::MPI_CXX)
set_target_properties(shoal_virtual_time PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
