#include <fmt/format.h>

#include "shoal/core/text.hpp"
#include "table/rows/synthetic.hpp"
#include "workflow/command.hpp"
#include "workflow/commands/drawn_rows.hpp"

namespace shoal::workflow {
namespace {

Synthetic::Kind parse_kind(const std::string& word) {
    const Words kinds{"blobs", "classes", "regression"};
    const auto found = std::ranges::find(kinds, word);
    if (found == kinds.end()) {
        throw input_error(
            fmt::format("there is no kind of data '{}'. The kinds are {}", word, listed(kinds)));
    }
    return static_cast<Synthetic::Kind>(found - kinds.begin());
}

class Generate final : public Command {
public:
    Generate() {
        list_.integer("rows", rows_, "Number of rows").at_least(1).at_most(1e12);
        list_.integer("features", recipe_.features, "Number of columns").at_least(1).at_most(1e6);
        list_.integer("k", k_, "Number of blobs or classes. Default: 8 blobs, 2 classes")
            .at_least(1)
            .at_most(1e6);
        list_.real("spread", recipe_.spread, "Standard deviation of the blobs' centres")
            .at_least(0);
        list_.real("noise", recipe_.noise, "Standard deviation within a blob, or of the noise in y")
            .at_least(0);
        list_.choice("precision", recipe_.precision, {"single", "double"}, "The type of /X");
    }

    std::vector<OptionGroup> option_groups() const override { return {{OptionGroup::own, &list_}}; }

    void run(Job& job, Operands operands) override {
        recipe_.kind = parse_kind(word_of(operands.front()));
        recipe_.k = k_.value_or(recipe_.kind == Synthetic::Kind::blobs ? 8 : 2);
        job.require_output({}, Output::hdf5_or_csv);
        write_drawn_rows(job, rows_, recipe_.features, recipe_.precision,
                         synthetic_rows(recipe_, Random(job.options().seed)));
    }

private:
    Index rows_ = 10'000;
    std::optional<Index> k_;
    Synthetic recipe_;
    OptionList list_;
};

}  // namespace

CommandEntry generate_command() {
    return {
        {.name = "generate",
         .operands = "blobs|classes|regression -o OUT",
         .purpose = "Writes synthetic data of any size, as /X and /y",
         .examples = "mpirun -n 8 shoal generate blobs --rows 100000000 --features 32 -o data.h5",
         .most_operands = 1},
        make_plain<Generate>};
}

}  // namespace shoal::workflow
