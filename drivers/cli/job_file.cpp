#include "cli/job_file.hpp"

#include <fmt/format.h>
#include <toml++/toml.h>

#include <fstream>

namespace shoal::cli {
namespace {

std::string text_of(const toml::node& node, const std::string& place) {
    if (const auto* text = node.as_string()) return text->get();
    if (const auto* whole = node.as_integer()) return std::to_string(whole->get());
    if (const auto* real = node.as_floating_point()) return fmt::format("{}", real->get());
    if (const auto* truth = node.as_boolean()) return truth->get() ? "true" : "false";
    if (const auto* time = node.as_time()) {
        return fmt::format("{}:{}:{}", time->get().hour, time->get().minute, time->get().second);
    }
    throw input_error(place +
                      " must be text, a number, true, false or a list of those. A job file "
                      "has no [sections]");
}

Words texts_of(const toml::node& node, const std::string& place) {
    if (!node.is_array()) return {text_of(node, place)};
    Words texts;
    for (const toml::node& element : *node.as_array()) texts.push_back(text_of(element, place));
    return texts;
}

toml::table parse_toml(const std::string& path) {
    std::ifstream file(path);
    if (!file) throw system_error("cannot open " + path, Status::bad_input);
    try {
        return toml::parse(file, std::string_view(path));
    } catch (const toml::parse_error& error) {
        throw input_error(fmt::format("{}, line {}: not valid TOML. {}", path,
                                      error.source().begin.line, error.description()));
    }
}

}  // namespace

Request read_job_file(const std::string& path) {
    Request request{.job_file = path};
    std::string model;
    for (const auto& [name, node] : parse_toml(path)) {
        const std::string key(name.str());
        const std::string place = fmt::format("{}, line {}", path, node.source().begin.line);
        const std::string what = fmt::format("{}: '{}'", place, key);
        if (key == "command") {
            request.command = text_of(node, what);
        } else if (key == "method") {
            request.method = text_of(node, what);
        } else if (key == "model") {
            model = text_of(node, what);
        } else if (key == "data") {
            request.operands = texts_of(node, what);
        } else {
            for (std::string& value : texts_of(node, what)) {
                request.settings.push_back({key, std::move(value), place, node.is_array()});
            }
        }
    }
    if (request.command.empty() || request.command == "run") {
        throw input_error(path + " needs a command, such as: command = \"fit\"");
    }
    if (!model.empty()) request.leading_operands.push_back(model);
    if (!find_command(request.command).takes_method && !request.method.empty()) {
        request.leading_operands.push_back(request.method);
    }
    return request;
}

}  // namespace shoal::cli
