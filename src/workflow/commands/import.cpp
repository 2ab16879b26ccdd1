#include "io/input/selection.hpp"
#include "io/output/imported_table.hpp"
#include "io/source/open_source.hpp"
#include "workflow/commands/data_command.hpp"

namespace shoal::workflow {
namespace {

class Import final : public CopyCommand {
public:
    Import() {
        own_list_
            .list("categorical", categorical_,
                  "Columns to keep as text, although their cells are mostly numbers, or dates")
            .called("A,B");
    }

    std::vector<OptionGroup> option_groups() const override {
        return {{OptionGroup::own, &own_list_}, CopyCommand::option_groups().front()};
    }

    void run(Job& job, Operands operands) override {
        job.begin_phase("read");
        const TableOperand table = job.table_of(operands);
        job.require_output(table.files());
        const std::unique_ptr<Source> source = table.open(
            job.team(), format(job), {.wanted = table.columns_beside(), .verbatim = categorical_});
        // A stray word must not pass into a file whose columns are then taken on trust.
        select_fields(source->layout(), {.categorical = categorical_}, {.takes_categories = true});
        copy(job, *source, [&](const Table& rows) {
            ResultSink& writer = job.begin_result();
            write_imported_table(writer, rows, *source, format(job).na);
            job.commit(ResultKind::table);
            Words names;
            for (const Field& field : source->layout().fields) names.push_back(field.name);
            return names;
        });
    }

private:
    Words categorical_;
    OptionList own_list_;
};

}  // namespace

CommandEntry import_command() {
    return {{.name = "import",
             .operands = "FILE... -o OUT",
             .purpose = "Turns tables into one HDF5 table, which is much faster to read than text",
             .examples = "mpirun -n 8 shoal import 'survey-*.csv' --na -9999 -o survey.h5"},
            make_plain<Import>};
}

}  // namespace shoal::workflow
