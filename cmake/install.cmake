# What `cmake --install` gives. The component `program` needs nothing of the component `library`.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# The program keeps finding the libraries of a module or a conda environment that it was built with.
set_target_properties(shoal PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS shoal COMPONENT program)
install(DIRECTORY scripts/slurm configs DESTINATION ${CMAKE_INSTALL_DATADIR}/shoal
        USE_SOURCE_PERMISSIONS COMPONENT program)
install(FILES README.md DESTINATION ${CMAKE_INSTALL_DOCDIR} COMPONENT program)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR} COMPONENT program)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/shoal)
install(TARGETS shoal_library EXPORT shoal-targets COMPONENT library
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/shoal DESTINATION ${CMAKE_INSTALL_INCLUDEDIR} COMPONENT library)
install(DIRECTORY examples DESTINATION ${CMAKE_INSTALL_DOCDIR} COMPONENT library)
install(EXPORT shoal-targets NAMESPACE shoal:: DESTINATION ${package_folder} COMPONENT library)

configure_file(cmake/shoal-config.cmake.in package/shoal-config.cmake @ONLY)
write_basic_package_version_file(package/shoal-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/package/shoal-config.cmake
              ${PROJECT_BINARY_DIR}/package/shoal-config-version.cmake
        DESTINATION ${package_folder} COMPONENT library)
