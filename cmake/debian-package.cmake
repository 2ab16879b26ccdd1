# `cpack` in the build folder makes one .deb of all that is installed. It is meant for a build
# against Debian's own libraries.
set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The shoal developers" CACHE STRING "The maintainer that the .deb names")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "classical statistical learning for HPC clusters")
set(CPACK_PACKAGE_DESCRIPTION
    "An MPI program and a C++ library that fit clusters, principal components,
linear models and trees to tables whose rows are split between the ranks.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)

# dpkg-shlibdeps adds the shared libraries. Only a program that links libshoal.a needs the suggested ones.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS openmpi-bin)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS
    "cmake, g++, libopenmpi-dev, libhdf5-openmpi-dev, libboost-serialization-dev, libhwy-dev, libfmt-dev, libutf8proc-dev, zlib1g-dev, libcfitsio-dev")
include(CPack)
