// MPI, which mpi4py starts and ends. Nothing here calls it for a process on its own.

#include <array>

#include "native/bindings.hpp"
#include "shoal/parallel/mpi.hpp"

namespace shoal::python {
namespace {

#ifdef OPEN_MPI
constexpr bool is_open_mpi = true;
#else
constexpr bool is_open_mpi = false;
#endif

/// MPI allows this call and the next before `MPI_Init`.
nb::str library_version() {
    std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
    int length = 0;
    MPI_Get_library_version(text.data(), &length);
    return str_of(text.data());
}

bool mpi_has_started() {
    int started = 0;
    MPI_Initialized(&started);
    return started != 0;
}

/// Collective. A Fortran handle is an integer in every MPI, so mpi4py's headers are not needed.
Communicator ranks_of_handle(MPI_Fint handle) {
    return make_communicator(MPI_Comm_f2c(handle));
}

}  // namespace

void bind_ranks(nb::module_& module) {
    nb::class_<Communicator>(module, "Communicator")
        .def_static("alone", Communicator::alone)
        .def_static("of_handle", ranks_of_handle, nb::call_guard<nb::gil_scoped_release>());
    module.attr("built_for_open_mpi") = is_open_mpi;
    module.def("mpi_library_version", library_version);
    module.def("mpi_has_started", mpi_has_started);
}

}  // namespace shoal::python
