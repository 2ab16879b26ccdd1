#pragma once

#include <memory>

#include "shoal/core/options.hpp"
#include "shoal/table/row_map.hpp"

namespace shoal {

/// How to find a table in files, whatever it is then used for.
struct FormatOptions {
    enum class DateOrder : std::uint8_t { dmy, mdy, ymd };

    std::string dataset;
    bool transpose = false;
    bool no_transpose = false;
    std::vector<std::string> na;
    std::string delimiter;
    std::string decimal;
    bool header = false;
    bool no_header = false;
    std::optional<Index> skip;
    std::string encoding;
    /// For a plan: reads only a bounded sample, so that the row count of a text table, levels and
    /// dropped rows are estimates. The table's blocks cannot then be read.
    bool only_sample = false;
    std::optional<DateOrder> date_order;

    /// A rank's memory, in bytes. A reader that has the choice takes a quarter of it at most.
    Index memory = Index{4} << 30;

    std::vector<std::string> slice;  ///< "AXIS=FROM:TO" for each axis of a grid to cut

    void describe(OptionList& options);
};

/// Which of a table's columns and rows to use, and as what. An entry of a list may be "a,b".
struct DataOptions {
    enum class Task : std::uint8_t { classification, regression };
    enum class Missing : std::uint8_t { error, drop, drop_columns };

    FormatOptions format;
    std::string target;
    std::optional<Task> task;
    std::string weights;
    std::vector<std::string> columns;
    std::vector<std::string> drop;
    std::vector<std::string> categorical;
    Missing missing = Missing::error;
    std::vector<std::string> where;
    std::string within;
    std::vector<std::string> carry;
    std::optional<Precision> precision;
    std::vector<std::string> derive;  ///< "NAME=EXPRESSION" for each further column
    std::string join;                 ///< A second table, whose columns are added by the key `on`
    std::string on;

    /// Adds every option but those of `format`.
    void describe(OptionList& options);
};

/// A column to read as one of the schema's keys.
struct KeyUse {
    std::string option;  ///< For messages
    std::string name;
    Option::ColumnUse use;
};

/// The columns that these options name, each once, with those that a model needs first.
std::vector<KeyUse> keys_named_by(const OptionList& options);

class Source;

/// What the table is for.
struct DataUse {
    std::string_view user;  ///< For messages: a method or a command
    bool takes_missing = false;
    bool takes_categories = false;
    bool needs_target = false;

    /// For new rows: the columns and levels to match. The target is then optional, and may have
    /// gaps.
    const Schema* model = nullptr;

    std::vector<KeyUse> keys;  ///< Ignored with a `model`, whose keys are read instead
    /// Whether a category with too many levels is left out with a warning, and not refused.
    bool skips_identifiers = false;
    Partition::Blocks blocks = Partition::Blocks::usual;

    /// Whether a wide table that is stored as sparse rows, and is mostly zeros, may stay so.
    bool takes_sparse = false;

    /// With a model: whether a level that it does not know is an error, and not a missing value.
    bool refuses_new_levels = false;

    /// If set, the table is read from this source and not from files.
    std::shared_ptr<const Source> source;

    /// Whether rows of weight 0 are ignored in finding the levels, the classes and the columns to
    /// keep. Such a row is left out if the method could not predict it.
    bool ignores_weightless = false;

    /// For messages, if some other option than --categorical has named the categories.
    std::string_view categorical_option = "--categorical";

    bool reads_all_columns = false;  ///< Of `Input::source`, and not only those with a role

    /// For a note: what would make `takes_sparse` true, if anything would.
    std::string_view sparse_advice;
};

/// Files, opened as one table. Its blocks are read when they are asked for, and so are checked
/// then.
struct Input {
    std::unique_ptr<Table> table;
    std::vector<std::string> notes;
    std::vector<std::string> warnings;

    std::shared_ptr<const Source> source;
    std::vector<Index> carried;  ///< The fields for `carried_columns`

    std::vector<Index> fields_in_use;

    Index level_bytes = 0;

    std::string target;  ///< What --target names, even if the method does not read it

    /// What the reader's caches, and the descriptions of the columns, take on a rank.
    Index cache_bytes() const;
};

/// Collective. Expands paths, folders and glob patterns into files, each expansion in natural
/// order. On the root, `warnings` gets an entry for each folder in which files were skipped.
std::vector<std::string> find_files(const Communicator& communicator,
                                    const std::vector<std::string>& words,
                                    std::vector<std::string>* warnings = nullptr);

/// Collective. Makes a pass over the columns that need one: for levels, filters and dropped rows.
Input open_input(Team& team, const std::vector<std::string>& files, DataOptions options,
                 const DataUse& use);

/// Collective. A map that copies the row labels, as `id`, and the carried columns, for all rows. A
/// name that `outputs` already uses gets the prefix "input_". With `may_vary`, text
/// that padding would inflate is varying, and the map then serves only for a `ResultSink`.
RowMap carried_columns(const Input& input, const std::vector<RowOutput>& outputs,
                       bool may_vary = false);

/// Collective. Reads a small numeric dataset whole, on every rank. A vector is one column, and
/// further axes are flattened into the columns. `shape`, if given, gets the original shape.
Matrix read_matrix(Team& team, const DatasetName& name, Shape* shape = nullptr);

}  // namespace shoal
