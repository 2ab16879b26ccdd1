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
/// beside the checkpoint. A block has fixed pages of its own there, so any rank finds it and no two
/// write to one page. It has a checksum, so one that a kill has torn is simply computed again. A
/// pass of one piece writes nothing.
class ResumablePass {
public:
    /// `name` must be unique among the job's passes. If `checkpoints` is null, this does nothing.
    ResumablePass(Checkpoints* checkpoints, const Table& table, std::string name)
        : checkpoints_(checkpoints), table_(table), name_(std::move(name)) {}

    /// Wraps `map` so that it computes no block twice, in this run or a later one. The result may
    /// throw as `Loop::step` does, and must not outlive this object. A map without `is_slow` is
    /// returned unchanged.
    RowMap around(RowMap map);

    /// Collective. Stores the finished blocks, if there are any, and then may save or stop.
    void step();

private:
    bool recall(const Block& block, Index bytes);
    Bytes take_recalled(Index block);
    std::string path() const { return checkpoints_->folder() + '/' + name_ + ".pages"; }
    Index place_of(Index block) const;
    Index stored_block_bytes() const;

    Checkpoints* checkpoints_;
    const Table& table_;
    std::string name_;
    Index row_bytes_ = 0;
    std::optional<Error> stop_;

    std::mutex mutex_;
    std::map<Index, Bytes> recalled_;  // outputs computed earlier, held between a piece's sweeps
    std::map<Index, Bytes> finished_;  // new outputs, held until `step` writes them
};

}  // namespace shoal
