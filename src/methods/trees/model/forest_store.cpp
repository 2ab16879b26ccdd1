#include "methods/trees/model/forest_store.hpp"

#include <limits>
#include <numeric>

#include "methods/trees/model/ensemble.hpp"
#include "parallel/spread_reading.hpp"

namespace shoal::trees {
namespace {

/// The counts that give the size of a slice, or its position among other slices.
enum Counted : std::uint8_t { of_nodes, of_splits, of_subsets, of_probabilities, counted_kinds };
using Counts = std::array<Index, counted_kinds>;

Counts counts_of(const Tree& slice) {
    return {slice.size(), slice.size() - slice.leaves(), std::ssize(slice.subsets),
            std::ssize(slice.probabilities)};
}

void add_to(std::span<Index> sums, std::span<const Index> more) {
    std::ranges::transform(sums, more, sums.begin(), std::plus());
}

Counted kind_in(std::string_view array) {
    if (array == "subsets") return of_subsets;
    return array == "probabilities" ? of_probabilities : of_nodes;
}

/// Fills in a slice's `child`, and makes its pointers count from the start of its tree. `before`
/// counts what precedes the slice in that tree. In breadth-first order, the children of the split
/// with index s among the splits are the nodes 2 s + 1 and 2 s + 2.
void number_in_tree(Tree& slice, const Counts& before, Index classes) {
    slice.child.resize(slice.feature.size());
    for (Index node = 0, split = before[of_splits]; node < slice.size(); ++node)
        slice.child[node] =
            slice.feature[node] < 0 ? -1 : static_cast<std::int32_t>(2 * split++ + 1);
    slice.shift_pointers(before[of_subsets], before[of_probabilities] / std::max<Index>(classes, 1),
                         classes);
}

}  // namespace

ForestStore::ForestStore(const Context& context, Communicator ranks, Index classes, Index memory)
    : ranks_(std::move(ranks)),
      outline_{.classes = classes},
      spool_(std::make_shared<SpreadSpool>(context, ranks_, memory)) {}

void ForestStore::append(Index trees, std::vector<TreeSlice> slices) {
    std::vector<Index> sizes(trees * counted_kinds);
    const auto size_of = [&](Index tree) {
        return std::span(sizes).subspan(tree * counted_kinds, counted_kinds);
    };
    Counts place{};  // where this rank's next slice begins in the batch
    for (const TreeSlice& slice : slices) {
        add_to(size_of(slice.tree), counts_of(slice.nodes));
        add_to(place, counts_of(slice.nodes));
    }
    ranks_.combine(sizes, Communicator::Operation::sum);
    ranks_.sum_before(place);

    const Counts stored{outline_.node_starts.back(), 0, outline_.subset_starts.back(),
                        outline_.probability_starts.back()};
    std::vector<Counts> starts(1);
    for (Index tree = 0; tree < trees; ++tree) {
        const std::span<const Index> size = size_of(tree);
        if (size[of_nodes] > std::numeric_limits<std::int32_t>::max())
            throw input_error(
                "a tree may have 2 billion nodes. Raise --min-leaf, or give --max-depth");
        add_to(starts.emplace_back(Counts(starts.back())), size);
        count_tree(outline_, size[of_nodes], size[of_subsets], size[of_probabilities]);
    }

    ranks_.agree([&] {
        for (TreeSlice& given : slices) {
            Tree slice = std::move(given.nodes);
            Counts before{};
            std::ranges::transform(place, starts[given.tree], before.begin(), std::minus());
            number_in_tree(slice, before, outline_.classes);
            Index vector = 0;
            Tree::for_each_array(slice, [&]<class T>(const char* name,
                                                     const std::vector<T>& values) {
                const Index first = stored.at(kind_in(name)) + place.at(kind_in(name));
                spool_->add(vector++, first * Index{sizeof(T)}, std::as_bytes(std::span(values)));
            });
            add_to(place, counts_of(slice));
        }
    });
}

TreeEnsemble ForestStore::ensemble() const {
    TreeEnsemble ensemble = outline_;
    const Tree blank;
    Index vectors = 0;
    Tree::for_each_array(blank, [&]<class T>(const char* name, const std::vector<T>&) {
        constexpr Index bytes = sizeof(T);
        const Index vector = vectors++;
        const auto read = [spool = spool_, vector](Range range) {
            Array values(type_of<T>(), {range.size()});
            spool->read(vector, range.begin * bytes, values.bytes());
            return values;
        };
        LongArray& array =
            ensemble.arrays[name] = {type_of<T>(), starts_in(outline_, name).back(), read};
        if (ranks_.size() == 1) return;
        for (Range& run : array.held_runs.emplace(spool_->runs(vector)))
            run = {run.begin / bytes, run.end / bytes};
    });
    return ensemble;
}

void ForestStore::serialize(Archive& archive) {
    archive("node_starts", outline_.node_starts);
    archive("subset_starts", outline_.subset_starts);
    archive("probability_starts", outline_.probability_starts);
    archive("spool", *spool_);
}

void gather_arrays(const Communicator& ranks, TreeEnsemble& ensemble) {
    for (auto& [name, array] : ensemble.arrays) {
        if (array.is_spread()) array = LongArray::of(read_together(ranks, array, {0, array.size}));
    }
}

}  // namespace shoal::trees
