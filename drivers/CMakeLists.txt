# The program sees only the library's public headers.
file(GLOB sources CONFIGURE_DEPENDS cli/*.cpp)
add_library(shoal_cli STATIC ${sources})
set_target_properties(shoal_cli PROPERTIES POSITION_INDEPENDENT_CODE ON)  # the Python module reads job files
target_include_directories(shoal_cli PUBLIC .)
target_link_libraries(shoal_cli
    PUBLIC shoal::shoal fmt::fmt
    PRIVATE CLI11::CLI11 tomlplusplus::tomlplusplus nlohmann_json::nlohmann_json)

shoal_speed_up_build(shoal_cli ${sources})

add_executable(shoal main.cpp)
target_link_libraries(shoal PRIVATE shoal_cli)
