#include "methods/bayesnet/bif.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numeric>
#include <set>

#include "methods/bayesnet/bif_tokens.hpp"
#include "shoal/core/text.hpp"

namespace shoal::bayesnet {
namespace {

constexpr Index most_table_entries = Index{1} << 24;
/// How far a row of probabilities may sum from 1: files round them to three or four digits.
constexpr double sum_tolerance = 2e-3;

/// If there are more words than `wanted`, some values contain spaces, so the words are regrouped
/// with only commas as separators.
std::vector<Token> as_values(const std::vector<Token>& words, Index wanted) {
    if (std::ssize(words) <= wanted) return words;
    std::vector<Token> values;
    for (const Token& word : words) {
        if (values.empty() || word.follows_comma) {
            values.push_back(word);
        } else {
            values.back().text += ' ' + word.text;
        }
    }
    // A value that contains a quote could not be written back to BIF, so do not make one.
    return std::ranges::any_of(
               values, [](const Token& value) { return value.text.find('"') != std::string::npos; })
               ? words
               : values;
}

/// A probability block as it is written. Its variables may be declared later.
struct TableText {
    struct Entry {
        enum class Kind : std::uint8_t { row, table, fallback };

        Kind kind;
        Index line;
        std::vector<Token> setting;
        std::vector<Token> numbers;
    };

    std::vector<Token> family;  // the variable, and then its parents
    std::vector<Entry> entries;
};

class BifParser {
public:
    BifParser(std::string_view text, const std::string& file) : tokens_(text, file) {}

    BeliefNetwork parse() {
        std::vector<TableText> tables;
        while (!tokens_.at_end()) {
            if (tokens_.accept("network")) {
                tokens_.words_until("{");
                while (tokens_.skip_property()) continue;
                tokens_.expect("}");
            } else if (tokens_.accept("variable")) {
                read_variable();
            } else if (tokens_.accept("probability")) {
                tables.push_back(read_table());
            } else {
                tokens_.refuse("'network', 'variable' or 'probability'");
            }
        }
        if (network_.size() == 0) tokens_.refuse("a variable");
        for (const TableText& table : tables) fill_table(table);
        for (Index v = 0; v < network_.size(); ++v) {
            if (network_.variables[v].table.empty())
                throw tokens_.error(lines_[v],
                                    network_.variables[v].name + " has no probability table");
        }
        refuse_cycles();
        return std::move(network_);
    }

private:
    void read_variable() {
        const Token name = tokens_.word("the name of a variable");
        if (!numbers_.try_emplace(name.text, network_.size()).second)
            throw tokens_.error(name.line, name.text + " is declared twice");
        BeliefNetwork::Variable& variable =
            network_.variables.emplace_back(BeliefNetwork::Variable{name.text});
        lines_.push_back(name.line);
        std::map<std::string, Index>& codes = codes_.emplace_back();
        tokens_.expect("{");
        while (tokens_.skip_property()) continue;
        for (const char* text : {"type", "discrete", "["}) tokens_.expect(text);
        const Token count = tokens_.word("the number of values");
        for (const char* text : {"]", "{"}) tokens_.expect(text);
        for (const Token& value :
             as_values(tokens_.words_until("}"), parse_integer(count.text).value_or(0))) {
            if (!codes.try_emplace(value.text, std::ssize(codes)).second)
                throw tokens_.error(
                    value.line, fmt::format("{} has the value {} twice", name.text, value.text));
            variable.values.push_back(value.text);
        }
        if (variable.values.empty() || parse_integer(count.text) != std::ssize(variable.values))
            throw tokens_.error(count.line,
                                fmt::format("{} should have {} values, but lists {}", name.text,
                                            count.text, variable.values.size()));
        tokens_.accept(";");
        while (tokens_.skip_property()) continue;
        tokens_.expect("}");
    }

    TableText read_table() {
        using Kind = TableText::Entry::Kind;
        tokens_.expect("(");
        TableText table{{tokens_.word("the name of a variable")}};
        tokens_.accept("|");
        std::ranges::move(tokens_.words_until(")"), std::back_inserter(table.family));
        tokens_.expect("{");
        while (!tokens_.accept("}")) {
            if (tokens_.skip_property()) continue;
            TableText::Entry entry{Kind::row, tokens_.peek().line};
            if (tokens_.accept("(")) {
                entry.setting = as_values(tokens_.words_until(")"), std::ssize(table.family) - 1);
            } else if (tokens_.accept("default")) {
                entry.kind = Kind::fallback;
            } else if (tokens_.accept("table")) {
                entry.kind = Kind::table;
            } else {
                tokens_.refuse("'table', 'default', a row such as (yes, no), or '}'");
            }
            entry.numbers = tokens_.words_until(";");
            table.entries.push_back(std::move(entry));
        }
        return table;
    }

    Index number_of(const Token& name) const {
        const auto found = numbers_.find(name.text);
        if (found == numbers_.end())
            throw tokens_.error(name.line, fmt::format("there is no variable {}", name.text));
        return found->second;
    }

    Index row_of(const BeliefNetwork::Variable& variable, const TableText::Entry& entry) const {
        if (entry.setting.size() != variable.parents.size())
            throw tokens_.error(
                entry.line, fmt::format("this row has {}, but {} has {}",
                                        counted(std::ssize(entry.setting), "value"), variable.name,
                                        counted(std::ssize(variable.parents), "parent")));
        Index row = 0;
        for (std::size_t i = 0; i < entry.setting.size(); ++i) {
            const Index parent = variable.parents[i];
            const auto found = codes_[parent].find(entry.setting[i].text);
            if (found == codes_[parent].end())
                throw tokens_.error(
                    entry.line, fmt::format("{} has no value '{}'. Its values are {}",
                                            network_.variables[parent].name, entry.setting[i].text,
                                            listed(network_.variables[parent].values)));
            row = row * network_.values_of(parent) + found->second;
        }
        return row;
    }

    /// The probabilities for `row`, of the `rows` rows that the entry holds. In a `table` entry,
    /// the variable's own value varies slowest.
    Vector shares_of(const BeliefNetwork::Variable& variable, const TableText::Entry& entry,
                     Index row, Index rows) const {
        const Index values = std::ssize(variable.values);
        if (std::ssize(entry.numbers) != rows * values)
            throw tokens_.error(
                entry.line, fmt::format("{} needs {} here, but has {}", variable.name,
                                        counted(rows * values, "number"), entry.numbers.size()));
        Vector shares(values);
        for (Index value = 0; value < values; ++value) {
            const Token& number = entry.numbers[value * rows + row];
            shares[value] = parse_real(number.text).value_or(-1);
            if (!(shares[value] >= 0 && shares[value] <= 1 + sum_tolerance))
                throw tokens_.error(number.line,
                                    fmt::format("'{}' is no probability", number.text));
        }
        const double sum = std::accumulate(shares.begin(), shares.end(), 0.0);
        if (std::abs(sum - 1) > sum_tolerance)
            throw tokens_.error(entry.line,
                                fmt::format("the probabilities of {} sum to {:.6g}, and not to 1",
                                            variable.name, sum));
        for (double& share : shares)
            share = std::min(1.0, std::abs(sum - 1) > 1e-13 ? share / sum : share);
        return shares;
    }

    void fill_table(const TableText& text) {
        using Kind = TableText::Entry::Kind;
        const Index number = number_of(text.family[0]);
        const Index line = lines_[number] = text.family[0].line;
        BeliefNetwork::Variable& variable = network_.variables[number];
        if (!variable.table.empty())
            throw tokens_.error(line, variable.name + " has a second table");
        Index rows = 1;
        std::set<Index> parents;
        for (const Token& name : std::span(text.family).subspan(1)) {
            if (!parents.insert(variable.parents.emplace_back(number_of(name))).second)
                throw tokens_.error(line, name.text + " is a parent twice");
            rows = std::min(most_table_entries, rows * network_.values_of(variable.parents.back()));
        }
        entries_ += rows * network_.values_of(number);
        if (entries_ >= most_table_entries)
            throw tokens_.error(line, fmt::format("the tables pass the limit of {}",
                                                  counted(most_table_entries, "number")));

        variable.table = Matrix(rows, network_.values_of(number));
        std::vector<bool> is_set(rows);
        Vector fallback;
        for (const TableText::Entry& entry : text.entries) {
            if (entry.kind == Kind::fallback) {
                fallback = shares_of(variable, entry, 0, 1);
                continue;
            }
            const Index first = entry.kind == Kind::row ? row_of(variable, entry) : 0;
            const Index count = entry.kind == Kind::row ? 1 : rows;
            for (Index row = first; row < first + count; ++row) {
                if (is_set[row])
                    throw tokens_.error(entry.line,
                                        fmt::format("{} has the row {} twice", variable.name,
                                                    setting_of(network_, number, row)));
                variable.table.set_row(row, shares_of(variable, entry, row - first, count));
                is_set[row] = true;
            }
        }
        for (Index row = 0; row < rows; ++row) {
            if (is_set[row]) continue;
            if (fallback.empty())
                throw tokens_.error(line,
                                    fmt::format("the row {} of {} is missing",
                                                setting_of(network_, number, row), variable.name));
            variable.table.set_row(row, fallback);
        }
    }

    void refuse_cycles() const {
        std::vector<bool> is_ordered(network_.size());
        for (const Index v : network_.causal_order()) is_ordered[v] = true;
        Index v = std::find(is_ordered.begin(), is_ordered.end(), false) - is_ordered.begin();
        if (v == network_.size()) return;
        // Every unordered variable has an unordered parent, so following those leads into a cycle.
        const auto up = [&](Index child) {
            return *std::ranges::find_if(network_.variables[child].parents,
                                         [&](Index parent) { return !is_ordered[parent]; });
        };
        for (Index step = 0; step < network_.size(); ++step) v = up(v);
        std::vector<std::string> cycle{network_.variables[v].name};
        for (Index other = up(v); other != v; other = up(other))
            cycle.push_back(network_.variables[other].name);
        throw tokens_.error(
            lines_[v],
            fmt::format("there is a cycle, in which each has the next as a parent: {}, {}",
                        listed(cycle), cycle.front()));
    }

    Tokens tokens_;
    BeliefNetwork network_;
    std::map<std::string, Index> numbers_;
    std::vector<std::map<std::string, Index>> codes_;
    std::vector<Index> lines_;  // of each variable's table, or else its declaration
    Index entries_ = 0;
};

}  // namespace

BeliefNetwork parse_bif(std::string_view text, const std::string& file) {
    return BifParser(text, file).parse();
}

}  // namespace shoal::bayesnet
