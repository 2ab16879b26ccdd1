#include "shoal/io/input.hpp"

namespace shoal {

void FormatOptions::describe(OptionList& options) {
    options
        .text("dataset", dataset,
              "The table inside an HDF5 or FITS file. Default: /X, else the only one")
        .called("PATH");
    options.flag("transpose", transpose,
                 "The matrix has a row for each column. The default for MATLAB files");
    options.flag("no-transpose", no_transpose, "Take the matrix as it is stored");
    options
        .list("slice", slice,
              "Of a netCDF grid: only the cells whose coordinate lies between the two. Repeatable")
        .called("AXIS=FROM:TO");
    options.list("na", na, "One more value that means missing, such as -9999").called("VALUE");
    options
        .text("delimiter", delimiter,
              "Of a text table: a character, tab or space. Default: what the file shows")
        .called("C");
    options.text("decimal", decimal, "Of a text table: . or , Default: what the file shows")
        .called("C");
    options.choice("date-order", date_order, {"dmy", "mdy", "ymd"},
                   "Of a text table with dates such as 01/02/03. Default: what the file shows");
    options.flag("header", header, "The first line of a text table names the columns");
    options.flag("no-header", no_header, "The first line of a text table is a row");
    options.integer("skip", skip, "Lines to skip at the top of a text table").at_least(0);
    options.text("encoding", encoding, "Of a text table, such as latin1 or UTF-16. Default: UTF-8");
}

std::vector<KeyUse> keys_named_by(const OptionList& options) {
    std::vector<KeyUse> keys;
    for (const bool for_folds : {false, true}) {
        for (const Option& option : options.all()) {
            const Option::ColumnUse use = option.column_use();
            if (use == Option::ColumnUse::none || option.value().empty() ||
                (use == Option::ColumnUse::folds) != for_folds)
                continue;
            const auto known = std::ranges::find(keys, option.value(), &KeyUse::name);
            if (known == keys.end()) {
                keys.push_back({"--" + option.key(), option.value(), use});
            } else if (known->use == Option::ColumnUse::reads && use != Option::ColumnUse::reads) {
                known->use = Option::ColumnUse::takes;
            }
        }
    }
    return keys;
}

void DataOptions::describe(OptionList& options) {
    options
        .list("columns", columns,
              "The features: names, patterns such as mag_*, or the path of a Boolean mask. "
              "Default: all columns with no other role")
        .called("A,B");
    options.list("drop", drop, "Columns that are no features").called("A,B");
    options.list("derive", derive, "A further column, which the model keeps. Repeatable")
        .called("'NAME=EXPRESSION'");
    options
        .text("join", join, "A second table. Its columns are added to the rows with an equal key")
        .called("FILE[:/DATASET]");
    options.text("on", on, "The key column of --join, or its two names as FIRST=SECOND")
        .called("KEY");
    options
        .list("categorical", categorical,
              "Columns of numbers or dates that are categories. Text columns always are")
        .called("A,B");
    options.text("target", target, "The column or dataset to predict. Never a feature")
        .names_a_column();
    options.choice("task", task, {"classification", "regression"},
                   "Default: text, Booleans and at most 20 distinct whole numbers are classes");
    options.text("weights", weights, "A column or dataset of row weights").names_a_column();
    options.choice("missing", missing, {"error", "drop", "drop-columns"},
                   "What to do about missing values that the method cannot use");
    options
        .list("where", where,
              "Keep only the rows for which it is true, as in 'quality<1.4 and flags & 4 == 0'. "
              "Repeatable")
        .called("'EXPRESSION'");
    options
        .text("within", within,
              "Use only the rows that a clustering of the same table has in these clusters")
        .called("RESULT:A,B");
    options.list("carry", carry, "Columns or datasets to copy to /rows. Never features")
        .called("A,B");
    options.choice(
        "precision", precision, {"single", "double"},
        "How features are held. Default: single for float32, float16 and integers of 8 or 16 bits");
}

}  // namespace shoal
