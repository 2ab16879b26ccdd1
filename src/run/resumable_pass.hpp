#pragma once

#include <map>
#include <mutex>

#include "run/checkpoints.hpp"
#include "shoal/table/row_map.hpp"

namespace shoal {

/// Lets one pass of a collective map stop and resume. Such a map compares each row with all the
/// rows of its model, which may take far longer than the fit did.
///
/// Between two pieces of rows, the ranks put the outputs of their finished blocks into one file
/// beside the checkpoint. A block has a fixed place there and a checksum, so any rank finds it, and
/// one that a kill has torn is simply computed again. A pass of one piece writes nothing.
class ResumablePass {
public:
    /// `name` tells it from the job's other passes. With no checkpoints it changes nothing.
    ResumablePass(Checkpoints* checkpoints, const Table& table, std::string name)
        : checkpoints_(checkpoints), table_(table), name_(std::move(name)) {}

    /// The same map, which computes no block twice, in this run or a later one, and may throw as
    /// `Loop::step` does. This must outlive it. A map that is not slow comes back as it is.
    RowMap around(RowMap map);

    /// Collective. Stores the finished blocks, if there are any, and then may save or stop.
    void step();

private:
    bool recall(const Block& block, Index bytes);
    Bytes take_recalled(Index block);
    std::string path() const { return checkpoints_->folder() + '/' + name_; }
    Index place_of(Index block) const;

    Checkpoints* checkpoints_;
    const Table& table_;
    std::string name_;
    Index row_bytes_ = 0;
    std::optional<Error> stop_;

    std::mutex mutex_;
    std::map<Index, Bytes> recalled_;  // by block, from the first sweep to the last
    std::map<Index, Bytes> finished_;  // until the next step
};

}  // namespace shoal
