#pragma once

#include <map>

#include "shoal/io/input.hpp"
#include "workflow/job.hpp"

namespace shoal::workflow {

/// A job that the first release began goes on as that release would have, so that the same command
/// still resumes it.
class FirstReleaseJob {
public:
    /// Collective. Looks at the job's checkpoint, if there is one.
    explicit FirstReleaseJob(const Job& job);

    /// The columns of text that were categories then, and are dates or Booleans now.
    Words former_categories(const Input& input) const;

    /// Sets the learner's options, and keeps their entries in `identity` as the checkpoint has
    /// them.
    void adopt_defaults(const Learner& learner, const Schema& schema,
                        std::map<std::string, std::string>& identity) const;

private:
    std::optional<Record> stored_;  // nothing, for any other job
};

}  // namespace shoal::workflow
