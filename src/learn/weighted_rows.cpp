#include "shoal/learn/weighted_rows.hpp"

#include "learn/scores.hpp"
#include "table/views.hpp"

namespace shoal {
namespace {

std::unique_ptr<Table> rows_by_weight(const Table& table, bool with_weight, Index rows) {
    const auto draws = [with_weight](const Block& block, std::uint8_t* drawn) {
        for (Index i = 0; i < block.rows(); ++i)
            drawn[i] = (block.weight(i) > 0) == with_weight ? 1 : 0;
    };
    return std::make_unique<SubsetTable>(table, draws, rows, false);
}

}  // namespace

Index count_weighted_rows(const Table& table) {
    if (!table.schema().weighted || !table.schema().may_have_zero_weights) return table.rows();
    const auto count = [](const Block& block, std::span<Index> rows) {
        rows[0] += block.rows() - std::ranges::count(block.weights, 0.0);
    };
    return count_over(table, 1, count).front();
}

WeightedRows::WeightedRows(const Table& table) : table_(table) {
    const Index rows = count_weighted_rows(table);
    if (rows == table.rows()) return;
    if (rows == 0) throw input_error("no row has a weight above zero");
    weighted_ = rows_by_weight(table, true, rows);
    others_ = rows_by_weight(table, false, table.rows() - rows);
}

RowMap WeightedRows::on_all_rows(RowMap own, const RowMap& predictor) const {
    const Index width = element_count(own.outputs.front().shape);
    const Range mine = table_.partition().my_blocks();
    const auto predicted = std::make_shared<std::vector<Vector>>(mine.size());
    for_each_prediction(*others_, predictor, [&](const Block& block, const double* raw) {
        (*predicted)[block.number - mine.begin].assign(raw, raw + block.rows() * width);
    });

    own.apply = [=, apply = std::move(own.apply)](const Block& block, const RowOutputs& out) {
        const Vector& others = (*predicted)[block.number - mine.begin];
        const Index weightless = std::ranges::count(block.weights, 0.0);
        if (weightless * width != std::ssize(others))
            throw input_error("the data changed while it was read");
        const Index count = block.rows() - weightless;
        const Scratch<double> fitted(count * width + 1);
        void* const array = fitted.data();
        apply({block.number, block.first_row, {nullptr, Precision::float64, count, 0}},
              RowOutputs({&array, 1}));
        const double* next_fitted = fitted.data();
        const double* next_other = others.data();
        for (Index i = 0; i < block.rows(); ++i) {
            const double*& next = block.weight(i) > 0 ? next_fitted : next_other;
            std::copy_n(next, width, out.get<double>(0) + i * width);
            next += width;
        }
    };
    return own;
}

}  // namespace shoal
