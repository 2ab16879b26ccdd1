#include "workflow/commands/fitting_command.hpp"

namespace shoal::workflow {

CommandEntry fit_command() {
    return {
        {.name = "fit",
         .operands = "METHOD DATA... -o RESULT",
         .purpose = "Fits a method, and prints a summary",
         .examples =
             "mpirun -n 8 shoal fit kmeans data.h5 --k 10 -o clusters.h5\n"
             "shoal fit linear cars.csv --target mpg --step impute --step poly:degree=2 -o line.h5",
         .takes_method = true},
        make_with_method<FittingCommand>};
}

}  // namespace shoal::workflow
