#include "learn/scores.hpp"

#include <fmt/core.h>

#include <array>
#include <cmath>
#include <cstring>
#include <numeric>

#include "core/text.hpp"

namespace shoal {
namespace {

enum ScoreSum : std::uint8_t {
    scored_rows,
    scored_weight,
    loss,
    target_mean,
    target_squares,
    score_sums
};

/// A confusion table grows as the square of this.
constexpr Index most_tabulated_classes = 2048;

void merge_scores(Partial into, std::span<const double> more) {
    into[scored_rows] += more[scored_rows];
    if (more[scored_weight] == 0) return;
    const double share = more[scored_weight] / (into[scored_weight] + more[scored_weight]);
    const double step = more[target_mean] - into[target_mean];
    into[target_mean] += share * step;
    into[target_squares] += more[target_squares] + into[scored_weight] * share * step * step;
    into[scored_weight] += more[scored_weight];
    into[loss] += more[loss];
}

void add_class_scores(const std::vector<Index>& confusion, Index classes, Record& metrics) {
    std::map<std::string, Vector> lists;
    for (Index c = 0; c < classes; ++c) {
        double predicted = 0;
        double actual = 0;
        for (Index other = 0; other < classes; ++other) {
            predicted += static_cast<double>(confusion[other * classes + c]);
            actual += static_cast<double>(confusion[c * classes + other]);
        }
        const auto right = static_cast<double>(confusion[c * classes + c]);
        lists["precision"].push_back(right > 0 ? right / predicted : 0);
        lists["recall"].push_back(right > 0 ? right / actual : 0);
        lists["f1"].push_back(right > 0 ? 2 * right / (predicted + actual) : 0);
    }
    metrics.set("confusion", Array(std::span(confusion), {classes, classes}));
    for (const auto& [name, values] : lists) metrics.set(name, values);
}

/// The classes as entries of an output, and after them the entry for no class.
class Labels {
public:
    explicit Labels(const Target& target) : classes_(std::ssize(target.levels)) {
        Target signed_target = target;  // -1 needs a sign
        if (target.label_type == Type::u8 || target.label_type == Type::u16 ||
            target.label_type == Type::u32)
            signed_target.label_type = Type::i64;
        output_.type = signed_target.label_type;
        if (output_.type == Type::text) {
            for (const std::string& level : target.levels)
                output_.text_width = std::max(output_.text_width, std::ssize(level));
            entries_.resize((classes_ + 1) * output_.text_width);
            for (Index c = 0; c < classes_; ++c)
                std::memcpy(&entries_[c * output_.text_width], target.levels[c].data(),
                            target.levels[c].size());
            return;
        }
        signed_target.levels.emplace_back(is_real(output_.type) ? "nan" : "-1");
        const Array labels = signed_target.labels();
        entries_.assign(labels.bytes().begin(), labels.bytes().end());
    }

    RowOutput output(std::string name) const {
        return {std::move(name), output_.type, {}, output_.text_width};
    }

    void write(Index code, void* array, Index row) const {
        const Index bytes = output_.row_bytes();
        std::memcpy(static_cast<std::byte*>(array) + row * bytes,
                    &entries_[(code < 0 ? classes_ : code) * bytes], bytes);
    }

private:
    Index classes_;
    RowOutput output_;
    Bytes entries_;
};

}  // namespace

RowOutput raw_prediction(Index classes) {
    return classes > 0 ? RowOutput{"probability", Type::f64, {classes}}
                       : RowOutput{"prediction", Type::f64, {}};
}

Index likeliest_class(const double* probabilities, Index classes) {
    return std::isnan(probabilities[0])
               ? -1
               : std::max_element(probabilities, probabilities + classes) - probabilities;
}

Scores::Scores(const Table& table)
    : table_(table),
      classes_(std::ssize(table.schema().target->levels)),
      block_sums_(table.partition().my_blocks().size(), score_sums),
      confusion_(std::vector<Index>(classes_ <= most_tabulated_classes ? classes_ * classes_ : 0)) {
}

void Scores::add(const Block& block, const double* raw) {
    const Partial sums = block_sums_.row(block.number - table_.partition().my_blocks().begin);
    if (sums[scored_rows] > 0) return;
    std::vector<Index>& confusion = confusion_.mine();
    for (Index i = 0; i < std::ssize(block.target); ++i) {
        const double* predicted = raw + i * std::max<Index>(classes_, 1);
        const double y = block.target[i];
        const double weight = block.weight(i);
        if (std::isnan(y) || std::isnan(*predicted)) continue;
        if (classes_ == 0) {
            merge_scores(sums, std::array{1.0, weight, weight * (y - *predicted) * (y - *predicted),
                                          y, 0.0});
            continue;
        }
        const Index label = likeliest_class(predicted, classes_);
        const auto actual = static_cast<Index>(y);  // past the last class if it is a new one
        merge_scores(sums, std::array{1.0, weight, label == actual ? 0 : weight, 0.0, 0.0});
        if (actual < classes_ && !confusion.empty()) ++confusion[actual * classes_ + label];
    }
}

void Scores::finish(const std::string& kind, Record& metrics) {
    const Partition& partition = table_.partition();
    const auto sum_leaf = [&](Index leaf, Partial partial) {
        const Range blocks = partition.blocks_in({leaf, leaf + 1});
        for (Index block = blocks.begin; block < blocks.end; ++block)
            merge_scores(partial, block_sums_.row(block - partition.my_blocks().begin));
    };
    Vector sums = table_.team().reduce(partition.my_leaves(), score_sums, sum_leaf, merge_scores);
    table_.communicator().broadcast(sums);
    metrics.set("scored_on", kind);
    metrics.set("scored_rows", static_cast<Index>(sums[scored_rows]));
    metrics.set(classes_ > 0 ? "error" : "mse", sums[loss] / sums[scored_weight]);
    if (classes_ == 0) {
        // As in scikit-learn, a constant target gives 1 if it is met, and else 0.
        const double met = sums[loss] == 0 ? 1 : 0;
        return metrics.set("r2",
                           sums[target_squares] > 0 ? 1 - sums[loss] / sums[target_squares] : met);
    }
    std::vector<Index> confusion = std::move(confusion_).total(add_counts);
    table_.communicator().combine(confusion, Communicator::Operation::sum);
    if (!confusion.empty()) add_class_scores(confusion, classes_, metrics);
}

RowMap with_labels(RowMap raw, const Target& target, bool has_target, Scores* scores) {
    const Index classes = std::ssize(target.levels);
    const Labels labels(target);
    if (classes > 0) raw.outputs.push_back(labels.output("prediction"));
    if (has_target)
        raw.outputs.push_back(classes > 0 ? labels.output("target") : RowOutput{"target"});
    raw.apply = [=, last_sweep = raw.sweeps - 1, predict = std::move(raw.apply)](
                    const Block& block, const RowOutputs& out) {
        predict(block, out);
        if (out.sweep() < last_sweep) return;
        if (scores != nullptr) scores->add(block, out.get<double>(0));
        if (classes == 0 && has_target) std::ranges::copy(block.target, out.get<double>(1));
        for (Index i = 0; i < block.rows() && classes > 0; ++i) {
            labels.write(likeliest_class(out.get<double>(0) + i * classes, classes), out.get(1), i);
            if (has_target)
                labels.write(std::isnan(block.target[i]) ? -1 : static_cast<Index>(block.target[i]),
                             out.get(2), i);
        }
    };
    return raw;
}

void summarize_scores(const Record& metrics, const std::vector<std::string>& classes,
                      Summary& summary) {
    if (!metrics.contains("scored_on")) return;
    const std::string rows = fmt::format(
        "On {}",
        counted(metrics.get<Index>("scored_rows"), metrics.get<std::string>("scored_on") + " row"));
    if (metrics.contains("mse")) {
        return summary.line(fmt::format("{}: MSE {}, R² {:.4f}", rows,
                                        format_real(metrics.get<double>("mse")),
                                        metrics.get<double>("r2")));
    }
    summary.line(fmt::format("{}: error {:.2f}%", rows, 100 * metrics.get<double>("error")));
    if (!metrics.contains("confusion") ||
        metrics.get<Matrix>("confusion").rows() != std::ssize(classes))
        return;

    const auto confusion = metrics.get<Matrix>("confusion");
    const Index shown = std::min(confusion.rows(), Summary::most_rows);
    const Index predicted =
        confusion.columns() == confusion.rows() && confusion.rows() <= 10 ? confusion.rows() : 0;
    std::vector<Summary::Cells> table{{predicted > 0 ? "true \\ predicted" : "class"}};
    table[0].insert(table[0].end(), classes.begin(), classes.begin() + predicted);
    for (Index c = 0; c < shown; ++c) {
        table.push_back({classes[c]});
        for (Index other = 0; other < predicted; ++other)
            table.back().push_back(format_count(static_cast<Index>(confusion(c, other))));
    }
    for (const char* name : {"precision", "recall", "f1"}) {
        table[0].emplace_back(name);
        const auto values = metrics.get<Vector>(name);
        for (Index c = 0; c < std::min(shown, std::ssize(values)); ++c)
            table[1 + c].push_back(fmt::format("{:.3f}", values[c]));
    }
    summary.line();
    summary.table(table);
}

}  // namespace shoal
