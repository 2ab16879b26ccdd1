#pragma once

#include "io/hdf5/storage/row_store.hpp"
#include "shoal/core/buffer.hpp"

namespace shoal::h5 {

/// One of the three vectors of a sparse matrix.
class SparseVector {
public:
    SparseVector(const InputFile& file, const std::string& path);

    Index size() const { return store_->rows(); }
    const Coding& coding() const { return coding_; }
    Index cache_bytes() const { return store_->cache_bytes(); }

    /// Reads as doubles, which hold indices and offsets exactly too.
    void read(Range range, Scratch<double>& out) const;

private:
    Coding coding_;
    std::unique_ptr<RowStore> store_;
};

/// A sparse matrix in lines, which are its rows (CSR) or its columns (CSC).
struct CompressedMatrix {
    CompressedMatrix(const InputFile& file, const std::string& group, Shape table_shape,
                     bool by_rows);

    /// The coding of the matrix's rows once they are made dense.
    Coding dense_coding() const;

    /// Where the entries of these lines begin, and where the last ends.
    std::vector<Index> starts_of(Range lines) const;

    Index cache_bytes() const {
        return values.cache_bytes() + indices.cache_bytes() + starts.cache_bytes();
    }

    std::string name;
    Shape shape;
    bool lines_are_rows;
    SparseVector values;
    SparseVector indices;
    SparseVector starts;
};

/// Rows that are kept sparse, and are made dense on request.
class SparseStore : public RowStore {
public:
    explicit SparseStore(CompressedMatrix matrix);

    void read(Range rows, std::byte* out, Leases& leases) const final;
    std::optional<Index> sparse_entries() const final { return matrix_.values.size(); }

protected:
    const CompressedMatrix& matrix() const { return matrix_; }

private:
    CompressedMatrix matrix_;
};

std::unique_ptr<RowStore> open_csr(CompressedMatrix matrix);
std::unique_ptr<RowStore> open_csc(CompressedMatrix matrix, const ReadingResources& resources);

}  // namespace shoal::h5
