#pragma once

#include <deque>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "shoal/core/array.hpp"
#include "shoal/core/matrix.hpp"

namespace shoal {

/// One of a few words, or numbers from a file, named as `FILE:/dataset`.
struct WordOrDataset {
    std::string text;
    Matrix values;  ///< Empty for a word. The program fills it; a library user may too.
    Shape shape;    ///< Of the dataset, if it is known. `values` has its first axis as rows.
};

/// One option, bound to the variable that it sets.
class Option {
public:
    enum class Arity : std::uint8_t { flag, one, many };
    /// What its value is, for an interface in a language that has types.
    enum class Kind : std::uint8_t {
        flag,
        integer,
        real,
        size,      ///< A count of bytes, or a text such as 8G
        duration,  ///< Seconds, or a text such as 10m
        choice,    ///< One of its `words`
        text,
        column,  ///< The name of one
        dataset  ///< One of its `words`, or numbers
    };
    /// What the option does with a column that it names. Blocks then carry that column as a key.
    enum class ColumnUse : std::uint8_t {
        none,
        reads,  ///< The column may also be a feature
        takes,  ///< The column is not a feature, unless the user selects it as one
        folds   ///< Like `takes`, and rows to predict need not have the column
    };

    const std::string& key() const { return key_; }
    const std::string& help() const { return help_; }
    const std::string& placeholder() const { return placeholder_; }
    Arity arity() const { return arity_; }
    Kind kind() const { return kind_; }
    /// The words that it takes, besides any other values of its kind.
    const std::vector<std::string>& words() const { return words_; }
    WordOrDataset* dataset() const { return dataset_; }

    ColumnUse column_use() const { return column_use_; }
    /// Whether `value` is an end of the option's allowed range.
    bool is_at_limit(double value) const { return value == lowest_ || value == highest_; }

    /// The present value as text. Empty if the option is off or unset.
    std::string value() const { return show_(); }

    /// Parses and checks the text, or throws an `Error` that says what is allowed.
    void set(std::string_view text) const { parse_(*this, text); }

    /// For an option of the kind `dataset`: numbers that lie in no file.
    void set_numbers(const Array& numbers) const;

    Option& at_least(double lowest);
    Option& above(double bound);
    Option& at_most(double highest);

    /// For an option like the rank count, which a resumed job may change.
    Option& changes_no_result() {
        changes_result_ = false;
        return *this;
    }
    bool changes_result() const { return changes_result_; }

    enum class Task : std::uint8_t { any, regression };

    /// Records the first release's default, so that a checkpoint of that release resumes with it.
    Option& formerly(std::string value, Task task = Task::any);
    /// The value given to `formerly`. Nothing if there is none for this task, or if the option has
    /// been set to something other than its present default.
    std::optional<std::string> former_default(bool is_regression) const;

    Option& called(std::string placeholder);

    /// Marks the value as the path of an input file, which no output may overwrite.
    Option& names_a_file() {
        is_file_ = true;
        return *this;
    }
    bool is_file() const { return is_file_; }
    /// For a text that names a column, which blocks do not carry as a key.
    Option& names_a_column() {
        kind_ = Kind::column;
        return *this;
    }
    /// Lets a number option take a word instead, which sets `given`.
    Option& or_word(const std::string& word, bool& given);

private:
    friend class OptionList;

    [[noreturn]] void refuse(std::string_view text, std::string_view expected) const;
    void check_range(std::string_view text, std::optional<double> number,
                     std::string_view kind) const;

    std::string key_;
    std::string help_;
    std::string placeholder_;
    Arity arity_ = Arity::one;
    Kind kind_ = Kind::text;
    std::vector<std::string> words_;
    std::string default_;
    std::optional<std::string> former_default_;
    Task former_task_ = Task::any;
    double lowest_ = -std::numeric_limits<double>::infinity();
    double highest_ = std::numeric_limits<double>::infinity();
    bool lowest_allowed_ = true;
    bool changes_result_ = true;
    bool is_file_ = false;
    ColumnUse column_use_ = ColumnUse::none;
    WordOrDataset* dataset_ = nullptr;
    std::function<void(const Option&, std::string_view)> parse_;
    std::function<std::string()> show_;
};

/// The one description of a set of options. Flags, job-file keys, help, the tables in the manual
/// and a checkpoint's fingerprint all come from it. A variable's first value is its default.
class OptionList {
public:
    using Words = std::vector<std::string>;

    Option& flag(std::string key, bool& value, std::string help);
    Option& integer(std::string key, Index& value, std::string help);
    Option& integer(std::string key, std::optional<Index>& value, std::string help);
    Option& real(std::string key, double& value, std::string help);
    Option& real(std::string key, std::optional<double>& value, std::string help);
    Option& size(std::string key, std::optional<Index>& bytes, std::string help);
    Option& duration(std::string key, std::optional<double>& seconds, std::string help);
    Option& text(std::string key, std::string& value, std::string help);

    Option& column(std::string key, std::string& name, Option::ColumnUse use, std::string help);
    /// For a value of any other kind. `set` throws an `Error` for a bad text.
    Option& parsed(std::string key, std::function<void(std::string_view)> set,
                   std::function<std::string()> get, std::string help);

    /// A repeatable option.
    Option& list(std::string key, Words& values, std::string help);
    Option& word_or_dataset(std::string key, WordOrDataset& value, Words words, std::string help);

    /// `words[i]` stands for the enumerator with the value i. `Enum` may be a `std::optional`.
    template <class Enum>
    Option& choice(std::string key, Enum& value, Words words, std::string help) {
        return choice(
            std::move(key), std::move(words), std::move(help),
            [&value](Index i) { assign(value, i); }, [&value] { return position(value); });
    }

    /// Adds another list's option under this key. It stays bound to its variable.
    void include(const Option& option, std::string key);

    const std::deque<Option>& all() const { return options_; }
    const Option* find(std::string_view key) const;

    /// Each option as "key = value", with a hash of any numbers that it holds.
    Words entries() const;

    /// Throws an `Error` for an unknown key or a bad value.
    void set(std::string_view key, std::string_view text) const;

private:
    template <class Enum>
    static void assign(Enum& value, Index i) {
        value = static_cast<Enum>(i);
    }
    template <class Enum>
    static void assign(std::optional<Enum>& value, Index i) {
        value = static_cast<Enum>(i);
    }
    template <class Enum>
    static Index position(const Enum& value) {
        return static_cast<Index>(value);
    }
    template <class Enum>
    static Index position(const std::optional<Enum>& value) {
        return value ? static_cast<Index>(*value) : -1;
    }

    Option& add(std::string key, Option::Kind kind, std::string placeholder, std::string help);
    Option& choice(std::string key, Words words, std::string help, std::function<void(Index)> set,
                   std::function<Index()> get);
    template <class Number, class Variable>
    Option& number(std::string key, Variable& value, std::string help);

    std::deque<Option> options_;
};

/// The two halves of `FILE:/dataset`.
struct DatasetName {
    std::string file;
    std::string dataset;
};
std::optional<DatasetName> parse_dataset_name(std::string_view text);

}  // namespace shoal
