#include "methods/trees/growing.hpp"

namespace shoal::trees {

std::vector<GrownTree> grow_replicated(const Team& team, const ReplicatedTable& table,
                                       const Rules& rules, std::span<const Bag> bags) {
    const Communicator& communicator = team.communicator();
    const Range mine = communicator.share_of(std::ssize(bags));
    std::vector<GrownTree> grown(mine.size());
    communicator.agree_on(team.for_each(mine, [&](Index tree) {
        std::vector<Sample> samples = bags[tree].samples(table.frame(), table.target(), 0);
        Node root = root_node(rules, samples.data(), std::ssize(samples), bags[tree].root_key());
        add_up(table.frame(), rules, samples.data(), root);
        const Draft draft =
            grow_subtree(table.frame(), rules, samples.data(), std::move(root), false);
        grown[tree - mine.begin] = draft.finish(rules);
    }));
    return communicator.gather_lists(std::move(grown));
}

}  // namespace shoal::trees
