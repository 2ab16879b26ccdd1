# All that shoal builds and tests with, for a machine where you are not root. See docs/clusters.md.
name: shoal
channels:
  - conda-forge
  - nodefaults
dependencies:
  - c-compiler
  - cxx-compiler
  - cmake>=3.25
  - ninja
  - ccache
  - openmpi>=5
  - hdf5 >=2 mpi_openmpi_*
  - eigen>=5
  - libboost-devel
  - libhwy
  - fmt
  - libutf8proc
  - zlib
  - cfitsio
  - libarrow
  - libparquet
  - cli11
  - tomlplusplus
  - nlohmann_json
  - gtest
  - gmock
  # The Python package
  - python>=3.12,<3.14
  - pip
  - nanobind
  - scikit-build-core
  - numpy
  # What it works with, and what its tests and its page of the manual use
  - scipy
  - scikit-learn
  - mpi4py
  - pandas
  - polars
  - pyarrow
  - h5py
  - anndata
  - xarray
  - matplotlib-base
  - pytest
  - mypy
