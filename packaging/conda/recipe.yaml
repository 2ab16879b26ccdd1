# The Python package and the program, from this checkout:
#   rattler-build build --recipe packaging/conda --channel conda-forge
package:
  name: shoal
  version: 0.1.0

source:
  path: ../..

build:
  script: python -m pip install --no-build-isolation --no-deps -Ccmake.define.SHOAL_PARQUET=ON .

requirements:
  build:
    - gcc_linux-64 >=12
    - gxx_linux-64 >=12
    - cmake >=3.25
    - ninja
  host:
    - python >=3.11
    - pip
    - nanobind >=2.2
    - scikit-build-core >=0.10
    - openmpi
    - hdf5 * mpi_openmpi_*
    - eigen
    - libboost-devel
    - libhwy
    - fmt
    - libiconv
    - libutf8proc
    - zlib
    - cfitsio
    - libarrow
    - libparquet
    - cli11
    - tomlplusplus
    - nlohmann_json
  run:
    - python
    - numpy >=1.24
    - libgomp
  run_constraints:
    - scikit-learn >=1.6

tests:
  - script:
      - shoal generate blobs -o data.h5
      - python -c "import shoal; assert shoal.fit('kmeans', 'data.h5')['metrics/converged']"

about:
  summary: Classical statistical learning for HPC clusters, with one answer at any rank count
