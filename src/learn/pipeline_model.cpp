#include "learn/pipeline_model.hpp"

#include <fmt/format.h>

#include <numeric>

#include "learn/columns.hpp"
#include "shoal/core/text.hpp"
#include "shoal/learn/pipeline.hpp"
#include "table/views.hpp"

namespace shoal {

namespace {

class PipelineModel final : public Model {
public:
    PipelineModel(FittedSteps steps, std::unique_ptr<Model> last)
        : Model(steps.put_before(last->traits()), steps.input()),
          steps_(std::move(steps)),
          last_(std::move(last)) {}

    ModelParts parts() const { return {steps_, *last_}; }

    RowMap predictor(Precision precision, Index memory) const override {
        return after_steps(&Model::predictor, precision, memory);
    }
    RowMap predictor_for(const Table& table, Precision precision, Index memory) const override {
        const RowMap transform = steps_.transform(precision);
        return chained(transform, last_->predictor_for(table, precision_of(transform), memory));
    }
    RowMap training_predictor(Precision precision, Index memory) const override {
        return after_steps(&Model::training_predictor, precision, memory);
    }
    RowMap row_loss(Precision precision, Index memory) const override {
        return after_steps(&Model::row_loss, precision, memory);
    }
    RowMap inverse(Precision precision, Index scores) const override {
        return steps_.undo(last_->inverse(precision, scores));
    }

    RowMap sampler(Precision precision, const Random& random) const override {
        RowMap map = last_->sampler(precision, random);
        const RowOutput drawn = map.outputs.front();
        std::vector<Index> all(element_count(drawn.shape));
        std::iota(all.begin(), all.end(), 0);
        const RowMap undo = steps_.undo(pick_columns(all, precision));
        map.outputs.front().shape = {schema().width()};
        map.apply = [=, outputs = std::ssize(map.outputs), draw = std::move(map.apply)](
                        Block block, const RowOutputs& out) {
            const Scratch<std::byte> rows(block.rows() * drawn.row_bytes());
            std::vector<void*> arrays{rows.data()};
            for (Index i = 1; i < outputs; ++i) arrays.push_back(out.get(i));
            draw(block, RowOutputs(arrays));
            block.features = {rows.data(), precision, block.rows(), std::ssize(all)};
            undo.apply(block, out);
        };
        return map;
    }

    std::vector<Criterion> appraise(const Context& context, const Table& table,
                                    const Record& metrics) const override {
        return last_->appraise(context,
                               MappedTable(table, steps_.transform(table.schema().precision),
                                           steps_.output().features),
                               metrics);
    }

    std::vector<Column> step_columns() const override { return last_->step_columns(); }

    void summarize(const Record& metrics, Summary& summary) const override {
        summary.line(fmt::format("Steps: {}, which make {} of {}", listed(steps_.names()),
                                 counted(steps_.output().width(), "column"),
                                 format_count(schema().width())));
        last_->summarize(metrics, summary);
    }

    void plot(const Record& metrics, const RowSample& sample, Plots& plots) const override {
        RowSample seen = sample;
        seen.features = {};
        seen.sparse = {};
        if (sample.width() == schema().width() &&
            sample.keys.columns() >= std::ssize(schema().keys)) {
            const RowMap transform = steps_.transform(Precision::float64);
            const Block block = sample.as_block();
            if (block.sparse && transform.keep_sparse) {
                seen.sparse = transform.keep_sparse(block);
            } else {
                seen.features = Matrix(sample.size(), steps_.output().width());
                map_features(transform, block, seen.features.data());
            }
        }
        last_->plot(metrics, seen, plots);
    }

    void save_fields(Archive& archive) const override {
        steps_.save(archive);
        last_->save_fields(archive);
    }

private:
    RowMap after_steps(RowMap (Model::*map_of)(Precision, Index) const, Precision precision,
                       Index memory) const {
        RowMap transform = steps_.transform(precision);
        RowMap own = (*last_.*map_of)(precision_of(transform), memory);
        return chained(std::move(transform), std::move(own));
    }

    FittedSteps steps_;
    std::unique_ptr<Model> last_;
};

}  // namespace

std::unique_ptr<Model> model_after_steps(FittedSteps steps, std::unique_ptr<Model> last) {
    return std::make_unique<PipelineModel>(std::move(steps), std::move(last));
}

ModelParts parts_of(const Model& model) {
    const auto* pipeline = dynamic_cast<const PipelineModel*>(&model);
    return pipeline != nullptr ? pipeline->parts() : ModelParts{FittedSteps(model.schema()), model};
}

bool has_steps(const Record& saved) {
    return saved.contains_any("steps");
}

std::unique_ptr<Model> load_pipeline(
    const Record& saved, Schema schema, const Learner& method,
    const std::function<std::unique_ptr<Model>(const Record&)>& load_step) {
    FittedSteps steps(std::move(schema));
    const auto path_of = [](Index step) { return fmt::format("steps/{}", step); };
    do {
        const Record own = saved.group(path_of(steps.size()));
        Traits next = method.traits();
        next.takes_missing = next.takes_missing || saved.contains_any(path_of(steps.size() + 1));
        steps.add(load_step(own), own.get<std::vector<Index>>("input/chosen"), next);
    } while (saved.contains_any(path_of(steps.size())));
    std::unique_ptr<Model> last = method.load(saved, steps.output());
    return model_after_steps(std::move(steps), std::move(last));
}

}  // namespace shoal
