#include "io/hdf5/storage/sparse_store.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace shoal::h5 {
namespace {

class CsrStore final : public SparseStore {
public:
    using SparseStore::SparseStore;

    void read_sparse(Range rows, SparseRows& out) const override {
        const std::vector<Index> starts = matrix().starts_of(rows);
        Scratch<double> indices;
        Scratch<double> values;
        matrix().indices.read({starts.front(), starts.back()}, indices);
        matrix().values.read({starts.front(), starts.back()}, values);
        for (Index i = 0, k = 0; i < rows.size(); ++i) {
            for (; k < starts[i + 1] - starts.front(); ++k) {
                if (indices[k] < 0 || indices[k] >= static_cast<double>(matrix().shape[1])) {
                    throw input_error(fmt::format("{}, row {} is damaged: there is no column {}",
                                                  matrix().name, rows.begin + i, indices[k]),
                                      rows.begin + i);
                }
                out.add(static_cast<Index>(indices[k]), values[k]);
            }
            out.end_row();
        }
    }

    Index cache_bytes() const override { return matrix().cache_bytes(); }
};

}  // namespace

SparseVector::SparseVector(const InputFile& file, const std::string& path) {
    const Dataset dataset(file, path);
    const Id type = readable_type(dataset.type);
    if (dataset.shape.size() != 1 || !type.valid() || H5Tget_class(type) == H5T_ARRAY ||
        !coding_of(type).field().numeric) {
        throw input_error(dataset.name() + " is not a vector of numbers");
    }
    coding_ = coding_of(type);
    store_ = open_rows(dataset, type, false);
}

void SparseVector::read(Range range, Scratch<double>& out) const {
    Leases leases;
    const Scratch<std::byte> bytes(range.size() * coding_.size);
    store_->read(range, bytes.data(), leases);
    coding_.decode_reals({bytes.data(), 1, 0, range.size()}, out.reserve(range.size()), 0);
}

CompressedMatrix::CompressedMatrix(const InputFile& file, const std::string& group,
                                   Shape table_shape, bool by_rows)
    : name(file.name_of(group)),
      shape(std::move(table_shape)),
      lines_are_rows(by_rows),
      values(file, child_path(group, "data")),
      indices(file, child_path(group, "indices")),
      starts(file, child_path(group, "indptr")) {
    if (starts.size() != shape[by_rows ? 0 : 1] + 1 || indices.size() != values.size() ||
        is_real(starts.coding().stored) || is_real(indices.coding().stored)) {
        throw input_error(name + " is damaged: data, indices and indptr do not fit its shape");
    }
}

Coding CompressedMatrix::dense_coding() const {
    const Type type = values.coding().narrow ? Type::f32 : Type::f64;
    return {.stored = type,
            .size = bytes_of(type),
            .boolean = values.coding().boolean,
            .narrow = values.coding().narrow};
}

std::vector<Index> CompressedMatrix::starts_of(Range lines) const {
    Scratch<double> read;
    starts.read({lines.begin, lines.end + 1}, read);
    for (Index i = 0; i <= lines.size(); ++i) {
        if ((i == 0 ? 0 : read[i - 1]) <= read[i] && read[i] <= static_cast<double>(values.size()))
            continue;
        const Index line = lines.begin + std::max<Index>(i - 1, 0);
        throw input_error(
            fmt::format("{}, {} {} is damaged: indptr falls, or points outside the data", name,
                        lines_are_rows ? "row" : "column", line),
            lines_are_rows ? line : -1);
    }
    return {read.data(), read.data() + lines.size() + 1};
}

SparseStore::SparseStore(CompressedMatrix matrix)
    : RowStore(matrix.shape[0], matrix.shape[1] * matrix.dense_coding().size),
      matrix_(std::move(matrix)) {}

void SparseStore::read(Range rows, std::byte* out, Leases& /*leases*/) const {
    const Index columns = matrix_.shape[1];
    SparseRows sparse{columns};
    read_sparse(rows, sparse);
    const auto spread = [&]<class T>(T* dense) {
        std::fill_n(dense, rows.size() * columns, T{0});
        for (Index i = 0; i < rows.size(); ++i)
            sparse.for_each(i,
                            [&](Index j, double x) { dense[i * columns + j] = static_cast<T>(x); });
    };
    if (matrix_.values.coding().narrow) return spread(static_cast<float*>(static_cast<void*>(out)));
    spread(static_cast<double*>(static_cast<void*>(out)));
}

std::unique_ptr<RowStore> open_csr(CompressedMatrix matrix) {
    return std::make_unique<CsrStore>(std::move(matrix));
}

}  // namespace shoal::h5
