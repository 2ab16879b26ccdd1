#include "cli/stray_words.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

namespace shoal::cli {
namespace {

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
    return std::ranges::count(words, word) > 0;
}

/// What to say of `words[at]`, which names no file. Empty if it may well be meant as one.
std::string advice_on_stray(const Words& words, std::size_t at, bool lacks_target) {
    const std::string& word = words[at];
    const std::string option = at >= 2 ? words[at - 2] : "";
    if (is_among(option, {"--where", "--derive"}) &&
        (word.find_first_of("=!<>+*%&|") == 0 || is_among(word, {"/", "and", "or", "in"}))) {
        return fmt::format(
            "If it belongs to {}, put the whole expression in quotes: {} '{} {} ...'", option,
            option, words[at - 1], word);
    }
    if (word.empty() || word.find_first_of("/*?[") != std::string::npos) return "";
    if (const std::size_t equals = word.find('='); equals != std::string::npos && equals > 0) {
        if (is_among(option, {"--grid", "--derive"}))
            return fmt::format("Give {} once for each: {} {}", option, option, word);
        if (option == "--step")
            return fmt::format("If it belongs to the step, write --step {}{}{}", words[at - 1],
                               words[at - 1].find(':') == std::string::npos ? ':' : ',', word);
        return fmt::format("If it is an option, write --{} {}", word.substr(0, equals),
                           word.substr(equals + 1));
    }
    if (word.find('.') != std::string::npos) return "";
    if (at > 0 && words[at - 1].starts_with("--") &&
        is_among(word, {"True", "true", "False", "false"}))
        return fmt::format("Write {0} alone to turn it on, or {0}=false to turn it off",
                           words[at - 1]);
    if (is_among(option, {"--columns", "--drop", "--carry", "--categorical"})) {
        const std::string& first = words[at - 1];
        return fmt::format("If it is a column, list it with a comma and no space: {} {}{}{}",
                           option, first, first.ends_with(',') ? "" : ",", word);
    }
    return lacks_target ? "If it is the column to predict, write --target " + word : "";
}

}  // namespace

void refuse_stray_words(const Words& words, const Call& call, const Request& request) {
    if (call.info().operands.find("DATA") == std::string_view::npos) return;
    const bool lacks_target = call.info().takes_method &&
                              std::ranges::count(request.settings, "target", &Setting::key) == 0;
    for (const std::string& operand : request.operands) {
        std::error_code unknown;
        if (std::filesystem::exists(operand, unknown) || unknown) continue;
        // Only the first word that is no file: the later ones may be its sequel.
        const auto place = std::ranges::find(words, operand);
        if (place == words.end()) return;  // it is from a job file
        const std::string advice =
            advice_on_stray(words, static_cast<std::size_t>(place - words.begin()),
                            lacks_target && &operand != &request.operands.front());
        if (!advice.empty())
            throw input_error(fmt::format("there is no file '{}'. {}", operand, advice));
        if (operand.find_first_of("*?[") == std::string::npos) return;
    }
}

}  // namespace shoal::cli
