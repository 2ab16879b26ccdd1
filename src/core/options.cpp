#include "shoal/core/options.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/scikit_names.hpp"
#include "shoal/core/error.hpp"
#include "shoal/core/random.hpp"
#include "shoal/core/text.hpp"

namespace shoal {
namespace {

template <class T>
std::string shown(const T& value) {
    return fmt::format("{}", value);
}

template <class T>
std::string shown(const std::optional<T>& value) {
    return value ? shown(*value) : "";
}

}  // namespace

Option& Option::at_least(double lowest) {
    lowest_ = lowest;
    return *this;
}

Option& Option::above(double bound) {
    lowest_allowed_ = false;
    return at_least(bound);
}

Option& Option::at_most(double highest) {
    highest_ = highest;
    return *this;
}

Option& Option::formerly(std::string value, Task task) {
    former_task_ = task;
    default_ = this->value();
    former_default_ = std::move(value);
    return *this;
}

std::optional<std::string> Option::former_default(bool is_regression) const {
    return value() == default_ && (former_task_ == Task::any || is_regression) ? former_default_
                                                                               : std::nullopt;
}

Option& Option::called(std::string placeholder) {
    placeholder_ = std::move(placeholder);
    return *this;
}

Option& Option::or_word(const std::string& word, bool& given) {
    words_ = {word};
    placeholder_ += '|' + word;
    parse_ = [&given, number = std::move(parse_)](const Option& self, std::string_view text) {
        given = text == self.words_.front();
        if (!given) number(self, text);
    };
    show_ = [&given, word, number = std::move(show_)] { return given ? word : number(); };
    return *this;
}

void Option::refuse(std::string_view text, std::string_view expected) const {
    throw input_error(fmt::format("--{} must be {}, not '{}'", key_, expected, text));
}

void Option::check_range(std::string_view text, std::optional<double> number,
                         std::string_view kind) const {
    if (number && std::isfinite(*number) && *number <= highest_ &&
        (lowest_allowed_ ? *number >= lowest_ : *number > lowest_)) {
        return;
    }
    std::string expected(kind);
    if (std::isfinite(lowest_)) {
        expected += fmt::format(" {} {}", lowest_allowed_ ? "of at least" : "above", lowest_);
    }
    if (std::isfinite(highest_)) {
        expected += fmt::format(" {} at most {}", std::isfinite(lowest_) ? "and" : "of", highest_);
    }
    refuse(text, words_.empty() ? expected : fmt::format("{}, or {}", expected, words_.front()));
}

void Option::set_numbers(const Array& numbers) const {
    const Shape& shape = numbers.shape();
    if (dataset_ == nullptr || shape.empty() || numbers.size() == 0 || numbers.type() == Type::text)
        refuse("an array", placeholder_);
    *dataset_ = {"(the array)",
                 Matrix(shape.front(), numbers.size() / shape.front(), numbers.to_vector<double>()),
                 shape};
}

Option& OptionList::add(std::string key, Option::Kind kind, std::string placeholder,
                        std::string help) {
    Option& option = options_.emplace_back();
    option.kind_ = kind;
    option.key_ = std::move(key);
    option.placeholder_ = std::move(placeholder);
    option.help_ = std::move(help);
    return option;
}

Option& OptionList::flag(std::string key, bool& value, std::string help) {
    Option& option = add(std::move(key), Option::Kind::flag, "", std::move(help));
    option.arity_ = Option::Arity::flag;
    option.parse_ = [&value](const Option& self, std::string_view text) {
        if (text != "true" && text != "false") self.refuse(text, "true or false");
        value = text == "true";
    };
    option.show_ = [&value] { return value ? "true" : ""; };
    return option;
}

template <class Number, class Variable>
Option& OptionList::number(std::string key, Variable& value, std::string help) {
    constexpr bool whole = std::is_integral_v<Number>;
    Option& option = add(std::move(key), whole ? Option::Kind::integer : Option::Kind::real,
                         whole ? "N" : "X", std::move(help));
    option.parse_ = [&value](const Option& self, std::string_view text) {
        std::optional<Number> parsed;
        if constexpr (whole) {
            parsed = parse_integer(text);
        } else {
            parsed = parse_real(text);
        }
        self.check_range(text, parsed, whole ? "a whole number" : "a number");
        value = *parsed;
    };
    option.show_ = [&value] { return shown(value); };
    return option;
}

Option& OptionList::integer(std::string key, Index& value, std::string help) {
    return number<Index>(std::move(key), value, std::move(help));
}

Option& OptionList::integer(std::string key, std::optional<Index>& value, std::string help) {
    return number<Index>(std::move(key), value, std::move(help));
}

Option& OptionList::real(std::string key, double& value, std::string help) {
    return number<double>(std::move(key), value, std::move(help));
}

Option& OptionList::real(std::string key, std::optional<double>& value, std::string help) {
    return number<double>(std::move(key), value, std::move(help));
}

Option& OptionList::size(std::string key, std::optional<Index>& bytes, std::string help) {
    Option& option = add(std::move(key), Option::Kind::size, "SIZE", std::move(help));
    option.parse_ = [&bytes](const Option& self, std::string_view text) {
        bytes = parse_size(text);
        if (bytes.value_or(0) == 0) self.refuse(text, "a size such as 512M or 8G");
    };
    option.show_ = [&bytes] { return bytes ? format_size(*bytes) : ""; };
    return option;
}

Option& OptionList::duration(std::string key, std::optional<double>& seconds, std::string help) {
    Option& option = add(std::move(key), Option::Kind::duration, "TIME", std::move(help));
    option.parse_ = [&seconds](const Option& self, std::string_view text) {
        seconds = parse_duration(text);
        if (!seconds) self.refuse(text, "a time such as 90s, 10m or 1:30:00");
    };
    option.show_ = [&seconds] { return seconds ? format_duration(*seconds) : ""; };
    return option;
}

Option& OptionList::text(std::string key, std::string& value, std::string help) {
    Option& option = add(std::move(key), Option::Kind::text, "NAME", std::move(help));
    option.parse_ = [&value](const Option& self, std::string_view text) {
        if (text.empty()) throw input_error(fmt::format("--{} needs a value", self.key()));
        value = text;
    };
    option.show_ = [&value] { return value; };
    return option;
}

Option& OptionList::column(std::string key, std::string& name, Option::ColumnUse use,
                           std::string help) {
    Option& option = text(std::move(key), name, std::move(help)).names_a_column();
    option.column_use_ = use;
    return option;
}

void OptionList::include(const Option& option, std::string key) {
    options_.emplace_back(option).key_ = std::move(key);
}

Option& OptionList::parsed(std::string key, std::function<void(std::string_view)> set,
                           std::function<std::string()> get, std::string help) {
    Option& option = add(std::move(key), Option::Kind::text, "NAME", std::move(help));
    option.parse_ = [set = std::move(set)](const Option&, std::string_view text) { set(text); };
    option.show_ = std::move(get);
    return option;
}

Option& OptionList::list(std::string key, Words& values, std::string help) {
    Option& option = add(std::move(key), Option::Kind::text, "NAME", std::move(help));
    option.arity_ = Option::Arity::many;
    option.parse_ = [&values](const Option&, std::string_view text) { values.emplace_back(text); };
    option.show_ = [&values] { return join(values, ","); };
    return option;
}

Option& OptionList::word_or_dataset(std::string key, WordOrDataset& value, Words words,
                                    std::string help) {
    Words forms = words;
    forms.emplace_back("FILE:/dataset");
    Option& option = add(std::move(key), Option::Kind::dataset, join(forms, "|"), std::move(help));
    option.words_ = words;
    option.dataset_ = &value;
    option.parse_ = [&value, words = std::move(words)](const Option& self, std::string_view text) {
        // A word such as "cos:AXIS" takes any name after its colon.
        const auto fits = [&](std::string_view word) {
            const std::size_t after = word.find(':') + 1;
            return after == 0 ? text == word
                              : text.size() > after && text.starts_with(word.substr(0, after));
        };
        if (std::ranges::none_of(words, fits) && !parse_dataset_name(text)) {
            self.refuse(text, self.placeholder());
        }
        value = {std::string(text), {}};
    };
    option.show_ = [&value] { return value.text; };
    return option;
}

Option& OptionList::choice(std::string key, Words words, std::string help,
                           std::function<void(Index)> set, std::function<Index()> get) {
    Option& option = add(std::move(key), Option::Kind::choice, join(words, "|"), std::move(help));
    option.words_ = words;
    option.parse_ = [words, set = std::move(set)](const Option& self, std::string_view text) {
        const auto found = std::ranges::find(words, text);
        if (found == words.end()) self.refuse(text, "one of " + listed(words));
        set(found - words.begin());
    };
    option.show_ = [words = std::move(words), get = std::move(get)] {
        return get() < 0 ? "" : words[get()];
    };
    return option;
}

OptionList::Words OptionList::entries() const {
    Words all;
    for (const Option& option : options_) {
        all.push_back(fmt::format("{} = {}", option.key(), option.value()));
        if (option.dataset() != nullptr && !option.dataset()->values.empty())
            all.back() +=
                fmt::format(" ({:x})", hash_bytes(option.dataset()->values.view().bytes()));
    }
    return all;
}

const Option* OptionList::find(std::string_view key) const {
    const auto found = std::ranges::find(options_, key, &Option::key);
    return found == options_.end() ? nullptr : &*found;
}

void OptionList::set(std::string_view key, std::string_view text) const {
    if (const Option* option = find(key)) return option->set(text);
    Words keys;
    for (const Option& option : options_) keys.push_back(option.key());
    throw input_error(fmt::format("there is no option --{}.{} The options are {}", key,
                                  suggested_option(key, keys, "--"), listed(keys, 60)));
}

std::optional<DatasetName> parse_dataset_name(std::string_view text) {
    const std::size_t colon = text.rfind(":/");
    if (colon == std::string_view::npos || colon == 0) return std::nullopt;
    return DatasetName{std::string(text.substr(0, colon)), std::string(text.substr(colon + 1))};
}

}  // namespace shoal
