#include "shoal/io/input.hpp"

#include <fmt/core.h>

#include <cmath>

#include "core/text.hpp"
#include "io/files.hpp"
#include "io/hdf5/objects.hpp"
#include "io/source.hpp"
#include "kernels/columns.hpp"

namespace shoal {
namespace {

/// What the root learns of a dataset of numbers.
struct Layout {
    std::string file;
    std::string path;
    Shape shape;
    Type type = Type::f64;
    Index offset = -1;  // where the values lie in the file, if they can be read as they are

    Index columns() const { return element_count({shape.begin() + 1, shape.end()}); }
    std::string name() const { return fmt::format("{}:{}", file, path); }

    void serialize(Archive& archive) {
        archive("file", file);
        archive("path", path);
        archive("shape", shape);
        archive("type", type);
        archive("offset", offset);
    }
};

Shape shape_at(hid_t file, const std::string& path) {
    const h5::Id dataset(H5Dopen2(file, path.c_str(), H5P_DEFAULT));
    return h5::shape_of_space(h5::Id(H5Dget_space(dataset)));
}

std::string default_dataset(hid_t file, const std::string& name) {
    if (h5::exists(file, "/X")) return "/X";
    std::vector<std::string> paths = h5::dataset_paths(file);
    std::vector<std::string> matrices;
    std::ranges::copy_if(paths, std::back_inserter(matrices),
                         [&](const std::string& path) { return shape_at(file, path).size() > 1; });
    if (!matrices.empty()) paths = matrices;
    if (paths.size() == 1) return paths.front();
    if (paths.empty()) throw input_error(name + " holds no dataset");
    throw input_error(
        fmt::format("{} has no /X. Choose one of these with --dataset: {}", name, listed(paths)));
}

Layout inspect(const std::string& name, std::string path) {
    const h5::Id file = h5::open_file(name);
    if (path.empty()) path = default_dataset(file, name);
    if (!path.starts_with('/')) path.insert(0, "/");
    const h5::Id dataset(H5Dopen2(file, path.c_str(), H5P_DEFAULT));
    if (!dataset.valid()) {
        throw input_error(fmt::format("{} has no dataset {}. It has {}", name, path,
                                      listed(h5::dataset_paths(file))));
    }
    const h5::Id stored(H5Dget_type(dataset));
    Layout layout{name, path, shape_at(file, path), h5::type_for(stored).value_or(Type::text)};
    if (layout.type == Type::text || layout.shape.empty()) {
        throw input_error(layout.name() + " is not a matrix of numbers");
    }
    if (layout.shape[0] == 0 || layout.columns() == 0)
        throw input_error(layout.name() + " is empty");
    if (layout.columns() > most_columns) throw input_error(layout.name() + " has too many columns");
    if (H5Tequal(stored, h5::native_type(layout.type)) > 0 &&
        H5Dget_offset(dataset) != HADDR_UNDEF) {
        layout.offset = static_cast<Index>(H5Dget_offset(dataset));
    }
    return layout;
}

class DatasetReader {
public:
    explicit DatasetReader(Layout layout)
        : layout_(std::move(layout)),
          raw_(File::for_reading(layout_.file)),
          file_(h5::open_file(layout_.file)),
          dataset_(H5Dopen2(file_, layout_.path.c_str(), H5P_DEFAULT)) {}

    const Layout& layout() const { return layout_; }

    void read(Range rows, Type type, void* out) const {
        const Index row_bytes = layout_.columns() * bytes_of(type);
        if (layout_.offset >= 0 && type == layout_.type) {
            return raw_.read_at(layout_.offset + rows.begin * row_bytes,
                                std::span(static_cast<std::byte*>(out), rows.size() * row_bytes));
        }
        const auto held = h5::lock();
        const h5::Checker check = h5::reading(layout_.name());
        const h5::Id space = check.own(H5Dget_space(dataset_));
        h5::select_rows(space, rows);
        Shape shape = layout_.shape;
        shape[0] = rows.size();
        check(H5Dread(dataset_, h5::native_type(type), h5::make_space(shape), space, H5P_DEFAULT,
                      out));
    }

private:
    Layout layout_;
    File raw_;
    h5::Id file_;
    h5::Id dataset_;
};

class FileTable final : public Table {
public:
    FileTable(Team& team, const Schema& schema, const Layout& features,
              const std::optional<Layout>& weights)
        : Table(team, schema, partition_for(team, features.shape[0], schema.width())) {
        communicator().agree([&] {
            features_.emplace(features);
            if (weights) weights_.emplace(*weights);
        });
    }

    Block read(Index number, const BlockSpace& space) const override {
        const Range rows = partition().rows_in(number);
        features_->read(rows, type_of(schema().precision), space.features);
        Block block{
            number, rows.begin, {space.features, schema().precision, rows.size(), columns()}};
        if (weights_) {
            weights_->read(rows, Type::f64, space.weights);
            block.weights = std::span(space.weights, rows.size());
        }
        if (weights_ || !kernels::all_finite(block.features)) validate(block);
        return block;
    }

private:
    void validate(const Block& block) const {
        for (Index i = 0; i < block.rows(); ++i) {
            const Index row = block.global_row(i);
            if (!(block.weight(i) >= 0 && std::isfinite(block.weight(i)))) {
                throw input_error(
                    fmt::format("{}, row {}: a weight must be finite and not negative",
                                weights_->layout().name(), row),
                    row);
            }
            for (Index j = 0; j < columns(); ++j) {
                if (std::isfinite(block.features(i, j))) continue;
                throw input_error(
                    fmt::format("{}, row {}: column {} is {}", features_->layout().name(), row,
                                schema().features[j].name, block.features(i, j)),
                    row);
            }
        }
    }

    std::optional<DatasetReader> features_;
    std::optional<DatasetReader> weights_;
};

}  // namespace

void DataOptions::describe(OptionList& options) {
    options
        .text("dataset", dataset, "The table inside an HDF5 file. Default: /X, else the only one")
        .called("PATH");
    options.text("weights", weights, "A dataset of row weights");
    options.choice("precision", precision, {"single", "double"},
                   "How features are held. Default: single for float32 and small integers");
}

std::unique_ptr<Table> open_table(Team& team, const std::vector<std::string>& files,
                                  const DataOptions& options) {
    if (files.size() != 1) throw input_error("give one data file");
    const Communicator& communicator = team.communicator();
    const Layout features =
        communicator.from_root([&] { return inspect(files[0], options.dataset); });
    const bool narrow = features.type == Type::f32 || bytes_of(features.type) <= 2;
    Schema schema = Schema::numbers(
        features.columns(),
        options.precision.value_or(narrow ? Precision::float32 : Precision::float64));
    std::optional<Layout> weights;
    if (!options.weights.empty()) {
        weights = communicator.from_root([&] { return inspect(files[0], options.weights); });
        if (weights->shape[0] != features.shape[0] || weights->columns() != 1) {
            throw input_error(weights->name() + " must have one weight for each row");
        }
        schema.weighted = true;
    }
    return std::make_unique<FileTable>(team, schema, features, weights);
}

Matrix read_matrix(const Communicator& communicator, const DatasetName& name) {
    return communicator.from_root([&] {
        const DatasetReader reader(inspect(name.file, name.dataset));
        Matrix matrix(reader.layout().shape[0], reader.layout().columns());
        reader.read({0, matrix.rows()}, Type::f64, matrix.data());
        if (!kernels::all_finite(matrix.view())) {
            throw input_error(reader.layout().name() + " holds a value that is not finite");
        }
        return matrix;
    });
}

}  // namespace shoal
