#pragma once

#include <numeric>

#include "io/hdf5/objects.hpp"
#include "support/folder.hpp"
#include "support/sources.hpp"

namespace shoal::test {

template <Number T>
Array array_of(const std::vector<T>& values, const Shape& shape = {}) {
    return {std::span(values), shape.empty() ? Shape{std::ssize(values)} : shape};
}

inline Array array_of(const Texts& texts) {
    return {texts, {std::ssize(texts)}};
}

/// first, first + 1 and so on.
template <Number T = double>
Array counting(const Shape& shape, T first = 0) {
    std::vector<T> values(element_count(shape));
    std::iota(values.begin(), values.end(), first);
    return array_of(values, shape);
}

/// Writes a file as another program would.
class Hdf5Writer {
public:
    Hdf5Writer(const std::string& path, hid_t creation)
        : file_(check_.own(H5Fcreate(path.c_str(), H5F_ACC_TRUNC, creation, h5::file_access()))) {}

    hid_t id() const { return file_; }

    void put(const std::string& path, const Array& array) const {
        h5::write_array(file_, path, array, check_);
    }

    /// Without `values`, nothing is written to it.
    void put(const std::string& path, hid_t type, const Shape& shape, const void* values,
             hid_t creation = H5P_DEFAULT, hid_t memory_type = H5I_INVALID_HID) const {
        const h5::Id dataset = check_.own(H5Dcreate2(
            file_, path.c_str(), type, h5::make_space(shape), H5P_DEFAULT, creation, H5P_DEFAULT));
        if (values == nullptr) return;
        check_(H5Dwrite(dataset, memory_type < 0 ? type : memory_type, H5S_ALL, H5S_ALL,
                        H5P_DEFAULT, values));
    }

    void mark(const std::string& path, const std::string& name, const Array& value) const {
        h5::write_attribute(check_.own(H5Oopen(file_, path.c_str(), H5P_DEFAULT)), name, value,
                            check_);
    }
    void mark(const std::string& path, const std::string& name, const std::string& text) const {
        mark(path, name, Array(Texts{text}, {}));
    }

private:
    h5::Checker check_ = h5::writing("a test's file");
    h5::Id file_;
};

inline h5::Id chunked(const std::vector<hsize_t>& chunk) {
    h5::Id creation(H5Pcreate(H5P_DATASET_CREATE));
    H5Pset_chunk(creation, static_cast<int>(chunk.size()), chunk.data());
    return creation;
}

class Hdf5Files : public InFolder {
protected:
    static void write(const std::string& path, const std::function<void(const Hdf5Writer&)>& fill,
                      hid_t creation = H5P_DEFAULT) {
        world().agree([] {});
        world().on_root([&] { fill(Hdf5Writer(path, creation)); });
    }

    std::unique_ptr<Source> open(const SourceOptions& options = {}, const Texts& paths = {"d.h5"}) {
        return open_hdf5_source(team_, paths, options);
    }

    /// The error of opening and reading everything.
    std::string refused(const SourceOptions& options = {}, const Texts& paths = {"d.h5"}) {
        return refusal_of([&] { columns_of(*open(options, paths)); });
    }

    Team& team() { return team_; }

private:
    Team team_{world(), 3};
};

}  // namespace shoal::test
