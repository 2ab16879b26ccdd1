#include "learn/labels.hpp"

#include <cmath>
#include <cstring>

#include "table/rows/text_outputs.hpp"

namespace shoal {
namespace {

/// The class labels, encoded as output values. A last entry stands for "no class".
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
            output_.is_varying = output_.text_width > widest_always_padded;
            if (output_.is_varying) output_.text_width = 0;  // the rows share the levels' text
            levels_ = std::make_shared<const std::vector<std::string>>(target.levels);
            entries_.resize((classes_ + 1) * output_.row_bytes());
            for (Index c = 0; c < classes_; ++c) {
                const std::string_view level = (*levels_)[c];
                std::ranges::copy(output_.is_varying ? std::as_bytes(std::span(&level, 1))
                                                     : std::as_bytes(std::span(level)),
                                  entries_.begin() + c * output_.row_bytes());
            }
            return;
        }
        signed_target.levels.emplace_back(is_real(output_.type) ? "nan" : "-1");
        const Array labels = signed_target.labels();
        entries_.assign(labels.bytes().begin(), labels.bytes().end());
    }

    RowOutput output(std::string name) const {
        RowOutput named = output_;
        named.name = std::move(name);
        return named;
    }

    void write(Index code, void* array, Index row) const {
        const Index bytes = output_.row_bytes();
        std::memcpy(static_cast<std::byte*>(array) + row * bytes,
                    &entries_[(code < 0 ? classes_ : code) * bytes], bytes);
    }

private:
    Index classes_;
    RowOutput output_;
    std::shared_ptr<const std::vector<std::string>> levels_;
    Bytes entries_;
};

}  // namespace

std::vector<std::string> probability_names(std::vector<std::string> classes) {
    for (std::string& name : classes) name.insert(0, "probability[").push_back(']');
    return classes;
}

RowMap with_labels(RowMap raw, const Target& target, bool has_target, Scores* scores) {
    const Index classes = std::ssize(target.levels);
    const Labels labels(target);
    const Index added = std::ssize(raw.outputs);
    if (classes > 0) raw.outputs.front().columns = probability_names(target.levels);
    if (classes > 0) raw.outputs.push_back(labels.output("prediction"));
    if (has_target)
        raw.outputs.push_back(classes > 0 ? labels.output("target") : RowOutput{"target"});
    return followed_by(std::move(raw), [=](const Block& block, const RowOutputs& out) {
        if (scores != nullptr) scores->add(block, out.get<double>(0));
        if (classes == 0 && has_target) std::ranges::copy(block.target, out.get<double>(added));
        for (Index i = 0; i < block.rows() && classes > 0; ++i) {
            labels.write(likeliest_class(out.get<double>(0) + i * classes, classes), out.get(added),
                         i);
            if (has_target)
                labels.write(std::isnan(block.target[i]) ? -1 : static_cast<Index>(block.target[i]),
                             out.get(added + 1), i);
        }
    });
}

RowMap with_row_weights(RowMap map, const Schema& schema) {
    if (!schema.weighted) return map;
    const Index added = std::ssize(map.outputs);
    map.outputs.push_back({"row_weight"});
    return followed_by(std::move(map), [added](const Block& block, const RowOutputs& out) {
        for (Index i = 0; i < block.rows(); ++i) out.get<double>(added)[i] = block.weight(i);
    });
}

}  // namespace shoal
