#include "methods/trees/model/prediction.hpp"

#include <map>
#include <mutex>

#include "learn/scores.hpp"
#include "methods/trees/data/level_encoding.hpp"
#include "methods/trees/model/prediction_plan.hpp"
#include "parallel/relay.hpp"
#include "parallel/shares.hpp"

namespace shoal {
namespace trees {
namespace {

/// The size of a piece: the rows that a rank relays at a time. Larger pieces would be no faster.
constexpr Index piece_bytes = Index{16} << 20;

/// A map in which each rank takes its own rows through these runs of whole trees, with one sweep
/// over the rows for each run. `loaded`, if given, already holds the first run.
RowMap local_map(const Application& application, const std::vector<NodeRun>& runs,
                 std::optional<ModelPart> loaded = {}) {
    struct Loaded {
        Index run;
        ModelPart part;
    };
    const auto state = std::make_shared<Loaded>(loaded ? Loaded{0, std::move(*loaded)}
                                                       : Loaded{-1, ModelPart(application)});
    const auto apply = [=](const Block& block, const RowOutputs& out) {
        if (state->run == 0) application.begin(block, out.get<double>(0), application.width());
        state->part.apply(block.features, out.get<double>(0), application.width());
    };
    const auto load = [=](Index sweep) {
        if (std::exchange(state->run, sweep) != sweep) state->part.load(runs[sweep]);
    };
    return applicable_alone({.outputs = {raw_prediction(application.ensemble.classes)},
                             .apply = apply,
                             .sweeps = std::ssize(runs),
                             .begin_sweep = load});
}

/// Holds a piece of each rank's rows, and relays it through a run of ranks that have one part of
/// the ensemble each. If there are more parts than ranks, the rows go round several times.
class TreeRelay {
public:
    TreeRelay(const Application& application, const Team& world, Index length, Index memory)
        : application_(application),
          state_size_(application.width() + Application::extras),
          ranks_(world.communicator().split(part_with(world.communicator().rank(),
                                                      world.communicator().size() / length,
                                                      world.communicator().size()))),
          runs_(cut_evenly(application.ensemble, memory, ranks_.size())),
          shared_bytes_(std::min(piece_bytes, memory - largest_bytes(application.ensemble, runs_))),
          part_(application) {}

    Index row_bytes() const { return feature_bytes() + 8 * state_size_; }

    void hold(const Block& block) {
        const Scratch<double> states(block.rows() * state_size_);
        application_.begin(block, states.data(), state_size_);
        const std::lock_guard lock(mutex_);
        held_.starts[block.number] = std::ssize(held_.states);
        held_.states.insert(held_.states.end(), states.data(),
                            states.data() + block.rows() * state_size_);
        held_.features.insert(held_.features.end(), block.features.bytes().begin(),
                              block.features.bytes().end());
    }

    /// Collective over all ranks.
    void run(const Team& world) {
        done_ = std::exchange(held_, {});
        const Rows rows(done_.features.data(), application_.precision,
                        std::ssize(done_.states) / state_size_, application_.schema->width());
        for (Index first = 0; first < std::ssize(runs_); first += ranks_.size()) {
            load(world.communicator(), first + ranks_.rank());
            relay(ranks_, rows, done_.states, state_size_, shared_bytes_,
                  [&](const Rows& parcel, double* states) { apply(world, parcel, states); });
        }
        held_.features = std::move(done_.features);  // reuses the allocation
        held_.features.clear();
    }

    void finish(const Block& block, double* sums) const {
        const double* state = &done_.states[done_.starts.at(block.number)];
        for (Index i = 0; i < block.rows(); ++i, state += state_size_)
            sums = std::copy_n(state, application_.width(), sums);
    }

private:
    struct Piece {
        Bytes features;
        Vector states;
        std::map<Index, Index> starts;  // by block
    };

    Index feature_bytes() const {
        return application_.schema->width() * bytes_of(application_.precision);
    }

    void load(const Communicator& world, Index run) {
        if (loaded_ == run) return;
        loaded_ = -1;
        world.agree([&] { part_.load(run < std::ssize(runs_) ? runs_[run] : NodeRun(), &world); });
        loaded_ = run;
    }

    void apply(const Team& team, const Rows& rows, double* states) const {
        constexpr Index most_rows = 16384;  // as in a large block
        const Index tasks = round_up(ceil_div(rows.rows(), most_rows), team.threads());
        team.run_all(tasks, [&](Index task) {
            const Range own = even_share(task, tasks, rows.rows());
            part_.apply(rows.slice(own.begin, own.size()), states + own.begin * state_size_,
                        state_size_);
        });
    }

    Application application_;
    Index state_size_;
    Communicator ranks_;
    std::vector<NodeRun> runs_;
    Index shared_bytes_;  // the memory that the parts leave for relaying rows
    ModelPart part_;
    Index loaded_ = -1;
    std::mutex mutex_;
    Piece held_;
    Piece done_;
};

/// Turns the sums of a forest into their mean, and those of boosting into predictions.
RowMap finished(RowMap sums, const Application& application) {
    return followed_by(std::move(sums), [application](const Block& block, const RowOutputs& out) {
        const TreeEnsemble& ensemble = application.ensemble;
        const Index width = application.width();
        const double total = application.voting.share * static_cast<double>(ensemble.trees());
        double* const values = out.get<double>(0);
        for (Index i = 0; i < block.rows() * width && ensemble.start.empty(); ++i)
            values[i] /= total;
        if (!ensemble.start.empty()) scores_to_predictions(ensemble, values, block.rows());
    });
}

/// The whole predictor: encodes the table's columns, sums the leaves with the map that `sums`
/// makes, and turns the sums into predictions.
RowMap predictions_by(const TreeEnsemble& ensemble, const Schema& schema, Precision precision,
                      const std::function<RowMap(const Application&)>& sums) {
    const double share = ensemble.start.empty() ? averaging_share(ensemble.trees()) : 1;
    const Application application{
        ensemble,
        std::make_shared<const Schema>(encoded_schema(schema, ensemble.encodings)),
        ensemble.encodings.empty() ? precision : Precision::float64,
        {share}};
    return after_encoding(ensemble.encodings, application.schema->width(),
                          finished(sums(application), application));
}

}  // namespace

RowMap summing_map(const Application& application, const Table& table, Index memory) {
    const TreeEnsemble& ensemble = application.ensemble;
    const Communicator& world = table.communicator();
    memory = world.combined(memory, Communicator::Operation::min);
    const Index part_memory = memory / 4 * 3;  // the rest is for the rows that travel
    const bool on_one_node = world.on_this_node().size() == world.size();
    const Index length = world.from_root(
        [&] { return choose_relay_ranks(application, table, part_memory, on_one_node); });

    const std::vector<NodeRun> runs = cut_into_parts(ensemble, part_memory, true);
    const auto is_slice = [&](const NodeRun& run) { return run.is_slice(ensemble); };
    if (length == 1 && !application.voting.counts && std::ranges::none_of(runs, is_slice)) {
        ModelPart first(application);
        world.agree([&] { first.load(runs.front(), &world); });
        return local_map(application, runs, std::move(first));
    }

    const auto relay = std::make_shared<TreeRelay>(application, table.team(), length, part_memory);
    const auto apply = [relay](const Block& block, const RowOutputs& out) {
        if (!out.is_in_pass())
            throw input_error(
                "the ranks share this model, so its map serves only in a pass over its table");
        out.sweep() == 0 ? relay->hold(block) : relay->finish(block, out.get<double>(0));
    };
    // With more parts than ranks, the parts are loaded again for each piece of rows, so the pieces
    // should be as large as memory allows.
    const bool reloads = std::ssize(runs) > world.size();
    return {.outputs = {raw_prediction(ensemble.classes)},
            .apply = apply,
            .sweeps = 2,
            .held_bytes = 2 * relay->row_bytes(),  // doubled, for the growth of the vectors
            .exchange = [relay](const Team& team) { relay->run(team); },
            .holding_memory = std::min(memory - part_memory, reloads ? memory : piece_bytes)};
}

}  // namespace trees

RowMap TreeMethod::predictor(const Model& model, const Schema& schema, Precision precision,
                             Index memory) {
    return trees::predictions_by(
        model, schema, precision, [&](const trees::Application& application) {
            return trees::local_map(application, trees::cut_into_parts(model, memory, false));
        });
}

RowMap TreeMethod::predictor_for(const Model& model, const Schema& schema, const Table& table,
                                 Precision precision, Index memory) {
    return trees::predictions_by(model, schema, precision,
                                 [&](const trees::Application& application) {
                                     return trees::summing_map(application, table, memory);
                                 });
}

}  // namespace shoal
