#include "shoal/workflow/call.hpp"

namespace shoal {

void CommonOptions::describe(OptionList& options) {
    options.text("output", output, "The file to write").called("FILE");
    options.text("report", report, "Also draw the result as a page of plots").called("PAGE.html");
    options.flag("force", force, "Replace the output if it exists. An input is never replaced");
    options.integer("seed", seed, "The key of all random numbers");
    options
        .integer("threads", threads,
                 "For each rank. Default: its share of the cores that it may run on")
        .at_least(1)
        .at_most(1024);
    options.flag("json", json, "Print one JSON object, with the scalar metrics under \"metrics\"");
    options.flag("quiet", quiet, "Log nothing but warnings");
    options.flag("no-rows", no_rows, "Leave /rows and /sample out of the result");
    options
        .list("outputs", outputs,
              "In fit, cv and predict: only these of the method's outputs go to /rows, such as "
              "cluster")
        .called("A,B");
    options.size("memory", memory,
                 "Most memory for each rank beyond its start-up size, such as 512M or 8G. Default: "
                 "what SLURM, the cgroup or the machine allows");
    options.duration("time-limit", time_limit,
                     "Stop with a checkpoint before this time, such as 90s, 10m or 1:30:00. "
                     "Default: the end of the SLURM job");
    options
        .text("checkpoint", checkpoint, "Where to keep the checkpoint. Default: beside the output")
        .called("FILE");
    options.duration("checkpoint-every", checkpoint_every, "The time between checkpoints");
    options.flag("dry-run", dry_run,
                 "Check options and files, print the memory needed, write nothing");
}

}  // namespace shoal
