file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
if(Parquet_FOUND)
    list(FILTER sources EXCLUDE REGEX "/io/source/without_parquet\\.cpp$")
else()
    list(FILTER sources EXCLUDE REGEX "/src/io/parquet/[^/]*$")
endif()
add_library(shoal_library STATIC ${sources})
add_library(shoal::shoal ALIAS shoal_library)
set_target_properties(shoal_library PROPERTIES
    OUTPUT_NAME shoal EXPORT_NAME shoal POSITION_INDEPENDENT_CODE ON)

target_compile_features(shoal_library PUBLIC cxx_std_20)
target_include_directories(shoal_library PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> PRIVATE .)
target_link_libraries(shoal_library
    PUBLIC MPI::MPI_CXX
    PRIVATE OpenMP::OpenMP_CXX HDF5::HDF5 Boost::serialization hwy::hwy fmt::fmt ZLIB::ZLIB
            ${UTF8PROC_LIBRARY} ${CFITSIO_LIBRARY} ${CMAKE_DL_LIBS}
            $<BUILD_INTERFACE:Eigen3::Eigen>)  # headers only, so users of the library do not need it
target_include_directories(shoal_library SYSTEM PRIVATE ${UTF8PROC_INCLUDE_DIR} ${CFITSIO_INCLUDE_DIR})
if(Parquet_FOUND)
    target_link_libraries(shoal_library PRIVATE Parquet::parquet_shared
        $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
endif()
if(ICONV_LIBRARY)
    target_link_libraries(shoal_library PRIVATE ${ICONV_LIBRARY})
endif()

shoal_speed_up_build(shoal_library ${sources})

# Kernels are built for AVX-512, AVX2, NEON and plain scalar code. Highway's other targets would add
# build time and no speed, or have vectors of unknown length, which the register tiles cannot use.
target_compile_definitions(shoal_library PRIVATE
    SHOAL_VERSION="${PROJECT_VERSION}"
    EIGEN_DONT_PARALLELIZE
    "HWY_DISABLED_TARGETS=(~(HWY_AVX3|HWY_AVX2|HWY_NEON|HWY_EMU128|HWY_SCALAR))")
