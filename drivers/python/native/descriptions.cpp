// What the library says of its commands, methods and options.

#include <array>

#include "cli/job_file.hpp"
#include "native/bindings.hpp"
#include "shoal/methods/learners.hpp"

namespace shoal::python {
namespace {

/// An `Option` without its variable, which lasts only as long as a `Call`.
struct OptionInfo {
    std::string key;
    std::string group;
    std::string help;
    std::string placeholder;
    std::string kind;
    std::vector<std::string> words;
    bool repeats;
    std::string default_value;
};

std::vector<OptionInfo> options_of(const std::string& command, const std::string& method) {
    constexpr std::array kinds{"flag",   "integer", "real",   "size",   "duration",
                               "choice", "text",    "column", "dataset"};
    const Call call(command, method);
    std::vector<OptionInfo> all;
    for (const OptionGroup& group : call.option_groups()) {
        for (const Option& option : group.options->all()) {
            if (&call.option(option.key()) != &option) continue;  // an earlier group has the key
            all.push_back({option.key(), group.title, option.help(), option.placeholder(),
                           kinds.at(static_cast<std::size_t>(option.kind())), option.words(),
                           option.arity() == Option::Arity::many, option.value()});
        }
    }
    return all;
}

nb::dict purposes_of_methods() {
    nb::dict purposes;
    for (const Traits& traits : all_methods())
        purposes[str_of(traits.name)] = str_of(traits.purpose);
    return purposes;
}

nb::tuple read_job(nb::handle path) {
    const cli::Request job = cli::read_job_file(text_of(path));
    nb::list settings;
    for (const cli::Setting& setting : job.settings)
        settings.append(nb::make_tuple(str_of(setting.key), str_of(setting.value)));
    return nb::make_tuple(job.command, find_command(job.command).takes_method ? job.method : "",
                          list_of(job.leading_operands), list_of(job.operands), settings);
}

}  // namespace

void bind_descriptions(nb::module_& module) {
    nb::class_<CommandInfo>(module, "CommandInfo")
        .def_prop_ro("name", [](const CommandInfo& info) { return str_of(info.name); })
        .def_prop_ro("alias", [](const CommandInfo& info) { return str_of(info.alias); })
        .def_prop_ro("operands", [](const CommandInfo& info) { return str_of(info.operands); })
        .def_prop_ro("purpose", [](const CommandInfo& info) { return str_of(info.purpose); })
        .def_ro("takes_method", &CommandInfo::takes_method);
    nb::class_<OptionInfo>(module, "OptionInfo")
        .def_ro("key", &OptionInfo::key)
        .def_ro("group", &OptionInfo::group)
        .def_ro("help", &OptionInfo::help)
        .def_ro("placeholder", &OptionInfo::placeholder)
        .def_ro("kind", &OptionInfo::kind)
        .def_ro("words", &OptionInfo::words)
        .def_ro("repeats", &OptionInfo::repeats)
        .def_ro("default", &OptionInfo::default_value);
    module.def("version", [] { return str_of(version()); });
    module.def("optional_formats", optional_formats);
    module.def("commands", all_commands);
    module.def("methods", purposes_of_methods);
    module.def("options", options_of);
    module.def("read_job", read_job);
}

}  // namespace shoal::python
