#pragma once

#include <unordered_map>

#include "io/input/row_reader.hpp"

namespace shoal {

/// A table that is read from its files a block at a time. It codes the categories, leaves out
/// filtered rows, and throws on a value that `Rules` does not allow.
class FileTable final : public Table {
public:
    struct Rules {
        bool keeps_missing = false;
        bool drops_incomplete = false;
        /// Training drops rows with no target. Otherwise a new class gets the code past the last.
        bool is_training = true;
        Partition::Blocks blocks = Partition::Blocks::usual;
        bool refuses_new_levels = false;
        bool drops_bad_weightless = false;  ///< Rows of weight 0 that would otherwise be refused
    };

    /// `kept_rows` is the number of rows that remain after filtering and dropping.
    FileTable(Team& team, const Schema& schema, RowReader reader, Rules rules, Index kept_rows);

    Block read(Index number, const BlockSpace& space) const override;

private:
    using Codes = std::unordered_map<std::string, double>;

    Block read_and_check(Index number, const BlockSpace& space) const;
    static Vector codes_of(const MarkedCells& column, const RawRows& raw, const Codes& codes,
                           double unknown);
    void interleave(const RawRows& raw, void* features) const;
    void refuse_new_levels(const RawRows& raw, Index first_row) const;
    Vector key_codes(const RawRows& raw) const;
    bool admits(const Block& block, Index i, bool is_finite) const;
    [[noreturn]] void refuse(Index row, const std::string& fault) const;

    RowReader reader_;
    Rules rules_;
    std::vector<Codes> category_codes_;
    std::vector<Codes> key_codes_;
    Codes class_codes_;
};

}  // namespace shoal
