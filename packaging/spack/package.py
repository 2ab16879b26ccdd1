"""Copy this to packages/shoal/ in a Spack repository. In a checkout, `spack dev-build shoal@0.1.0`
then builds it."""

from spack.package import depends_on, extends, variant, version, when
from spack_repo.builtin.build_systems.cmake import CMakePackage


class Shoal(CMakePackage):
    """Classical statistical learning for HPC clusters, with one answer at any rank count."""

    has_code = False  # there is no archive to fetch

    version("0.1.0")

    variant("parquet", default=False, description="Read Parquet files")
    variant("python", default=True, description="Install the Python package")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("cmake@3.25:", type="build")
    depends_on("mpi")
    depends_on("hdf5@1.10.7:")
    depends_on("boost+serialization")
    depends_on("highway@1.0.3:")
    depends_on("fmt")
    depends_on("utf8proc")
    depends_on("zlib-api")
    depends_on("cfitsio")
    depends_on("eigen@3.4:", type="build")
    depends_on("cli11", type="build")
    depends_on("tomlplusplus")
    depends_on("nlohmann-json", type="build")
    depends_on("arrow+parquet", when="+parquet")

    with when("+python"):
        extends("python")
        depends_on("python@3.11:", type=("build", "link", "run"))
        depends_on("py-nanobind@2.2:", type="build")
        depends_on("py-numpy@1.24:", type="run")
        depends_on("py-mpi4py@3.1:", type="run")

    def cmake_args(self) -> list[str]:
        arguments = [
            self.define("SHOAL_TESTS", False),
            self.define_from_variant("SHOAL_PARQUET", "parquet"),
            self.define_from_variant("SHOAL_PYTHON", "python"),
        ]
        if self.spec.satisfies("+python"):
            folder = self.spec["python"].package.platlib
            arguments.append(self.define("SHOAL_PYTHON_FOLDER", folder))
        return arguments
