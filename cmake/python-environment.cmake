# A Python that lives in an environment with its own MPI, as conda's may, has an mpi4py and an h5py
# that use that environment's libraries. So must shoal, also if the environment is not activated.
if(EXISTS ${Python_ROOT_DIR}/conda-meta AND EXISTS ${Python_ROOT_DIR}/include/mpi.h)
    list(PREPEND CMAKE_PREFIX_PATH ${Python_ROOT_DIR})
    set(ENV{PATH} ${Python_ROOT_DIR}/bin:$ENV{PATH})
    if(NOT DEFINED ENV{CXX} AND EXISTS ${Python_ROOT_DIR}/bin/g++)
        set(ENV{CC} ${Python_ROOT_DIR}/bin/gcc)
        set(ENV{CXX} ${Python_ROOT_DIR}/bin/g++)
    endif()
endif()
