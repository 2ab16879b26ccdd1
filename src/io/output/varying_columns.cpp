#include "io/output/varying_columns.hpp"

#include "io/hdf5/objects.hpp"
#include "table/rows/text_outputs.hpp"

namespace shoal {
namespace {

struct TextPiece {
    Index first_row = 0;
    std::vector<Array> columns;

    void serialize(Archive& archive) {
        archive("first_row", first_row);
        archive("columns", columns);
    }
};

}  // namespace

VaryingColumns::VaryingColumns(Communicator ranks, const std::string& file,
                               const std::vector<RowOutput>& outputs,
                               const std::vector<std::string>& paths, const h5::Checker& check)
    : ranks_(std::move(ranks)), check_(check) {
    for (std::size_t i = 0; i < outputs.size(); ++i) {
        if (outputs[i].is_varying) columns_.push_back({i, outputs[i], {}});
    }
    if (empty()) return;
    ranks_.on_root([&] {
        const auto held = h5::lock();
        file_ = check.own(H5Fopen(file.c_str(), H5F_ACC_RDWR, h5::file_access()));
        for (TextColumn& column : columns_)
            column.dataset = check.own(H5Dopen2(file_, paths[column.number].c_str(), H5P_DEFAULT));
    });
}

std::optional<Error> VaryingColumns::write(const RowPiece& piece) const {
    if (empty()) return std::nullopt;
    TextPiece texts{piece.rows.begin, {}};
    for (const TextColumn& column : columns_) {
        Shape shape = column.output.shape;
        shape.insert(shape.begin(), piece.rows.size());
        Array& array = texts.columns.emplace_back(Type::text, shape);
        for (Index i = 0; i < array.size(); ++i)
            array.texts()[i] = text_entry(column.output, piece.arrays[column.number], i);
    }
    Bytes packed = ranks_.is_root() ? Bytes() : pack(std::exchange(texts, {}));
    const std::vector<Index> sizes = ranks_.gather_each(std::ssize(packed));
    if (!ranks_.is_root()) {
        ranks_.send(packed, 0);
        return std::nullopt;
    }
    std::optional<Error> failure;
    for (int rank = 0; rank < ranks_.size(); ++rank) {
        if (rank > 0) {
            packed.resize(sizes[rank]);
            ranks_.receive(packed, rank);
            texts = unpack<TextPiece>(packed);
        }
        if (failure || texts.columns.front().size() == 0) continue;
        failure = failure_of([&] {
            const auto held = h5::lock();
            for (std::size_t j = 0; j < columns_.size(); ++j)
                h5::write_varying_texts(columns_[j].dataset, texts.first_row, texts.columns[j],
                                        check_);
        });
    }
    return failure;
}

std::optional<Error> VaryingColumns::close() {
    columns_.clear();
    const auto held = h5::lock();
    return file_.valid() ? failure_of([&] { check_(H5Fclose(file_.release())); }) : std::nullopt;
}

}  // namespace shoal
