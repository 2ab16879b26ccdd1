# Like the program, the module sees only the library's public headers.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind 2.2 REQUIRED CONFIG)

file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
nanobind_add_module(_native NB_SUPPRESS_WARNINGS ${sources})
target_compile_options(nanobind-static PRIVATE -w)
target_include_directories(_native PRIVATE .)
target_link_libraries(_native PRIVATE shoal_cli OpenMP::OpenMP_CXX)
target_link_options(_native PRIVATE LINKER:--exclude-libs,ALL)  # it exports only its entry point
set_target_properties(_native PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
option(SHOAL_MODULE_WARNINGS_AS_ERRORS "Fail on a compiler warning in the Python module" OFF)
set_target_properties(_native PROPERTIES COMPILE_WARNING_AS_ERROR ${SHOAL_MODULE_WARNINGS_AS_ERRORS})
shoal_speed_up_build(_native ${sources})

# A function for each command, with its docstring and its types, from the library's descriptions.
set(commands ${CMAKE_CURRENT_BINARY_DIR}/_commands.py ${CMAKE_CURRENT_BINARY_DIR}/_commands.pyi)
add_custom_command(OUTPUT ${commands}
    COMMAND ${CMAKE_COMMAND} -E env PYTHONPATH=$<TARGET_FILE_DIR:_native>:${CMAKE_CURRENT_SOURCE_DIR}/shoal
            ${Python_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/write_commands.py ${commands}
    DEPENDS _native write_commands.py shoal/_spelling.py)
add_custom_target(shoal_package ALL DEPENDS ${commands} shoal)

set(SHOAL_PYTHON_FOLDER "" CACHE STRING "For an installation without pip: site-packages, below the prefix")
if(SKBUILD)
    install(TARGETS _native DESTINATION shoal COMPONENT python EXCLUDE_FROM_ALL)
    install(FILES ${commands} DESTINATION shoal COMPONENT python EXCLUDE_FROM_ALL)
    install(TARGETS shoal DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python EXCLUDE_FROM_ALL)
elseif(SHOAL_PYTHON_FOLDER)
    install(DIRECTORY shoal DESTINATION ${SHOAL_PYTHON_FOLDER} COMPONENT python)
    install(TARGETS _native DESTINATION ${SHOAL_PYTHON_FOLDER}/shoal COMPONENT python)
    install(FILES ${commands} DESTINATION ${SHOAL_PYTHON_FOLDER}/shoal COMPONENT python)
endif()
