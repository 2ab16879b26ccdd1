#pragma once

#include <list>
#include <map>

#include "io/source/source.hpp"
#include "run/output_claim.hpp"
#include "shoal/workflow/call.hpp"

namespace shoal::workflow {

/// Makes sure that a job has its outputs to itself, and that its inputs stay as they were.
class JobFiles {
public:
    JobFiles(Communicator ranks, const CommonOptions& options)
        : ranks_(std::move(ranks)), options_(options) {}

    /// Empty for a result in memory, unless the options name one.
    std::string checkpoint_path() const;

    /// Collective. Refuses outputs that cannot be written or would replace something, and claims
    /// them unless it is a dry run.
    void claim_outputs(const std::vector<std::string>& inputs, Log& log);

    /// Notes the state of inputs that are about to be read.
    void watch(const std::vector<std::string>& inputs);

    /// Collective. The same for what opening a table has shown: further files, which no output may
    /// replace, and those that may grow.
    void watch(const SourceLayout& layout);

    /// Collective. For a job that has read all that it needs: its inputs may change from now on.
    void end_watch();

    /// Local, before a checkpoint is written. Throws an `Error` if an input has changed, or if the
    /// claim is lost.
    void verify_state() const;

    /// Collective, before the output gets its name. The same, and that no such file has appeared.
    void verify_output() const;

private:
    void verify_inputs() const;

    Communicator ranks_;
    const CommonOptions& options_;

    // Only the root has these. Another node may have its own copy of an input.
    std::map<std::string, FileStamp> stamps_;
    std::list<OutputClaim> claims_;
};

}  // namespace shoal::workflow
