#include <fmt/format.h>

#include <algorithm>

#include "io/hdf5/row_store.hpp"
#include "shoal/core/buffer.hpp"

namespace shoal::h5 {
namespace {

/// One of the three vectors of a sparse matrix.
struct SparseVector {
    SparseVector(const InputFile& file, const std::string& path) {
        const Dataset dataset(file, path);
        const Id type = readable_type(dataset.type);
        if (dataset.shape.size() != 1 || !type.valid() || H5Tget_class(type) == H5T_ARRAY ||
            !coding_of(type).field().numeric) {
            throw input_error(dataset.name() + " is not a vector of numbers");
        }
        coding = coding_of(type);
        store = open_rows(dataset, type, false);
    }

    /// Positions are read as doubles too, which hold them exactly.
    template <class T>
    void read(Range range, Scratch<T>& out) const {
        Leases leases;
        const Scratch<std::byte> bytes(range.size() * coding.size);
        store->read(range, bytes.data(), leases);
        coding.decode_reals({bytes.data(), 1, 0, range.size()}, out.reserve(range.size()), 0);
    }

    Coding coding;
    std::unique_ptr<RowStore> store;
};

template <class T>
class CsrStore final : public RowStore {
public:
    CsrStore(const InputFile& file, const std::string& group, const Shape& shape,
             SparseVector values)
        : RowStore(shape[0], shape[1] * Index{sizeof(T)}),
          name_(file.name_of(group)),
          columns_(shape[1]),
          values_(std::move(values)),
          indices_(file, child_path(group, "indices")),
          starts_(file, child_path(group, "indptr")) {
        if (starts_.store->rows() != rows() + 1 ||
            indices_.store->rows() != values_.store->rows() || is_real(starts_.coding.stored) ||
            is_real(indices_.coding.stored)) {
            throw input_error(name_ + " is damaged: data, indices and indptr do not fit its shape");
        }
    }

    void read(Range rows, std::byte* out, Leases& /*leases*/) const override {
        SparseRows sparse{columns_};
        read_sparse(rows, sparse);
        T* dense = static_cast<T*>(static_cast<void*>(out));
        std::fill_n(dense, rows.size() * columns_, T{0});
        for (Index i = 0; i < rows.size(); ++i)
            sparse.for_each(
                i, [&](Index j, double x) { dense[i * columns_ + j] = static_cast<T>(x); });
    }

    std::optional<Index> sparse_entries() const override { return values_.store->rows(); }

    void read_sparse(Range rows, SparseRows& out) const override {
        Scratch<double> starts;
        starts_.read({rows.begin, rows.end + 1}, starts);
        const auto count = static_cast<double>(values_.store->rows());
        for (Index i = 0; i < rows.size(); ++i) {
            if (0 <= starts[i] && starts[i] <= starts[i + 1] && starts[i + 1] <= count) continue;
            throw damage(rows.begin + i, "indptr falls, or points outside the data");
        }
        const Range entries{static_cast<Index>(starts[0]), static_cast<Index>(starts[rows.size()])};
        Scratch<double> indices;
        Scratch<T> values;
        indices_.read(entries, indices);
        values_.read(entries, values);
        for (Index i = 0, k = 0; i < rows.size(); ++i) {
            for (; k < static_cast<Index>(starts[i + 1]) - entries.begin; ++k) {
                if (indices[k] < 0 || indices[k] >= static_cast<double>(columns_)) {
                    throw damage(rows.begin + i, fmt::format("there is no column {}", indices[k]));
                }
                out.add(static_cast<Index>(indices[k]), values[k]);
            }
            out.end_row();
        }
    }

    Index cache_bytes() const override {
        return values_.store->cache_bytes() + indices_.store->cache_bytes() +
               starts_.store->cache_bytes();
    }

private:
    Error damage(Index row, const std::string& what) const {
        return input_error(fmt::format("{}, row {} is damaged: {}", name_, row, what), row);
    }

    std::string name_;
    Index columns_;
    SparseVector values_;
    SparseVector indices_;
    SparseVector starts_;
};

}  // namespace

std::unique_ptr<RowStore> open_sparse_rows(const InputFile& file, const std::string& group,
                                           const Shape& shape, Coding& coding) {
    SparseVector values(file, child_path(group, "data"));
    coding.narrow = values.coding.narrow;
    coding.boolean = values.coding.boolean;
    coding.stored = coding.narrow ? Type::f32 : Type::f64;
    coding.size = bytes_of(coding.stored);
    if (coding.narrow) {
        return std::make_unique<CsrStore<float>>(file, group, shape, std::move(values));
    }
    return std::make_unique<CsrStore<double>>(file, group, shape, std::move(values));
}

}  // namespace shoal::h5
