#pragma once

#include <map>

#include "core/files.hpp"
#include "shoal/parallel/communicator.hpp"

namespace shoal {

/// No two ranks may write to one page of a file. NFS and its like cache whole pages on each node,
/// and the last to send its page may blank out what another wrote there. This size is a multiple
/// of the page of any machine.
constexpr Index shared_page_bytes = Index{1} << 16;

/// A file that all ranks write at places of their own, safely on any shared file system and with no
/// locks. A rank writes the pages that it fills whole. What it has for other pages goes to each
/// page's owner.
class SharedFile {
public:
    enum class Owners : std::uint8_t {
        all,  ///< The ranks take the pages in turn
        root  ///< For a file that the root meanwhile also writes in another way
    };

    /// Collective. Whatever has written the file before must have closed it.
    SharedFile(Communicator ranks, const std::string& path, Owners owners = Owners::all);

    /// Local, and may throw an `Error`. It holds back up to two pages, unless the write continues
    /// an earlier one.
    void write(Index offset, std::span<const std::byte> bytes);

    // These two are collective, and return this rank's failure for the caller to agree on.

    /// Hands over what is held back, if that has become much.
    [[nodiscard]] std::optional<Error> relieve();

    /// Hands over the rest, and puts all on the disk.
    [[nodiscard]] std::optional<Error> finish();

private:
    std::optional<Error> hand_over();

    Communicator ranks_;
    Owners owners_;
    std::optional<File> file_;
    std::map<Index, Bytes> held_;  // parts of one page each, by the offset of their end
    Index held_bytes_ = 0;
    bool has_written_ = false;
};

}  // namespace shoal
