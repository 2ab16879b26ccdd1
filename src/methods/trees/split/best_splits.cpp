#include "methods/trees/split/best_splits.hpp"

#include <utility>

#include "parallel/all_to_all.hpp"

namespace shoal::trees {
namespace {

/// A split in a message, followed there by the bytes of its subset. Splits are exchanged at every
/// step of a tree, where an `Archive` would cost more than sending the message.
struct Offer {
    Index node;
    Index column;
    double gain;
    double threshold;
    double score;
    Index missing_left;
    Index subset_bytes;
    Split::Sides sides;
};

void append_offer(Index node, const Split& split, Bytes& message) {
    const Offer offer{node,
                      split.column,
                      split.gain,
                      split.threshold,
                      split.score,
                      split.missing_left ? 1 : 0,
                      std::ssize(split.subset),
                      split.sides};
    for (const std::span<const std::byte> bytes :
         {std::span<const std::byte>(std::as_bytes(std::span(&offer, 1))),
          std::as_bytes(std::span(split.subset))})
        message.insert(message.end(), bytes.begin(), bytes.end());
    message.resize(round_up(std::ssize(message), 8));
}

}  // namespace

void agree_on_splits(const Communicator& ranks, std::span<Split> splits) {
    if (ranks.size() == 1) return;
    Bytes offers;
    for (Index node = 0; node < std::ssize(splits); ++node) {
        if (splits[node].found()) append_offer(node, std::exchange(splits[node], {}), offers);
    }
    offers = ranks.concatenate(offers);
    for (std::span<const std::byte> rest = offers; !rest.empty();) {
        const Offer& offer = take_values<const Offer>(rest, 1).front();
        const auto subset = take_values<const std::uint8_t>(rest, offer.subset_bytes);
        Split& best = splits[offer.node];
        if (best.found() && offer.score <= best.score) continue;
        best = {offer.column,
                offer.gain,
                offer.threshold,
                offer.score,
                offer.missing_left != 0,
                {subset.begin(), subset.end()},
                offer.sides};
    }
}

}  // namespace shoal::trees
