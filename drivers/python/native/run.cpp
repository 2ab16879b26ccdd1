// One call of the library, during which Python's other threads and its signal handlers go on.

#include <omp.h>

#include <atomic>
#include <thread>

#include "native/bindings.hpp"
#include "shoal/core/text.hpp"
#include "shoal/parallel/mpi.hpp"

namespace shoal::python {
namespace {

std::atomic<bool>& stop_is_requested() {
    static std::atomic<bool> flag = false;
    return flag;
}

/// What the library asks and tells Python in the middle of a call. An exception that Python raises
/// there, such as Ctrl-C's, ends the call, and is raised again after it.
class Interpreter {
public:
    explicit Interpreter(nb::handle listener) : listener_(listener) {}

    bool should_abandon() {
        constexpr double seconds_between_looks = 0.1;  // each may have to wait for the GIL
        if (std::this_thread::get_id() == caller_ &&
            seconds_since(looked_) > seconds_between_looks) {
            in_python([] {
                if (PyErr_CheckSignals() != 0) throw nb::python_error();
            });
            looked_ = Clock::now();
        }
        return has_raised_;
    }

    void tell(Log::Event event, const std::string& text) {
        if (event == Log::Event::warning) return;  // the result has them
        in_python([&] { listener_(event == Log::Event::progress, str_of(text)); });
    }

    void raise_again() const {
        if (raised_) std::rethrow_exception(raised_);
    }

private:
    void in_python(const std::function<void()>& work) {
        const nb::gil_scoped_acquire acquired;
        try {
            work();
        } catch (const nb::python_error&) {
            if (!has_raised_.exchange(true)) raised_ = std::current_exception();
        }
    }

    nb::handle listener_;
    std::thread::id caller_ = std::this_thread::get_id();
    Clock::time_point looked_ = Clock::now();
    std::atomic<bool> has_raised_ = false;
    std::exception_ptr raised_;
};

Data data_of(nb::handle operand) {
    if (nb::isinstance<Result>(operand)) return nb::cast<Result>(operand);
    if (nb::isinstance<HeldTable>(operand)) return nb::cast<const HeldTable&>(operand).table;
    return texts_of(operand);
}

/// A value is a text, or the numbers of an option such as `init`.
void set_option(const Call& call, nb::handle key, nb::handle value) {
    const Option& option = call.option(text_of(key));
    if (nb::isinstance<nb::str>(value)) return option.set(text_of(value));
    const auto numbers = nb::cast<nb::ndarray<const double, nb::c_contig, nb::device::cpu>>(value);
    option.set_numbers(Array(std::span(numbers.data(), numbers.size()),
                             Shape(numbers.shape_ptr(), numbers.shape_ptr() + numbers.ndim())));
}

/// A call with its options set. Making it is not collective, and may fail on one rank alone.
struct PreparedCall {
    PreparedCall(const std::string& command, const std::string& method, const nb::list& given,
                 const nb::list& settings, nb::handle job)
        : call(command, method), kept(given), job_file(text_of(job)) {
        for (const nb::handle setting : settings) set_option(call, setting[0], setting[1]);
        for (const nb::handle operand : given) operands.push_back(data_of(operand));
    }

    Call call;
    nb::list kept;  // the operands refer to these
    std::vector<Data> operands;
    std::string job_file;
};

/// Any exception but an `Error` is thrown on one rank alone, and the others would wait for ever.
Result run_or_abort(PreparedCall& prepared, const Session& session) {
    const nb::gil_scoped_release released;
    try {
        return prepared.call.run(session, prepared.operands, {.job_file = prepared.job_file});
    } catch (const Error&) {
        throw;
    } catch (const std::exception& fault) {
        if (session.ranks.size() == 1) throw;
        print_to(stderr, "shoal: error on rank " + std::to_string(session.ranks.rank()) + ": " +
                             fault.what() + '\n');
        MPI_Abort(native(session.ranks), static_cast<int>(Status::failed));
        throw;
    }
}

Result run(PreparedCall& prepared, const Communicator& ranks, nb::handle listener, bool redraws) {
    Interpreter python(listener);
    const Session session{
        .ranks = ranks,
        .should_stop = [] { return stop_is_requested().load(); },
        .should_abandon = [&] { return python.should_abandon(); },
        .listener = [&](Log::Event event, const std::string& text) { python.tell(event, text); },
        .listener_style = redraws ? Log::Style::bar : Log::Style::lines,
        .most_threads = omp_get_max_threads()};  // as joblib and threadpoolctl set it
    try {
        Result result = run_or_abort(prepared, session);
        python.raise_again();
        return result;
    } catch (const Error& error) {
        if (error.kind() == ErrorKind::stop) stop_is_requested() = false;
        python.raise_again();
        throw;
    }
}

}  // namespace

void bind_run(nb::module_& module) {
    nb::class_<PreparedCall>(module, "Call")
        .def(nb::init<const std::string&, const std::string&, const nb::list&, const nb::list&,
                      nb::handle>())
        .def("run", run);
    module.def("request_stop", [] { stop_is_requested() = true; });
    module.def("release_threads", [] { omp_pause_resource_all(omp_pause_soft); });
}

}  // namespace shoal::python
