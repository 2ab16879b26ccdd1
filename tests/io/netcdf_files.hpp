#pragma once

#include "io/hdf5_files.hpp"

namespace shoal::test {

/// Writes dimensions and variables as the netCDF library does.
class NetcdfWriter {
public:
    explicit NetcdfWriter(const Hdf5Writer& file) : file_(file) {
        file.mark("/", "_NCProperties", "version=2");
    }

    void coordinate(const std::string& name, const Array& values) const {
        file_.put(name, values);
        file_.mark(name, "CLASS", "DIMENSION_SCALE");
    }

    void dimension(const std::string& name, Index length) const {
        coordinate(name, Array(Type::f32, {length}));
        file_.mark(name, "NAME", "This is a netCDF dimension but not a netCDF variable.");
    }

    void variable(const std::string& name, const Array& values, const Texts& dimensions) const {
        file_.put(name, values);
        attach(name, dimensions);
    }

    /// The same with a layout, such as chunks.
    void variable(const std::string& name, const Array& values, const Texts& dimensions,
                  hid_t creation) const {
        file_.put(name, h5::native_type(values.type()), values.shape(), values.bytes().data(),
                  creation);
        attach(name, dimensions);
    }

    /// The numbers 0, 1, 2 and so on, along a dimension that can grow.
    void records(const std::string& name, hsize_t count, const std::string& dimension) const {
        const hsize_t limit = H5S_UNLIMITED;
        const h5::Id dataset(H5Dcreate2(file_.id(), name.c_str(), H5T_NATIVE_DOUBLE,
                                        h5::Id(H5Screate_simple(1, &count, &limit)), H5P_DEFAULT,
                                        chunked({4}), H5P_DEFAULT));
        H5Dwrite(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT,
                 counting({static_cast<Index>(count)}).bytes().data());
        attach(name, {dimension});
    }

private:
    void attach(const std::string& name, const Texts& dimensions) const {
        std::vector<hobj_ref_t> references(dimensions.size());
        std::vector<hvl_t> lists;
        for (std::size_t axis = 0; axis < dimensions.size(); ++axis) {
            H5Rcreate(&references[axis], file_.id(), dimensions[axis].c_str(), H5R_OBJECT, -1);
            lists.push_back({1, &references[axis]});
        }
        const h5::Id type(H5Tvlen_create(H5T_STD_REF_OBJ));
        const h5::Id attribute(H5Acreate_by_name(file_.id(), name.c_str(), "DIMENSION_LIST", type,
                                                 h5::make_space({std::ssize(lists)}), H5P_DEFAULT,
                                                 H5P_DEFAULT, H5P_DEFAULT));
        H5Awrite(attribute, type, lists.data());
    }

    const Hdf5Writer& file_;
};

}  // namespace shoal::test
