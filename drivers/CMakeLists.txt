file(GLOB sources CONFIGURE_DEPENDS cli/*.cpp commands/*.cpp)
add_library(shoal_commands STATIC ${sources})
target_include_directories(shoal_commands PUBLIC . ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(shoal_commands
    PUBLIC shoal::shoal fmt::fmt
    PRIVATE CLI11::CLI11 tomlplusplus::tomlplusplus nlohmann_json::nlohmann_json)

shoal_speed_up_build(shoal_commands ${sources})

add_executable(shoal main.cpp)
target_link_libraries(shoal PRIVATE shoal_commands)
