#include "shoal/methods/learners.hpp"
#include "workflow/command.hpp"
#include "workflow/commands/drawn_rows.hpp"
#include "workflow/commands/network_file.hpp"

namespace shoal::workflow {
namespace {

class Sample final : public Command {
public:
    Sample() {
        list_.integer("rows", rows_, "Number of rows").at_least(1).at_most(1e12);
        list_.choice("precision", precision_, {"single", "double"}, "The type of /X");
    }

    std::vector<OptionGroup> option_groups() const override { return {{OptionGroup::own, &list_}}; }

    void run(Job& job, Operands operands) override {
        job.require_output(paths_among(operands), Output::hdf5_or_csv);
        job.begin_phase("read");
        const std::string source = name_of(operands.front());
        const Random random = Random(job.options().seed).stream("sample");
        const std::unique_ptr<Model> model =
            is_bif_name(source) ? nullptr
                                : load_model(job.read_result(operands.front()).model, source);
        if (!model || model->method() == BayesNet::traits().name) {
            const BayesNet::Model network{read_network(job.world(), operands.front())};
            return write_drawn_rows(job, rows_, network.network.size(), precision_,
                                    BayesNet::sampler(network, precision_, random), "/X");
        }
        RowMap map = model->sampler(precision_, random);
        map.outputs.front().columns = model->schema().names();
        write_drawn_rows(job, rows_, model->schema().width(), precision_, map);
    }

private:
    Index rows_ = 10'000;
    Precision precision_ = Precision::float64;
    OptionList list_;
};

}  // namespace

CommandEntry sample_command() {
    return {{.name = "sample",
             .operands = "RESULT -o OUT",
             .purpose = "Draws rows from a mixture, a density or a Bayesian network, as /X",
             .examples = "mpirun -n 8 shoal sample mixture.h5 --rows 1000000 -o drawn.h5",
             .most_operands = 1},
            make_plain<Sample>};
}

}  // namespace shoal::workflow
